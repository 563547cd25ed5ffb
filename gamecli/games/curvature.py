"""What H says of a critical point. Proofs give it balls, and the rest of gamecli floats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gamecli.numeric import Floats

Matrices: TypeAlias = NDArray[Any]  # in the last two axes
# For each matrix 1 if it is shown to hold, -1 if it is shown to fail, and 0 if neither.
Verdicts: TypeAlias = Any

_FLAT = 1e-6  # in floats, a curvature that is this part of H's largest entry counts as none


@dataclass(frozen=True)
class Curvature:
    H: Matrices
    # 1 if u^T M u > 0 for all u != 0, and -1 if it is negative for some u.
    positive: Callable[[Matrices], Verdicts]
    solve: Callable[[Matrices, Matrices], Matrices]

    @staticmethod
    def of_floats(H: Floats) -> "Curvature":
        flat = _FLAT * abs(H).max(axis=(-2, -1))

        def positive(matrices: Floats) -> Verdicts:
            least = np.linalg.eigvalsh(matrices / 2 + matrices.mT / 2)[..., 0]
            return np.sign(least) * (abs(least) > flat)

        return Curvature(H, positive, lambda a, b: np.linalg.pinv(a) @ b)

    def kind(self) -> NDArray[np.str_]:
        """A saddle curves up one way and down another. It is "" where H does not tell."""
        up, down = self.positive(self.H), self.positive(-self.H)
        kinds = [up > 0, down > 0, (up < 0) & (down < 0)]
        return np.select(kinds, ["minimum", "maximum", "saddle"], "")

    def own(self, rows: Sequence[int]) -> Verdicts:
        """Whether a player with these variables is at a strict minimum of its loss."""
        return self.positive(self._block(rows, rows)) if rows else 1

    def leader(self, x: Sequence[int], y: Sequence[int]) -> Verdicts:
        """The same for x against y's best response, by the Schur complement."""
        if not (x and y):
            return self.own(x)
        response = self.solve(self._block(y, y), self._block(y, x))
        return self.positive(self._block(x, x) - self._block(x, y) @ response)

    def minimax(self, x: Sequence[int], y: Sequence[int]) -> Verdicts:
        follower = self.own(y)
        return np.where(follower > 0, self.leader(x, y), follower)

    def _block(self, rows: Sequence[int], columns: Sequence[int]) -> Matrices:
        return self.H[..., rows, :][..., columns]
