"""The way in which a check reports a hypothesis of its proof that it could not show."""

from collections.abc import Callable
from typing import ParamSpec

Arguments = ParamSpec("Arguments")


class NotShown(Exception):
    """The error for a hypothesis of a proof that could not be shown. The message says which.

    It never means that the opposite holds. A search turns it into `null` or `open`, with the
    message as the reason, and `verify --check` turns it into a claim that fails.
    """


def demand(is_met: object, reason: str) -> None:
    """Raise `NotShown` with this reason unless `is_met`, a hypothesis of a proof, is truthy."""
    if not is_met:
        raise NotShown(reason)


def passes(
    check: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> bool:
    """Call a check with these arguments, and return whether it ends without raising `NotShown`."""
    try:
        check(*args, **kwargs)
    except NotShown:
        return False
    return True
