"""Names for the values of tracing whose types a type checker cannot usefully narrow."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# A `Node` if it is a scalar, and an `Array` otherwise. That depends on shapes, which are known only
# while tracing, so a union would have to be narrowed at every use.
Traced: TypeAlias = Any

# Whatever a formula or a rule may compute with: a number, a `Node`, an `Array`, an `Operator`, a
# NumPy array, or a list or tuple of those.
Operand: TypeAlias = Any

# A NumPy array of objects, which holds one `Node` for each entry.
NodeArray: TypeAlias = NDArray[Any]

# Whatever NumPy accepts between square brackets.
Index: TypeAlias = Any

# An argument or a result of an arbitrary NumPy function, which is passed along as it is.
NumpyValue: TypeAlias = Any
