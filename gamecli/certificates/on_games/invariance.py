"""Proving by bisection that a step maps a trap into itself, and moves every state of it.

A state's position is z + shift * memory, measured from the centre of the trap's ring. A wall is a
polynomial in the position, and its value is called its height. In the ring no height is above 0.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import arb_poly

from gamecli.certificates.on_games.rings import Trap
from gamecli.exact.balls import Ball, Enclosure, ball_between, ball_of_fraction, enclose_as_typed
from gamecli.exact.continuity import jumps_in
from gamecli.exact.domains import Region
from gamecli.exact.ranges import Range, box_halves, next_above, next_below
from gamecli.exact.rational_functions import Polynomial, as_rational_functions
from gamecli.programs.ir.nodes import Node, as_node

# The proof gives up at a box that is narrower than this part of the ring's size.
_MIN_BOX_WIDTH = 1e-6
# The reach of shift * memory is enlarged by this factor, to allow for rounding.
_REACH_MARGIN = 1.001


class InvarianceProof:
    """The proof that a step maps a trap into itself, and moves the position of every state in it.

    Finitely many boxes cover the trap, so the size of the move is then bounded away from zero.
    """

    def __init__(
        self,
        trap: Trap,
        variables: list[Node],
        motion: list[Node],
        domain: Node,
        periods: Sequence[float],
    ) -> None:
        """Prepare a step, and the polynomials that bound a trap's ring, for evaluation on boxes.

        `variables` are the two entries of z minus the ring's centre, and then any memory. In those
        terms, `motion` has the change in z + shift * memory and then the next memory, and `domain`
        says where the step is defined. `periods` has the period of each entry of z, or 0 if it has
        none.
        """
        self._trap = trap
        self._periods = periods
        self._memory_size = len(variables) - 2
        self._motion = Enclosure(variables, motion)
        # With a shift, the memory converges along with z only if its update is continuous.
        self._memory_jumps = Enclosure(variables, jumps_in(motion[2:]) if trap.shift else [])
        self._domain = Region(variables, domain)
        self._walls = [_Wall(wall, variables[:2]) for wall in trap.ring.walls]
        # These bound the size of each entry of the position, and then of the memory.
        self._limits = [*trap.ring.half_widths, *[trap.bound or 0.0] * self._memory_size]
        self._exact_limits = [ball_of_fraction(as_node(limit).value) for limit in self._limits]
        self._shift = ball_of_fraction(as_node(trap.shift).value)

    def succeeds(self) -> bool:
        """Return True only if the trapping region is not empty, and no state leaves it or rests.

        Boxes of states are halved until each lies outside the region, or the step is shown to move
        its states and keep them inside.
        """
        min_width = _MIN_BOX_WIDTH * min(self._trap.ring.half_widths)
        weights = self._bisection_weights()
        pending = [self._bounding_box()]
        is_nonempty = False
        while pending:
            spans = pending.pop()
            box = [ball_between(*span) for span in spans]
            position = self._position(box)
            heights = [wall.enclose(position).height for wall in self._walls]
            if self._is_outside_ring(position, heights):
                continue
            is_nonempty |= all(height < 0 for height in heights)
            if self._step_keeps(box, position, heights):
                continue
            pairs = zip(spans, weights, strict=True)
            widths = [(high - low) * weight for (low, high), weight in pairs]
            side = widths.index(max(widths))
            if widths[side] < min_width:
                return False
            pending += box_halves(spans, side)
        return is_nonempty

    def _bounding_box(self) -> list[Range]:
        """Return a box that holds every state of the trap: z minus the centre, then any memory.

        In the trap, z + shift * memory lies in a ring of the plane, and no entry of the memory
        exceeds `bound` in size. So z may be outside the ring by |shift| * bound.
        """
        # The limits are the ring's two half-widths, and then the memory's bound, once per entry.
        # With no memory, the shift is 0.
        reach = _REACH_MARGIN * abs(self._trap.shift) * self._limits[-1]
        limits = [self._limits[0] + reach, self._limits[1] + reach, *self._limits[2:]]
        return [(next_below(-limit), next_above(limit)) for limit in limits]

    def _bisection_weights(self) -> list[float]:
        """Return a weight for each side of a box. The side of greatest weighted width is halved.

        The weights favour cuts in z over cuts in the memory, which has little effect on whether a
        state is in the trapping region. Their constants do not affect soundness.
        """
        if not self._memory_size:
            return [1, 1]
        memory_weight = abs(self._trap.shift) / 4
        if not memory_weight:
            memory_bound = self._limits[-1]
            memory_weight = max(self._trap.ring.half_widths) / (20 * memory_bound)
        return [1, 1, *[memory_weight] * self._memory_size]

    def _position(self, box: list[Ball]) -> list[Ball]:
        """Enclose z + shift * memory on a box of states, with z measured from the ring's centre."""
        if not self._memory_size:
            return box
        # The first two entries of a state are z, and the rest are the memory.
        return [x + self._shift * m for x, m in zip(box[:2], box[2:], strict=True)]

    def _is_outside_ring(self, position: list[Ball], heights: list[Ball]) -> bool:
        """Return True only if a box in the plane lies wholly outside the trapping ring.

        `heights` encloses, on the box, each polynomial that is at most 0 in the ring. The box is
        outside if one of them is positive, or if the box is beyond the ring's half-widths.
        """
        if any(height > 0 for height in heights):
            return True
        return any(abs(x) > limit for x, limit in zip(position, self._exact_limits, strict=False))

    def _step_keeps(self, box: list[Ball], position: list[Ball], heights: list[Ball]) -> bool:
        """Return True only if the step moves each state of the trap in a box, and keeps it trapped.

        The trap is where z + shift * memory is in a ring, and the memory is bounded. On the box,
        `position` encloses that sum, and `heights` the polynomials that are at most 0 in the ring.
        The step must be defined on the box. With a nonzero shift the next memory must not jump
        there, or z could converge while that sum keeps moving. If the step branches and one
        enclosure of it is too wide, its cases are tested one by one.
        """
        motion = self._motion(box)
        if not self._domain.contains(box) or self._memory_jumps(box).undecided_conditions:
            return False
        if self._moves_within_trap(position, motion.outputs, heights):
            return True
        if not motion.undecided_conditions:
            return False
        cases = self._motion.outputs_by_case(motion)
        return all(self._moves_within_trap(position, case, heights) for case in cases)

    def _moves_within_trap(
        self, position: list[Ball], motion: list[Ball], heights: list[Ball]
    ) -> bool:
        """Return True only if a step moves the ring's points in a box, and lands them in the trap.

        The trap is where z + shift * memory is in a ring of the plane, and the memory is bounded.
        Each point must move, so that no run can converge there. `position` encloses that sum, and
        `motion` its change and then the next memory. `heights` encloses the walls before the move:
        the polynomials that are at most 0 in the ring. After the move they must still be so, and
        the position and the memory must be within their limits.
        """
        move, next_memory = motion[:2], motion[2:]
        if not any(map(_is_real_move, move, self._periods)):
            return False
        landing = [position[0] + move[0], position[1] + move[1], *next_memory]
        if not all(abs(x) <= limit for x, limit in zip(landing, self._exact_limits, strict=True)):
            return False
        pairs = zip(self._walls, heights, strict=True)
        return all(wall.stays_nonpositive(position, move, height) for wall, height in pairs)


