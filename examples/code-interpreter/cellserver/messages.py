"""The lines of a cell's reply. They are ASCII, as the SDK decodes each piece by itself."""

import json
import time

END = b'{"type": "end_of_execution"}\n'
KEEPALIVE = b'{"type": "keepalive"}\n'


def line(kind: str, **fields: object) -> bytes:
    return json.dumps({"type": kind, **fields}).encode() + b"\n"


def output(stream: str, text: str) -> bytes:
    return line(stream, text=text, timestamp=time.time_ns())


def error(name: str, value: str, traceback: str = "") -> bytes:
    return line("error", name=name, value=value, traceback=traceback or f"{name}: {value}\n")
