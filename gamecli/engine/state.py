"""The state of many runs at once: an array with named rows, and a lane (column) for each run."""

from dataclasses import dataclass

import numpy as np

from gamecli.numeric import Floats, Indices, Mask


@dataclass(frozen=True)
class Layout:
    """Which rows of a state's array hold what. None stands for a row that the rule does not need.

    The rows that a step changes come first, and end with `low` and `high`. Any tables follow,
    which are the arrays of the memory that are written in place, and then the settings. `State`
    says what each part means.
    """

    iterate: slice
    output_point: slice
    memory: slice  # without the tables
    k: int
    record_index: int
    stopped: int | None
    proposals: int | None
    low: slice  # the least value of each tracked row since the ranges were last reset
    high: slice  # the greatest value of each tracked row since then
    reports: slice  # the rule's labelled values, which come after its varying costs
    table_size: int  # the number of entries in all the tables, each of which is a row here

    @property
    def tracked_row_count(self) -> int:
        """The number of leading rows whose least and greatest values the engine can track.

        These are the iterate, any running mean, and the memory unless the rule is random.
        """
        return int(self.low.stop - self.low.start)

    @property
    def recorded_row_count(self) -> int:
        """The number of leading rows that `Engine.record` keeps of each sampled step.

        They hold the iterate, any running mean, the memory, the position in the trajectory, the
        costs that vary, and any intermediate values that the rule reports.
        """
        return int(self.reports.stop)

    @property
    def changing_row_count(self) -> int:
        """The number of leading rows that each step computes anew.

        They end with the running maxima, `high`. Only tables and constants follow.
        """
        return int(self.high.stop)


@dataclass(frozen=True)
class State:
    """The state of many runs: `rows` has the shape (rows, lanes), with one lane for each run.

    Each named part is a view of `rows`, whose last axis runs over the lanes. A state may hold only
    the leading rows, as the bounds of a range do. So does a record of several steps, whose shape is
    (rows, samples, lanes).
    """

    layout: Layout
    rows: Floats

    def __len__(self) -> int:
        """Return the number of runs, each of which has a lane (a column) of the array."""
        return int(self.rows.shape[-1])

    @property
    def iterate(self) -> Floats:
        """The current point z of each run, of shape (variables, runs)."""
        return self.rows[self.layout.iterate]

    @property
    def output_point(self) -> Floats:
        """The point that stands as each run's result: the iterate, or if averaging, its mean."""
        return self.rows[self.layout.output_point]

    @property
    def memory(self) -> Floats:
        """What the rule carries between steps besides the iterate, such as a velocity."""
        return self.rows[self.layout.memory]

    @property
    def phase_point(self) -> Floats:
        """Each run's point in phase space: the iterate, any running mean, and the rule's memory."""
        return self.rows[: self.layout.memory.stop]

    @property
    def iterate_and_memory(self) -> Floats:
        """A copy of the iterate stacked on the rule's memory, which decide the next iterate."""
        return np.vstack([self.iterate, self.memory])

    @property
    def settings(self) -> Floats:
        """The constant rows: the algorithm's numeric options, the game's parameters, the seed."""
        return self.rows[self.layout.changing_row_count + self.layout.table_size :]

    @property
    def k(self) -> Floats:
        """The number of steps that each run has taken."""
        return self._row_or_zeros(self.layout.k)

    @property
    def record_index(self) -> Floats:
        """The position of each run's iterate in its recorded trajectory.

        This equals the step count k, unless the rule has stopped, or has rejected some steps and
        gone back to an earlier iterate.
        """
        return self._row_or_zeros(self.layout.record_index)

    @property
    def measure_inputs(self) -> Floats:
        """The rows from which measures of a run, such as its residual, are computed.

        These are the iterate (or if averaging, its mean), and then any intermediate values that the
        rule labelled for the measures in its last step.
        """
        reports = self.rows[self.layout.reports]
        return np.concatenate([self.output_point, reports]) if len(reports) else self.output_point

    @property
    def has_stopped(self) -> Mask:
        """Whether the rule has ended each run itself, by calling `game.stop`."""
        return self._row_or_zeros(self.layout.stopped) > 0

    @property
    def proposals(self) -> Floats:
        """The number of proposals that each run has accepted or rejected so far.

        A rule such as Keswani's proposes a move, follows it for some steps, and then keeps the
        result or goes back to the iterate last accepted. For a rule that never rejects, this is 0.
        """
        return self._row_or_zeros(self.layout.proposals)

    def _row_or_zeros(self, row: int | None) -> Floats:
        """Return a view of one row, or a zero for each run if the layout has no such row."""
        return np.zeros(len(self)) if row is None else np.asarray(self.rows[row])

    def with_rows(self, rows: Floats) -> "State":
        """Return a state that holds the given array, whose rows mean what this state's rows do."""
        return State(self.layout, rows)

    def without_ranges_and_settings(self) -> "State":
        """Return a view of the rows that say where each run is, such as its iterate and memory.

        It leaves out the last rows: the running minima and maxima (`low` and `high`), any tables,
        and the constants, such as the step size and the game's parameters.
        """
        return self.with_rows(self.rows[: self.layout.low.start])

    def copy(self) -> "State":
        """Return a state that holds a copy of this one's array."""
        return self.with_rows(self.rows.copy())

    def take(self, lanes: Indices | Mask) -> "State":
        """Return a copy of some of the runs, chosen by their indices or by a mask."""
        if lanes.dtype == bool:
            return self.with_rows(self.rows.compress(lanes, axis=-1))
        return self.with_rows(self.rows.take(lanes, axis=-1))

    def put(self, lanes: Indices, other: "State") -> None:
        """Overwrite the runs at these indices with the runs of another state, in order."""
        self.rows[..., lanes] = other.rows
