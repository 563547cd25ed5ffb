"""Proving that a rest point is linearly stable for no value of a setting."""

from flint import arb

from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import ball_of, node_of
from gamecli.certificates.on_games.continuation import Continuation
from gamecli.certificates.on_games.following import followed
from gamecli.certificates.on_games.intervals import SETTING
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure
from gamecli.exact.matrices import Matrix
from gamecli.exact.rational import vanishes_at
from gamecli.programs.ir.nodes import ONE, ZERO
from gamecli.programs.passes.derivatives import forward
from gamecli.proofs.forms import attracts

_MOST_HALVINGS = 30


def check_never_stable(continuation: Continuation, low: float, high: float) -> None:
    """Demand a multiplier of size 1 or more, at every value from low to high."""
    if not continuation.point_stays(node_of(low), node_of(high)):
        followed(continuation.branch, continuation.state_at(low), node_of(low), high, _repels)
        return
    ends = [ball_of(low), *([arb(0)] if low < 0 < high else []), ball_of(high)]
    spans = [(ends[i], ends[i + 1], 0) for i in range(len(ends) - 1)]
    while spans:
        start, end, halvings = spans.pop()
        if not _point_repels(continuation, start, end):
            demand(halvings < _MOST_HALVINGS, "the rest point is not shown to repel")
            middle = (start + end) / 2
            spans += [(start, middle, halvings + 1), (middle, end, halvings + 1)]


def _repels(slopes: Matrix) -> bool:
    """Return True only if a step whose move has this Jacobian has a multiplier above 1 in size."""
    return attracts([slopes], discrete=True) is False


def _point_repels(continuation: Continuation, start: Ball, end: Ball) -> bool:
    """Return True only if a point that stays is stable for no value between these two."""
    branch, span = continuation.branch, start.union(end)
    state = continuation.point_with_memory(span)
    if not (on_span := branch.at(state, span)):
        return False
    if _repels(on_span.slopes):
        return True
    # At alpha = 0 a rule with no memory stands still, which is not stable. For a small alpha the
    # move's Jacobian is alpha M, where M is a mean of its derivatives in alpha. So the point repels
    # if M has an eigenvalue with a positive real part.
    if not (start.is_zero() and not branch.update.memory):
        return False
    derivatives = Enclosure(branch.inputs, forward(branch.slopes, {SETTING: ONE}))([*state, span])
    return (
        vanishes_at(branch.slopes, {SETTING: ZERO})
        and attracts([matrices.square(derivatives.outputs)], discrete=False) is False
    )
