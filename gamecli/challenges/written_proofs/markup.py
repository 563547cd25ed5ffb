"""The pieces of a written proof, and their forms in Markdown and in LaTeX.

Formulas are LaTeX in both, between dollars.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from gamecli.certificates.numbers import shown
from gamecli.results.text import tables
from gamecli.results.text.latex import in_latex

_LINE = 58  # roughly the printed characters in a line of a display
# Alone the file is a document. In another one, where \section exists already, it is only its text.
_PREAMBLE = r"""\ifdefined\section\else
\documentclass{article}
\usepackage[margin=1in]{geometry}
\usepackage{amsmath}
\def\endofstandaloneproof{\end{document}}
\begin{document}
\fi
\begingroup\allowdisplaybreaks\sloppy"""
_ENDING = r"""\par\endgroup
\csname endofstandaloneproof\endcsname"""


@dataclass(frozen=True)
class Verbatim:
    """A user's text, such as a label, which must stay text."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    parts: Sequence[str | Verbatim]
    heading: str | None = None


@dataclass(frozen=True)
class Display:
    """Lines of a formula, each with one & at which they are aligned."""

    lines: Sequence[str]


Piece: TypeAlias = Paragraph | Display


def paragraph(*parts: str | Verbatim, heading: str | None = None) -> Paragraph:
    return Paragraph(parts, heading)


def as_markdown(pieces: Iterable[Piece]) -> str:
    blocks = []
    for piece in pieces:
        if isinstance(piece, Display):
            lines = " \\\\\n".join(piece.lines)
            blocks.append(f"$$\n\\begin{{aligned}}\n{lines}\n\\end{{aligned}}\n$$")
        else:
            texts = (x if isinstance(x, str) else tables.in_markdown(x.text) for x in piece.parts)
            blocks.append((f"**{piece.heading}.** " if piece.heading else "") + "".join(texts))
    return "\n\n".join(blocks) + "\n"


def as_latex(pieces: Iterable[Piece]) -> str:
    """Return a file that pdflatex compiles alone, and that a paper with amsmath may \\input."""
    text = _PREAMBLE
    for piece in pieces:
        if isinstance(piece, Display):
            lines = " \\\\\n".join(piece.lines)
            text += f"\n\\begin{{align*}}\n{lines}\n\\end{{align*}}"
        else:
            texts = (x if isinstance(x, str) else in_latex(x.text) for x in piece.parts)
            opening = rf"\paragraph{{{piece.heading}.}} " if piece.heading else r"\noindent "
            text += f"\n\n{opening}{''.join(texts)}"
    return f"{text}\n{_ENDING}\n"


def number(value: Fraction | float) -> str:
    """Return a number exactly, as a decimal or a fraction."""
    text = shown(value)
    if "e" in text:
        digits, _, exponent = text.partition("e")
        return rf"{digits} \cdot 10^{{{int(exponent)}}}"
    if "/" in text:
        top, _, bottom = text.lstrip("-").partition("/")
        return ("-" if value < 0 else "") + rf"\tfrac{{{top}}}{{{bottom}}}"
    return text


def terms_of(weights: Iterable[Fraction], names: Iterable[str]) -> list[str]:
    """Return the terms of a sum, each but the first with its sign. A name may be empty."""
    terms: list[str] = []
    for weight, name in zip(weights, names, strict=True):
        if not weight:
            continue
        size = number(abs(weight))
        term = size if not name else name if size == "1" else rf"{size}\,{name}"
        terms.append(f"- {term}" if weight < 0 else f"+ {term}" if terms else term)
    return terms or ["0"]


def sum_of(weights: Iterable[Fraction], names: Iterable[str]) -> str:
    return " ".join(terms_of(weights, names))


def equation(left: str, terms: Sequence[str], relation: str = "=") -> list[str]:
    """Return the lines of a display that relates something to a sum, broken between its terms."""
    lines, width = [f"{left} &{relation}"], 0
    for term in terms:
        if width and width + _width(term) > _LINE:
            lines.append(r"&\quad")
            width = 0
        lines[-1] += f" {term}"
        width += _width(term)
    return lines


def _width(formula: str) -> int:
    return len(re.sub(r"[{}^_ ]|\\,", "", re.sub(r"\\[A-Za-z]+", "x", formula))) + 1
