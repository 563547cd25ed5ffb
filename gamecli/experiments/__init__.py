"""A run or a sweep: expand it, skip what is done, dispatch the rest, store the results."""

from gamecli.experiments.execute import Resources, execute, executed

__all__ = ["Resources", "execute", "executed"]
