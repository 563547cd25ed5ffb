"""Reading a YAML config into a validated, frozen experiment."""

from gamecli.config.cells import Cell
from gamecli.config.experiment import (
    ChallengeExperiment,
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
    "CompareExperiment",
    "Experiment",
    "RunExperiment",
    "RunOrSweep",
    "Simulation",
    "SweepExperiment",
    "VerifyExperiment",
    "load",
]
