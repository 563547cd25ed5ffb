"""How long work reports its progress, without knowing who listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], object]
# Called with the total and its unit.
Progress: TypeAlias = Callable[[int, str], AbstractContextManager[Advance]]


def silent(total: int, unit: str) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)
