"""Feeds the interpreter's HTTP parser good requests in every split, and damaged ones."""

import random

from cellserver.request import Refusal, Request, variables

BODY = b'{"code": "1", "env_vars": {"A": "b"}}'
HEAD = b"POST /execute?a HTTP/1.1\r\nX-Sandbox-Variables: QT1iPWMA\r\n"
SEEDS = [
    HEAD + b"Content-Length: %d\r\n\r\n%b" % (len(BODY), BODY),
    HEAD + b"Transfer-Encoding: chunked\r\n\r\na;x\r\n%b\r\n%x\r\n%b\r\n0\r\n\r\n"
    % (BODY[:10], len(BODY) - 10, BODY[10:]),
]


def parse(pieces):
    request = Request()
    if any(request.feed(piece) for piece in pieces):
        return request.path, variables(request.fields(), "env_vars"), request.sandbox_variables()


for seed in SEEDS:
    for cut in range(len(seed)):
        assert parse([seed[:cut], seed[cut:]]) == ("/execute", {"A": "b"}, {"A": "b=c"}), cut
        assert parse([seed[:cut]]) is None, cut

# Any other exception would end the server, and every kernel with it.
generator = random.Random(1)
refused = 0
for _ in range(20_000):
    damaged = bytearray(generator.choice(SEEDS))
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(damaged))
        damaged[start:start + generator.randint(0, 3)] = generator.choice(
            [generator.randbytes(1), b"", b"\r\n", b"-1", b"9" * 5000, b"[" * 2000, b"\\u0000"])
    try:
        parse([bytes(damaged)])
    except Refusal:
        refused += 1
assert refused > 1000, refused
