"""Letcher's ten rules on the market in JAX, with jit, vmap and float64.

The state is two scalars, which XLA fuses far better than a vector. Run as a script, this file takes
3000 steps from each point of a grid, for the rules that are named.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"  # read at the first use
jax.config.update("jax_enable_x64", True)
ALPHA = GAMMA = 0.01


def losses(x: Any, y: Any) -> tuple[Any, Any]:
    coupling = x * y + (y**4 / (1 + x**2) - x**4 / (1 + y**2)) / 4
    return x**6 / 6 - x**2 / 2 + coupling, y**6 / 6 - y**2 / 2 - coupling


def sos_part(alignment: Any, ahead_squared: Any, xi_squared: Any) -> Any:
    first = jnp.where(alignment >= 0, 1, jnp.minimum(1, -0.5 * ahead_squared / alignment))
    return jnp.minimum(first, jnp.where(xi_squared < 0.25, xi_squared, 1))


xi1, stake1 = (jax.grad(lambda x, y: losses(x, y)[0], i) for i in (0, 1))
stake2, xi2 = (jax.grad(lambda x, y: losses(x, y)[1], i) for i in (0, 1))


def direction(rule: str, x: Any, y: Any) -> tuple[Any, Any]:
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


def loop(rule: str, steps: int) -> Callable[[Any, Any], tuple[Any, Any]]:
    def step(_: int, state: tuple[Any, ...]) -> tuple[Any, ...]:
        x, y, *last = state
        p, q = direction(rule, x, y)
        if rule == "omd":
            return x - ALPHA * (2 * p - last[0]), y - ALPHA * (2 * q - last[1]), p, q
        return x - ALPHA * p, y - ALPHA * q

    def run(x: Any, y: Any) -> Any:
        memory = (xi1(x, y), xi2(x, y)) if rule == "omd" else ()
        return jax.lax.fori_loop(0, steps, step, (x, y, *memory))[:2]

    return jax.jit(jax.vmap(run))


CURVED = {
    "sin(x)*cos(y) + sin(x*y)": lambda x, y: jnp.sin(x) * jnp.cos(y) + jnp.sin(x * y),
    "tanh(x)*tanh(y) + tanh(x - y)": lambda x, y: jnp.tanh(x) * jnp.tanh(y) + jnp.tanh(x - y),
    "x*y*exp(-x^2 - y^2)": lambda x, y: x * y * jnp.exp(-(x**2) - y**2),
    "sin(x)*tanh(y) + cos(y)*exp(-x^2)": lambda x, y: (
        jnp.sin(x) * jnp.tanh(y) + jnp.cos(y) * jnp.exp(-(x**2))
    ),
}


def descent_ascent(function: Callable[..., Any], alpha: float, steps: int) -> Callable[..., Any]:
    def step(_: int, state: tuple[Any, Any]) -> tuple[Any, Any]:
        p, q = jax.grad(function, (0, 1))(*state)
        return state[0] - alpha * p, state[1] + alpha * q

    return jax.jit(jax.vmap(lambda x, y: jax.lax.fori_loop(0, steps, step, (x, y))))


if __name__ == "__main__":
    ticks = np.linspace(-4, 4, 1024)
    for name in sys.argv[1:]:
        jax.block_until_ready(loop(name, 3000)(*(a.ravel() for a in np.meshgrid(ticks, ticks))))
