"""How long work reports its progress and learns that it should end, without knowing who listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeAlias

from gamecli import deadline

# A function that is told each further amount of work that has been done.
ProgressCallback: TypeAlias = Callable[[float], object]


class Cancelled(Exception):
    """The work is no longer wanted."""


def ignore_report(report: object) -> None:
    """Discard a report of progress. This is the callback to use when nobody listens."""


@dataclass(frozen=True)
class Monitor:
    """The callbacks through which long work reports its progress and asks whether to go on."""

    # This counts work that has just been done.
    advance: ProgressCallback = ignore_report
    # This counts work that was already done before, which says nothing of the pace.
    skip: ProgressCallback = ignore_report
    # This names what holds the work up, such as "compiling", or takes "" once that is over.
    announce: Callable[[str], object] = ignore_report
    is_cancelled: Callable[[], bool] = lambda: False

    def check(self) -> None:
        """Raise OutOfTime if the deadline has passed, or Cancelled if the work is not wanted."""
        deadline.check()
        if self.is_cancelled():
            raise Cancelled


# The monitor that discards every report and never cancels.
NULL_MONITOR = Monitor()
# A function that opens a monitor, such as a progress bar, given the total work and its unit.
MonitorFactory: TypeAlias = Callable[[int, str], AbstractContextManager[Monitor]]


def no_progress(total: int, unit: str) -> AbstractContextManager[Monitor]:
    """Open a monitor that shows nothing, for callers that want no progress bar."""
    return nullcontext(NULL_MONITOR)
