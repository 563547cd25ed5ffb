"""The arrays that programs run on."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)
GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly between whole numbers
# A pivot this small beside the terms that made it is rounding error.
PIVOT_TOLERANCE = 2.0**-50


def lanes_among(values: Iterable[Any]) -> int:
    """A number, or an array of one lane, serves for all."""
    return max((np.shape(value)[-1] for value in values if np.ndim(value)), default=1)
