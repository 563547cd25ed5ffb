"""How far runs are followed, and what is asked of them."""

from dataclasses import dataclass

_FIRST_ROUND = 32


@dataclass(frozen=True)
class Budget:
    iterations: int
    patience: int
    may_stop_early: bool  # whether a fate may be settled before `iterations`
    is_scored: bool = False
    exponents: int = 0  # how many to measure
    curves: int = 0  # in each cell, the attractors whose points are kept

    @property
    def total(self) -> int:
        return self.iterations + self.patience

    def round_ends(self) -> list[int]:
        halvings = (self.total >> j for j in range(self.total.bit_length(), 0, -1))
        return [*(end for end in halvings if end >= _FIRST_ROUND), self.total]
