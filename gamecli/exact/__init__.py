"""Expression graphs in ball arithmetic and as exact rational functions.

Every result of this package is a statement about real numbers, not about floats.
"""

import flint

flint.ctx.prec = 256  # bits in the midpoint of every ball
