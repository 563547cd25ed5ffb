"""The commands that compute and store results."""

from enum import StrEnum


class Command(StrEnum):
    """A command, by the name that a manifest records."""

    RUN = "run"
    SWEEP = "sweep"
    COMPARE = "compare"
    VERIFY = "verify"
    CHALLENGE = "challenge"
