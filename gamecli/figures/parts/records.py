"""The recorded iterates of runs, as the figures of a run read them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gamecli.errors import InputError
from gamecli.figures.drawing import Drawing
from gamecli.figures.parts.style import SERIES_COLOURS, line_styles
from gamecli.numeric import Floats, Indices
from gamecli.results import Results, Trajectories

# The most runs of one algorithm that are drawn. More would only fill the panel.
MAX_RUNS = 200
# The most points that are drawn of one series, or of all the paths in a simplex.
MAX_POINTS = 200_000


class ShownRun(NamedTuple):
    """The part of one run's record that a figure shows."""

    steps: Indices  # the number of each iterate
    points: Floats  # (iterates, variables)


def load_trajectories(
    results: Results, drawing: Drawing, algorithms: list[str]
) -> dict[str, Trajectories]:
    """Return, by label, the recorded runs of those algorithms that ran on the drawing's game.

    Raise InputError if none did, or if the option `skip` is past the end of every run.
    """
    game = drawing.games[0]
    trajectories = {
        label: results.trajectories(label, game)
        for label in algorithms
        if (game, label) in results.pairs
    }
    if not trajectories:
        raise InputError(f"none of these algorithms ran on {game}; choose others")
    longest = max(runs.steps.max() for runs in trajectories.values())
    if drawing.options.skip > longest:
        raise InputError(f"the longest run has {longest} steps; skip fewer")
    return trajectories


def shown_runs(trajectories: Trajectories, skip: int, max_runs: int) -> Iterator[ShownRun]:
    """Yield the iterates of each of the first `max_runs` runs, from step `skip` on.

    The NaN that pads a run which ended early is dropped. A run that ended before step `skip` keeps
    its last iterate.
    """
    for steps, points in zip(trajectories.steps[:max_runs], trajectories.points, strict=False):
        is_shown = ~np.isnan(points[:, 0]) & (steps >= min(skip, steps[-1]))
        yield ShownRun(steps[is_shown], points[is_shown])


def run_colour(results: Results, algorithm: str, run_index: int, run_count: int) -> str:
    """Return the colour of one of an algorithm's runs in a panel.

    Each of a few runs has a colour of its own. A lone run, or many, have the algorithm's colour.
    """
    if 1 < run_count <= len(SERIES_COLOURS):
        return SERIES_COLOURS[run_index]
    return str(line_styles(results.algorithms)[algorithm]["color"])
