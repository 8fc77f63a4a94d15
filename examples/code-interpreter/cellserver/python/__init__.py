"""The Python kernel. IPython provides magics, display() and the formatters, but runs no cell."""
