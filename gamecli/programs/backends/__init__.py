"""Back ends: a program as a NumPy function, or as machine code in `compiled/`."""
