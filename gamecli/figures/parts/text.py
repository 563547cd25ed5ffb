"""The user's text made fit for a figure: drawn as it was written, and wrapped to a width."""

import textwrap
import unicodedata

import matplotlib
from matplotlib.font_manager import FontProperties

POINTS_PER_INCH = 72

# The width of a generous average character, as a fraction of the font size.
_CHARACTER_WIDTH = 0.6
# However narrow the space, a line holds at least this many characters.
_MIN_LINE_LENGTH = 8
# One line of text is wrapped into at most this many, and the rest is cut off.
_MAX_WRAPPED_LINES = 4


def escape_maths(text: str) -> str:
    """Return the text with its dollar signs escaped, so that matplotlib reads none as maths."""
    return text.replace("$", r"\$")


def font_points(size: float | str) -> float:
    """Return a font size in points, given as a number or as one of matplotlib's words ("large")."""
    return FontProperties(size=size).get_size_in_points()


def wrap_text(text: str, width_inches: float, font_size: float | None = None) -> str:
    """Return the text broken into lines that fit a width, and escaped from matplotlib's maths.

    `font_size` is in points, and defaults to the style's. A line that would wrap too many times is
    cut short with an ellipsis.
    """
    font_size = font_size or font_points(matplotlib.rcParams["font.size"])
    # Wide and full-width characters, such as Chinese ones, are as wide as the font is high.
    has_wide_characters = any(unicodedata.east_asian_width(character) in "WF" for character in text)
    character_points = font_size * (1 if has_wide_characters else _CHARACTER_WIDTH)
    line_length = max(_MIN_LINE_LENGTH, int(width_inches * POINTS_PER_INCH / character_points))
    lines = []
    for paragraph in text.splitlines():
        wrapped = textwrap.wrap(paragraph, line_length)
        if len(wrapped) > _MAX_WRAPPED_LINES:
            wrapped = wrapped[:_MAX_WRAPPED_LINES]
            wrapped[-1] = wrapped[-1][: line_length - 1] + "…"
        lines += wrapped
    return escape_maths("\n".join(lines))
