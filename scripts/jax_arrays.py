"""Large games in jitted JAX, each in the forms that its users would try, for the benchmark."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)


def stepper(rule, xi, alpha, adjustment=None):
    """One step on a tree of arrays. `adjustment` gives H^T v and H v, if not autodiff's."""

    def moved(z, direction):
        return jax.tree.map(lambda a, d: a - alpha * d, z, direction)

    def dot(a, b):
        return sum(map(jnp.vdot, jax.tree.leaves(a), jax.tree.leaves(b)))

    def sga(z):
        if adjustment:
            turned, pushed = adjustment(g := xi(z))
        else:
            g, push = jax.linearize(xi, z)
            (turned,), pushed = jax.linear_transpose(push, z)(g), push(g)
        twist = jax.tree.map(lambda a, b: (a - b) / 2, turned, pushed)
        sign = jnp.where(dot(g, turned) * dot(twist, turned) >= 0, 1.0, -1.0)
        return moved(z, jax.tree.map(lambda a, b: a + sign * b, g, twist))

    rules = {"gd": lambda z: moved(z, xi(z)), "eg": lambda z: moved(z, xi(moved(z, xi(z))))}
    return rules.get(rule, sga)


def quadratic(rule, matrix, mu, alpha, steps):
    """Loops from (x, y) for x A y + mu/2 (x x - y y): by autodiff, and by hand in two ways."""

    def by_autodiff(A, _):
        gradient = jax.grad(lambda z: z[0] @ A @ z[1] + mu / 2 * (z[0] @ z[0] - z[1] @ z[1]))
        return stepper(rule, lambda z: ((g := gradient(z))[0], -g[1]), alpha)

    def by_hand(A, transpose):
        def both(v):
            right, left = A @ v[1], v[0] @ A if transpose is None else transpose @ v[0]
            return (mu * v[0] - right, mu * v[1] + left), (mu * v[0] + right, mu * v[1] - left)

        return stepper(rule, lambda z: both(z)[1], alpha, both)

    A, transpose = jnp.array(matrix), jnp.array(matrix.T.copy())
    for form, other in ((by_autodiff, None), (by_hand, None), (by_hand, transpose)):

        @jax.jit
        def loop(z, A, other, form=form):
            return jax.lax.fori_loop(0, steps, lambda _, z: form(A, other)(z), z)

        yield lambda z, loop=loop, other=other: loop(tuple(np.split(z, 2)), A, other)


def gan(rule, shapes, size, alpha, steps):
    """A loop from z for `mixture_gan`, with fresh samples at each step."""
    relu, softplus = jax.nn.relu, jax.nn.softplus

    def network(layers, rows):
        W1, b1, W2, b2, W3, b3 = layers
        return relu(relu(rows @ W1 + b1) @ W2 + b2) @ W3 + b3

    def step(k, z):
        keys = jax.random.split(jax.random.fold_in(jax.random.key(0), k), 3)
        code = jax.random.normal(keys[0], (size, shapes[0][0]))
        angle = 2 * jnp.pi * jnp.floor(8 * jax.random.uniform(keys[1], (size,))) / 8
        real = (
            2 * jnp.c_[jnp.cos(angle), jnp.sin(angle)] + jax.random.normal(keys[2], (size, 2)) / 20
        )

        def value(z):
            on_real, on_fake = (network(z[6:], rows) for rows in (real, network(z[:6], code)))
            return -softplus(-on_real).mean() - softplus(on_fake).mean()

        def xi(z):
            return [g if i < 6 else -g for i, g in enumerate(jax.grad(value)(z))]

        return stepper(rule, xi, alpha)(z)

    loop = jax.jit(lambda z: jax.lax.fori_loop(0, steps, step, z))
    ends = list(itertools.accumulate(int(np.prod(shape)) for shape in shapes))
    return lambda z: loop([a.reshape(s) for a, s in zip(np.split(z, ends), shapes, strict=False)])
