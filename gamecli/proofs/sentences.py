"""What `verify` proved, in sentences. Every number in them is the one that was proved."""

from collections.abc import Iterator, Mapping
from typing import Any

from gamecli.results import wording

_LOSSES = {
    "flip": "a flip",
    "fold": "a fold",
    "neimark-sacker": "a Neimark-Sacker bifurcation",
}


def in_full(number: float) -> str:
    """A statement about a rounded number may be false."""
    return repr(number + 0.0).removesuffix(".0")


def place_of(point: Mapping[str, Any]) -> str:
    if point["exact"] and len(text := f"({', '.join(point['exact'])})") <= 100:
        return text
    return f"the point near {wording.point(point['point'], 7)}"


def sentences(game: Mapping[str, Any]) -> Iterator[str]:
    for point in game["critical_points"]:
        for label, basin in point["basins"].items():
            if basin:
                yield _of_basin(label, place_of(point), basin)
        for label, intervals in point["ranges"].items():
            if intervals is not None:
                yield from _of_ranges(
                    label, place_of(point), intervals, *next(iter(game["over"].items()))
                )
    for label, trap in game["traps"].items():
        if trap:
            yield f"trap for {label}: {_ring(trap)}. A run in it stays, and does not converge."


def _of_basin(label: str, place: str, basin: Mapping[str, Any]) -> str:
    starts = f"to {place} from every start"
    if not basin["global"]:
        starts += f" within {in_full(basin['radius'])} of it"
    return (
        f"{label} converges {starts}, and its error after k steps is O({in_full(basin['rate'])}^k)."
    )


def _of_ranges(
    label: str, place: str, intervals: list[Any], name: str, asked: list[float]
) -> Iterator[str]:
    if not intervals:
        span = " to ".join(map(in_full, asked))
        yield f"No {name} from {span} was found for which {label} is stable at {place}."
    for own in intervals:
        ways = zip(("below", "above"), own["ends"], strict=True)
        losses = " and ".join(
            f"just {way} by {_LOSSES[end]}" for way, end in ways if end in _LOSSES
        )
        span = f"{in_full(own['from'])} <= {name} <= {in_full(own['to'])}"
        yield (
            f"The rest point of {label} that continues {place} is linearly stable for {span}."
            + f" Numerically, it loses stability {losses}." * bool(losses)
        )


def _ring(trap: Mapping[str, Any]) -> str:
    text = f"{trap['shape']} about ({', '.join(map(in_full, trap['centre']))})"
    if trap["inner"]:
        text += f", from {in_full(trap['inner'])} to {in_full(trap['outer'])}"
    if "bound" in trap:
        text += f", for z + {in_full(trap['shift'])} m with max abs(m) <= {in_full(trap['bound'])}"
    return text
