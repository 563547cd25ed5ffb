"""Results folders: claiming one, writing to it safely, and reading it back."""

from gamecli.results.loading import load
from gamecli.results.outline import Outline
from gamecli.results.stored import Results, Trajectories

__all__ = ["Outline", "Results", "Trajectories", "load"]
