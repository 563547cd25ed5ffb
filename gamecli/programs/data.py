"""Constant arrays in a graph."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli import limits
from gamecli.programs.nodes import Node, Shape, TracingError, make
from gamecli.programs.numeric import Floats


@dataclass(frozen=True)
class Data:
    """It is known by its digest, and is read or drawn only when its numbers are first needed."""

    digest: str
    shape: Shape
    source: Callable[[], Floats] = field(compare=False, repr=False)
    # Its entries as scalar nodes, where they were typed as such.
    exact: Callable[[], NDArray[Any]] | None = field(default=None, compare=False, repr=False)

    @staticmethod
    def of(array: Any, digest: str | None = None) -> "Data":
        array = np.asarray(array, float, order="C")
        return Data(digest or hashlib.sha256(array).hexdigest(), array.shape, lambda: array)

    @cached_property
    def array(self) -> Floats:
        return np.asarray(self.source(), float, order="C")

    @property
    def node(self) -> Node:
        limits.ENTRIES.check(math.prod(self.shape))
        return make("data", value=self, shape=self.shape)


def finite_data(array: Any) -> Data:
    if not np.isfinite(array).all():
        raise TracingError("an array holds a number that is not finite")
    return Data.of(array)


def arange(count: int) -> Node:
    return Data("arange", (count,), lambda: np.arange(count, dtype=float)).node
