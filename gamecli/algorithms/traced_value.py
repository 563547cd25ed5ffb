"""The type of the values that rules compute with."""

from typing import Any, TypeAlias

# A `Node` or an `Array`, or what a rule may pass in place of one: a number, a list or a NumPy
# array. Whether a value is a scalar or an array is known only when the rule is traced, so a union
# of these types would reject correct code.
TracedValue: TypeAlias = Any
