"""Results folders: claiming one, writing to it safely, and reading it back."""

from gamecli.results.stored import Outline, Results, Trajectories, load

__all__ = ["Outline", "Results", "Trajectories", "load"]
