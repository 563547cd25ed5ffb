"""YAML to a validated, frozen experiment."""

from gamecli.config.experiment import (
    Cell,
    ChallengeExperiment,
    Command,
    CompareExperiment,
    Experiment,
    RunExperiment,
    RunOrSweep,
    Simulation,
    SweepExperiment,
    VerifyExperiment,
)
from gamecli.config.load import load

__all__ = [
    "Cell",
    "ChallengeExperiment",
    "Command",
    "CompareExperiment",
    "Experiment",
    "RunExperiment",
    "RunOrSweep",
    "Simulation",
    "SweepExperiment",
    "VerifyExperiment",
    "load",
]
