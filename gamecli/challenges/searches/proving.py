"""Finding a proof for a class: a Lyapunov function by SDP, or for `bilinear` a rate."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gamecli.certificates.numbers import Number, fraction_of, short
from gamecli.certificates.on_classes import bilinear
from gamecli.certificates.on_classes.first_order import any_game, check_defined_on_any_game
from gamecli.certificates.on_classes.lyapunov import LyapunovProof, Problem
from gamecli.challenges.cases import TRACED_SIZE, Finding, Proof
from gamecli.challenges.searches.dimensions import check_same_in_every_dimension
from gamecli.exact.fields import Rationals, as_fraction, null_space, rationals
from gamecli.numeric import Floats, Mask
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.passes.flattening import flatten
from gamecli.proofs import sdp

# A rate is close enough to the best that its history allows within the lesser of these.
_CLOSE_ENOUGH, _PART_OF_GAP = 3e-4, 0.02
_MOST_PROBES = 12  # in one problem
_SLACKS = (1e-7, 1e-4, 3e-3, 0.1, 0.9)  # the parts of 1 - radius that are added to a rate


class _Solution(NamedTuple):
    rate: float | None
    unknowns: Rationals


def by_roots(found: Finding) -> Iterator[Proof]:
    """Yield rates from the largest root that is sampled, with more and more to spare."""
    case, game_class = found.case, found.case.game_class
    games = bilinear.scalar_game(), bilinear.rotated_game()
    witness = bilinear.RootsProof(*(case.step_on(game).graph() for game in games))
    rows = witness.matrix(case.settings, game_class)
    bilinear.over_one_denominator(rows)  # which raises `NotShown` unless they are rational in s
    check_same_in_every_dimension(case)
    if not game_class.mu:
        yield Proof(witness, None)
        return
    values = np.linspace(float(game_class.mu), float(game_class.L), 2001)
    entries = evaluate(flatten([bilinear.SINGULAR], itertools.chain(*rows)), values[None]).T
    radius = abs(np.linalg.eigvals(np.nan_to_num(entries).reshape(-1, len(rows), len(rows)))).max()
    for slack in _SLACKS if radius < 1 else ():
        yield Proof(witness, _above(radius + slack * (1 - radius)))


def by_lyapunov_function(found: Finding) -> Iterator[Proof]:
    """Yield the best proof that is found with up to two steps of history."""
    case = found.case
    blocks, step = case.blocks, case.step_on(any_game(TRACED_SIZE, TRACED_SIZE))
    check_defined_on_any_game(step)
    check_same_in_every_dimension(case)
    lower = found.lower.factor if found.lower else 0
    probes, least_history = len(blocks[0].probes), int(len(blocks[0].following) > 1)
    histories = [h for h in range(least_history, 3) if probes * (h + 1) <= _MOST_PROBES] or [0]
    best: Proof | None = None
    for history in histories:
        if history == 2 and (best or probes > 1):
            break
        problem = Problem(blocks, case.game_class, history)
        if case.game_class.mu:
            solution = _with_rate(problem, lower, best.rate if best else None, case.wants_best_rate)
        else:
            solution = _without_rate(problem)
        if solution:
            unknowns: list[Number] = [short(as_fraction(x)) for x in solution.unknowns]
            best = Proof(LyapunovProof(step.graph(), history, unknowns), solution.rate)
        may_improve = best and best.rate and best.rate - lower > _tolerance(best.rate)
        if best and not (may_improve and case.wants_best_rate):
            break
    if best:
        yield best


def _tolerance(rate: float) -> float:
    return min(_CLOSE_ENOUGH, _PART_OF_GAP * (1 - rate))


def _above(rate: float) -> float:
    """Round a rate up, to six places, or more if it is very near 1."""
    scale: int = 10 ** max(6, 2 - math.floor(math.log10(max(1 - rate, 1e-13))))
    return math.ceil(rate * scale) / scale


def _with_rate(
    problem: Problem, low: float, high: float | None, is_tight: bool
) -> _Solution | None:
    """Bisect for a rate above `low`, and below `high` if that rate is proved already."""
    floats, basis = problem.in_floats(), np.eye(problem.ends[-1])

    def attempt(rate: float) -> _Solution | None:
        left = floats.remainders(basis, rate := _above(rate))
        found = _widest([*left.decreases, *left.forms, left.loss_weights], basis, problem.ends[1])
        if found is None or rate >= 1:
            return None
        found[problem.ends[1] :] = found[problem.ends[1] :].clip(0)
        for unknowns in (_rounded(found, places) for places in (3, 5, 7, 10)):
            if problem.is_solved_by(unknowns, fraction_of(rate)):
                return _Solution(rate, unknowns)
        return None

    if is_tight and (best := attempt(low + _tolerance(low) / 4)):
        return best
    best = attempt(high - _tolerance(high) if high else 1 - min(1e-6, (1 - low) / 100))
    while is_tight and best and best.rate:
        middle = (low + best.rate) / 2
        if best.rate - low <= max(_tolerance(middle), 3e-6):
            break
        if found := attempt(middle):
            best = found
        else:
            low = middle
    return best


def _without_rate(problem: Problem) -> _Solution | None:
    """The decrease must vanish along z - z*. That is solved exactly, and the rest has a margin."""
    count, weights = problem.ends[-1], slice(problem.ends[1], problem.ends[2])
    one = rationals(np.eye(count, dtype=int).tolist())
    equations = np.hstack([form[:, 0] for form in problem.remainders(one, 1).decreases]).T
    is_forced = np.zeros(count, bool)
    is_forced[weights] = _forced_to_zero(null_space(equations).astype(float)[:, weights])
    exact_basis = null_space(np.vstack([equations, one[is_forced]]))
    basis = exact_basis.astype(float)
    left = problem.in_floats().remainders(basis, 1)
    signed = basis[:, problem.ends[1] :][:, ~is_forced[problem.ends[1] :]]
    found = _widest([*(d[:, 1:, 1:] for d in left.decreases), *left.forms, signed], basis, count)
    if found is None:
        return None
    for places in (2, 4, 6, 9, 12):
        if problem.is_solved_by(unknowns := _rounded(found, places) @ exact_basis, None):
            return _Solution(None, unknowns)
    return None


def _forced_to_zero(weights: Floats) -> Mask:
    """Return the columns that are 0 in every combination of the rows that has none negative."""
    rows, count = weights.shape
    floors = np.vstack([np.zeros((rows, count)), np.eye(count)])  # a lower bound on each column
    needs = [sdp.Cone(np.vstack([weights, -np.eye(count)])), sdp.Cone(floors), sdp.Cone(-floors, 1)]
    bounds = [sdp.Cone(sign * np.eye(rows + count)[:, :rows], 1e6) for sign in (1, -1)]
    found = sdp.maximise(floors.sum(axis=1), needs + bounds)
    return np.zeros(count, bool) if found is None else found[rows:] < 0.5


def _widest(conditions: list[Floats], basis: Floats, signed_from: int) -> Floats | None:
    """Return the combination of the basis that meets the conditions by the widest margin, if any.

    Its entries are at most 1 in size, and from the place `signed_from` on none is negative.
    """
    cones = []
    for slopes in conditions:
        margin = np.eye(slopes.shape[1]) if slopes.ndim == 3 else np.ones(slopes.shape[1])
        cones.append(sdp.Cone(np.concatenate([slopes, -margin[None]])))
    whole = np.vstack([basis, 0 * basis[:1]])
    cones += [
        sdp.Cone(whole, (np.arange(whole.shape[1]) < signed_from).astype(float)),
        sdp.Cone(-whole, 1),
    ]
    found = sdp.maximise(np.eye(len(whole))[-1], cones)
    return found[:-1] if found is not None and found[-1] > 1e-12 else None


def _rounded(numbers: Floats, places: int) -> Rationals:
    return rationals([Fraction(round(x * 10**places), 10**places) for x in numbers.tolist()])
