"""Rules in which the first player leads and the second follows."""

from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import rule
from gamecli.algorithms.rules import Value
from gamecli.programs.vectors import join, solve


@rule(needs="minmax")
def ridge(game: Oracle, z: Value, alpha: Value) -> Value:
    """Follow-the-Ridge: the follower also moves as its best response does."""
    x, y = game.players
    move, H = alpha * game.xi(z), game.hessian(z)
    return z - join(move[x], move[y] - solve(H[y, y], H[y, x] @ move[x]))


@rule(needs="two players")
def stackelberg(game: Oracle, z: Value, alpha: Value) -> Value:
    """Stackelberg dynamics: the leader descends through the follower's best response."""
    x, y = game.players
    xi, H = game.xi(z), game.hessian(z)
    response = H[y, x].T @ solve(H[y, y], game.loss_gradient(0, z)[y])
    return z - alpha * join(xi[x] - response, xi[y])
