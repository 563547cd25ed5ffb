"""A user's text as ASCII that pdflatex prints as that text, with no package loaded."""

import re
import unicodedata

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
# TeX has no commands for the Greek letters that look like Latin ones.
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_IN_FORMULAS = dict(zip(_GREEK_LETTERS, _GREEK.split(), strict=True)) | {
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
_IN_TEXT = {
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
_SIGNS = {
    **_LIKE_LATIN,
    **{sign: rf"$\{command}$" for sign, command in _IN_FORMULAS.items()},
    **{sign: rf"\{command}{{}}" for sign, command in _IN_TEXT.items()},
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "[": "{[}",  # After a row's end, these two would be read as its argument.
    "*": "{*}",
    '"': r"\texttt{\char34}",  # The usual font would curl these two.
    "`": r"\texttt{\char18}",
    "−": "$-$",
    "°": r"$^\circ$",
}
# Each combining mark's command in text, and in a formula if it has one.
_ACCENTS = {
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
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}
_LETTER_WITH_MARKS = re.compile(r".[\u0300-\u036f]*", re.DOTALL)


def in_latex(text: str) -> str:
    """Return text escaped for LaTeX. A sign that pdflatex lacks is given by its code point."""
    letters = _LETTER_WITH_MARKS.findall(unicodedata.normalize("NFC", text))
    # TeX would join two hyphens into a dash, and two apostrophes into a quotation mark.
    return re.sub(r"([-'])(?=\1)", r"\1{}", "".join(map(_letter, letters)))


def _letter(letter: str) -> str:
    """Return the LaTeX of one character, and of any combining marks that follow it."""
    if letter in _SIGNS:
        return _SIGNS[letter]
    if letter.isascii() and letter.isprintable():
        return letter
    if accented := _accented(*unicodedata.normalize("NFD", letter)):
        return accented
    if len(letter) > 1:
        return "".join(map(_letter, letter))
    if (plain := unicodedata.normalize("NFKC", letter)) != letter:  # such as a micro sign
        form = unicodedata.decomposition(letter).partition(" ")[0]
        if form == "<fraction>":
            numerator, denominator = plain.split("\N{FRACTION SLASH}")
            return rf"$\frac{{{numerator}}}{{{denominator}}}$"
        script = _SCRIPTS.get(form)
        return rf"\{script}{{{in_latex(plain)}}}" if script else in_latex(plain)
    return rf"\textless{{}}U+{ord(letter):04X}\textgreater{{}}"


def _accented(base: str, *marks: str) -> str | None:
    """Return a Latin or Greek letter with one accent, or None for anything else."""
    if len(marks) != 1 or marks[0] not in _ACCENTS:
        return None
    in_text, in_formula = _ACCENTS[marks[0]]
    base = _LIKE_LATIN.get(base, base)
    if base.isascii() and base.isalpha():
        return rf"\{in_text}{{{base}}}"
    if base in _GREEK_LETTERS and in_formula:
        return rf"$\{in_formula}{{\{_IN_FORMULAS[base]}}}$"
    return None
