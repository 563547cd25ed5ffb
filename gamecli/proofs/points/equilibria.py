"""All the Nash equilibria of a finite game of two players, exactly.

They are the pairs of corners of the two best-response polytopes in which every strategy is either
unused or a best response. Where there is a continuum, these are its corners.
"""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias

from flint import fmpq, fmpq_mat

from gamecli import deadline
from gamecli.certificates.on_games.points import exact_xi
from gamecli.games import Game
from gamecli.programs.ir.graph import linear_terms
from gamecli.programs.ir.nodes import ONE

Table: TypeAlias = list[list[Fraction]]
Strategy: TypeAlias = tuple[Fraction, ...]


def payoffs_of(game: Game) -> tuple[Table, Table] | None:
    """Each player's, with a row for each of its own strategies; if the game is of this kind."""
    if game.penalties or len(game.players) != 2 or game.simplices != list(game.players):
        return None
    tables = []
    for own, other in (game.players, game.players[::-1]):
        rows = [linear_terms(entry) for entry in exact_xi(game)[own]]
        if not all(row.keys() <= {ONE, *game.z[other]} for row in rows):
            return None
        tables.append(
            [[-row.get(x, Fraction()) - row.get(ONE, 0) for x in game.z[other]] for row in rows]
        )
    return tables[0], tables[1]


def equilibria(first: Table, second: Table) -> list[tuple[Strategy, Strategy]]:
    xs, ys = dict(_corners(second)), dict(_corners(first))
    found = []
    for x, (x_used, best_ys) in xs.items():
        deadline.check()
        found += [
            (x, y) for y, (y_used, best_xs) in ys.items() if x_used <= best_xs and y_used <= best_ys
        ]
    return found


def has_continuum(corners: Sequence[tuple[Strategy, Strategy]]) -> bool:
    """All between two equilibria that share one player's strategy are equilibria too."""
    return any(len({pair[player] for pair in corners}) < len(corners) for player in (0, 1))


def _corners(payoffs: Table) -> Iterator[tuple[Strategy, tuple[set[int], set[int]]]]:
    """Mixtures of the columns, each with those that it uses and the rows that answer it best."""
    lowest = min(map(min, payoffs))
    rows = [[fmpq(*(x - lowest + 1).as_integer_ratio()) for x in row] for row in payoffs]
    matrix, width = fmpq_mat(rows), len(rows[0])
    for count in range(1, min(len(rows), width) + 1):
        ones = fmpq_mat([[1]] * count)
        for columns in itertools.combinations(range(width), count):
            deadline.check()
            for best in itertools.combinations([[row[j] for j in columns] for row in rows], count):
                if not (square := fmpq_mat(best)).det():
                    continue
                weights = dict(zip(columns, square.solve(ones).entries(), strict=True))
                if min(weights.values()) <= 0:
                    continue
                y = [weights.get(j, fmpq()) for j in range(width)]
                if max(gains := (matrix * fmpq_mat(width, 1, y)).entries()) <= 1:
                    mixture = tuple(Fraction(int((p := w / sum(y)).p), int(p.q)) for w in y)
                    yield mixture, (set(columns), {i for i, gain in enumerate(gains) if gain == 1})
