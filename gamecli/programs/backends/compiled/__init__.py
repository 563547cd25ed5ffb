"""Programs as machine code, through Numba and LLVM."""
