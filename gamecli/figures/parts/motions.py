"""What the views of a run's long motion share."""

from collections.abc import Iterator

import numpy as np

from gamecli.figures.parts.style import SERIES_COLOURS, line_styles
from gamecli.numeric import Floats
from gamecli.results import Results, Trajectories

MOST_POINTS = 200_000  # in a panel


def shown_runs(found: Trajectories, skip: int, most: int) -> Iterator[tuple[Floats, Floats]]:
    """The steps and the points of each."""
    for steps, points in zip(found.steps[:most], found.points, strict=False):
        shown = ~np.isnan(points[:, 0]) & (steps >= min(skip, steps[-1]))
        yield steps[shown], points[shown]


def run_colour(results: Results, label: str, run: int, runs: int) -> str:
    """The rule's; or for each of a few runs, its own."""
    if 1 < runs <= len(SERIES_COLOURS):
        return SERIES_COLOURS[run]
    return str(line_styles(results.algorithms)[label]["color"])
