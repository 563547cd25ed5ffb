"""The searches for proofs about zeros, signs, stability, basins, stable ranges and traps.

Floats only ever suggest what to try. Every conclusion comes from exact or ball arithmetic, and
holds for real numbers. A test returns None for what it cannot decide. Nothing in this package is
specific to one paper.
"""
