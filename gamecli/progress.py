"""How long work reports its progress and hears that it should end, without knowing who listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeAlias

from gamecli import deadline

Advance: TypeAlias = Callable[[float], object]


class Cancelled(Exception):
    """The work is no longer wanted."""


def unheard(news: object) -> None:
    """For reports that nobody wants."""


@dataclass(frozen=True)
class Monitor:
    advance: Advance = unheard
    skip: Advance = unheard  # work that was done before, and says nothing of the pace
    announce: Callable[[str], object] = unheard  # what holds the work up; "" once it is over
    is_cancelled: Callable[[], bool] = lambda: False

    def check(self) -> None:
        deadline.check()
        if self.is_cancelled():
            raise Cancelled


UNWATCHED = Monitor()
# Called with the total and its unit.
Progress: TypeAlias = Callable[[int, str], AbstractContextManager[Monitor]]


def silent(total: int, unit: str) -> AbstractContextManager[Monitor]:
    return nullcontext(UNWATCHED)
