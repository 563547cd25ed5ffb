"""Following copies of lanes that do not rest, to record paths that can be searched for orbits."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gamecli.engine import Dynamics, Engine, State
from gamecli.numeric import Floats, Indices
from gamecli.outcomes.attractors import Attractors
from gamecli.outcomes.orbits.paths import Paths

# One lane's path holds at most this many numbers.
MAX_PATH_NUMBERS = 2**22
# The first path that is searched for a cycle has this many steps, and most need no more.
FIRST_PATH_STEPS = 1024
# Each further path is this many times as long as the one before.
LENGTHENING_FACTOR = 16
SECOND_PATH_STEPS = LENGTHENING_FACTOR * FIRST_PATH_STEPS
# The paths that are searched together hold about this many numbers.
_NUMBERS_PER_BATCH = 2**19
# The paths that are recorded together hold at most this many.
_MAX_RECORDED_NUMBERS = 2**24
# This many lanes fill the engine's vectors.
_LANES_PER_VECTOR = 16


class PathBatch(NamedTuple):
    """The recorded paths of a few lanes."""

    lanes: Indices
    paths: Paths
    end_state: State  # the state of these lanes where their paths end


class LaneAttractors(NamedTuple):
    """Some lanes, and a table with the attractor of each of them in turn."""

    lanes: Indices
    attractors: Attractors


def may_wander(dynamics: Dynamics) -> bool:
    """Return whether runs of these dynamics can be labelled chaotic, torus or heteroclinic.

    That needs every step to be the same deterministic map, with few enough variables for a path to
    fit in memory.
    """
    return dynamics.iterates_fixed_map and dynamics.size <= MAX_PATH_NUMBERS // FIRST_PATH_STEPS


@dataclass(frozen=True)
class PathSampler:
    """A source of paths for the searches for orbits. It steps copies, and leaves `state` alone."""

    engine: Engine
    state: State
    cells: Indices  # the cell of each lane
    orbit_size: Floats  # the size of each lane's latest motion
    steps_taken: int
    max_steps: int  # in a path
    usual_steps: int  # A strict search for cycles takes a longer path only for a slow orbit.
    # Whether the state is `max_steps` behind the run. Paths then end where the run is, since a
    # schedule may end there.
    is_behind: bool = False
    # Several searches may each want a lane's longest path. So this keeps the path and the end
    # state of each lane in the last group that was recorded at that length.
    _longest_paths: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    @property
    def longest_path(self) -> int:
        """The most steps that one path may have, given both the budget and the limit on memory."""
        return min(self.max_steps, MAX_PATH_NUMBERS // self.engine.dynamics.size)

    def batches(self, lanes: Indices, samples: int, every: int = 1) -> Iterator[PathBatch]:
        """Step copies of these runs, and yield their paths a few runs at a time, to bound memory.

        Each path has `samples` iterates, which are `every` steps apart. If `is_behind`,
        `self.state` was saved `max_steps` steps before the runs' latest step, because a schedule
        must not be run past that step. The copies then skip ahead first, so that the paths end
        exactly there.
        """
        dynamics = self.engine.dynamics
        numbers_per_path = samples * dynamics.size
        batch_size = max(1, _NUMBERS_PER_BATCH // numbers_per_path)
        group_size = _lanes_stepped_together(numbers_per_path)
        for group_start in range(0, len(lanes), group_size):
            group = lanes[group_start : group_start + group_size]
            iterates, copies = self._record(group, samples, every)
            for begin in range(0, len(group), batch_size):
                part = slice(begin, begin + batch_size)
                paths = Paths(iterates[..., part], self.orbit_size[group[part]], dynamics.periodic)
                yield PathBatch(group[part], paths, copies.with_rows(copies.rows[:, part]))

    def _record(self, lanes: Indices, samples: int, every: int) -> tuple[Floats, State]:
        """Return the paths of these runs, as (variables, samples, runs), and their end states."""
        copies = self.state.take(lanes)
        is_longest = (samples, every) == (self.longest_path, 1)
        if is_longest and self._longest_paths.keys() >= set(lanes):
            paths, end_rows = zip(*(self._longest_paths[lane] for lane in lanes), strict=True)
            return np.array(paths).transpose(1, 2, 0), copies.with_rows(np.column_stack(end_rows))
        if is_longest:
            self._longest_paths.clear()
        if self.is_behind:
            self.engine.advance(copies, self.max_steps - samples * every)
        iterates = self.engine.path(copies, samples, every)
        if is_longest:
            for i, lane in enumerate(lanes):
                self._longest_paths[lane] = iterates[..., i], copies.rows[:, i]
        return iterates, copies


def _lanes_stepped_together(numbers_per_path: int) -> int:
    """Return how many runs to record together, when each one's path holds this many numbers.

    The result is a multiple of the runs in one SIMD vector of the engine, which take no longer than
    one run does. It is fewer only if the paths of one such vector would take too much memory.
    """
    full_vectors = _NUMBERS_PER_BATCH // numbers_per_path // _LANES_PER_VECTOR
    if full_vectors:
        return full_vectors * _LANES_PER_VECTOR
    return min(_LANES_PER_VECTOR, _MAX_RECORDED_NUMBERS // numbers_per_path)
