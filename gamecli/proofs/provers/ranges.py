"""The prover of ranges: the intervals of one setting in which a rest point stays stable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gamecli import deadline
from gamecli.certificates.check import StoredRange, as_json
from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.numbers import format_exact
from gamecli.certificates.on_games.continuation import Continuation
from gamecli.formulas import as_float
from gamecli.proofs.provers import Json, ProofTask, Prover
from gamecli.proofs.ranges.instability import check_never_stable
from gamecli.proofs.ranges.search import EndKind, IntervalSearch, StableInterval
from gamecli.proofs.ranges.tracking import BranchSample, BranchTracker

_BIFURCATIONS_IN_WORDS = {
    EndKind.FLIP: "a flip",
    EndKind.FOLD: "a fold",
    EndKind.NEIMARK_SACKER: "a Neimark-Sacker bifurcation",
}
_SECONDS_TO_PROVE_NEVER_STABLE = 3
# Each stage may take this share of the time that is left, so that its results can still be kept.
_TIME_SHARE = 0.95


class StableRanges(NamedTuple):
    """What is known of where one rest point is stable, as a setting varies."""

    setting_name: str
    samples: list[BranchSample]  # for figures; they prove nothing
    intervals: list[StableInterval]
    is_never_stable: bool  # whether it is proved that there are no intervals

    @property
    def is_conclusive(self) -> bool:
        """Whether some interval is proved to be stable, or it is proved that no value is."""
        return bool(self.intervals) or self.is_never_stable


def _search(task: ProofTask) -> StableRanges:
    """Follow the task's rest point as a setting varies, and prove where it is stable.

    `over` is the setting, with the range that the user asked for. If no sampled value is stable,
    try to prove that no value is. Raise `NotShown` if no range was asked for, if the rule reports a
    running mean, or if the rest point cannot be followed.
    """
    over = task.experiment.over
    if over is None:
        raise NotShown("no range was asked for")
    demand(not task.cell.algorithm.average, "a running mean is not judged")
    continuation = Continuation(task.critical_point, task.step, over.name)
    first_state = np.array([float(ball) for ball in continuation.state_at_base_value])
    tracker = BranchTracker(continuation.branch, over.low, over.high)
    intervals = []
    is_never_stable = False
    with np.errstate(all="ignore"):
        samples = tracker.sample_range(first_state, as_float(continuation.base_value))
        if samples is None:
            raise NotShown("its step is not smooth at the point")
        # When the time is up, the intervals found so far are kept.
        with deadline.time_limit(deadline.seconds_left() * _TIME_SHARE):
            for interval in IntervalSearch(tracker).stable_intervals(samples):
                # An interval counts only if its rest states lie on the branch through this point.
                if passes(continuation.check_leads_to, interval.pieces):
                    intervals.append(interval)
        if not any(sample.is_stable for sample in samples):
            seconds = min(_SECONDS_TO_PROVE_NEVER_STABLE, deadline.seconds_left() * _TIME_SHARE)
            with deadline.time_limit(seconds):
                is_never_stable = passes(check_never_stable, continuation, over.low, over.high)
    intervals.sort(key=lambda interval: interval.low)
    return StableRanges(over.name, samples, intervals, is_never_stable)


def _check_is_conclusive(ranges: StableRanges) -> None:
    """Raise `NotShown` unless a stable interval was proved, or it was proved that none exists."""
    if ranges.is_conclusive:
        return
    if any(sample.is_stable for sample in ranges.samples):
        raise NotShown("some sampled values are stable, but no interval was proved")
    raise NotShown("no sampled value is stable, but it is not proved that none is")


def _to_findings(ranges: StableRanges) -> list[Json] | None:
    """Return the stable intervals as `verify --json` prints them, or None if nothing is proved."""
    if not ranges.is_conclusive:
        return None
    return [
        {"from": interval.low, "to": interval.high, "ends": [end.value for end in interval.ends]}
        for interval in ranges.intervals
    ]


def _to_certificate(ranges: StableRanges) -> list[Json]:
    """Return each stable interval of a setting, with its proof, as a certificate stores it.

    The proof is in pieces, each of which covers a short span of the setting.
    """
    return [
        as_json(StoredRange(ranges.setting_name, interval.low, interval.high, interval.pieces))
        for interval in ranges.intervals
    ]


def _sentences(label: str, point_name: str, intervals: list[Json], game: Json) -> Iterator[str]:
    """Yield a sentence for each interval in which a rest point is stable, or one to say none is.

    `label` names the rule. `game` is a game's findings, whose "over" has the setting that was
    varied and its range.
    """
    ((name, (low, high)),) = game["over"].items()
    subject = f"The rest point of {label} that continues {point_name}"
    if not intervals:
        yield (
            f"{subject} is linearly stable for no {name} "
            f"from {format_exact(low)} to {format_exact(high)}."
        )
    for interval in intervals:
        span = f"{format_exact(interval['from'])} <= {name} <= {format_exact(interval['to'])}"
        sentence = f"{subject} is linearly stable for {span}."
        bifurcations = [
            f"just {side} by {_BIFURCATIONS_IN_WORDS[end]}"
            for side, end in zip(("below", "above"), interval["ends"], strict=True)
            if end in _BIFURCATIONS_IN_WORDS
        ]
        if bifurcations:
            sentence += f" Numerically, it loses stability {' and '.join(bifurcations)}."
        yield sentence


PROVER = Prover(
    key="ranges",
    is_per_point=True,
    search=_search,
    to_findings=_to_findings,
    to_certificate=_to_certificate,
    sentences=_sentences,
    check_is_conclusive=_check_is_conclusive,
)
