"""The checks of claims about one game: critical points, basins, stable ranges and traps.

A state is a rule's iterate followed by its memory, and a rest state is a fixed point of the step.
A `check_` function raises `NotShown` unless it proves its claim. Where a function returns "True
only if" something holds, False means that it was not shown, not that it is false.
"""
