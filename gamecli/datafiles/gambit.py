"""Finite games in Gambit's .nfg format, in payoff form or in outcome form."""

import math
import re
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli import limits
from gamecli.errors import InputError, shorten

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}]|[^\s{},"]+|"', re.DOTALL)
_NUMBER = re.compile(
    r"[-+]?(\d{1,300}/\d{1,300}|(\d{1,300}\.?\d{0,300}|\.\d{1,300})([eE][-+]?0*[12]?\d?\d)?)"
)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.tokens = text, _TOKEN.finditer(text)
        self.match = next(self.tokens, None)

    @property
    def next(self) -> str:
        return self.match.group() if self.match else ""

    def error(self, expected: str) -> InputError:
        line = self.text.count("\n", 0, self.match.start() if self.match else -1) + 1
        found = repr(shorten(self.next)) if self.next else "the end"
        return InputError(f"line {line}: expected {expected}, but found {found}")

    def take(self, pattern: str | re.Pattern[str], expected: str) -> str:
        if not re.fullmatch(pattern, token := self.next):
            raise self.error(expected)
        self.match = next(self.tokens, None)
        return token

    def skip(self, token: str) -> bool:
        return self.next == token and bool(self.take(re.escape(token), token))

    def strings(self) -> int:
        """Passes any quoted texts, and counts them."""
        count = 0
        while len(self.next) > 1 and self.next[0] == '"':
            self.match, count = next(self.tokens, None), count + 1
        return count

    def names(self) -> int:
        self.take(r"\{", "'{'")
        count = self.strings()
        self.take(r"\}", "a quoted name or '}'")
        return count

    def number(self) -> Fraction:
        if re.search(r"/0+$", self.next):
            raise self.error("a payoff")
        return Fraction(self.take(_NUMBER, "a payoff"))

    def whole(self, expected: str, least: int, most: int) -> int:
        if not (re.fullmatch(r"\d{1,18}", self.next) and least <= int(self.next) <= most):
            raise self.error(expected)
        return int(self.take(".*", expected))


def payoffs(text: str) -> NDArray[Any]:
    """Exact fractions, with an axis for the players and then one for each player's strategies."""
    reader = _Reader(text)
    for word in ("NFG", "1", "[RD]"):
        reader.take(word, "the heading NFG 1 R")
    reader.strings()
    if not (players := reader.names()):
        raise reader.error("at least one player before this")
    limits.AXES.check(players + 1)
    reader.take(r"\{", "'{', and the players' strategies")
    sizes = [
        reader.names() if reader.next == "{" else reader.whole("a number of strategies", 1, 10**18)
        for _ in range(players)
    ]
    if not all(sizes):
        raise reader.error("a strategy for each player before this")
    reader.take(r"\}", f"'}}' after the strategies of {players} players")
    reader.strings()
    limits.ENTRIES.check(players * (profiles := math.prod(sizes)))
    if reader.skip("{"):
        outcomes = [[Fraction(0)] * players]
        while reader.skip("{"):
            reader.strings()
            outcomes.append([reader.number() for _ in range(players)])
            reader.take(r"\}", f"'}}' after {players} payoffs")
        reader.take(r"\}", "an outcome or '}'")
        expected = f"an outcome's number, up to {len(outcomes) - 1}"
        table = [outcomes[reader.whole(expected, 0, len(outcomes) - 1)] for _ in range(profiles)]
    else:
        table = [[reader.number() for _ in range(players)] for _ in range(profiles)]
    reader.take("", f"the end after {profiles} strategy profiles")
    # The first player's strategy changes fastest.
    return np.array(table, object).reshape(*sizes[::-1], players).T
