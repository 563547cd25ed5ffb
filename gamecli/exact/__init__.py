"""Graphs in ball arithmetic and as rational functions. Whatever it says holds for real numbers."""

import flint

flint.ctx.prec = 256
