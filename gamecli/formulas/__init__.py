"""Reading the text of formulas into expression graphs.

A formula is data: it is never evaluated as Python.
"""

from gamecli.formulas.accuracy import accurate
from gamecli.formulas.constants import as_float
from gamecli.formulas.domain import Domain, Formula, Names, common, guarded
from gamecli.formulas.reading import parse, parse_number, read_formula
from gamecli.formulas.tokens import count_tokens, identifier, uses_names

__all__ = [
    "Domain",
    "Formula",
    "Names",
    "accurate",
    "as_float",
    "common",
    "count_tokens",
    "guarded",
    "identifier",
    "parse",
    "parse_number",
    "read_formula",
    "uses_names",
]
