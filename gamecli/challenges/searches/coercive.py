"""Failures on coercive games: a rest where xi is not 0, or a trap on Letcher's market."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from gamecli import deadline
from gamecli.algorithms import trace
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import node_of, short
from gamecli.certificates.on_classes.counterexamples import (
    ExactOrbit,
    TrappedRun,
    first_state,
    step_sizes_among,
)
from gamecli.certificates.on_classes.families import FamilyMember, Market, Quartic
from gamecli.certificates.stored_games import game_from
from gamecli.challenges.cases import Case, Finding, Refutation, first_move
from gamecli.exact.balls import enclosed
from gamecli.exact.fields import as_fraction
from gamecli.exact.rational import TooLarge, expand, folded, in_one_variable
from gamecli.exact.rewriting import knowing
from gamecli.formulas import as_float
from gamecli.programs.ir.nodes import ZERO, symbol
from gamecli.proofs.traps.cycles import trap_round_a_cycle

_USUAL_RATE = 0.01  # at which the market's cycle is well resolved
_SECONDS_FOR_A_TRAP = 12
_UNKNOWN = symbol("coefficient")
_USUAL_QUARTIC = {"square": Fraction(0), "cube": Fraction(1)}
_MARKET_STARTS = [Fraction(n, 20) for n in (20, 30, 25, 22, 28, 35, 18)]


def failures(found: Finding) -> Iterator[Refutation]:
    """Yield candidates, the quickest to find first. The losses are scaled to suit the rate."""
    case = found.case
    rates = [as_float(node_of(x)) for x in step_sizes_among(case.settings)]
    demand(rates, "it has no constant alpha")
    scale = Fraction(f"{_USUAL_RATE / max(rates):.0e}")
    gentle = min(Fraction(1), 10 * scale)
    yield _resting(case, gentle, **_USUAL_QUARTIC)
    yield from _trapped(case, scale)
    for coefficients in _resting_quartics(case, gentle):
        yield _resting(case, gentle, **coefficients)


def _resting(case: Case, scale: Fraction, square: Fraction, cube: Fraction) -> Refutation:
    """Return the claim that the rule rests at the origin of a quartic game."""
    quartic = Quartic(short(scale), short(square), short(cube))
    witness = ExactOrbit(
        game=quartic.definition(),
        family=FamilyMember.of(quartic),
        start=["0", "0"],
        step=case.graph_on(quartic.definition()),
        lead=0,
        period=1,
        directions=[],
    )
    return Refutation(witness, 100)


def _resting_quartics(case: Case, scale: Fraction) -> Iterator[dict[str, Fraction]]:
    """Yield coefficients for which the first step from the origin stays there, solving for each."""
    loss = f"({scale})*(x^4/4 + cube*x^3/3 + square*x^2/2 + x + y^4/4 + y^2/2)"
    parameters = {name: int(value) for name, value in _USUAL_QUARTIC.items()}
    game = game_from({"players": ["x", "y"], "parameters": parameters, "losses": [loss] * 2})
    for name in parameters:
        update = Map.of(case.step_on(game), game, free={f"game.{name}": _UNKNOWN})
        try:
            from_origin = folded(knowing([first_move(update)], dict.fromkeys(game.z, ZERO)))
            (move,) = expand(from_origin, [_UNKNOWN])
        except (TooLarge, ZeroDivisionError):
            continue
        if polynomial := in_one_variable(move.top):
            for root, _ in polynomial.roots():
                yield _USUAL_QUARTIC | {name: as_fraction(root)}


def _trapped(case: Case, scale: Fraction) -> Iterator[Refutation]:
    """Yield a start in a trap on the market, if one is found."""
    market, trap = Market(short(scale)), None
    game, update = game_from(market.definition()), case.map_on(market.definition())
    cell = replace(
        case.cell,
        game=game,
        parameters={},
        update=trace(game, case.algorithm),
        iterations=0,
        patience=0,
    )
    with deadline.at_most(_SECONDS_FOR_A_TRAP):
        trap = trap_round_a_cycle(
            cell, update, np.array([[1.0, 1.0]]), np.zeros((1, 2)), np.array([[-3.0, 3.0]] * 2)
        )
    if trap is None:
        return
    for start in ([x, y] for x in _MARKET_STARTS for y in (x, Fraction(0))):
        if trap.contains(enclosed(first_state(update, start))):
            witness = TrappedRun(
                game=market.definition(),
                family=FamilyMember.of(market),
                start=[*map(short, start)],
                step=case.graph_on(market.definition()),
                trap=trap.as_json(),
            )
            yield Refutation(witness, 3000)
            return
