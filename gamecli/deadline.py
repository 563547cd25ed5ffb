"""A time limit for a whole search. The loops that take the time check it, however deep they are."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """It ends the innermost `at_most` block."""


@contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Leaves the block once the time is up, or that of a block round it."""
    token = _deadline.set(min(_deadline.get(), time.monotonic() + seconds))
    try:
        yield
    except OutOfTime:
        pass
    finally:
        _deadline.reset(token)


def left() -> float:
    return _deadline.get() - time.monotonic()


def shorten(seconds: float) -> None:
    """Gives the innermost block at most this long from now."""
    _deadline.set(min(_deadline.get(), time.monotonic() + seconds))


def check() -> None:
    if left() < 0:
        raise OutOfTime
