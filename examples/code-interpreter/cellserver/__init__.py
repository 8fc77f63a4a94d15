"""Runs notebook cells for E2B's code interpreter SDKs.

    client --HTTP--> server --pipes--> a kernel for each context

The server is one thread around poll(). It imports the libraries once, and Python kernels are forks
of it. A kernel reads requests from one pipe and writes lines of the reply to another; its standard
output and error are pipes too, so what its children and C code print is seen as well.

Under emulation, the first cell of a sandbox costs what QEMU has to translate for it. That is why
there is no HTTP library, event loop or thread on the way.
"""
