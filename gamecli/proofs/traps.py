"""Certifying a trapping region: the update maps it into itself, and never stands still on it.

So a run that enters stays for ever, and does not converge.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb_poly

from gamecli import deadline
from gamecli.programs.derivatives import jacobian
from gamecli.programs.graph import depends_on, substitute, walk
from gamecli.programs.nodes import CONDITIONS, Node, lift, split
from gamecli.programs.vectors import symbols
from gamecli.proofs.balls import Ball, Enclosure, between, exact
from gamecli.proofs.maps import Map
from gamecli.proofs.ranges import Range, above, below
from gamecli.proofs.rational import Polynomial, expand
from gamecli.proofs.rewriting import difference

# The plane in which a ring is given, before it is moved to its centre.
U, V = symbols("plane", 2)

_SMALLEST_BOX = 1e-6  # as a part of the ring's size


@dataclass(frozen=True)
class Ring:
    """The points within `box` at which every wall, a polynomial in U and V, is at most zero."""

    centre: tuple[float, float]
    box: tuple[float, float]  # half the width and half the height
    walls: list[Node]
    fields: dict[str, Any]  # for the JSON


def annulus(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    walls = [lift(inner) ** 2 - U**2 - V**2, U**2 + V**2 - lift(outer) ** 2]
    fields = {"shape": "annulus", "centre": list(centre), "inner": inner, "outer": outer}
    return Ring(centre, (1.25 * outer, 1.25 * outer), walls, fields)


def pierced_square(centre: tuple[float, float], inner: float, outer: float) -> Ring:
    """A square of half-width `outer`, less a disc."""
    ring = annulus(centre, inner, outer)
    walls = [ring.walls[0], *(side - outer for side in (U, -U, V, -V))]
    return Ring(centre, ring.box, walls, ring.fields | {"shape": "pierced square"})


@dataclass(frozen=True)
class Trap:
    """The states with z + shift * memory in the ring, and no entry of the memory past `bound`."""

    ring: Ring
    shift: float = 0.0
    bound: float | None = None  # None for a rule with no memory

    def as_json(self) -> dict[str, Any]:
        if self.bound is None:
            return self.ring.fields
        shape = f"{self.ring.fields['shape']} with memory"
        return self.ring.fields | {"shape": shape, "shift": self.shift, "bound": self.bound}


def motion(update: Map, centre: Sequence[float], shift: float) -> list[Node]:
    """The step in the ring's plane and then the next memory, in terms of U, V and the memory."""
    z, memory = update.state[:2], update.state[2:]
    lead = [shift * m for m in memory] or [0, 0]
    next_lead = [shift * m for m in update.following[2:]] or [0, 0]
    places = {x: u + c - ahead for x, u, c, ahead in zip(z, (U, V), centre, lead, strict=True)}
    steps = (difference(update.following[i] + next_lead[i], z[i] + lead[i]) for i in (0, 1))
    return substitute([*steps, *update.following[2:]], places)


def certify(update: Map, trap: Trap, seconds: float) -> bool:
    """True only if the trap is proved."""
    if update.size != 2 or len(update.state) != (2 if trap.bound is None else 4):
        return False
    with deadline.at_most(seconds):
        # A mean may converge in a ring that the iterates go round.
        return not update.is_averaged and _is_invariant(update, trap)
    return False


def _memory_fades(update: Map) -> bool:
    """The next memory is a fixed contraction of the last, plus a function of the iterate."""
    memory, following = update.state[2:], update.following[2:]
    slopes = jacobian(following, memory)
    conditions = [node for node in walk(following) if node.op in CONDITIONS]
    return not any(depends_on(conditions, m) for m in memory) and all(
        all(d.op == "constant" for d in row) and sum(abs(d.value) for d in row) < 1
        for row in slopes
    )


def _jumps(nodes: list[Node]) -> list[Node]:
    """Their branches, less those whose sides meet where the condition turns, as in min and abs."""
    return [node for node in walk(nodes) if node.op == "where" and not _is_kink(node)]


def _is_kink(branch: Node) -> bool:
    condition, a, b = branch.args
    if condition.op not in ("lt", "le"):
        return False
    gap = split(difference(*condition.args))[1]
    return split(difference(a, b))[1] is gap


