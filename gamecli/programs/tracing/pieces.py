"""A vector in pieces: a row of nodes, each a scalar or a flat array, that lie end to end.

A game's z has one piece for each variable. The pieces of a game of scalars are its entries.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.programs.ir import shaped
from gamecli.programs.ir.nodes import Node, as_number, lift, symbol
from gamecli.programs.tracing.arrays import Array, as_array

Vector: TypeAlias = NDArray[Any]  # of nodes

_lift = np.frompyfunc(lift, 1, 1)


def vector(pieces: Iterable[Any]) -> Vector:
    """Return a NumPy array of nodes, from numbers or nodes, or from rows of those."""
    result: Vector = _lift(np.array(list(pieces), dtype=object))
    return result


def symbols(prefix: str, count: int) -> Vector:
    return vector(symbol(f"{prefix}{i}") for i in range(count))


def symbols_like(prefix: str, pieces: Iterable[Node]) -> Vector:
    return vector(symbol(f"{prefix}{i}", piece.shape) for i, piece in enumerate(pieces))


def fitted(values: Iterable[Node], pieces: Iterable[Node]) -> Vector:
    """Return each value as a number with exactly the shape of its piece."""
    pairs = zip(values, pieces, strict=True)
    return vector(shaped.spread(as_number(value), piece.shape) for value, piece in pairs)


def joined_like(values: Iterable[Node], pieces: Iterable[Node]) -> Array:
    """Return one array of values that have the shapes of these pieces."""
    lengths = [math.prod(piece.shape) for piece in pieces]
    return Array(shaped.concatenate(list(zip(values, lengths, strict=True))), (sum(lengths),))


def in_pieces(whole: Any, pieces: Vector) -> Vector:
    """Return the entries of an array, cut into the shapes of these pieces."""
    ends = itertools.accumulate((math.prod(piece.shape) for piece in pieces), initial=0)
    stretches = as_array(whole).ravel().stretches(list(ends))
    values = (
        stretch if piece.shape else shaped.reshape(stretch, (1,), ())
        for stretch, piece in zip(stretches, pieces, strict=True)
    )
    return fitted(values, pieces)


def pieces_of(whole: Any) -> Vector:
    """Return a number or an array in the parts that it was joined from."""
    flat = as_array(whole).ravel()
    lengths = (end - begin for begin, end in itertools.pairwise(flat.cuts))
    return in_pieces(flat, vector(symbol("piece", (n,) if n != 1 else ()) for n in lengths))
