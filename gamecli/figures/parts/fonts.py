"""Fonts for the user's text, in whatever script it is written."""

import functools
import unicodedata
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from gamecli.errors import InputError

_DEFAULT_FAMILY = "DejaVu Sans"
# The Unicode category of invisible formatting characters, which need no glyph.
_FORMAT_CATEGORY = "Cf"


class FallbackFonts(NamedTuple):
    """The fonts that some text needs besides the default one."""

    families: list[str]
    missing: str  # the characters that no installed font has


@functools.lru_cache(maxsize=64)
def fallback_fonts(text: str) -> FallbackFonts:
    """Find installed fonts for the characters of `text` that the default font lacks.

    Register those fonts with matplotlib, and return their families with any characters left over.
    """
    missing = {
        character
        for character in text
        if not character.isascii() and unicodedata.category(character) != _FORMAT_CATEGORY
    }
    if missing:
        missing -= _characters_in_font(font_manager.findfont(_DEFAULT_FAMILY), missing)
    if not missing:
        return FallbackFonts([], "")

    families = []
    # The system is searched, as matplotlib's cached list misses a font installed after it was made.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first):
        try:
            covered = _characters_in_font(path, missing)
            if covered:
                font_manager.fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                missing -= covered
        except (OSError, RuntimeError, NotImplementedError):
            continue  # Matplotlib cannot use every font, such as one of bitmaps.
        if not missing:
            break
    return FallbackFonts(families, "".join(sorted(missing)))


def check_fonts_cover(text: str) -> None:
    """Raise InputError unless some installed font has each character of the text."""
    missing = fallback_fonts(text).missing
    if missing:
        raise InputError(
            f"no installed font has {missing[:8]!r}; install one that does (such as Noto), "
            "choose another `label`, or use the format svg or --no-figures"
        )


def _characters_in_font(path: str, characters: set[str]) -> set[str]:
    """Return those of the characters for which the font file at `path` has a glyph."""
    font = FT2Font(path)
    return {character for character in characters if font.get_char_index(ord(character))}


def _plainest_first(path: str) -> tuple[bool, int, str]:
    """Return a key that sorts font files with sans-serif ones first, and then by shortest path.

    A short path is likely to be the regular face, with no suffix such as "-BoldItalic".
    """
    return "sans" not in path.lower(), len(path), path
