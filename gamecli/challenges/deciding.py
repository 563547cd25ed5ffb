"""The routes to a verdict, in the order that they are tried; and the edges of verdicts."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from gamecli import deadline
from gamecli.certificates.check import settings_named
from gamecli.certificates.classes import PARAMETERS
from gamecli.challenges import linear_games, orbits
from gamecli.challenges.cases import Case, Finding, Unsuited
from gamecli.challenges.coercive import on_coercive
from gamecli.challenges.proving import prove
from gamecli.config import Experiment
from gamecli.config.axes import Axis
from gamecli.progress import Progress

_SECONDS_A_ROUTE = 60
_BISECTIONS = 10


@dataclass(frozen=True)
class Boundary:
    """Between two values of one setting: how far a proof and a refutation were found to reach."""

    axis: Axis
    edges: dict[str, tuple[float, Finding]]  # by verdict

    @property
    def summary(self) -> dict[str, Any]:
        some = next(iter(self.edges.values()))[1].summary
        values = {
            key: self.edges[key][0] if key in self.edges else None for key in ("proved", "refuted")
        }
        return {
            "class": some["class"],
            "algorithm": some["algorithm"],
            "setting": self.axis.name,
            **values,
        }


def challenge(experiment: Experiment, progress: Progress) -> tuple[list[Finding], list[Boundary]]:
    findings, steps = [], dict[Any, Any]()
    with progress(len(experiment.cells), "cases") as monitor:
        for cell in experiment.cells:
            findings.append(decide(Case.of(cell, steps)))
            monitor.advance(1)
        monitor.announce("narrowing the boundaries")
        return findings, list(_boundaries(findings, experiment.axes))


def decide(
    case: Case, wants_proof: bool = True, wants_refutation: bool = True, is_tight: bool = True
) -> Finding:
    found, reasons = Finding(case), list[str]()
    families = linear_games.families_in(case.own) * wants_refutation
    if case.algorithm.average:
        return replace(found, reason="a running mean is not judged")

    @contextmanager
    def route() -> Iterator[None]:
        try:
            with deadline.at_most(_SECONDS_A_ROUTE):
                yield
        except Unsuited as reason:
            reasons.append(str(reason))
        except ArithmeticError:
            reasons.append("its step is undefined on a game of the class, or too long")

    for family in families[:1]:
        with route():
            linear_games.attack(found, family)
    if wants_proof and not found.refutation and case.own.name != "coercive":
        with route():
            found.proof = prove(case, found.lower, is_tight)
    is_plain = not isinstance(case.linear, str) and len(case.linear[1]) == 1
    if found.verdict == "open" or (
        found.proof and found.proof.rate and not is_plain and case.own.name != "bilinear"
    ):
        for family in () if is_plain else families[1:]:
            with route():
                if not found.refutation:
                    linear_games.attack(found, family)
    others = (
        [on_coercive]
        if case.own.name == "coercive"
        else [orbits.on_a_bent_gradient, orbits.by_a_flip]
    )
    for search in others * wants_refutation:
        with route():
            if found.verdict == "open":
                found.refutation = search(case)
    if found.verdict == "open":
        found.reason = reasons[-1] if reasons else "no proof or counterexample was found"
    return found


def _boundaries(findings: Sequence[Finding], axes: Sequence[Axis]) -> Iterator[Boundary]:
    if len(axes) != 1 or not all(type(value) in (int, float) for value in axes[0].values):
        return
    (axis,) = axes
    for begin in range(0, len(findings), len(axis.values)):
        row = sorted(zip(axis.values, findings[begin:], strict=False), key=lambda pair: pair[0])
        for a, b in itertools.pairwise(row):
            if a[1].verdict != b[1].verdict and (moved := _mover(a[1].case, b[1].case, axis)):
                ends = (
                    (own, other[0]) for own, other in ((a, b), (b, a)) if own[1].verdict != "open"
                )
                yield Boundary(axis, {own[1].verdict: _edge(moved, own, far) for own, far in ends})


def _mover(case: Case, other: Case, axis: Axis) -> Callable[[float], Case] | None:
    """The case at any value of the axis, if that changes one number and nothing else."""
    name = axis.setting.name
    if case.own.name == "coercive" or case.algorithm.structure != other.algorithm.structure:
        return None
    if (
        axis.setting.scope == "game"
        and name in PARAMETERS[case.own.name]
        and case.settings == other.settings
    ):
        return lambda x: replace(case, own=replace(case.own, **{name: Fraction(repr(x))}))  # type: ignore[arg-type]
    names = settings_named(case.settings, name) if axis.setting.scope == "algorithm" else []
    return (
        (lambda x: replace(case, settings={**case.settings, **dict.fromkeys(names, x)}))
        if names
        else None
    )


def _edge(
    moved: Callable[[float], Case], near: tuple[float, Finding], far: float
) -> tuple[float, Finding]:
    """The furthest value towards `far` that is seen to keep the verdict."""
    is_proved = near[1].verdict == "proved"
    tried = functools.partial(
        decide, wants_proof=is_proved, wants_refutation=not is_proved, is_tight=False
    )
    for _ in range(_BISECTIONS):
        middle = round((near[0] + far) / 2, 1 - math.floor(math.log10(abs(far - near[0]))))
        found = tried(moved(middle))
        near, far = ((middle, found), far) if found.verdict == near[1].verdict else (near, middle)
    return near
