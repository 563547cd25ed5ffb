"""What `verify` proved, in sentences. Every number in them is the one that was proved."""

import math
from collections import defaultdict
from collections.abc import Iterator

from gamecli.proofs.provers import Json, provers
from gamecli.results.text import wording

_MOST_PLACES = 2  # that one sentence lists; it counts any more


def rounded_place(point: Json, game: Json) -> str:
    """Return a point's coordinates, with enough digits to tell it from the game's other points."""
    here = point["point"]
    others = [other["point"] for other in game["critical_points"] if other is not point]
    gap = min((math.dist(here, other) for other in others), default=0)
    digits = math.ceil(math.log10(max(*map(abs, here), gap) / gap)) + 2 if gap else 0
    return wording.point(here, min(max(digits, 7), 17))


def place_of(point: Json, game: Json) -> str:
    if point["exact"] and len(text := f"({', '.join(point['exact'])})") <= 100:
        return text
    return f"the point near {rounded_place(point, game)}"


def sentences(game: Json) -> Iterator[str]:
    subjects = [(point, place_of(point, game), provers(True)) for point in game["critical_points"]]
    for found, place, its_provers in [*subjects, (game, "", provers(False))]:
        for prover in its_provers:
            for label, reported in found[prover.key].items():
                if reported is not None:
                    yield from prover.sentences(label, place, reported, game)


def open_questions(game: Json) -> Iterator[str]:
    """Say what was asked of the points and is not known, and why."""
    places = defaultdict(list)
    for point in game["critical_points"]:
        for label, is_stable in point["stable"].items():
            asked = {"stable": "stability"}
            if is_stable:
                asked["basins"] = "a basin"
            if game["over"]:
                asked["ranges"] = "the stable range"
            for key, question in asked.items():
                if reason := point["reasons"].get(key, {}).get(label):
                    places[label, question, reason].append(place_of(point, game))
    for (label, question, reason), where in places.items():
        at = " and ".join(where) if len(where) <= _MOST_PLACES else f"{len(where)} points"
        yield f"Not known for {label} at {at}: {question}, since {reason}."
