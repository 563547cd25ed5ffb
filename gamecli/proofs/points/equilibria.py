"""All the Nash equilibria of a finite game of two players, exactly.

They are the pairs of vertices of the two best-response polytopes in which every strategy is either
unused or a best response. Where there is a continuum, these are its corners.
"""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpq_mat

from gamecli import deadline
from gamecli.certificates.on_games.points import exact_xi
from gamecli.games import Game
from gamecli.programs.ir.graph import linear_terms
from gamecli.programs.ir.nodes import ONE

# One player's payoffs, with a row for each of its strategies and a column for each of the other's.
PayoffTable: TypeAlias = list[list[Fraction]]
MixedStrategy: TypeAlias = tuple[Fraction, ...]
Equilibrium: TypeAlias = tuple[MixedStrategy, MixedStrategy]


class _Vertex(NamedTuple):
    """One player's mixed strategy at a vertex of a best-response polytope."""

    strategy: MixedStrategy
    support: set[int]  # the pure strategies that it uses
    best_responses: set[int]  # the other player's pure strategies that answer it best


def bimatrix_payoffs(game: Game) -> tuple[PayoffTable, PayoffTable] | None:
    """Return each player's payoffs, with a row for each of its own strategies, if it is bimatrix.

    That needs two players with a simplex each, no penalties, and for each player a gradient that is
    affine in the other's strategy alone. For any other game the result is None.
    """
    if game.penalties or len(game.players) != 2 or not game.has_one_simplex_per_player:
        return None
    tables = []
    for player, opponent in (game.players, game.players[::-1]):
        opponent_weights = game.z[opponent]
        table = []
        for gradient_entry in exact_xi(game)[player]:
            terms = linear_terms(gradient_entry)
            if not terms.keys() <= {ONE, *opponent_weights}:
                return None
            # The opponent's weights sum to 1, so a constant term belongs in every column.
            constant_term = terms.get(ONE, 0)
            table.append([-terms.get(y, Fraction()) - constant_term for y in opponent_weights])
        tables.append(table)
    return tables[0], tables[1]


def extreme_equilibria(first: PayoffTable, second: PayoffTable) -> list[Equilibrium]:
    """Return all the extreme Nash equilibria of a bimatrix game, by enumerating vertices.

    Each player's table has a row for each of its own strategies. A pair of vertices is an
    equilibrium if each player uses only best responses to the other.
    """
    # A degenerate vertex is found more than once, and these keep one copy.
    first_vertices = {vertex.strategy: vertex for vertex in _vertices(second)}
    second_vertices = {vertex.strategy: vertex for vertex in _vertices(first)}
    equilibria = []
    for x in first_vertices.values():
        deadline.check()
        for y in second_vertices.values():
            if x.support <= y.best_responses and y.support <= x.best_responses:
                equilibria.append((x.strategy, y.strategy))
    return equilibria


def has_continuum(equilibria: Sequence[Equilibrium]) -> bool:
    """Return whether a bimatrix game with these extreme equilibria has infinitely many equilibria.

    It does if two of them share one player's strategy, since all between those are equilibria too.
    """
    for player in (0, 1):
        distinct_strategies = {equilibrium[player] for equilibrium in equilibria}
        if len(distinct_strategies) < len(equilibria):
            return True
    return False


def _vertices(payoffs: PayoffTable) -> Iterator[_Vertex]:
    """Yield the column player's mixed strategy at each nonzero vertex of {y >= 0 : A y <= 1}.

    A is the row player's payoffs, shifted to be positive. Each result also has the strategies that
    y uses, and the rows that are best responses to y. A vertex solves A y = 1 on a regular square
    submatrix, and each such submatrix is tried, so a vertex may be yielded more than once.
    """
    lowest = min(min(row) for row in payoffs)
    rows = [[fmpq(*(payoff - lowest + 1).as_integer_ratio()) for payoff in row] for row in payoffs]
    A = fmpq_mat(rows)
    column_count = len(rows[0])
    for support_size in range(1, min(len(rows), column_count) + 1):
        ones = fmpq_mat([[1]] * support_size)
        for support in itertools.combinations(range(column_count), support_size):
            deadline.check()
            rows_on_support = [[row[j] for j in support] for row in rows]
            for tight_rows in itertools.combinations(rows_on_support, support_size):
                submatrix = fmpq_mat(tight_rows)
                if not submatrix.det():
                    continue
                weights = dict(zip(support, submatrix.solve(ones).entries(), strict=True))
                if min(weights.values()) <= 0:
                    continue
                y = [weights.get(j, fmpq()) for j in range(column_count)]
                row_payoffs = (A * fmpq_mat(column_count, 1, y)).entries()
                if max(row_payoffs) <= 1:
                    best_responses = {i for i, payoff in enumerate(row_payoffs) if payoff == 1}
                    yield _Vertex(_normalised(y), set(support), best_responses)


def _normalised(weights: list[fmpq]) -> MixedStrategy:
    """Return nonnegative weights divided by their sum, as Python's fractions."""
    total = sum(weights)
    probabilities = [weight / total for weight in weights]
    return tuple(Fraction(int(x.p), int(x.q)) for x in probabilities)
