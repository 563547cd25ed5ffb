"""What the plain method would give, in floats. It sets a basin's rate and its target radius.

The plain form solves P - A^T P A = I, for the step's Jacobian A at rest. Under a rule with a
memory, it is a form on the iterate and on the earlier point that the memory stands for.
"""

import numpy as np

from gamecli.certificates.on_games.rest import RestState
from gamecli.numeric import Floats
from gamecli.proofs.basins.sampling import FloatMap, form_values, largest, peak
from gamecli.proofs.forms import lyapunov_form

_SINGULAR = 1e12  # A matrix with a greater condition number counts as singular.
_CORRECTIONS = 6  # The earlier point is recovered from a memory in this many steps.


class Yardstick:
    """The plain form of a step. A `pair` is the iterate and then any earlier point."""

    def __init__(self, rest: RestState, step: FloatMap) -> None:
        self._step, self._starts = step, FloatMap.of_starts(rest)
        size = self._size = rest.update.size
        # The pair is `_to_pair` times the state, to first order. Without one, the state serves.
        self._to_pair = np.eye(len(step.tangent))
        self._is_first_memory = False
        if len(step.tangent) == 2 * size:
            first_memory = self._starts.tangent[size:]
            two_iterates = np.vstack([step.tangent[:size], self._to_pair[:size]])
            if _is_regular(first_memory):
                # The earlier point is the start that would have this first memory.
                self._to_pair[size:, size:] = np.linalg.inv(first_memory)
                self._is_first_memory = True
            elif _is_regular(two_iterates) and _is_regular(step.tangent):
                self._to_pair = two_iterates @ np.linalg.inv(step.tangent)
        self._to_state = np.linalg.inv(self._to_pair)
        self._tangent = self._to_pair @ step.tangent @ self._to_state
        self._form = lyapunov_form(self._tangent, 1)
        self._fall = self._form - self._tangent.T @ self._form @ self._tangent

    def rate(self) -> float:
        """Return the rate at which the form falls at rest, or 0 if floats cannot find the form."""
        after = np.linalg.solve(self._form, self._form - self._fall)
        rate = float(np.sqrt(abs(np.linalg.eigvals(after)).max()))
        return rate if rate < 1 - 1e-12 else 0

    def radius(self, reach: float) -> float:
        """Estimate the radius of the starts in the largest level set on which the form falls."""
        if not self.rate():
            return 0
        first = self._to_pair @ self._starts.tangent
        widest = np.sqrt(np.linalg.eigvalsh(first.T @ self._form @ first)[-1])

        def falls_within(radius: float) -> bool:
            def excess(points: Floats) -> Floats:
                lengths = np.linalg.norm(points, axis=0) / np.sqrt(form_values(self._form, points))
                pairs = points * lengths * radius * widest
                rise = form_values(self._form, self._following(pairs)) - form_values(
                    self._form, pairs
                )
                return rise / form_values(self._fall, pairs)

            return peak(excess, len(self._form)) < 0

        return largest(falls_within, reach, 9)

    def _following(self, pairs: Floats) -> Floats:
        """Return the pairs after one step."""
        if not self._is_first_memory:
            return self._to_pair @ self._step.changes(self._to_state @ pairs)
        size = self._size
        memory = self._starts.changes(pairs[size:])[size:]
        states = self._step.changes(np.vstack([pairs[:size], memory]))
        earlier = (self._tangent @ pairs)[size:]
        for _ in range(_CORRECTIONS):
            mismatch = states[size:] - self._starts.changes(earlier)[size:]
            earlier += self._to_pair[size:, size:] @ mismatch
        return np.vstack([states[:size], earlier])


def _is_regular(matrix: Floats) -> bool:
    return bool(np.isfinite(matrix).all() and np.linalg.cond(matrix) < _SINGULAR)
