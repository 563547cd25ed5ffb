"""Root isolation, polynomial signs, stability and trapping regions. It knows no paper.

Floats only ever suggest what to try. Every conclusion comes from exact or ball arithmetic, and
holds for real numbers. A test returns None for what it cannot decide.
"""

import flint

flint.ctx.prec = 256
