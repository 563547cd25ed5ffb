"""Trapping regions in the plane: their shapes, their stored form, and their check.

The step maps a trap into itself, and never stands still on it. So a run that enters stays for ever,
and does not converge. The proof needs the step to be defined on the region; it may jump there.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from pydantic import TypeAdapter

from gamecli import deadline
from gamecli.certificates.maps import UpdateMap
from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.numbers import format_exact
from gamecli.certificates.on_games.invariance import InvarianceProof
from gamecli.exact.balls import Ball, Enclosure, enclose_as_typed
from gamecli.exact.rewriting import cancelled_difference
from gamecli.json_types import JsonObject
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.nodes import CONDITIONS, ZERO, Node, as_node
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import jacobian
from gamecli.programs.tracing.pieces import symbols

# The coefficients of a polynomial in two variables s and t, with that of s^i t^j at [i][j].
CoefficientTable: TypeAlias = list[list[float]]

# The two coordinates of the plane, measured from a ring's centre.
U, V = symbols("plane", 2)

# The bounding box of a round or square ring reaches this multiple of its outer size.
_BOX_MARGIN = 1.25
# The end of the stored name of a shape, in a trap for a rule with memory.
_WITH_MEMORY = " with memory"
# The last trap that was proved is remembered, since a search's result is checked twice. The key has
# the ids of the claim's nodes, and the value holds those nodes so that the ids are not used again.
_last_proved: dict[Hashable, tuple[Node, ...]] = {}


class _Shape(StrEnum):
    """The kinds of ring, by the names that certificates store."""

    ANNULUS = "annulus"
    PIERCED_SQUARE = "pierced square"
    POLYNOMIAL_RING = "polynomial ring"


@dataclass(frozen=True)
class Ring:
    """The points of a box round `centre` at which every wall, a polynomial in U and V, is <= 0."""

    centre: tuple[float, float]
    half_widths: tuple[float, float]  # of the box
    walls: list[Node]
    json_fields: JsonObject  # the ring as it is stored
    description: str  # the points (z0, z1) of the ring, in words


def annulus(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    """Return the ring of the points whose distance from the centre is from `inner` to `outer`."""
    walls = [as_node(inner) ** 2 - U**2 - V**2, U**2 + V**2 - as_node(outer) ** 2]
    fields = {"shape": _Shape.ANNULUS.value, "centre": list(centre), "inner": inner, "outer": outer}
    description = (
        f"the points at a distance from {format_exact(inner)} to {format_exact(outer)} "
        f"of {_point_text(centre)}"
    )
    half_width = _BOX_MARGIN * outer
    return Ring(centre, (half_width, half_width), walls, fields, description)


def pierced_square(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    """Return the ring made of a square of half-width `outer`, less a disc of radius `inner`."""
    round_ring = annulus(centre, inner, outer)
    inner_wall = round_ring.walls[0]
    walls = [inner_wall, *(side - outer for side in (U, -U, V, -V))]
    fields = round_ring.json_fields | {"shape": _Shape.PIERCED_SQUARE.value}
    description = (
        f"the points at least {format_exact(inner)} from {_point_text(centre)}, "
        f"and in each coordinate "
        f"at most {format_exact(outer)} from it"
    )
    return Ring(centre, round_ring.half_widths, walls, fields, description)


def polynomial_ring(
    centre: tuple[float, float], scale: Sequence[float], tables: list[CoefficientTable]
) -> Ring:
    """Return the ring of the points within `scale` of the centre where some polynomials are <= 0.

    Each table gives one polynomial, with the coefficient of s^i t^j at [i][j]. Here (s, t) is the
    offset from the centre, divided by `scale` entry by entry.
    """
    walls = [_polynomial_in_plane(table, scale) for table in tables]
    fields: JsonObject = {
        "shape": _Shape.POLYNOMIAL_RING.value,
        "centre": list(centre),
        "inner": None,
        "outer": None,
        "scale": list(scale),
        "walls": tables,
    }
    description = (
        f"the points {_point_text(centre)} + "
        f"({format_exact(scale[0])} s, {format_exact(scale[1])} t), with s "
        f"and t in [-1, 1], at which the sum of c[i][j] s^i t^j is at most 0 for each c in {tables}"
    )
    return Ring(centre, (scale[0], scale[1]), walls, fields, description)


def _polynomial_in_plane(table: CoefficientTable, scale: Sequence[float]) -> Node:
    """Return the sum of table[i][j] (U/scale[0])^i (V/scale[1])^j, by Horner's rule."""
    polynomial = ZERO
    for row in reversed(table):
        row_polynomial = ZERO
        for coefficient in reversed(row):
            row_polynomial = row_polynomial * (V / scale[1]) + coefficient
        polynomial = polynomial * (U / scale[0]) + row_polynomial
    return polynomial


def _point_text(point: tuple[float, float]) -> str:
    """Return a point of the plane as the text "(x, y)", with nothing rounded."""
    return f"({format_exact(point[0])}, {format_exact(point[1])})"


@dataclass(frozen=True)
class _StoredTrap:
    """A trap as a certificate stores it. docs/verification.md describes the fields."""

    shape: str
    centre: tuple[float, float]
    inner: float | None
    outer: float | None
    scale: tuple[float, float] | None = None
    walls: list[CoefficientTable] | None = None
    shift: float = 0.0
    bound: float | None = None

    def ring(self) -> Ring:
        """Return the ring that the stored fields describe, or raise `NotShown` if there is none."""
        shape = self.shape.removesuffix(_WITH_MEMORY)
        if shape == _Shape.POLYNOMIAL_RING and self.scale and self.walls:
            return polynomial_ring(self.centre, self.scale, self.walls)
        if self.inner and self.outer and self.inner > 0:
            if shape == _Shape.ANNULUS:
                return annulus(self.centre, self.inner, self.outer)
            if shape == _Shape.PIERCED_SQUARE:
                return pierced_square(self.centre, self.inner, self.outer)
        raise NotShown("the trap's shape is unknown, or lacks its sizes")


