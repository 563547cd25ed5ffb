"""Stored results to matplotlib figures. Nothing here integrates, or needs a display."""

from gamecli.figures.drawing import Drawing
from gamecli.figures.output import build, draw
from gamecli.figures.plan import plan, plan_named

__all__ = ["Drawing", "build", "draw", "plan", "plan_named"]
