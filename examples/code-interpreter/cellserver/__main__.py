"""Loads all that a Python kernel needs, forks the first one, and serves."""

import gc

from . import languages, memory
from .python import kernel, warmup
from .server import Server

PORT = 49999
# The one place where the template's `rehearse` can reach a running program.
REHEARSAL_PATH = "/dev/.rehearsal/cells"

python = kernel.PythonKernel()
warmup.rehearse(python)
# The collector never has to walk the libraries again, which would write to all of their pages.
gc.collect()
gc.freeze()

server = Server([languages.Language("python", languages.as_json, python.serve),
                 languages.JAVASCRIPT, languages.BASH])
python.touch_memory_first = True
server.defaults["python"].start()
python.touch_memory_first = False
memory.touch_all()
server.serve(PORT, REHEARSAL_PATH)
