"""Fonts for users' text, in whatever script it is written."""

import functools
import unicodedata

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from gamecli.errors import InputError

_USUAL = "DejaVu Sans"


def _covered(path: str, characters: set[str]) -> set[str]:
    font = FT2Font(path)
    return {c for c in characters if font.get_char_index(ord(c))}


@functools.lru_cache(maxsize=64)
def further_fonts(text: str) -> tuple[list[str], str]:
    """Installed families for the characters that the usual one lacks, and any that none has."""
    missing = {c for c in text if not c.isascii() and unicodedata.category(c) != "Cf"}
    if missing:
        missing -= _covered(font_manager.findfont(_USUAL), missing)
    families = []
    # matplotlib's own list misses a font that was installed after it was made.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        try:
            if covered := _covered(path, missing):
                font_manager.fontManager.addfont(path)
                families.append(FT2Font(path).family_name)
                missing -= covered
        except (OSError, RuntimeError, NotImplementedError):  # such as a font of bitmaps
            continue
        if not missing:
            break
    return families, "".join(sorted(missing))


def _plainest_first(path: str) -> tuple[bool, int, str]:
    return "sans" not in path.lower(), len(path), path


def check_drawable(text: str) -> None:
    if missing := further_fonts(text)[1]:
        raise InputError(
            f"no installed font has {missing[:8]!r}; install one that does (such as Noto), "
            "choose another `label`, or use the format svg or --no-figures"
        )
