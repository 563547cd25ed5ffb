"""Escaping a user's text as ASCII that pdflatex prints as that text, with no package loaded."""

import itertools
import re
import unicodedata

_GREEK_COMMANDS = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
# TeX has no commands for the Greek letters that look like Latin ones.
_LATIN_LOOKALIKES = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
# The commands that a label's formula may use, besides those of single characters.
_FURTHER_MATH_COMMANDS = (
    "frac sqrt hat bar tilde dot mathrm mathbf mathcal le ge to infty star sum nabla log exp min "
    "max"
)
_PLAIN_FORMULA = re.compile(r"\$(?:\\[A-Za-z]+|\\[,;!|]|[A-Za-z0-9 +\-*/=<>()\[\]{}^_.,:;'|!])+\$")
# Characters whose commands work only in mathematics mode.
_MATH_COMMANDS = dict(zip(_GREEK_LETTERS, _GREEK_COMMANDS.split(), strict=True)) | {
    "ς": "varsigma",
    "ϵ": "epsilon",
    "ϕ": "phi",
    "ϑ": "vartheta",
    "ϖ": "varpi",
    "ϱ": "varrho",
    "ℓ": "ell",
    "×": "times",
    "·": "cdot",
    "±": "pm",
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "≈": "approx",
    "→": "rightarrow",
    "←": "leftarrow",
    "∞": "infty",
    "∇": "nabla",
    "∂": "partial",
    "√": "surd",
    "‖": "Vert",
}
# Characters whose commands work in text.
_TEXT_COMMANDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "–": "textendash",
    "—": "textemdash",
    "‘": "textquoteleft",
    "’": "textquoteright",
    "“": "textquotedblleft",
    "”": "textquotedblright",
    **dict(zip("ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True)),
}
# The LaTeX for each character that cannot be written as itself.
_REPLACEMENTS = {
    **_LATIN_LOOKALIKES,
    **{sign: rf"$\{command}$" for sign, command in _MATH_COMMANDS.items()},
    **{sign: rf"\{command}{{}}" for sign, command in _TEXT_COMMANDS.items()},
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "[": "{[}",  # After a row's end, these two would be read as its argument.
    "*": "{*}",
    '"': r"\texttt{\char34}",  # The usual font would curl these two.
    "`": r"\texttt{\char18}",
    "−": "$-$",
    "°": r"$^\circ$",
}
# Each combining mark's command in text, and in a formula if it has one.
_ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": ("`", "grave"),
    "\N{COMBINING ACUTE ACCENT}": ("'", "acute"),
    "\N{COMBINING CIRCUMFLEX ACCENT}": ("^", "hat"),
    "\N{COMBINING TILDE}": ("~", "tilde"),
    "\N{COMBINING MACRON}": ("=", "bar"),
    "\N{COMBINING BREVE}": ("u", "breve"),
    "\N{COMBINING DOT ABOVE}": (".", "dot"),
    "\N{COMBINING DIAERESIS}": ('"', "ddot"),
    "\N{COMBINING CARON}": ("v", "check"),
    "\N{COMBINING RING ABOVE}": ("r", None),
    "\N{COMBINING DOUBLE ACUTE ACCENT}": ("H", None),
    "\N{COMBINING CEDILLA}": ("c", None),
}
# The command for each tag that marks a lowered or raised character in Unicode's decompositions.
_SCRIPT_COMMANDS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
_CHARACTER_WITH_MARKS = re.compile(r".[\u0300-\u036f]*", re.DOTALL)


def greek_letter(name: str) -> str | None:
    """Return a name such as "alpha" or "beta1" as LaTeX's mathematics, or else None."""
    letter = name.rstrip("0123456789")
    digits = name.removeprefix(letter)
    if letter not in (*_GREEK_COMMANDS.split(), "epsilon", "phi"):
        return None
    return rf"\{letter}_{{{digits}}}" if digits else rf"\{letter}"


def latex_with_formulas(text: str) -> str:
    """Return text escaped for LaTeX, but for any plain formulas between dollar signs.

    A plain formula has only commands for symbols and layout, so it runs no code.
    """
    parts = re.split(r"(\$[^$]+\$)", text)
    return "".join(part if _is_plain_formula(part) else escape_latex(part) for part in parts)


def _is_plain_formula(text: str) -> bool:
    """Return whether text is one formula, of known commands and with balanced braces."""
    # TeX reads ^^5c as a backslash, which could begin any command.
    if not _PLAIN_FORMULA.fullmatch(text) or "^^" in text:
        return False
    known = {*_MATH_COMMANDS.values(), *_FURTHER_MATH_COMMANDS.split()}
    depths = list(itertools.accumulate((x == "{") - (x == "}") for x in text))
    return known >= set(re.findall(r"\\([A-Za-z]+)", text)) and min(depths) == depths[-1] == 0


def escape_latex(text: str) -> str:
    """Return text escaped for LaTeX. A sign that pdflatex lacks is given by its code point."""
    characters = _CHARACTER_WITH_MARKS.findall(unicodedata.normalize("NFC", text))
    escaped = "".join(map(_escape_character, characters))
    # TeX would join two hyphens into a dash, and two apostrophes into a quotation mark.
    return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)


def _escape_character(character: str) -> str:
    """Return the LaTeX of one character, together with any combining marks that follow it.

    A character that pdflatex cannot print is shown by its code point, as <U+4E2D>.
    """
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character.isascii() and character.isprintable():
        return character
    accented = _accented_letter(*unicodedata.normalize("NFD", character))
    if accented:
        return accented
    if len(character) > 1:
        return "".join(map(_escape_character, character))
    plain_form = unicodedata.normalize("NFKC", character)
    if plain_form != character:
        return _escape_variant(character, plain_form)
    return rf"\textless{{}}U+{ord(character):04X}\textgreater{{}}"


def _escape_variant(character: str, plain_form: str) -> str:
    """Return the LaTeX of a character that Unicode treats as a variant of the text `plain_form`.

    A fraction such as ½, a superscript and a subscript keep their layout. Any other variant, such
    as a micro sign, is written as its plain form.
    """
    tag = unicodedata.decomposition(character).partition(" ")[0]
    if tag == "<fraction>":
        numerator, denominator = plain_form.split("\N{FRACTION SLASH}")
        return rf"$\frac{{{numerator}}}{{{denominator}}}$"
    if tag in _SCRIPT_COMMANDS:
        return rf"\{_SCRIPT_COMMANDS[tag]}{{{escape_latex(plain_form)}}}"
    return escape_latex(plain_form)


def _accented_letter(base: str, *marks: str) -> str | None:
    """Return the LaTeX of a Latin or Greek letter with one accent, or None for anything else."""
    if len(marks) != 1 or marks[0] not in _ACCENT_COMMANDS:
        return None
    text_accent, math_accent = _ACCENT_COMMANDS[marks[0]]
    base = _LATIN_LOOKALIKES.get(base, base)
    if base.isascii() and base.isalpha():
        return rf"\{text_accent}{{{base}}}"
    if base in _GREEK_LETTERS and math_accent:
        return rf"$\{math_accent}{{\{_MATH_COMMANDS[base]}}}$"
    return None