def _is_invariant(update: Map, trap: Trap) -> bool:
    ring, memory = trap.ring, update.state[2:]
    steps = motion(update, ring.centre, trap.shift)
    moves = Enclosure([U, V, *memory], steps)
    # With a shift, only z + shift * m is shown to move. So z does, if m would settle with it.
    if trap.shift and not _memory_fades(update):
        return False
    jumps = Enclosure([U, V, *memory], _jumps(steps[2:]) if trap.shift else [])
    walls = [_Wall(wall) for wall in ring.walls]
    limits = [*ring.box, *[trap.bound or 0.0] * len(memory)]
    most = [exact(lift(limit).value) for limit in limits]

    def lands_inside(box: list[Ball], step: list[Ball], heights: list[Ball]) -> bool:
        landing = [box[0] + step[0], box[1] + step[1], *step[2:]]
        return (
            (step[0] > 0 or step[0] < 0 or step[1] > 0 or step[1] < 0)
            and all(abs(x) <= limit for x, limit in zip(landing, most, strict=True))
            and all(w.holds(box[:2], step[:2], h) for w, h in zip(walls, heights, strict=True))
        )

    # A width of memory matters less than one of the plane, by about the rate.
    weights = [1, 1, *[max(ring.box) / (20 * limits[-1])] * len(memory)]
    boxes: list[list[Range]] = [[(below(-limit), above(limit)) for limit in limits]]
    found_a_point = False
    while boxes:
        spans = boxes.pop()
        box = [between(*span) for span in spans]
        heights = [wall.over(box[:2])[0] for wall in walls]
        if any(height > 0 for height in heights):
            continue
        found_a_point |= all(height < 0 for height in heights)
        whole = moves(box)
        if not jumps(box).open and (
            lands_inside(box, whole.outputs, heights)
            or (whole.open and all(lands_inside(box, s, heights) for s in moves.cases(whole)))
        ):
            continue
        widths = [(high - low) * weight for (low, high), weight in zip(spans, weights, strict=True)]
        side = widths.index(max(widths))
        if widths[side] < _SMALLEST_BOX * min(ring.box):
            return False
        low, high = spans[side]
        for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
            boxes.append([*spans[:side], half, *spans[side + 1 :]])
    return found_a_point


def _on_balls(polynomial: Polynomial) -> Callable[[Ball, Ball], Ball]:
    """A polynomial in U and V, evaluated by flint a row of coefficients at a time."""
    table = [[0] * (polynomial.degrees()[1] + 1) for _ in range(polynomial.degrees()[0] + 1)]
    for (i, j), coefficient in polynomial.terms():
        table[i][j] = coefficient
    rows = [arb_poly(row) for row in table]
    return lambda u, v: arb_poly([row(v) for row in rows])(u)


class _Wall:
    def __init__(self, wall: Node) -> None:
        height = expand([wall], [U, V])[0].top
        u, v = height.derivative(0), height.derivative(1)
        self.at_point = [_on_balls(p) for p in (height, u, v)]
        self.is_simple = height.total_degree() <= 2
        self.curvature = [_on_balls(p) for p in (u.derivative(0), u.derivative(1), v.derivative(1))]

    def over(self, box: list[Ball]) -> tuple[Ball, ...]:
        """The height and its two slopes, by Taylor's theorem about the middle of the box."""
        if self.is_simple:  # plain balls are nearly as tight, and quicker
            return tuple(p(*box) for p in self.at_point)
        x, y = box[0].mid(), box[1].mid()
        a, b = box[0] - x, box[1] - y
        height, u, v = (p(x, y) for p in self.at_point)
        uu, uv, vv = (p(*box) for p in self.curvature)
        du, dv = uu * a + uv * b, uv * a + vv * b
        return height + (u + du / 2) * a + (v + dv / 2) * b, u + du, v + dv

    def holds(self, box: list[Ball], step: list[Ball], height: Ball) -> bool:
        """Whether the points of the box that are behind the wall are so after the step too."""
        landing = [x + dx for x, dx in zip(box, step, strict=True)]
        most, u, v = self.over([x.union(y) for x, y in zip(box, landing, strict=True)])
        rise = u * step[0] + v * step[1]
        return bool(most <= 0 or rise <= 0 or height + rise <= 0 or self.over(landing)[0] <= 0)
