"""The routes to a verdict, in the order in which they are tried."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from gamecli import deadline
from gamecli.certificates.needs import NotShown
from gamecli.certificates.numbers import fraction_of
from gamecli.certificates.on_classes.classes import Losses
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.challenges.cases import Case, Finding, LowerBound, Proof, Refutation
from gamecli.challenges.searches import coercive, linear_games, orbits, proving

Candidate = TypeVar("Candidate", Proof, Refutation, LowerBound)

_SECONDS_A_ROUTE = 60
_ANY_OR_SHARED = (Losses.any, Losses.shared)
_NOT_COERCIVE = (*_ANY_OR_SHARED, Losses.bilinear)


@dataclass(frozen=True)
class Route(Generic[Candidate]):
    """One way to add to a finding.

    `search` yields candidates, the best first, or raises `NotShown` if the rule does not suit it.
    `check` returns the finding with a candidate added, or raises `NotShown`. It runs the code that
    `verify --check` runs.
    """

    search: Callable[[Finding], Iterable[Candidate]]
    check: Callable[[Finding, Candidate], Finding]
    losses: tuple[Losses, ...]  # those of the classes that it is for
    is_due: Callable[[Finding], bool] = lambda found: found.verdict == Conclusion.OPEN

    def walk(self, found: Finding) -> Finding:
        """Return the finding with the first candidate that passes its check, if any does."""
        for candidate in self.search(found):
            with suppress(NotShown):
                return self.check(found, candidate)
        return found


def _check_proof(found: Finding, proof: Proof) -> Finding:
    rate = None if proof.rate is None else fraction_of(proof.rate)
    proof.witness.check(found.case.settings, found.case.game_class, rate)
    return _keeping_lower(replace(found, proof=proof))


def _check_refutation(found: Finding, refutation: Refutation) -> Finding:
    failure = refutation.witness.check(found.case.settings, found.case.game_class)
    return _keeping_lower(replace(found, refutation=refutation, failure=failure))


def _check_lower(found: Finding, lower: LowerBound) -> Finding:
    found = replace(found, lower=lower)
    found.theorem.check_lower()
    return found


def _keeping_lower(found: Finding) -> Finding:
    """Drop a lower bound that is not shown to be about the step of the new verdict."""
    try:
        return _check_lower(found, found.lower) if found.lower else found
    except NotShown:
        return replace(found, lower=None)


def _may_need_larger_games(found: Finding) -> bool:
    """Return whether larger linear games may be harder for the rule than the simplest are."""
    treats_players_alike = found.case.is_linear and len(found.case.blocks) == 1
    is_settled = found.proof and (not found.rate or found.case.game_class.losses is Losses.bilinear)
    return not (treats_players_alike or is_settled or found.refutation)


def _is_refuted(found: Finding) -> bool:
    return found.refutation is not None


PROOFS: list[Route[Proof]] = [
    Route(proving.by_roots, _check_proof, (Losses.bilinear,)),
    Route(proving.by_lyapunov_function, _check_proof, _ANY_OR_SHARED),
]
ROUTES: list[Route[Any]] = [
    Route(linear_games.failures_on_simplest, _check_refutation, _NOT_COERCIVE),
    Route(linear_games.factors_on_simplest, _check_lower, _NOT_COERCIVE),
    *PROOFS,
    Route(
        linear_games.failures_on_larger,
        _check_refutation,
        _NOT_COERCIVE,
        lambda found: found.verdict == Conclusion.OPEN and _may_need_larger_games(found),
    ),
    Route(linear_games.factors_on_larger, _check_lower, _NOT_COERCIVE, _may_need_larger_games),
    Route(linear_games.factors_of_refutation, _check_lower, _NOT_COERCIVE, _is_refuted),
    Route(orbits.on_a_bent_gradient, _check_refutation, _ANY_OR_SHARED),
    Route(orbits.by_a_flip, _check_refutation, _ANY_OR_SHARED),
    Route(coercive.failures, _check_refutation, (Losses.coercive,)),
]
REFUTATIONS = [route for route in ROUTES if route.check is _check_refutation]


def decide(case: Case, routes: Sequence[Route[Any]] = ROUTES) -> Finding:
    """Walk the routes. An open case reports why its proof failed, before any other reason."""
    found = Finding(case)
    if case.algorithm.average:
        return replace(found, reason="a running mean is not judged")
    reasons: list[str] = []
    for route in routes:
        if case.game_class.losses not in route.losses or not route.is_due(found):
            continue
        reason: str | None = "the search ran out of time"
        try:
            with deadline.at_most(_SECONDS_A_ROUTE):
                found, reason = route.walk(found), None
        except NotShown as unmet:
            reason = str(unmet)
        except ArithmeticError:
            reason = "its step is undefined on a game of the class, or too long"
        if reason:
            reasons.insert(0 if route.check is _check_proof else len(reasons), reason)
    if found.verdict != Conclusion.OPEN:
        return found
    return replace(found, reason=reasons[0] if reasons else "no proof or counterexample was found")
