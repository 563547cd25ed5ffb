"""The built-in rules, with one family in each file. The registry finds a new file by itself.

A rule takes the game, the iterate z and each variable's rate alpha, and returns the next iterate.
That is then projected onto the constraints, unless the rule is declared with `projected=False`.
A float option reaches its rule as a symbol, so one program serves all of its values.

The docstrings of the files and of the rules generate docs/algorithms.md, which defines their
symbols. scripts/algorithms.py describes the notation that they must keep to.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from gamecli.programs.ir.nodes import Node

# A `Node` or an `Array` of nodes. Their operators follow NumPy's broadcasting, so a type checker
# cannot tell which of the two an expression gives.
Symbolic: TypeAlias = Any
# A single number. An option that is annotated as a float is a `Node` while its rule is traced.
Scalar: TypeAlias = Node | float
# The values of a rule's options by name, as its `check` gets them. Each has a type of its own.
OptionValues: TypeAlias = Mapping[str, Any]
