"""The detectors of outcomes, and the order in which they are asked at the end of each round.

A detector takes the evidence and a mask of the lanes that no earlier one has decided. It returns a
verdict on any of those lanes, or None. It changes nothing, so the order only says which outcome
wins where two would fit. A lane that no detector decides goes on to the next round.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.engine import State
from gamecli.labels import Detail, Outcome
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes import failures
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.evidence import Evidence
from gamecli.outcomes.orbits.search import Found
from gamecli.outcomes.signals import rest, trends
from gamecli.outcomes.table import Outcomes
from gamecli.outcomes.tolerances import TOLERANCES
from gamecli.outcomes.windows import size_of

_REST = TOLERANCES.rest


class Verdict(NamedTuple):
    """The lanes that a detector has decided, and the outcome of each of them in turn."""

    lanes: Mask
    outcomes: Outcomes
    # Lanes that may reach their attractors only after the round, with their states there.
    arrivals: tuple[tuple[Indices, State], ...] = ()


Detector: TypeAlias = Callable[[Evidence, Mask], Verdict | None]


def detect_failure(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that could not take a finite step has failed, or has diverged by overflow."""
    state = evidence.state
    broken = running & (state.k < evidence.age) & ~state.has_stopped
    if not broken.any():
        return None
    outcomes = _undecided(evidence, broken)
    rows, start = np.arange(broken.sum()), evidence.start[:, broken]
    failures.record_halts(evidence.engine, outcomes, rows, state.take(broken), start)
    return Verdict(broken, outcomes)


