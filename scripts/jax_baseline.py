"""Letcher's ten rules on the market in JAX, with jit, vmap and float64, written in two ways.

`general` is how the rules are usually written: a vector, its gradients and H, for any game.
`tuned` is rewritten by hand for two scalars, which XLA fuses far better. Run as a script, this file
takes 3000 tuned steps from each point of a grid, for the rules that are named.
"""

import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
ALPHA = GAMMA = 0.01


def losses(x: Any, y: Any) -> tuple[Any, Any]:
    coupling = x * y + (y**4 / (1 + x**2) - x**4 / (1 + y**2)) / 4
    return x**6 / 6 - x**2 / 2 + coupling, y**6 / 6 - y**2 / 2 - coupling


def gradients(z: Any) -> Any:
    return jnp.array([jax.grad(lambda z, i=i: losses(*z)[i])(z) for i in (0, 1)])


def xi(z: Any) -> Any:
    return jnp.diag(gradients(z))


def general_direction(rule: str, z: Any) -> Any:
    g, H = xi(z), jax.jacfwd(xi)(z)
    off = H - jnp.diag(jnp.diag(H))
    ahead, shaping = g - ALPHA * off @ g, ALPHA * jnp.diag(off.T @ gradients(z).T)
    match rule:
        case "agd":
            return g.at[1].set(xi(z.at[0].add(-ALPHA * g[0]))[1])
        case "eg":
            return xi(z - ALPHA * g)
        case "sga":
            turn = (H.T - H) @ g / 2
            return g + jnp.sign((g @ H.T @ g) * (turn @ H.T @ g)) * turn
        case "co":
            return g + GAMMA * H.T @ g
        case "cgd":  # the inverse of a 2 x 2 matrix; a LAPACK call for each start is far slower
            return ahead / (1 - ALPHA**2 * off[0, 1] * off[1, 0])
        case "la":
            return ahead
        case "lola":
            return ahead - shaping
        case "sos":
            return ahead - sos_part(-shaping @ ahead, ahead @ ahead, g @ g) * shaping
    return g


def sos_part(alignment: Any, ahead_squared: Any, xi_squared: Any) -> Any:
    first = jnp.where(alignment >= 0, 1, jnp.minimum(1, -0.5 * ahead_squared / alignment))
    return jnp.minimum(first, jnp.where(xi_squared < 0.25, xi_squared, 1))


def general(rule: str, steps: int) -> Callable[[Any, Any], Any]:
    def step(_: int, state: tuple[Any, ...]) -> tuple[Any, ...]:
        z, *last = state
        g = general_direction(rule, z)
        return (z - ALPHA * (2 * g - last[0]), g) if last else (z - ALPHA * g,)

    def run(x: Any, y: Any) -> Any:
        z = jnp.array([x, y])
        return tuple(jax.lax.fori_loop(0, steps, step, (z, xi(z)) if rule == "omd" else (z,))[0])

    return jax.jit(jax.vmap(run))


xi1, stake1 = (jax.grad(lambda x, y: losses(x, y)[0], i) for i in (0, 1))
stake2, xi2 = (jax.grad(lambda x, y: losses(x, y)[1], i) for i in (0, 1))


def tuned_direction(rule: str, x: Any, y: Any) -> tuple[Any, Any]:
    p, q = xi1(x, y), xi2(x, y)
    a, b, c, d = (jax.grad(own, i)(x, y) for own in (xi1, xi2) for i in (0, 1))
    u, v = a * p + c * q, b * p + d * q
    ahead = p - ALPHA * b * q, q - ALPHA * c * p
    shaping = ALPHA * c * stake1(x, y), ALPHA * b * stake2(x, y)
    match rule:
        case "agd":
            return p, xi2(x - ALPHA * p, y)
        case "eg":
            return xi1(x - ALPHA * p, y - ALPHA * q), xi2(x - ALPHA * p, y - ALPHA * q)
        case "sga":
            turn = (c - b) / 2 * q, (b - c) / 2 * p
            sign = jnp.sign((p * u + q * v) * (turn[0] * u + turn[1] * v))
            return p + sign * turn[0], q + sign * turn[1]
        case "co":
            return p + GAMMA * u, q + GAMMA * v
        case "cgd":
            inverse = 1 / (1 - ALPHA**2 * b * c)
            return ahead[0] * inverse, ahead[1] * inverse
        case "la":
            return ahead
        case "lola":
            return ahead[0] - shaping[0], ahead[1] - shaping[1]
        case "sos":
            alignment = -(shaping[0] * ahead[0] + shaping[1] * ahead[1])
            part = sos_part(alignment, ahead[0] ** 2 + ahead[1] ** 2, p**2 + q**2)
            return ahead[0] - part * shaping[0], ahead[1] - part * shaping[1]
    return p, q


def tuned(rule: str, steps: int) -> Callable[[Any, Any], tuple[Any, Any]]:
    def step(_: int, state: tuple[Any, ...]) -> tuple[Any, ...]:
        x, y, *last = state
        p, q = tuned_direction(rule, x, y)
        if rule == "omd":
            return x - ALPHA * (2 * p - last[0]), y - ALPHA * (2 * q - last[1]), p, q
        return x - ALPHA * p, y - ALPHA * q

    def run(x: Any, y: Any) -> Any:
        memory = (xi1(x, y), xi2(x, y)) if rule == "omd" else ()
        return jax.lax.fori_loop(0, steps, step, (x, y, *memory))[:2]

    return jax.jit(jax.vmap(run))


if __name__ == "__main__":
    ticks = np.linspace(-4, 4, 1024)
    for name in sys.argv[1:]:
        jax.block_until_ready(tuned(name, 3000)(*(a.ravel() for a in np.meshgrid(ticks, ticks))))
