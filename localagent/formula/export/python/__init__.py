"""Writing a Python module, from the pieces in this package that the formula needs."""
