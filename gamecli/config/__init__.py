"""YAML to a validated, frozen experiment."""

from gamecli.config.experiment import Cell, Command, Experiment
from gamecli.config.load import load

__all__ = ["Cell", "Command", "Experiment", "load"]