def detect_stop(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that met its rule's own stopping test has converged."""
    stopped = running & evidence.state.has_stopped
    if not stopped.any():
        return None
    state = evidence.state.take(stopped)
    blur = _REST.blur_of_size * size_of(state.shown)
    critical = rest.is_critical(evidence.engine, state.shown, blur, state)
    verdict = _reached(evidence, stopped, _limits(evidence, stopped, state.shown, blur, critical))
    verdict.outcomes.step[:] = state.k
    return verdict


def detect_heteroclinic_at_rest(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that floats have frozen at a saddle may have been going round a ring of saddles."""
    collapsed = running & evidence.collapsed
    if not collapsed.any():
        return None
    return _found(evidence, evidence.search.rings(collapsed, evidence.start))


def detect_collapse(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that rests on a repelling point is undecided, and more steps would not help."""
    collapsed = running & evidence.collapsed
    return Verdict(collapsed, _undecided(evidence, collapsed)) if collapsed.any() else None


def detect_convergence(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane has converged if it rests at a critical point, or where its rule holds it."""
    resting = running & evidence.resting & ~evidence.repelled
    if not resting.any():
        return None
    blur, state = rest.blur_of(evidence.last), evidence.state.take(resting)
    critical = resting.copy()
    critical[resting] = rest.is_critical(evidence.engine, state.iterate, blur[resting], state)
    converged, pulled = critical.copy(), resting & ~critical
    if evidence.is_schedule_over and pulled.any():
        converged[pulled] = _are_held(evidence, pulled)
    if not converged.any():
        return None
    points = evidence.state.iterate[:, converged]
    limits = _limits(evidence, converged, points, blur[converged], critical[converged])
    return _reached(evidence, converged, limits)


def detect_cycle(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane whose path closes on itself is on a cycle."""
    return _cycles(evidence, running, lenient=False)


def detect_heteroclinic(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that stalls in the last round is heteroclinic if its stays at saddles lengthen."""
    if not evidence.recurrence:
        return None
    stalled = running & evidence.recurrence.has_stalled(evidence.last)
    return _found(evidence, evidence.search.rings(stalled, evidence.start))


def detect_chattering_cycle(evidence: Evidence, running: Mask) -> Verdict | None:
    """In the last round, a path of fine steps is on a cycle if it nearly closes.

    Chatter at a jump of the rule may have a positive exponent, but it is only a step wide. So this
    detector comes before that of chaos.
    """
    if not evidence.recurrence:
        return None
    is_fine = evidence.recurrence.takes_fine_steps(evidence.last)
    return _cycles(evidence, running & is_fine, lenient=True)


def detect_chaos(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that recurs in the last round is chaotic if its largest exponent is positive."""
    if not evidence.recurrence:
        return None
    sensitivity = evidence.sensitivity(running)
    ranges = evidence.last.earlier | evidence.last.later
    chaotic = running & sensitivity.is_positive
    clouds = evidence.search.clouds(chaotic, ranges.low.iterate, ranges.high.iterate)
    return _found(evidence, clouds, sensitivity.spectra)


def detect_approximate_cycle(evidence: Evidence, running: Mask) -> Verdict | None:
    """In the last round, any other path that nearly closes is a cycle, unless it may be chaos."""
    if not evidence.is_last:
        return None
    if evidence.recurrence:
        running = running & ~evidence.recurrence.takes_fine_steps(evidence.last)
        running &= ~evidence.sensitivity(running).may_be_positive
    return _cycles(evidence, running, lenient=True)


def detect_torus(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane with two exponents of zero is on a torus if it fills a surface evenly."""
    if not evidence.recurrence:
        return None
    sensitivity = evidence.sensitivity(running)
    tori = evidence.search.tori(running & sensitivity.has_two_zeros)
    return _found(evidence, tori, sensitivity.spectra)


def detect_divergence(evidence: Evidence, running: Mask) -> Verdict | None:
    """A lane that is far out and still escaping in the last round has diverged."""
    if not evidence.course:
        return None
    is_far = failures.has_grown(size_of(evidence.last.later.magnitude.shown), evidence.start)
    diverged = running & is_far & trends.is_escaping(evidence.last, evidence.course)
    if not diverged.any():
        return None
    outcomes = _undecided(evidence, diverged)
    outcomes.outcome[:], outcomes.detail[:] = Outcome.diverged, Detail.none
    return Verdict(diverged, outcomes)


# Those after the closed cycle wait for the last round, so that no transient passes for an outcome.
DETECTORS: tuple[Detector, ...] = (
    detect_failure,
    detect_stop,
    detect_heteroclinic_at_rest,
    detect_collapse,
    detect_convergence,
    detect_cycle,
    detect_heteroclinic,
    detect_chattering_cycle,
    detect_chaos,
    detect_approximate_cycle,
    detect_torus,
    detect_divergence,
)


def _are_held(evidence: Evidence, lanes: Mask) -> Mask:
    """Return which runs the rule holds where xi is not zero, and not because its rate fell to 0."""
    engine, last, runs = evidence.engine, evidence.last, evidence.resting_runs(lanes)
    state = runs.state
    rates = engine.rates(state, evidence.age - 1)
    # A variable whose rate was always zero is fixed on purpose.
    is_fixed = (rates == 0) & (last.whole.span.iterate[:, lanes] == 0)
    xi = np.where((rates == 0) & ~is_fixed, 0, engine.field(state.iterate, state))
    held = rest.is_held(xi, rates, runs.noise)
    # A rate may also die in an inner rule, in the rule's memory, or for one player alone.
    if len(state.memory) or not engine.dynamics.is_autonomous:
        pull = np.where(is_fixed, 0, engine.residual(state.iterate, state))
        answers = runs.respond_to_a_push(pull, rest.scale_of(last)[lanes], last.size[lanes])
        # Steps that would be zero from the outset have not died away.
        if (silent := held & ~answers).any():
            held[silent] = runs.take(silent).stay_when_restarted()
    return held


def _cycles(evidence: Evidence, lanes: Mask, lenient: bool) -> Verdict | None:
    """Search the steady ones among these lanes. The running mean of a cycle tends to its mean.

    A lane that has collapsed onto a repelling cycle is undecided, and more steps would not help.
    """
    steady = lanes & evidence.steady
    if not steady.any():
        return None
    collapsed, found, arrivals = np.zeros_like(steady), [], []
    for closed, table, state in evidence.search.cycles(steady, lenient):
        collapsed[closed] = repelled = evidence.cycles_repel(closed, table, state)
        found.append((closed[~repelled], table[~repelled]))
        if evidence.budget.exponents:
            arrivals.append((closed[~repelled], state.take(~repelled)))
    verdict = _found(evidence, found)
    if verdict and evidence.engine.dynamics.is_averaged:
        cycles = verdict.outcomes.attractors[verdict.outcomes.attractor.astype(np.int64)]
        verdict = _means(evidence, verdict.lanes, cycles)
    if not collapsed.any():
        return verdict._replace(arrivals=tuple(arrivals)) if verdict else None
    decided = collapsed | verdict.lanes if verdict else collapsed
    outcomes = _undecided(evidence, decided)
    if verdict:
        outcomes.place(np.flatnonzero(verdict.lanes[decided]), verdict.outcomes)
    return Verdict(decided, outcomes, tuple(arrivals))


def _means(evidence: Evidence, lanes: Mask, cycles: Attractors) -> Verdict | None:
    """Label averaged runs as converged at their cycles' means.

    A mean that may be critical, but is not known closely enough to tell, gets no label.
    """
    means = np.vstack(list(cycles.curve)).T
    critical = rest.is_critical(evidence.engine, means, cycles.blur, evidence.state.take(lanes))
    limits = _limits(evidence, lanes, means, cycles.blur, critical)
    limits.period[:] = cycles.period  # the exponents are still those of the cycle
    is_known = ~critical | (cycles.blur <= _REST.sharp_mean * evidence.last.size[lanes])
    known = lanes.copy()
    known[lanes] = is_known
    return _reached(evidence, known, limits[is_known]) if known.any() else None


def _found(
    evidence: Evidence, found: Found, spectra: NDArray[np.object_] | None = None
) -> Verdict | None:
    """Gather what a search has found into one verdict. `spectra` has an entry for every lane."""
    count = len(evidence.state)
    decided, rows = np.zeros(count, bool), np.zeros(count, np.int64)
    tables: list[Attractors] = []
    for lanes, table in found:
        if spectra is not None:
            table.spectrum[:] = spectra[lanes]
        places = np.arange(len(table))
        if Outcome.chaotic in table.outcome:  # clouds are large, so only distinct ones stay
            distinct, places = np.unique(table.representatives(), return_inverse=True)
            table = table[distinct]
        decided[lanes], rows[lanes] = True, places + sum(map(len, tables))
        tables.append(table)
    if not decided.any():
        return None
    return _reached(evidence, decided, Attractors.joined(tables), rows[decided])


def _limits(
    evidence: Evidence, lanes: Mask, points: Floats, blur: Floats, critical: Mask
) -> Attractors:
    """Return an attractor for each of these lanes, at its column of `points`."""
    points = evidence.engine.dynamics.circles.reduced(points, blur)
    return Attractors.points(evidence.cells[lanes], points.T, blur, critical)


def _reached(
    evidence: Evidence, lanes: Mask, attractors: Attractors, rows: Indices | None = None
) -> Verdict:
    """Say that the lanes reached the given rows of `attractors`; by default, a row each."""
    outcomes = _undecided(evidence, lanes)
    outcomes.settle(np.arange(lanes.sum()), attractors, rows)
    return Verdict(lanes, outcomes)


def _undecided(evidence: Evidence, lanes: Mask) -> Outcomes:
    """Return blank outcomes for these lanes, dated at the end of the round."""
    outcomes = Outcomes.undecided(int(lanes.sum()), evidence.engine.dynamics.size)
    outcomes.step[:] = evidence.age
    return outcomes
