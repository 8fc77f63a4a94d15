"""Answers for any site, as a CDN does: on port 8080 plainly, and on 443 with TLS.

Usage: shared_sites.py PEM LOG. The log gets each request's Host.
"""

import hashlib
import http.server
import ssl
import sys
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, text: str) -> None:
        with open(sys.argv[2], "a") as log:
            print(self.headers["Host"], file=log)
        self.send_response(200)
        self.send_header("Content-Length", str(len(text) + 1))
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())

    def do_GET(self) -> None:
        self.answer(self.headers["Host"])

    def do_PUT(self) -> None:
        digest = hashlib.sha256(self.rfile.read(int(self.headers["Content-Length"] or 0)))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            digest.update(self.rfile.read(size + 2)[:-2])
            if size == 0:
                break
        self.answer(digest.hexdigest())


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1])
# Clients offer another curve first, so each greeting of TLS 1.3 has a retry.
context.set_ecdh_curve("secp384r1")
secure = http.server.ThreadingHTTPServer(("", 443), Handler)
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
threading.Thread(target=secure.serve_forever).start()
http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever()
