"""Finding a proof for a class: a Lyapunov function by SDP, or for `bilinear` a rate."""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.certificates import quadratic
from gamecli.certificates.families import short
from gamecli.certificates.lyapunov import Problem
from gamecli.challenges.cases import Case, Proof, Unsuited, graph_of
from gamecli.exact.fields import Rationals, as_fraction, null_space, rational, rationals
from gamecli.programs.numeric import Floats
from gamecli.programs.numpy_printer import evaluate
from gamecli.programs.program import flatten
from gamecli.proofs import sdp

_CLOSE_ENOUGH = 3e-4  # of a rate to the best that its history allows; and as a part of its gap:
_PART_OF_GAP = 0.02
_MOST_POINTS = 12  # probes in one problem


def prove(case: Case, lower: float | None, is_tight: bool = True) -> Proof | None:
    """No rate is under `lower`. Unless it is to be tight, any rate will do."""
    if case.own.name == "bilinear":
        return _on_bilinear(case)
    if isinstance(case.linear, str):
        raise Unsuited(case.linear)
    step, blocks = case.linear
    has_memory, probes = len(blocks[0].following) > 1, len(blocks[0].probes)
    histories = [h for h in (0, 1, 2)[has_memory:] if probes * (h + 1) <= _MOST_POINTS] or [0]
    best: Proof | None = None
    for history in histories:
        if history == 2 and (best or probes > 1):
            break
        problem = Problem(blocks, case.own, history)
        found = (
            _with_rate(problem, lower or 0, best.rate if best else None, is_tight)
            if case.own.mu
            else _without_rate(problem)
        )
        if found:
            unknowns = [short(as_fraction(x)) for x in found[1]]
            best = Proof(
                found[0], {"step": graph_of(step), "history": history, "unknowns": unknowns}
            )
        if best and not (
            is_tight and best.rate and best.rate - (lower or 0) > _tolerance(best.rate)
        ):
            break
    return best


def _tolerance(rate: float) -> float:
    return min(_CLOSE_ENOUGH, _PART_OF_GAP * (1 - rate))


def _above(rate: float) -> float:
    """In six places, or more if it is very near 1."""
    places = max(6, 2 - math.floor(math.log10(max(1 - rate, 1e-13))))
    return math.ceil(rate * 10**places) / 10**places  # type: ignore[no-any-return]


def _exactly(rate: float) -> Any:
    return rational(Fraction(repr(rate)))


def _on_bilinear(case: Case) -> Proof | None:
    scalar, turned = case.bilinear_steps()
    if not (rows := quadratic.on_singular_values(scalar, turned)):
        raise Unsuited("it is not linear there, or does not act on each singular value apart")
    witness, own = {"step": graph_of(scalar), "turned": graph_of(turned)}, case.own
    values = np.linspace(float(own.mu), float(own.L), 2001)
    matrices = evaluate(flatten([quadratic.SINGULAR], itertools.chain(*rows)), values[None]).T
    radius = abs(np.linalg.eigvals(np.nan_to_num(matrices).reshape(-1, len(rows), len(rows)))).max()
    rates = (
        [_above(radius + slack * (1 - radius)) for slack in (1e-7, 1e-4, 3e-3, 0.1, 0.9)]
        if radius < 1
        else []
    )
    for rate in rates if own.mu else [None]:
        if quadratic.converges_on_bilinear(scalar, turned, own, rate and _exactly(rate)):
            return Proof(rate, witness)
    return None


def _with_rate(
    problem: Problem, low: float, high: float | None, is_tight: bool
) -> tuple[float, Rationals] | None:
    """By bisection, below any rate that is known already."""
    floats, unknowns = problem.in_floats(), np.eye(problem.ends[-1])

    def attempt(rate: float) -> tuple[float, Rationals] | None:
        own = floats.conditions(unknowns, rate := _above(rate))
        found = _widest([*own.decreases, *own.forms, own.leftovers], unknowns, problem.ends[1])
        if found is None or rate >= 1:
            return None
        found[problem.ends[1] :] = found[problem.ends[1] :].clip(0)
        rounded = (_rounded(found, places) for places in (3, 5, 7, 10))
        return next(((rate, x) for x in rounded if problem.is_solved_by(x, _exactly(rate))), None)

    if is_tight and (best := attempt(low + _tolerance(low) / 4)):
        return best
    best = attempt(high - _tolerance(high) if high else 1 - min(1e-6, (1 - low) / 100))
    while best and is_tight and best[0] - low > max(_tolerance((low + best[0]) / 2), 3e-6):
        found = attempt(middle := (low + best[0]) / 2)
        best, low = found or best, low if found else middle
    return best


def _without_rate(problem: Problem) -> tuple[None, Rationals] | None:
    """The decrease must vanish along z - z*. That is solved exactly, and the rest has a margin."""
    count, weights = problem.ends[-1], slice(problem.ends[1], problem.ends[2])
    one = rationals(np.eye(count, dtype=int).tolist())
    equations = np.hstack([own[:, 0] for own in problem.conditions(one, 1).decreases]).T
    is_forced = np.zeros(count, bool)
    is_forced[weights] = _forced_to_zero(null_space(equations).astype(float)[:, weights])
    basis = null_space(np.vstack([equations, one[is_forced]]))
    own = problem.in_floats().conditions(unknowns := basis.astype(float), 1)
    signed = unknowns[:, problem.ends[1] :][:, ~is_forced[problem.ends[1] :]]
    found = _widest([*(d[:, 1:, 1:] for d in own.decreases), *own.forms, signed], unknowns, count)
    rounded = (
        (_rounded(found, places) @ basis for places in (2, 4, 6, 9, 12))
        if found is not None
        else ()
    )
    return next(((None, x) for x in rounded if problem.is_solved_by(x, None)), None)


def _forced_to_zero(weights: Floats) -> Any:
    """Those that are 0 in every combination of the rows that has none negative."""
    rows, count = weights.shape
    own = np.vstack([np.zeros((rows, count)), np.eye(count)])
    needs = [sdp.Cone(np.vstack([weights, -np.eye(count)])), sdp.Cone(own), sdp.Cone(-own, 1)]
    bounds = [sdp.Cone(sign * np.eye(rows + count)[:, :rows], 1e6) for sign in (1, -1)]
    found = sdp.maximise(own.sum(axis=1), needs + bounds)
    return np.zeros(count, bool) if found is None else found[rows:] < 0.5


def _widest(conditions: list[Floats], unknowns: Floats, signed_from: int) -> Floats | None:
    """The combination of the rows that meets the conditions by the greatest margin, if by any."""
    cones = []
    for own in conditions:
        margin = np.eye(own.shape[1]) if own.ndim == 3 else np.ones(own.shape[1])
        cones.append(sdp.Cone(np.concatenate([own, -margin[None]])))
    whole = np.vstack([unknowns, 0 * unknowns[:1]])
    cones += [
        sdp.Cone(whole, (np.arange(whole.shape[1]) < signed_from).astype(float)),
        sdp.Cone(-whole, 1),
    ]
    found = sdp.maximise(np.eye(len(whole))[-1], cones)
    return found[:-1] if found is not None and found[-1] > 1e-12 else None


def _rounded(numbers: Floats, places: int) -> Rationals:
    return rationals([Fraction(round(x * 10**places), 10**places) for x in numbers.tolist()])
