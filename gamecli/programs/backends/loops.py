"""Running a traced loop on numbers, pass by pass: until each lane is done, or a set count."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gamecli.numeric import Floats, common_lane_count
from gamecli.programs.backends import numpy_printer
from gamecli.programs.backends.guards import with_guards
from gamecli.programs.backends.numpy_printer import LaneValue
from gamecli.programs.ir.program import Program


@dataclass(frozen=True)
class Loop:
    """A loop that runs on numbers, as the value of a `loop` node or instruction.

    A node's digest hashes this `repr`, so renaming the class or a field would change the order of
    sums.
    """

    body: Program  # captured values, the state -> whether it is done, the next state, the results
    carried: int  # how many of the body's last inputs are the state
    most: int  # the greatest number of passes

    def __call__(self, *args: LaneValue) -> Floats:
        """Run the loop on the values that its body reads from outside, and then its first state.

        Return the results of each run's first pass that is done, end to end, with the shape
        (entries, runs); on plain floats there is no axis for runs. They are NaN for a run that uses
        up its passes, or whose state stops being finite before it is done.
        """
        # The body's outputs are whether it is done, the next state, and then the results.
        result_rows = self.body.row_slices(self.body.outputs[1 + self.carried :])
        if self.body.has_arrays or any(isinstance(arg, np.ndarray) for arg in args):
            return self._run_on_arrays(args, result_rows)
        results = self._run_on_floats(args)
        if results is None:
            return np.full(len(result_rows), np.nan)
        return np.array(results, float)

    def _run_on_arrays(self, args: Sequence[LaneValue], result_rows: list[slice]) -> Floats:
        """Run all lanes together until none is pending, and return results as (entries, lanes).

        A lane is one run. It is pending until a pass of the body reports that it is done, which
        gives its results, or until its state is not finite, which leaves them NaN. `args` ends with
        the first state, which is `carried` values, and at most `most` passes are made.
        `result_rows` has the rows that each result takes.
        """
        lanes = common_lane_count(args)
        results = np.full((result_rows[-1].stop, lanes), np.nan)
        pass_results = results.copy()
        is_pending = np.ones(lanes, bool)
        body = numpy_printer.function_on_arrays(self.body)
        inputs = list(args)
        for _ in range(self.most):
            is_done, *outputs = body(*inputs)
            next_state = outputs[: self.carried]
            numpy_printer.store_in_rows(outputs[self.carried :], result_rows, pass_results)
            np.copyto(results, pass_results, where=is_pending & is_done)
            inputs[-self.carried :] = next_state
            is_pending &= ~np.asarray(is_done)
            for value in next_state:
                entry_axes = tuple(range(np.ndim(value) - 1))
                is_pending &= np.isfinite(value).all(axis=entry_axes)
            if not is_pending.any():
                break
        return results

    def _run_on_floats(self, args: Sequence[float]) -> list[float] | None:
        """Loop for one run on plain floats, and return the results of the first pass that is done.

        The body gives whether it is done, the next state (`carried` values) and the results. Return
        None if the passes run out, or the state stops being finite, before then.
        """
        body = numpy_printer.function_on_floats(self.body)
        inputs = list(args)
        for _ in range(self.most):
            is_done, *outputs = body(*inputs)
            if is_done:
                return outputs[self.carried :]
            next_state = outputs[: self.carried]
            if not all(map(math.isfinite, next_state)):
                break
            inputs[-self.carried :] = next_state
        return None


@dataclass(frozen=True)
class CountedLoop:
    """A loop of a fixed number of passes, as the value of a `counted_loop` instruction."""

    body: Program  # captured values, the pass's number, the state -> the next state, the rows
    carried: int  # how many of the body's last inputs are the state
    count: int  # of the passes

    @property
    def captured_count(self) -> int:
        """The number of the body's first inputs, which are the same in every pass."""
        return self.body.inputs - 1 - self.carried

    @property
    def state_size(self) -> int:
        """The number of entries in the state, which come first among the results."""
        shapes = (self.body.instructions[i].shape for i in self.body.outputs[: self.carried])
        return sum(map(math.prod, shapes))

    @property
    def stacks(self) -> list[tuple[int, int]]:
        """For each row that a pass gives, its stack's start in the results, and the row's size."""
        rows = self.body.row_slices(self.body.outputs[self.carried :])
        return [(self.state_size + self.count * row.start, row.stop - row.start) for row in rows]

    def __call__(self, *args: LaneValue) -> Floats:
        """Run the loop on the values that its body captured, and then its first state.

        Return the last state and then each stack of rows, end to end, as (entries, runs).
        """
        captured, state = args[: self.captured_count], args[self.captured_count :]
        body, stacks = numpy_printer.function_on_arrays(with_guards(self.body)), self.stacks
        entry_count = self.state_size + self.count * sum(size for _, size in stacks)
        results = np.empty((entry_count, common_lane_count(args)))
        for number in range(self.count):
            outputs = body(*captured, np.array([float(number)]), *state)
            state = outputs[: self.carried]
            places = [slice(start + number * n, start + (number + 1) * n) for start, n in stacks]
            numpy_printer.store_in_rows(outputs[self.carried :], places, results)
        state_places = self.body.row_slices(self.body.outputs[: self.carried])
        numpy_printer.store_in_rows(state, state_places, results)
        return results
