"""Carrying out a run, a sweep or a comparison: skip what is done, dispatch the rest, store it."""

from gamecli.experiments.execute import Resources, execute, execute_and_hold

__all__ = ["Resources", "execute", "execute_and_hold"]
