"""The pieces of a written proof, and their forms in Markdown and in LaTeX.

Formulas are LaTeX in both, between dollars.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from gamecli.certificates.numbers import format_exact
from gamecli.results.text import tables
from gamecli.results.text.latex import escape_latex

# Roughly this many printed characters fit in a line of a displayed formula.
_LINE_WIDTH = 58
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
    """A user's text, such as a label, which must be escaped so that it is not read as markup."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of a proof. Its plain strings are written as they are, and may hold formulas."""

    parts: Sequence[str | Verbatim]
    heading: str | None = None  # a word in bold that opens it, such as "Theorem"

    def text(self, escape: Callable[[str], str]) -> str:
        """Return the paragraph's parts joined, with `escape` applied to the user's text alone.

        A plain string is markup already. Any other part is a user's text, such as a label.
        """
        return "".join(part if isinstance(part, str) else escape(part.text) for part in self.parts)


@dataclass(frozen=True)
class Display:
    """A displayed formula in LaTeX. Each of its lines has one &, at which they are aligned."""

    lines: Sequence[str]

    @property
    def body(self) -> str:
        """The formula's lines joined by LaTeX's line breaks, for an aligned environment."""
        return " \\\\\n".join(self.lines)


Piece: TypeAlias = Paragraph | Display


def paragraph(*parts: str | Verbatim, heading: str | None = None) -> Paragraph:
    """Return a paragraph of a proof from its parts, which are joined with nothing between them."""
    return Paragraph(parts, heading)


def as_markdown(pieces: Iterable[Piece]) -> str:
    """Return a proof's paragraphs and displayed formulas as the text of a Markdown file."""
    blocks = []
    for piece in pieces:
        if isinstance(piece, Display):
            blocks.append(f"$$\n\\begin{{aligned}}\n{piece.body}\n\\end{{aligned}}\n$$")
        else:
            opening = f"**{piece.heading}.** " if piece.heading else ""
            blocks.append(opening + piece.text(tables.escape_markdown))
    return "\n\n".join(blocks) + "\n"


def as_latex(pieces: Iterable[Piece]) -> str:
    r"""Return a proof's paragraphs and displayed formulas as the text of a LaTeX file.

    pdflatex compiles the file alone, and a paper that loads amsmath may \input it.
    """
    text = _PREAMBLE
    for piece in pieces:
        if isinstance(piece, Display):
            text += f"\n\\begin{{align*}}\n{piece.body}\n\\end{{align*}}"
        else:
            opening = rf"\paragraph{{{piece.heading}.}} " if piece.heading else r"\noindent "
            text += f"\n\n{opening}{piece.text(escape_latex)}"
    return f"{text}\n{_ENDING}\n"


def latex_number(value: Fraction | float) -> str:
    """Return a number exactly in LaTeX: as a decimal, in scientific notation, or as a fraction."""
    text = format_exact(value)
    if "e" in text:
        digits, _, exponent = text.partition("e")
        return rf"{digits} \cdot 10^{{{int(exponent)}}}"
    if "/" in text:
        numerator, _, denominator = text.lstrip("-").partition("/")
        sign = "-" if value < 0 else ""
        return rf"{sign}\tfrac{{{numerator}}}{{{denominator}}}"
    return text


def latex_base(value: Fraction | float) -> str:
    """Return a number in LaTeX as the base of a power: in brackets, unless it is a decimal."""
    text = latex_number(value)
    return rf"\left({text}\right)" if "\\" in text else text


def signed_terms(weights: Iterable[Fraction], names: Iterable[str]) -> list[str]:
    """Return the terms of a weighted sum of named quantities in LaTeX, such as ["x", "- y"].

    Each term carries its sign, except for a leading plus. An empty name stands for 1, a weight of
    size 1 is not written before a name, and terms of weight 0 are left out. An empty sum is ["0"].
    """
    terms: list[str] = []
    for weight, name in zip(weights, names, strict=True):
        if not weight:
            continue
        magnitude = latex_number(abs(weight))
        if not name:
            term = magnitude
        elif magnitude == "1":
            term = name
        else:
            term = rf"{magnitude}\,{name}"
        if weight < 0:
            term = f"- {term}"
        elif terms:
            term = f"+ {term}"
        terms.append(term)
    return terms or ["0"]


def equation_lines(left_side: str, terms: Sequence[str], relation: str = "=") -> list[str]:
    """Return the LaTeX lines of an equation whose right side is these terms, one after another.

    The lines are aligned at the relation. A new, indented line starts before any term that would
    make the right side too wide for the page.
    """
    lines = [f"{left_side} &{relation}"]
    line_width = 0
    for term in terms:
        term_width = _printed_width(term)
        if line_width and line_width + term_width > _LINE_WIDTH:
            lines.append(r"&\quad")
            line_width = 0
        lines[-1] += f" {term}"
        line_width += term_width
    return lines


def _printed_width(formula: str) -> int:
    """Estimate how many characters wide a LaTeX formula is when printed, with one space after it.

    A command counts as one character. Braces, spaces and the marks of sub- and superscripts count
    as none.
    """
    without_commands = re.sub(r"\\[A-Za-z]+", "x", formula)
    visible = re.sub(r"[{}^_ ]|\\,", "", without_commands)
    return len(visible) + 1
