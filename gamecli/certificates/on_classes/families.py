"""The games that counterexamples use, and the proof that one is in a class.

A game with a linear xi is judged from its formulas. Any other comes from a family, whose numbers
show its class.
"""

import itertools
from dataclasses import dataclass
from typing import Literal, TypeAlias

from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import Number, fraction_of, written_sum
from gamecli.certificates.on_classes.classes import GameClass, Losses
from gamecli.certificates.on_classes.quadratic import rational_linear_part
from gamecli.certificates.on_games.points import exact_xi
from gamecli.certificates.stored_games import GameDefinition, game_from
from gamecli.exact.fields import Rationals, is_definite
from gamecli.games import Game
from gamecli.games.definition import catalogue_entry


@dataclass(frozen=True)
class BentGradient:
    """A shared loss whose gradient in x is piecewise linear, with `slopes` between `knots`.

    Its gradient in y is linear, with the `other` slope.
    """

    offset: Number
    knots: list[Number]
    slopes: list[Number]
    other: Number

    def definition(self) -> GameDefinition:
        slopes = [*map(fraction_of, self.slopes)]
        terms = [(fraction_of(self.offset), "x"), (slopes[0], "x^2/2")]
        for knot, (before, after) in zip(self.knots, itertools.pairwise(slopes), strict=True):
            past = written_sum([(1, "x"), (-fraction_of(knot), "")])
            terms.append((after - before, f"relu({past})^2/2"))
        return _shared(written_sum([*terms, (fraction_of(self.other), "y^2/2")]))

    def is_in(self, game_class: GameClass) -> bool:
        """Return whether the game is in a class.

        Each difference quotient of xi lies between the least slope and the greatest.
        """
        knots = [*map(fraction_of, self.knots)]
        slopes = [*map(fraction_of, self.slopes)]
        has_a_zero = slopes[0] > 0 and slopes[-1] > 0
        slopes.append(fraction_of(self.other))
        return (
            game_class.losses in (Losses.any, Losses.shared)
            and knots == sorted(knots)
            and has_a_zero
            and game_class.admits_slopes(min(slopes), max(slopes))
        )


@dataclass(frozen=True)
class Quartic:
    """A shared loss, which is coercive, and whose gradient at the origin is not 0."""

    scale: Number
    square: Number
    cube: Number

    def definition(self) -> GameDefinition:
        cube, square = fraction_of(self.cube), fraction_of(self.square)
        in_x = written_sum([(1, "x^4/4"), (cube, "x^3/3"), (square, "x^2/2"), (1, "x")])
        return _shared(written_sum([(fraction_of(self.scale), f"({in_x} + y^4/4 + y^2/2)")]))

    def is_in(self, game_class: GameClass) -> bool:
        return game_class.losses is Losses.coercive and fraction_of(self.scale) > 0


@dataclass(frozen=True)
class Market:
    """A multiple of Letcher's market. Its losses are coercive by the claims of his Appendix D."""

    scale: Number

    def definition(self) -> GameDefinition:
        market, scale = catalogue_entry("market").plain(), fraction_of(self.scale)
        losses = [written_sum([(scale, f"({loss})")]) for loss in market["losses"]]
        return {key: market[key] for key in ("players", "let") if key in market} | {
            "losses": losses
        }

    def is_in(self, game_class: GameClass) -> bool:
        return game_class.losses is Losses.coercive and fraction_of(self.scale) > 0


def _shared(loss: str) -> GameDefinition:
    return {"players": ["x", "y"], "let": {"f": loss}, "losses": ["f", "f"]}


FamilyNumbers: TypeAlias = BentGradient | Quartic | Market
_NAMES: dict[type[FamilyNumbers], Literal["bent", "quartic", "market"]] = {
    BentGradient: "bent",
    Quartic: "quartic",
    Market: "market",
}


@dataclass(frozen=True)
class FamilyMember:
    """One game of a family, as a certificate names it."""

    name: Literal["bent", "quartic", "market"]
    numbers: FamilyNumbers

    @staticmethod
    def of(numbers: FamilyNumbers) -> "FamilyMember":
        return FamilyMember(_NAMES[type(numbers)], numbers)


def check_member(
    definition: GameDefinition, member: FamilyMember | None, game_class: GameClass
) -> None:
    """Demand that a game is in a class."""
    if member:
        demand(definition == member.numbers.definition(), "the game is not that of its family")
        demand(member.numbers.is_in(game_class), "the game is not shown to be in the class")
        return
    game = game_from(definition)
    if (H := rational_linear_part(exact_xi(game), list(game.z))) is None:
        raise NotShown("the game's xi is not linear")
    demand(
        len(game.players) == 2
        and game.losses is not None
        and not (game.is_projected or game.periodic or game.sampling)
        and _has_form(game, H, game_class.losses)
        and all(is_definite(m, strictly=False) for m in game_class.matrix_conditions(H)),
        "the game is not in the class",
    )


def _has_form(game: Game, H: Rationals, losses: Losses) -> bool:
    """Return whether a game of two players, with xi = H z, is shown to have such losses."""
    x, y = game.players
    match losses:
        case Losses.any:
            return True
        case Losses.shared:
            return game.typed[0] is game.typed[1]
        case Losses.bilinear:
            is_square = H[x, y].shape == H[y, x].shape
            return game.is_minmax and is_square and not any([*H[x, x].flat, *H[y, y].flat])
        case Losses.coercive:
            return False
