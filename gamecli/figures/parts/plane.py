"""Recorded runs seen in the plane of two variables: the frame, and paths made fit to draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing
from gamecli.games import Game
from gamecli.numeric import Floats
from gamecli.results import Results, Trajectories

MOST_RUNS = 200  # more would only fill the panel
_SEGMENTS_KEPT_AS_THEY_ARE = 20_000
_MOST_SEGMENTS = 100_000
_MOST_DOTS = 500_000
_RESOLUTION = 1024


@dataclass(frozen=True)
class Paths:
    label: str
    runs: list[dict[str, Any]]  # all of them, drawn or not
    lines: list[Floats]  # (points, 2) for each run that is drawn
    steps: list[Floats]


@dataclass(frozen=True)
class Plane:
    game: Game
    pair: list[int]  # the two variables
    paths: list[Paths]
    frame: Floats  # [[left, right], [bottom, top]]
    anchor: Floats  # where the other variables are held for a background

    @property
    def names(self) -> tuple[str, str]:
        return self.game.variables.name_of(self.pair[0]), self.game.variables.name_of(self.pair[1])

    def grid(self, count: int, inset: bool = False) -> tuple[Floats, Floats, Floats]:
        """x, y and the full points, over the frame."""
        parts = (np.arange(count) + 0.5) / count if inset else np.linspace(0, 1, count)
        x, y = np.meshgrid(*(low + (high - low) * parts for low, high in self.frame))
        points = np.tile(self.anchor, (count, count, 1))
        points[..., self.pair[0]], points[..., self.pair[1]] = x, y
        return x, y, points

    def to_unit(self, points: Floats) -> Floats:
        """Coordinates in which the frame runs from -1 to 1, with far points pulled in to 50."""
        centre, radius = self.frame.mean(axis=1), np.ptp(self.frame, axis=1) / 2
        unit = np.clip((points - centre) / radius, -1e300, 1e300)
        return np.asarray(unit / np.maximum(1, abs(unit).max(axis=-1, keepdims=True) / 50))

    def from_unit(self, unit: Floats) -> Floats:
        return np.asarray(self.frame.mean(axis=1) + unit * np.ptp(self.frame, axis=1) / 2)

    def contains(self, points: Floats) -> Any:
        return ((self.frame[:, 0] <= points) & (points <= self.frame[:, 1])).all(axis=-1)

    def drawable(self, lines: list[Floats]) -> Floats:
        """The lines as one, with NaN between them, and without strokes that nobody could see."""
        if self.game.image is not None:
            dots = np.vstack(lines)
            return np.asarray(dots[self.contains(dots)][:: len(dots) // _MOST_DOTS + 1 | 1])
        periods = [self.game.periodic.period_of(entry) for entry in self.pair]
        gap, lines = np.full((1, 2), np.nan), [without_seams(line, periods) for line in lines]
        unit = self.to_unit(np.vstack([part for line in lines for part in (line, gap)]))
        far = abs(unit).max(axis=1) >= 49
        # Leaps between far points would scribble across the frame.
        unit = np.insert(unit, np.flatnonzero(far[1:] & far[:-1]) + 1, np.nan, axis=0)
        return self.from_unit(unit if len(unit) <= _SEGMENTS_KEPT_AS_THEY_ARE else _thinned(unit))


def without_seams(line: Floats, periods: list[float]) -> Floats:
    """With a gap wherever an angle passes its period. Other columns have a period of 0."""
    leaps = (abs(np.diff(line, axis=0)) > np.where(periods, periods, np.inf) / 2).any(axis=1)
    return np.insert(line, np.flatnonzero(leaps) + 1, np.nan, axis=0)


def dot_style(count: int) -> dict[str, Any]:
    """A map leaps, so its points are not joined."""
    size = float(np.clip(40 / np.sqrt(count + 1), 0.6, 3))
    return {"ls": "", "marker": "o", "ms": size, "mew": 0, "rasterized": count > 5000}


def _thinned(unit: Floats) -> Floats:
    """Keeps each stroke from one pixel to another once, so a thousand laps cost little."""
    pixels = ((np.clip(np.nan_to_num(unit, nan=9), -1.5, 2) + 1.5) * _RESOLUTION / 2).astype(
        np.int64
    )
    pixel = pixels[:, 0] * 2 * _RESOLUTION + pixels[:, 1]
    moves = np.r_[True, pixel[1:] != pixel[:-1]]
    unit, pixel = unit[moves], pixel[moves]
    strokes = np.sort(np.unique(pixel[:-1] << 32 | pixel[1:], return_index=True)[1])
    strokes = strokes[:: len(strokes) // _MOST_SEGMENTS + 1]
    kept = np.union1d(strokes, strokes + 1)
    breaks = np.flatnonzero(~np.isin(kept[:-1], strokes)) + 1
    return np.insert(unit[kept], breaks, np.nan, axis=0)


def recorded(results: Results, drawing: Drawing, labels: list[str]) -> dict[str, Trajectories]:
    """The runs of those algorithms that apply to the drawing's game."""
    game = drawing.games[0]
    found = {a: results.trajectories(a, game) for a in labels if (game, a) in results.pairs}
    if not found:
        raise InputError(f"none of these algorithms ran on {game}; choose others")
    if drawing.options.skip > (longest := max(t.steps.max() for t in found.values())):
        raise InputError(f"the longest run has {longest} steps; skip fewer")
    return found


