"""Matplotlib figures of stored results. Nothing here steps an algorithm, or needs a display."""

from gamecli.figures.drawing import Drawing
from gamecli.figures.output import build, draw
from gamecli.figures.plan import plan, plan_named

__all__ = ["Drawing", "build", "draw", "plan", "plan_named"]
