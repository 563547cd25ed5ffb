"""Text to expression graphs. A formula is data: it is never evaluated as Python."""

from gamecli.formulas.domain import guarded
from gamecli.formulas.parser import parse, parse_number
from gamecli.formulas.tokens import count_tokens, identifier

__all__ = ["count_tokens", "guarded", "identifier", "parse", "parse_number"]