def plane_of(results: Results, drawing: Drawing, labels: list[str]) -> Plane:
    game, options = results.games[drawing.games[0]], drawing.options
    first_of_each = (
        [player.start for player in game.players][:2] if len(game.players) > 1 else [0, 1]
    )
    pair = [game.variables.entry_of(name) for name in options.variables or ()] or first_of_each
    paths, found = [], recorded(results, drawing, labels)
    for label, runs in found.items():
        lines, steps = [], []
        for points, indices in zip(runs.points[:MOST_RUNS], runs.steps, strict=False):
            shown = ~np.isnan(points[:, 0]) & (indices >= min(options.skip, indices[-1]))
            lines.append(points[:, pair][shown])
            steps.append(indices[shown].astype(float))
        paths.append(Paths(label, runs.rows, lines, steps))
    frame = _frame(paths)
    for row, limits in zip(frame, (options.xlim, options.ylim), strict=True):
        row[:] = limits or row
    ends = [run for runs in found.values() for run in runs.rows if not _escapes(run)]
    anchor = ends[0]["final"] if ends else paths[0].runs[0]["start"]
    return Plane(game, pair, paths, frame, np.array(anchor))


def _escapes(run: dict[str, Any]) -> bool:
    return run["outcome"] in ("diverged", "failed") or run["trend"] == "growing"


def _frame(paths: list[Paths]) -> Floats:
    """Holds the starts and the runs that stay; a run that escapes may widen it only so far."""
    staying: list[Floats] = []
    escaping: list[Floats] = []
    starts = []
    for own in paths:
        for run, line in zip(own.runs, own.lines, strict=False):
            (escaping if _escapes(run) else staying).append(line)
            starts.append(line[0])
    typical = np.median(abs(np.array(starts)).max(axis=1))
    core = [start for start in starts if abs(start).max() <= 1e3 * typical + 1]
    # A wild excursion should not flatten the picture either.
    for line in staying:
        usual = max(np.median(abs(line[:: len(line) // 1000 + 1])), abs(line[0]).max())
        near = (
            line
            if abs(line).max() <= 1e3 * usual + 1
            else line[abs(line).max(axis=1) <= 30 * usual + 1]
        )
        core += [near.min(axis=0), near.max(axis=0)]
    low, high = np.min(core, axis=0), np.max(core, axis=0)
    centre = low / 2 + high / 2
    reach = 1.5 * (high - low).max() if staying else 7 * max(abs(low).max(), abs(high).max(), 1)
    for line in escaping:
        outside = np.flatnonzero(abs(line - centre).max(axis=1) > (reach or 1))
        if len(near := line[: outside[0]] if len(outside) else line):
            low, high = np.minimum(low, near.min(axis=0)), np.maximum(high, near.max(axis=0))
    low, high = np.clip([low, high], -1e300, 1e300)
    centre, radius = low / 2 + high / 2, high / 2 - low / 2
    if radius.min() > radius.max() / 50 or radius.min() == 0:
        radius[:] = radius.max()
    radius = 1.1 * np.where(
        radius > 1e-12 * abs(centre) + 1e-280, radius, np.maximum(abs(centre) / 10, 1)
    )
    return np.column_stack([centre - radius, centre + radius])