@dataclass(frozen=True)
class Trap:
    """The states with z + shift * memory in the ring, and no entry of the memory past `bound`."""

    ring: Ring
    shift: float = 0.0
    bound: float | None = None  # None for a rule with no memory

    @staticmethod
    def from_json(stored: Mapping[str, object]) -> "Trap":
        """Read a trap from a certificate, and raise an error unless its fields make sense."""
        trap = TypeAdapter(_StoredTrap).validate_python(stored)
        ring = trap.ring()
        demand(min(ring.half_widths) > 0, "a trap's sizes must be positive")
        if trap.bound is None:
            demand(trap.shift == 0, "the memory has no bound")
        else:
            demand(trap.bound > 0, "the memory has no bound")
        return Trap(ring, trap.shift, trap.bound)

    def contains(self, state: Sequence[Ball]) -> bool:
        """Return True only if a box of states (z0, z1, then any memory) is strictly in the trap."""
        ring = self.ring
        memory = state[2:]
        offsets = [enclose_as_typed(self.shift) * m for m in memory] if memory else [0, 0]
        # This is z + shift * memory, measured from the ring's centre.
        position = [
            x - enclose_as_typed(middle) + offset
            for x, middle, offset in zip(state, ring.centre, offsets, strict=False)
        ]
        if not all(height < 0 for height in Enclosure([U, V], ring.walls)(position).outputs):
            return False
        limits = [*ring.half_widths, *[self.bound or 0] * len(memory)]
        pairs = zip([*position, *memory], limits, strict=True)
        return all(abs(x) < enclose_as_typed(limit) for x, limit in pairs)

    def as_json(self) -> JsonObject:
        """Return the trap as results and certificates store it."""
        fields = self.ring.json_fields
        if self.bound is None:
            return fields
        shape = fields["shape"] + _WITH_MEMORY
        return fields | {"shape": shape, "shift": self.shift, "bound": self.bound}


def shifted_motion(update: UpdateMap, centre: Sequence[float], shift: float) -> list[Node]:
    """Return how one step changes z + shift * memory (two entries), and then the next memory.

    The results are functions of the memory and of (U, V), which is z minus the centre.
    """
    z, memory = update.state[:2], update.state[2:]
    next_z, next_memory = update.next_state[:2], update.next_state[2:]
    offsets = [ZERO, ZERO]
    if memory:
        offsets = [shift * (m - next_m) for m, next_m in zip(memory, next_memory, strict=True)]
    moves = [cancelled_difference(next_z[i], z[i] + offsets[i]) for i in (0, 1)]
    return _in_centred_coordinates([*moves, *next_memory], update, centre)


def _in_centred_coordinates(
    nodes: list[Node], update: UpdateMap, centre: Sequence[float]
) -> list[Node]:
    """Return functions of a map's state with its iterate z replaced by centre + (U, V)."""
    return substitute(nodes, {update.state[0]: U + centre[0], update.state[1]: V + centre[1]})


def check_trap(update: UpdateMap, trap: Trap, seconds: float) -> None:
    """Demand, within a time, that the step maps the trap into itself and never rests in it.

    A run that enters the trap then stays for ever, and does not converge.
    """
    demand(
        update.size == 2 and len(update.state) == (2 if trap.bound is None else 4),
        "a trap is for two variables, and at most one vector of memory",
    )
    ring = trap.ring
    nodes = (*update.state, *update.next_state, update.domain, *ring.walls)
    numbers = (*update.periods, ring.centre, ring.half_widths, trap.shift, trap.bound)
    claim = (*map(id, nodes), *numbers)
    if claim not in _last_proved:
        with deadline.time_limit(seconds):
            if _is_trap(update, trap):
                _last_proved.clear()
                _last_proved[claim] = nodes
    demand(claim in _last_proved, "the step is not shown to be defined in the ring and to keep it")


def certify(update: UpdateMap, trap: Trap, seconds: float) -> bool:
    """Return True only if it is proved in time that the step keeps a trap and never rests in it."""
    return passes(check_trap, update, trap, seconds)


def _is_trap(update: UpdateMap, trap: Trap) -> bool:
    """Return True only if the step maps the trap into itself, and z cannot converge within it.

    `InvarianceProof` shows that z + shift * memory keeps moving. That is enough if the shift is 0,
    or if the memory contracts: were z to converge, the memory would too, and so would that sum.
    """
    centre = trap.ring.centre
    move_and_next_memory = shifted_motion(update, centre, trap.shift)
    if trap.shift and not _memory_contracts(update):
        return False
    (domain,) = _in_centred_coordinates([update.domain], update, centre)
    variables = [U, V, *update.state[2:]]
    proof = InvarianceProof(trap, variables, move_and_next_memory, domain, update.periods)
    return proof.succeeds()


def _memory_contracts(update: UpdateMap) -> bool:
    """Return whether the next memory is A m plus a function of z, for a fixed contraction A.

    No branch may depend on the memory m. The Jacobian A must be constant, and the absolute values
    in each of its rows must sum to under 1, which bounds its norm induced by the maximum norm.
    """
    memory, next_memory = update.state[2:], update.next_state[2:]
    A = jacobian(next_memory, memory)
    conditions = [node for node in walk(next_memory) if node.op in CONDITIONS]
    if any(depends_on(conditions, m) for m in memory):
        return False
    for row in A:
        if any(entry.op != Op.CONSTANT for entry in row):
            return False
        if sum(abs(entry.value) for entry in row) >= 1:
            return False
    return True
