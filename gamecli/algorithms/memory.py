"""What a rule carries from one step to the next."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gamecli.algorithms.oracle import Oracle
from gamecli.programs.ir.nodes import Node, TracingError
from gamecli.programs.tracing.functions import traced, where
from gamecli.programs.tracing.pieces import Vector, joined_like, pieces_of, symbols_like


@dataclass
class Slot:
    pieces: Vector  # symbols for the value that the last step left
    first: Any
    kept: Any


@dataclass(frozen=True)
class Memory:
    game: Oracle
    slots: dict[str, Slot] = field(default_factory=dict)
    prefix: str = ""

    def recall(self, name: str, first: Any) -> Any:
        """Return the value most recently kept under `name`, even in this step, or else `first`.

        `first` may be a function with no arguments, whose gradients then count once.
        """
        if (key := self.prefix + name) not in self.slots:
            with self.game.setting_up():
                value = traced(first() if callable(first) else first)
            self.slots[key] = self._slot(value)
        return traced(self.slots[key].kept)

    def _slot(self, first: Any) -> Slot:
        prefix, model = f"memory{len(self.slots)}_", self.game.model
        # A value like z is cut as z is, so that nothing need be moved.
        like = model.z if np.shape(first) == (model.size,) else pieces_of(first)
        pieces = symbols_like(prefix, like)
        return Slot(pieces, first, joined_like(pieces, pieces).reshape(np.shape(first)))

    def keep(self, name: str, value: Any) -> Any:
        """Stores `value` for the next step, and returns it."""
        if (slot := self.slots.get(self.prefix + name)) is None:
            raise TracingError(f"call memory.recall({name!r}, first=...) before keeping it")
        if np.shape(value) != np.shape(slot.first):
            raise TracingError(
                f"{name!r} must keep the shape of its `first`; for zeros write first=0 * z"
            )
        slot.kept = traced(value)
        return value

    def within(self, name: str) -> Memory:
        """A part of this memory, for an inner rule."""
        return replace(self, prefix=f"{self.prefix}{name}.")

    def forget(self, when: Node) -> None:
        """Reset this part of the memory to its first values where the condition holds."""
        for key, slot in self.slots.items():
            if key.startswith(self.prefix):
                slot.kept = where(when, slot.first, slot.kept)
