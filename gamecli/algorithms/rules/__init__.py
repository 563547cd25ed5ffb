"""The built-in rules, one close family a file. A new file here is found by itself.

A float option reaches its rule as a symbol, so one program serves all of its values.
"""

from typing import Any, TypeAlias

# What a rule computes with: one node, or an array of them.
Value: TypeAlias = Any
