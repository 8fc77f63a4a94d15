"""Serves a folder on loopback, over HTTP or HTTPS, or is a proxy that leads only to loopback."""

import argparse
import base64
import contextlib
import functools
import http.server
import select
import socket
import ssl
import urllib.parse


class Files(http.server.SimpleHTTPRequestHandler):
    """A folder's listing is also a valid page of a Python package index."""

    token = ""

    def do_GET(self) -> None:
        expected = "Basic " + base64.b64encode(f"{self.token}:".encode()).decode()
        is_private = self.token and self.path.startswith("/files/")
        if is_private and self.headers["Authorization"] != expected:
            self.send_error(403)
        else:
            super().do_GET()

    def log_message(self, format: str, *args: object) -> None:
        print(format % args, flush=True)


class Proxy(Files):
    """Whatever host is asked for, the connection goes to the same port of loopback."""

    credentials = ""

    def relay(self, port: int, first_bytes: bytes) -> None:
        expected = "Basic " + base64.b64encode(self.credentials.encode()).decode()
        if self.headers["Proxy-Authorization"] != expected:
            self.send_response(407)
            self.send_header("Proxy-Authenticate", "Basic")
            self.end_headers()
            return
        self.log_message("relay %s", self.path)
        with socket.create_connection(("127.0.0.1", port)) as server:
            server.sendall(first_bytes)
            if not first_bytes:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with contextlib.suppress(ConnectionError):
                while True:
                    source = select.select([server, self.connection], [], [])[0][0]
                    data = source.recv(65536)
                    if not data:
                        return
                    (self.connection if source is server else server).sendall(data)

    def do_CONNECT(self) -> None:
        self.relay(int(self.path.rpartition(":")[2]), b"")

    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        self.relay(url.port or 80, f"GET {url.path} HTTP/1.0\r\n\r\n".encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--certificate", help="a PEM file with a certificate and its key")
    parser.add_argument("--proxy", metavar="USER:PASSWORD")
    parser.add_argument("--token", help="the user that a request below /files must name")
    options = parser.parse_args()

    Files.token = options.token
    Proxy.credentials = options.proxy
    handler = functools.partial(Proxy if options.proxy else Files, directory=options.folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), handler)
    if options.certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
