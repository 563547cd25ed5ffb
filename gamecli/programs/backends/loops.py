"""Running a loop's body on numbers, until each lane is done."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gamecli.numeric import Floats, lanes_among
from gamecli.programs.backends import numpy_printer
from gamecli.programs.ir.program import Program


@dataclass(frozen=True)
class Loop:
    """A repetition on numbers. It gives the results of the first pass that is done, or NaNs."""

    body: Program
    carried: int
    most: int

    def __call__(self, *args: Any) -> Floats:
        places = self.body.places(self.body.outputs[1 + self.carried :])
        if not any(isinstance(arg, np.ndarray) for arg in args) and not self.body.has_arrays:
            return np.array(self._on_floats(list(args)) or [np.nan] * len(places), float)
        lanes = lanes_among(args)
        results, latest = np.full((2, places[-1].stop, lanes), np.nan)
        body, values, pending = numpy_printer.on_arrays(self.body), list(args), np.ones(lanes, bool)
        for _ in range(self.most):
            done, *new = body(*values)
            numpy_printer.store(new[self.carried :], places, latest)
            np.copyto(results, latest, where=pending & done)
            values[-self.carried :] = new[: self.carried]
            pending &= ~np.asarray(done)
            for value in new[: self.carried]:
                pending &= np.isfinite(value).all(axis=tuple(range(np.ndim(value) - 1)))
            if not pending.any():
                break
        return np.asarray(results)

    def _on_floats(self, values: list[float]) -> list[float] | None:
        body = numpy_printer.on_floats(self.body)
        for _ in range(self.most):
            done, *new = body(*values)
            values[-self.carried :] = new[: self.carried]
            if done:
                return new[self.carried :]
            if not all(map(math.isfinite, new[: self.carried])):
                break
        return None
