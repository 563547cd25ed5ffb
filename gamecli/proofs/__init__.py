"""The searches: for roots, signs, stability, basins, ranges and traps. It knows no paper.

Floats only ever suggest what to try. Every conclusion comes from exact or ball arithmetic, and
holds for real numbers. A test returns None for what it cannot decide.
"""
