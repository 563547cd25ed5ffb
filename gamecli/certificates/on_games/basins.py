"""A basin: a quadratic form about a rest state that every step shrinks, and the starts inside it.

With s the state, s* the rest state and R the witness's factor, the form is |R (s - s*)|^2.

The proof needs the step to keep s*, to be defined on the form's level set, and to be continuous
along each ray in it. Where it jumps at s* itself, each of its formulas must meet those needs.
"""

from dataclasses import dataclass

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import ball_of, matrix_of
from gamecli.certificates.on_games.rest import RestState, all_branches
from gamecli.certificates.on_games.stretch.cones import Rays
from gamecli.certificates.on_games.stretch.taylor import Taylor
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, settled
from gamecli.exact.continuity import jumps_in
from gamecli.exact.matrices import Matrix
from gamecli.exact.unbounded import enclosed_everywhere
from gamecli.programs.ir.graph import combined, walk
from gamecli.programs.ir.nodes import Node, lift
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.derivatives import partials_of

# These limit the effort of one bound on a stretch. More effort never proves less.
MOST_BOXES = 300_000  # `Rays` encloses the Jacobian on at most this many boxes.
MOST_CELLS = 600_000  # `Taylor` bounds its polynomial on at most this many cells.


@dataclass(frozen=True)
class Basin:
    """Every step shrinks the form by rate^2 while it is at most `level`.

    Every start within `radius` begins in that set. Both are None if the set is all of space.
    """

    factor: list[list[float]]
    rate: float
    level: float | None
    radius: float | None


def check_basin(
    basin: Basin, rest: RestState, most_boxes: int = MOST_BOXES, most_cells: int = MOST_CELLS
) -> None:
    """Demand that every start within the radius converges to the rest state at the basin's rate."""
    demand(0 < basin.rate < 1, "the rate is not between 0 and 1")
    rest.check_rest()
    inverse = matrices.inverse(matrix_of(basin.factor))
    demand(matrices.is_finite(inverse), "the form is not definite")
    if basin.level is None or basin.radius is None:
        demand(basin.level is basin.radius, "a basin has both a level and a radius, or neither")
        _check_everywhere(Map.of(rest.step, rest.point.game), basin, inverse)
        return
    demand(basin.level > 0 and basin.radius > 0, "the level and the radius must be positive")
    update = rest.update
    reach, radius = ball_of(basin.level).sqrt(), ball_of(basin.radius)

    def stretches_at_most(
        bound: Ball, rows: list[Node], variables: list[Node], shape: Matrix, scale: Ball
    ) -> bool:
        """Return True only if the rows move by at most bound |u| at shape u, for |u| <= scale."""
        axes = shape * scale
        if Taylor(rows, variables, rest.box, most_cells).stretch_at_most(bound * scale, axes):
            return True
        return Rays(rows, variables, rest.box, most_boxes).stretch_at_most(bound, axes, shape)

    identity = matrices.identity(update.size)
    demand(
        update.defined_starts.contains_ellipsoid(rest.point.nearby, identity * radius),
        "its first memory is not shown to be defined within the radius",
    )

    def starts_inside(first_memory: list[Node]) -> bool:
        first_state = _times(basin.factor, [*update.iterate, *first_memory])
        return stretches_at_most(reach / radius, first_state, update.iterate, identity, radius)

    demand(
        any(all(map(starts_inside, formulas)) for formulas in rest.first_coverings()),
        "the starts within the radius are not shown to lie in the level set",
    )

    demand(
        update.defined_states.contains_ellipsoid(rest.box, inverse * reach),
        "its step is not shown to be defined on the level set",
    )
    box = matrices.box_round(rest.box, inverse * reach)

    def shrinks(formula: list[Node]) -> bool:
        rows = _times(basin.factor, settled(formula, update.state, box))
        return stretches_at_most(ball_of(basin.rate), rows, update.state, inverse, reach)

    demand(
        any(all(map(shrinks, formulas)) for formulas in rest.coverings()),
        "the form is not shown to fall at that rate on the level set",
    )


def _times(factor: list[list[float]], nodes: list[Node]) -> list[Node]:
    """Multiply nodes by a matrix. Like terms are gathered, since balls cannot see them cancel."""
    rows = []
    for weights in factor:
        terms = [lift(weight) * node for weight, node in zip(weights, nodes, strict=True)]
        rows.append(combined(sum(terms, lift(0))))
    return rows


def _check_everywhere(update: Map, basin: Basin, inverse: Matrix) -> None:
    """Demand a continuous step whose Jacobian shrinks the form at every state."""
    update.check_defined_everywhere()
    rows = _times(basin.factor, update.following)
    demand(not jumps_in(rows), "its step may jump")
    kinks = list({node.args[0]: None for node in walk(rows) if node.op == Op.WHERE})
    for branch in all_branches(rows, kinks):
        slopes = enclosed_everywhere(rows, partials_of(branch, update.state))
        demand(
            slopes
            and matrices.has_norm_under(matrices.square(slopes) * inverse, ball_of(basin.rate)),
            "the form is not shown to fall at that rate everywhere",
        )
