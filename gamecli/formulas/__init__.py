"""Reading the text of formulas into expression graphs.

A formula is data: it is never evaluated as Python.
"""

from gamecli.formulas.accuracy import rewrite_for_accuracy
from gamecli.formulas.constants import as_float
from gamecli.formulas.domain import Domain, Formula, Names, intersect_domains, restrict_to_domain
from gamecli.formulas.reading import parse, parse_number, read_formula
from gamecli.formulas.tokens import count_tokens, normalised_identifier, uses_names

__all__ = [
    "Domain",
    "Formula",
    "Names",
    "as_float",
    "count_tokens",
    "intersect_domains",
    "normalised_identifier",
    "parse",
    "parse_number",
    "read_formula",
    "restrict_to_domain",
    "rewrite_for_accuracy",
    "uses_names",
]