def _is_real_move(move: Ball, period: float) -> bool:
    """Return True only if a coordinate's move is nonzero, and is shorter than its period.

    A whole turn of an angle is no move. `period` is 0 for a coordinate that is not periodic.
    """
    if not (move > 0 or move < 0):
        return False
    return not period or bool(abs(move) < enclose_as_typed(period))


def _ball_evaluator(polynomial: Polynomial) -> Callable[[Ball, Ball], Ball]:
    """Return a function that encloses a polynomial in two variables on balls (u, v).

    The polynomial is taken as one in u whose coefficients are polynomials in v, so that flint does
    the loops over coefficients.
    """
    degrees = polynomial.degrees()
    table = [[0] * (degrees[1] + 1) for _ in range(degrees[0] + 1)]
    for (i, j), coefficient in polynomial.terms():
        table[i][j] = coefficient
    rows = [arb_poly(row) for row in table]
    return lambda u, v: arb_poly([row(v) for row in rows])(u)


class _WallEnclosure(NamedTuple):
    """A wall's polynomial and its two partial derivatives, enclosed on a box."""

    height: Ball
    partial_u: Ball
    partial_v: Ball


class _Wall:
    """A polynomial p(u, v) that bounds a ring, which lies where p <= 0."""

    def __init__(self, wall: Node, coordinates: list[Node]) -> None:
        """Prepare a polynomial in two coordinates, and its derivatives, for ball arithmetic."""
        p = as_rational_functions([wall], coordinates)[0].numerator
        p_u, p_v = p.derivative(0), p.derivative(1)
        p_uu, p_uv, p_vv = p_u.derivative(0), p_u.derivative(1), p_v.derivative(1)
        self._is_at_most_quadratic = p.total_degree() <= 2
        self._value_and_gradient = [_ball_evaluator(q) for q in (p, p_u, p_v)]
        self._second_partials = [_ball_evaluator(q) for q in (p_uu, p_uv, p_vv)]

    def enclose(self, box: list[Ball]) -> _WallEnclosure:
        """Enclose a polynomial p (its `height`) and its gradient on a box (u, v) in the plane.

        The curve p = 0 is one wall, or boundary, of a trapping region. This is Taylor's theorem
        about the box's middle, with the second derivatives enclosed on the whole box as the
        remainder.
        """
        if self._is_at_most_quadratic:  # Direct evaluation is nearly as tight, and quicker.
            return _WallEnclosure(*[evaluate(*box) for evaluate in self._value_and_gradient])
        u, v = box[0].mid(), box[1].mid()
        du, dv = box[0] - u, box[1] - v
        p, p_u, p_v = (evaluate(u, v) for evaluate in self._value_and_gradient)
        p_uu, p_uv, p_vv = (evaluate(*box) for evaluate in self._second_partials)
        change_of_p_u = p_uu * du + p_uv * dv
        change_of_p_v = p_uv * du + p_vv * dv
        height = p + (p_u + change_of_p_u / 2) * du + (p_v + change_of_p_v / 2) * dv
        return _WallEnclosure(height, p_u + change_of_p_u, p_v + change_of_p_v)

    def stays_nonpositive(self, box: list[Ball], move: list[Ball], height: Ball) -> bool:
        """Return True only if each point of a box with p <= 0 still has p <= 0 after a move.

        The polynomial p is at most 0 inside a trapping region, and `height` encloses p on the box.
        By the mean value theorem, p rises by its gradient somewhere on the path times the move. Any
        of four tests is enough: p <= 0 on the whole path; p does not rise; height + rise <= 0; or
        p <= 0 where it lands.
        """
        landing = [x + dx for x, dx in zip(box, move, strict=True)]
        on_path = self.enclose([x.union(y) for x, y in zip(box, landing, strict=True)])
        rise = on_path.partial_u * move[0] + on_path.partial_v * move[1]
        return bool(
            on_path.height <= 0
            or rise <= 0
            or height + rise <= 0
            or self.enclose(landing).height <= 0
        )
