"""The user's text made fit for a figure: wrapped to a width, and literal unless `math` is on."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import matplotlib
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser

from gamecli.errors import InputError, shorten

POINTS_PER_INCH = 72

# The width of a generous average character, as a fraction of the font size.
_CHARACTER_WIDTH = 0.6
# However narrow the space, a line holds at least this many characters.
_MIN_LINE_LENGTH = 8
# One line of text is wrapped into at most this many, and the rest is cut off.
_MAX_WRAPPED_LINES = 4

# A formula lies between two dollar signs, neither of which is escaped by a backslash.
_FORMULA_PATTERN = r"(?<!\\)\$(?:\\.|[^$\\\n])+\$"
_FORMULA = re.compile(f"({_FORMULA_PATTERN})")
_WORD = re.compile(rf"(?:{_FORMULA_PATTERN}|\S)+")  # A formula's spaces do not end a word.
# This markup takes no width. A command's last letter is left, to count as one character.
_UNPRINTED = re.compile(r"[${}^_]|\\[A-Za-z]+(?=[A-Za-z])")
_IS_MATH_ON = ContextVar("reads maths", default=False)


@contextmanager
def math_mode(enabled: bool) -> Iterator[None]:
    """Within this block, set text between two dollar signs as mathematics if `enabled`."""
    token = _IS_MATH_ON.set(enabled)
    try:
        yield
    finally:
        _IS_MATH_ON.reset(token)


def check_maths(text: str) -> None:
    """Raise InputError unless matplotlib can set each formula between dollar signs in a text.

    Matplotlib's own parser reads them. It knows only symbols and layout, and so runs no code.
    """
    for formula in _FORMULA.findall(text):
        try:
            MathTextParser("path").parse(formula)
        except (ValueError, RecursionError):
            raise InputError(f"{shorten(formula)} is not mathematics that can be drawn") from None


def escape_maths(text: str) -> str:
    """Return the text with its dollar signs escaped, but for those of any formulas asked for."""
    if not _IS_MATH_ON.get():
        return text.replace("$", r"\$")
    parts = _FORMULA.split(text)
    parts[::2] = [re.sub(r"\\?\$", r"\\$", plain) for plain in parts[::2]]
    return "".join(parts)


def printed_length(line: str) -> int:
    """Estimate how many characters a line shows.

    If the figure sets formulas as mathematics, each command in one counts as one character.
    """
    if not _IS_MATH_ON.get():
        return len(line)
    return len(_FORMULA.sub(lambda formula: _UNPRINTED.sub("", formula[0]), line))


def font_points(size: float | str) -> float:
    """Return a font size in points, given as a number or as one of matplotlib's words ("large")."""
    return FontProperties(size=size).get_size_in_points()


def wrap_text(text: str, width_inches: float, font_size: float | None = None) -> str:
    """Return the text broken into lines that fit a width, and escaped from matplotlib's maths.

    `font_size` is in points, and defaults to the style's. Lines break at commas if that takes no
    more of them. A line that would wrap too many times is cut short with an ellipsis.
    """
    font_size = font_size or font_points(matplotlib.rcParams["font.size"])
    # Wide and full-width characters, such as Chinese ones, are as wide as the font is high.
    has_wide_characters = any(unicodedata.east_asian_width(character) in "WF" for character in text)
    character_points = font_size * (1 if has_wide_characters else _CHARACTER_WIDTH)
    line_length = max(_MIN_LINE_LENGTH, int(width_inches * POINTS_PER_INCH / character_points))
    lines = []
    for paragraph in text.splitlines():
        if _IS_MATH_ON.get() and _FORMULA.search(paragraph):
            lines += _wrapped_between_formulas(paragraph, line_length)
            continue
        wrapped = textwrap.wrap(paragraph, line_length)
        phrases = re.split(r"(?<=,) ", paragraph)
        if len(phrases) == len(wrapped) and max(map(len, phrases)) <= line_length:
            wrapped = phrases
        if len(wrapped) > _MAX_WRAPPED_LINES:
            wrapped = wrapped[:_MAX_WRAPPED_LINES]
            wrapped[-1] = wrapped[-1][: line_length - 1] + "…"
        lines += wrapped
    return escape_maths("\n".join(lines))


def _wrapped_between_formulas(text: str, line_length: int) -> list[str]:
    """Break text into lines at spaces outside its formulas."""
    lines = [""]
    for word in _WORD.findall(text):
        longer = f"{lines[-1]} {word}".strip()
        if lines[-1] and printed_length(longer) > line_length:
            lines.append(word)
        else:
            lines[-1] = longer
    return lines
