"""The games that refutations use, and the proof that one is in a class."""

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from gamecli.certificates.classes import Class
from gamecli.certificates.numbers import fraction_of, game_from
from gamecli.certificates.quadratic import is_in_class
from gamecli.games.definition import catalogue_entry


def short(number: Fraction | int) -> str:
    """A decimal if it is one."""
    return text if Fraction(text := f"{float(number):.15g}") == number else str(number)


def written_sum(terms: Sequence[tuple[Any, str]]) -> str:
    """Of multiples of things, as one would write it."""
    text = ""
    for c, name in terms:
        factors = [short(abs(c))] * (abs(c) != 1 or not name) + [name] * bool(name)
        text += ((" + " if c > 0 else " - ") + "*".join(factors)) * bool(c)
    return ("-" + text[3:] if text.startswith(" - ") else text[3:]) or "0"


def bent_game(offset: str, knots: list[str], slopes: list[str], other: str) -> dict[str, Any]:
    """A shared loss. Its gradient in x has each slope in turn, and in y the `other`."""
    own = [*map(fraction_of, slopes)]
    terms = [(fraction_of(offset), "x"), (own[0], "x^2/2")]
    for knot, (before, after) in zip(knots, itertools.pairwise(own), strict=True):
        past = written_sum([(1, "x"), (-fraction_of(knot), "")])
        terms.append((after - before, f"relu({past})^2/2"))
    return _shared(written_sum([*terms, (fraction_of(other), "y^2/2")]))


def quartic_game(scale: str, square: str, cube: str) -> dict[str, Any]:
    """A shared loss, which is coercive, and whose gradient at the origin is not 0."""
    terms = [(1, "x^4/4"), (fraction_of(cube), "x^3/3"), (fraction_of(square), "x^2/2"), (1, "x")]
    return _shared(written_sum([(fraction_of(scale), f"({written_sum(terms)} + y^4/4 + y^2/2)")]))


def market_game(scale: str) -> dict[str, Any]:
    """Letcher's, whose losses are coercive: see the claims of his Appendix D."""
    market = catalogue_entry("market").plain()
    own = {key: market[key] for key in ("players", "let") if key in market}
    return own | {
        "losses": [written_sum([(fraction_of(scale), f"({loss})")]) for loss in market["losses"]]
    }


def _shared(loss: str) -> dict[str, Any]:
    return {"players": ["x", "y"], "let": {"f": loss}, "losses": ["f", "f"]}


FAMILIES: dict[str, Any] = {"bent": bent_game, "quartic": quartic_game, "market": market_game}


def is_member(witness: Mapping[str, Any], own: Class) -> bool:
    """A quadratic game is read from its formulas. Any other must be what its family writes."""
    if not (family := witness["family"]):
        return is_in_class(game_from(witness["game"]), own)
    numbers = family["numbers"]
    if witness["game"] != FAMILIES[family["name"]](**numbers):
        return False
    if family["name"] != "bent":
        return own.name == "coercive" and fraction_of(numbers["scale"]) > 0
    knots, slopes = ([*map(fraction_of, numbers[key])] for key in ("knots", "slopes"))
    return (
        own.name not in ("bilinear", "coercive")
        and knots == sorted(knots)
        and all(own.mu <= slope <= own.L for slope in [*slopes, fraction_of(numbers["other"])])
        and slopes[0] > 0 < slopes[-1]  # so it has a zero
    )
