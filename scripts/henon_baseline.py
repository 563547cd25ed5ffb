"""Henon's Lyapunov spectrum on a grid, by pynamicalsys with the method given, for the benchmark."""

import itertools
import sys

import numpy as np
from pynamicalsys import DiscreteDynamicalSystem

henon = DiscreteDynamicalSystem(model="henon map")
for a, b in itertools.product(np.linspace(1, 1.4, 100), np.linspace(0.1, 0.3, 100)):
    henon.lyapunov([0.1, 0.1], 10_000, parameters=[a, b], method=sys.argv[1])
