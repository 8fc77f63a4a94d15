"""How each kind of kernel is started and spoken to."""

import json
import os
import shlex
import signal
from typing import Callable, NamedTuple, TypedDict

FOLDER = os.path.dirname(os.path.abspath(__file__))
ALIASES = {"py": "python", "python3": "python", "js": "javascript", "node": "javascript",
           "sh": "bash", "shell": "bash"}


class Order(TypedDict):
    code: str
    number: int
    lasting_variables: dict[str, str]
    cell_variables: dict[str, str]


class Language(NamedTuple):
    name: str
    encode: Callable[[Order], bytes]
    # Runs in a new process, with the descriptors for orders and for replies.
    serve: Callable[[int, int], None]


def as_json(order: Order) -> bytes:
    return json.dumps(order).encode() + b"\n"


def as_bash(order: Order) -> bytes:
    def words(variables: dict[str, str]) -> str:
        return shlex.join(f"{name}={value}" for name, value in variables.items())

    code = shlex.quote(order["code"].replace("\0", ""))
    script = (f"__keep {words(order['lasting_variables'])}\n"
              f"__lend {words(order['cell_variables'])}\n__code={code}")
    return script.encode(errors="replace") + b"\0"


def program(name: str, script: str) -> Callable[[int, int], None]:
    def serve(orders: int, replies: int) -> None:
        os.set_inheritable(orders, True)
        os.set_inheritable(replies, True)
        # Python ignores these, and a program would inherit that.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execvp(name, [name, os.path.join(FOLDER, script), str(orders), str(replies)])

    return serve


BASH = Language("bash", as_bash, program("bash", "kernel.bash"))
JAVASCRIPT = Language("javascript", as_json, program("node", "kernel.js"))
