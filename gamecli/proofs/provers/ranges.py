"""The intervals of one setting in which a rest point stays stable."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gamecli import deadline
from gamecli.certificates.check import StoredRange, as_json
from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.numbers import shown
from gamecli.certificates.on_games.continuation import Continuation
from gamecli.formulas import as_float
from gamecli.proofs.provers import Json, Prover, Subject
from gamecli.proofs.ranges.instability import check_never_stable
from gamecli.proofs.ranges.search import Follower, Interval, Rest

_BIFURCATIONS = {
    "flip": "a flip",
    "fold": "a fold",
    "neimark-sacker": "a Neimark-Sacker bifurcation",
}
_SECONDS_FOR_NONE = 3  # to prove that no value is stable


class Ranges(NamedTuple):
    over: str
    curve: list[Rest]  # for figures; it is sampled
    intervals: list[Interval]
    is_never_stable: bool  # whether it is proved that there are no intervals


def _search(subject: Subject) -> Ranges:
    if not (over := subject.experiment.over):
        raise NotShown("no range was asked for")
    demand(not subject.cell.algorithm.average, "a running mean is not judged")
    continuation = Continuation(subject.critical_point, subject.step, over.name)
    state = np.array([*map(float, continuation.state_at_origin)])
    follower = Follower(continuation.branch, over.low, over.high)
    with np.errstate(all="ignore"):
        if (curve := follower.curve(state, as_float(continuation.origin))) is None:
            raise NotShown("its step is not smooth at the point")
        intervals, is_never_stable = [], False
        with deadline.at_most(deadline.left() * 0.95):
            for interval in follower.intervals(curve):
                if passes(continuation.check_leads_to, interval.pieces):
                    intervals.append(interval)
        if not any(rest.is_stable for rest in curve):
            with deadline.at_most(min(_SECONDS_FOR_NONE, deadline.left() * 0.95)):
                is_never_stable = passes(check_never_stable, continuation, over.low, over.high)
    intervals.sort(key=lambda interval: interval.low)
    return Ranges(over.name, curve, intervals, is_never_stable)


def _check_is_conclusive(found: Ranges) -> None:
    if not (found.intervals or found.is_never_stable):
        demand(
            any(rest.is_stable for rest in found.curve),
            "no sampled value is stable, but it is not proved that none is",
        )
        raise NotShown("some sampled values are stable, but no interval was proved")


def _reported(found: Ranges) -> list[Json] | None:
    if not (found.intervals or found.is_never_stable):
        return None
    return [{"from": x.low, "to": x.high, "ends": list(x.ends)} for x in found.intervals]


def _for_certificate(found: Ranges) -> list[Json]:
    return [as_json(StoredRange(found.over, x.low, x.high, x.pieces)) for x in found.intervals]


def _sentences(label: str, place: str, intervals: list[Json], game: Json) -> Iterator[str]:
    ((name, asked),) = game["over"].items()
    subject = f"The rest point of {label} that continues {place}"
    if not intervals:
        yield f"{subject} is linearly stable for no {name} from {' to '.join(map(shown, asked))}."
    for interval in intervals:
        span = f"{shown(interval['from'])} <= {name} <= {shown(interval['to'])}"
        sentence = f"{subject} is linearly stable for {span}."
        ends = zip(("below", "above"), interval["ends"], strict=True)
        if losses := [
            f"just {side} by {_BIFURCATIONS[end]}" for side, end in ends if end in _BIFURCATIONS
        ]:
            sentence += f" Numerically, it loses stability {' and '.join(losses)}."
        yield sentence


PROVER = Prover(
    "ranges", True, _search, _reported, _for_certificate, _sentences, _check_is_conclusive
)
