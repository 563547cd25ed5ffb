"""Rules in which the first player leads and the second follows."""

from gamecli.algorithms.cost_tally import grad
from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Oracle
from gamecli.algorithms.rule import Repeats, rule
from gamecli.algorithms.rules import Value
from gamecli.documents.types import NonNegative
from gamecli.programs.tracing.functions import join, solve


@rule(needs=("minmax", "no penalties"))
def ridge(game: Oracle, z: Value, alpha: Value) -> Value:
    """Follow-the-Ridge: the follower also moves as its best response does.

    x <- x - a f_x; y <- y + a f_y + a f_yy^-1 f_yx f_x, the last term at x's rate; then P.

    Source: Wang, Zhang and Ba 2020, whose code takes a pseudo-inverse where this solves with f_yy.
    """
    x, y = game.players
    move, H = alpha * game.xi(z), game.hessian(z)
    return z - join(move[x], move[y] - solve(H[y, y], H[y, x] @ move[x]))


@rule(needs=("two players", "no penalties"))
def stackelberg(game: Oracle, z: Value, alpha: Value) -> Value:
    """Stackelberg dynamics: the leader descends through the follower's best response.

    x <- x - a(grad_x L_1 - H_21^T H_22^-1 grad_y L_1); y <- y - a grad_y L_2; then P. It needs
    losses.

    Source: Fiez, Chasnov and Ratliff 2020.
    """
    x, y = game.players
    xi, H = game.xi(z), game.hessian(z)
    response = H[y, x].T @ solve(H[y, y], game.loss_gradient(0, z)[y])
    return z - alpha * join(xi[x] - response, xi[y])


@rule(needs="two players", projected=False)
def alex_gda(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    gamma_x: NonNegative = 2.0,
    gamma_y: NonNegative = 2.0,
) -> Value:
    """Alternating descent ascent with extrapolation.

    g = xi_x(x, y'); x' = P(x - `gamma_x` a g); h = xi_y(x', y); y' <- P(y - `gamma_y` a h); then x
    <- P(x - a g) and y <- P(y - a h). At first y' = y_0.

    Source: Lee, Cho and Yun 2024.
    """
    x, y = game.players
    ahead = memory.recall("ahead", first=z[y])
    g = game.own_gradient(0, join(z[x], ahead))
    h = game.own_gradient(
        1, join(game.alone(0).project(z - gamma_x * alpha * g, gamma_x * alpha)[x], z[y])
    )
    memory.keep("ahead", game.alone(1).project(z - gamma_y * alpha * h, gamma_y * alpha)[y])
    return game.project(z - alpha * (g + h))


@rule(needs="two players", projected=False)
def smoothed_gda(
    game: Oracle,
    z: Value,
    alpha: Value,
    memory: Memory,
    *,
    p: NonNegative = 1.0,
    beta: NonNegative = 0.5,
) -> Value:
    """Alternating descent ascent, with the leader tied to its own moving average.

    x <- P(x - a(xi_x + `p` (x - c))); with that x, y <- P(y - a xi_y) and c <- c + `beta` (x - c).
    At first c = x_0.

    Source: Zhang, Xiao, Sun and Luo 2020.
    """
    x, y = game.players
    centre = memory.recall("centre", first=z[x])
    z = game.alone(0).project(
        z - alpha * (game.own_gradient(0, z) + join(p * (z[x] - centre), 0 * z[y]))
    )
    memory.keep("centre", centre + beta * (z[x] - centre))
    return game.alone(1).project(z - alpha * game.own_gradient(1, z))


@rule(needs=("two players", "no constraints"))
def unrolled(game: Oracle, z: Value, alpha: Value, *, steps: Repeats = 5) -> Value:
    """The leader descends through several of the follower's steps.

    Y_0 = y and Y_(j+1) = Y_j - a xi_y(x, Y_j). With n = `steps`, x <- x - a d/dx L_1(x, Y_n(x)) and
    y <- Y_1, all on one sample. It needs losses.

    Source: Metz et al. 2017, who unroll Adam.
    """
    (x, y), game = game.players, game.sample()

    def answered(leader: Value) -> Value:
        point = join(leader, z[y])
        for _ in range(steps):
            point = point - alpha * game.own_gradient(1, point)
        return point

    end = answered(z[x])
    stake = game.loss_gradient(0, end)[y]
    response = grad(lambda leader: answered(leader)[y] @ stake)(z[x])
    return z - alpha * join(game.own_gradient(0, end)[x] + response, game.own_gradient(1, z)[y])
