"""What `verify` proved, in sentences. Every number in them is the one that was proved."""

from collections.abc import Iterator, Mapping
from typing import Any

from gamecli.proofs.provers import provers
from gamecli.results import wording


def in_full(number: float) -> str:
    """A statement about a rounded number may be false."""
    return repr(number + 0.0).removesuffix(".0")


def place_of(point: Mapping[str, Any]) -> str:
    if point["exact"] and len(text := f"({', '.join(point['exact'])})") <= 100:
        return text
    return f"the point near {wording.point(point['point'], 7)}"


def sentences(game: Mapping[str, Any]) -> Iterator[str]:
    subjects = [(point, place_of(point), provers(True)) for point in game["critical_points"]]
    for found, place, own in [*subjects, (game, "", provers(False))]:
        for prover in own:
            for label, reported in found[prover.key].items():
                if reported is not None:
                    yield from prover.sentences(label, place, reported, game)
