"""Tests, in floats, the statements that `verify --check` prints, from their words alone.

It shares nothing with the checker but the reading of a game's formulas.
"""

import re
from fractions import Fraction

import numpy as np
import yaml
from helpers import game_of
from random_cases import random_member

from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.graph import substitute
from gamecli.programs.passes.flattening import flatten

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:/\d+)?"


def number_after(pattern, text):
    return float(Fraction(re.search(f"{pattern}({NUMBER})", text)[1]))


def point_after(pattern, text):
    entries = re.search(pattern + r"(?:the point near )?\((.*?)\)", text)[1]
    return np.array([float(Fraction(entry)) for entry in entries.split(", ")])


def values_in(text):
    return {name: float(Fraction(x)) for name, x in re.findall(rf"(\w+) = ({NUMBER})[,)]", text)}


def definition_of(kind, verdict):
    """The heading and the lines of the verdict's definition of a game, a rule or a ring."""
    heading, *lines = next(x for x in verdict.definitions if x.startswith(kind)).splitlines()
    return heading, [line.strip() for line in lines]


def with_players_joined(lines):
    """An update that is printed once for each player, as one line for each vector."""
    if not lines[0].startswith("in the entries of player"):
        return lines
    first, second = lines[1 : len(lines) // 2], lines[len(lines) // 2 + 1 :]
    sides = ((a.split(" = "), b.split(" = ")) for a, b in zip(first, second, strict=True))
    return [f"{a[0]} = by_player(0*z + {a[1]}, 0*z + {b[1]})" for a, b in sides]


def by_player(first, second):
    half = np.shape(first)[-1] // 2
    return np.r_[first[:half], second[half:]]


class Rule:
    """Executes a printed update, in vectors or entry by entry. Memory is a dict of its names."""

    def __init__(self, verdict, xi, game=None, **changes):
        heading, lines = definition_of("rule", verdict)
        lines = with_players_joined(lines)
        self.in_vectors = any(line.startswith("next z =") for line in lines)
        source = re.sub(r"^(next|first) ", r"\1_", "\n".join(lines), flags=re.MULTILINE)
        self.code = compile(source.replace("^", "**"), "update", "exec")
        self.memory = sorted(set(re.findall(r"next_(m\d+)", source)))
        self.names = {**values_in(heading), **changes, "xi": lambda p: xi(np.array(p))}
        self.names["by_player"] = by_player
        if game:
            nearest = function_of(game, game.project(game.z))
            self.names["P"] = lambda p, rates: nearest(p)

    def _executed(self, z, memory):
        names = {**self.names, **memory, "z": z, **{f"z{i}": x for i, x in enumerate(z)}}
        exec(self.code, names)
        return names

    def first_memory(self, z):
        names = self._executed(z, dict.fromkeys(self.memory, 0.0))
        return {name: names[f"first_{name}"] for name in self.memory}

    def step(self, z, memory):
        names = self._executed(z, memory)
        z = names["next_z"] if self.in_vectors else [names[f"next_z{i}"] for i in range(len(z))]
        return np.array(z), {name: names[f"next_{name}"] for name in self.memory}

    def path(self, z, steps, memory=None):
        points, memory = [z], self.first_memory(z) if memory is None else memory
        for _ in range(steps):
            z, memory = self.step(z, memory)
            points.append(z)
        return np.array(points)


def function_of(game, formulas):
    """Formulas in z as a function of a point, or of points in rows."""
    program = flatten(game.z, substitute(formulas, game.exact_parameters()))
    return lambda z: evaluate(program, np.atleast_2d(z).T.astype(float)).T.reshape(np.shape(z))


def xi_of(game):
    return function_of(game, game.xi)


def game_in(clause, verdict):
    """The game that a clause mentions, read from its printed definition."""
    if not (mention := re.search(r"game \d+", clause)):
        return None
    _, lines = definition_of(f"{mention[0]}:", verdict)
    return game_of(yaml.safe_load("\n".join(lines)))


def assert_true(verdict, rng):
    """Fail if a few runs contradict a statement."""
    tests = {
        "is a critical point": _point,
        "the basin of": _basin,
        "is linearly stable": _range,
        "a trap in": _trap,
        " converges on ": _theorem,
        " fails on ": _refutation,
        " is at least ": _lower,
    }
    clauses = verdict.claim.split("; and ")
    for clause in clauses:
        (test,) = (test for words, test in tests.items() if words in clause)
        # A later clause is about the first one's class, and may be about its run too.
        words = clause + (clauses[0] if "on that run" in clause else "")
        game = game_in(words, verdict)
        with np.errstate(all="ignore"):
            test(verdict._replace(claim=f"{words} {clauses[0]}"), game, rng)


def _point(verdict, game, rng):
    assert abs(game.evaluate(game.residual, point_after("^", verdict.claim))).max() < 1e-8


def _basin(verdict, game, rng):
    claim, rule = verdict.claim, Rule(verdict, xi_of(game), game)
    place, rate = point_after("basin of ", claim), number_after(r"O\(", claim)
    radius = number_after("within ", claim) if "within" in claim else 20
    for angle in rng.uniform(0, 2 * np.pi, 4):
        start = game.nearest_feasible(place + radius * np.array([np.cos(angle), np.sin(angle)]))
        error = np.linalg.norm(rule.path(start, 150)[-1] - place)
        assert error <= 100 * radius * rate**150 + 1e-9


def _range(verdict, game, rng):
    claim = verdict.claim
    place, name = point_after("continues ", claim), re.search(r"<= (\w+) <=", claim)[1]
    for value in np.linspace(
        number_after("stable for ", claim), number_after(f"{name} <= ", claim), 4
    ):
        rule = Rule(verdict, xi_of(game), game, **{name: value})

        def step(state, rule=rule):
            z, memory = rule.step(state[:2], dict(zip(rule.memory, state[2:], strict=True)))
            return np.r_[z, list(memory.values())]

        rest = np.r_[place, list(rule.first_memory(place).values())]
        jacobian = [(step(rest + h) - step(rest - h)) / 2e-6 for h in 1e-6 * np.eye(len(rest))]
        assert abs(step(rest) - rest).max() < 1e-8
        assert abs(np.linalg.eigvals(jacobian)).max() < 1 + 1e-7


def _trap(verdict, game, rng):
    (ring,), rule = definition_of("ring", verdict)[1], Rule(verdict, xi_of(game), game)
    is_square = "in each coordinate" in ring
    words = ("at least ", "at most ", "from ") if is_square else ("from ", " to ", "of ")
    inner, outer = number_after(words[0], ring), number_after(words[1], ring)
    centre, order = point_after(words[2], ring), np.inf if is_square else 2
    for angle in rng.uniform(0, 2 * np.pi, 20):
        unit = np.array([np.cos(angle), np.sin(angle)])
        for offset in (inner * unit, outer * unit / np.linalg.norm(unit, order)):
            start, end = rule.path(centre + offset, 1) - centre
            assert inner <= np.linalg.norm(end) and np.linalg.norm(end, order) <= outer
            assert any(end != start)


def _class_in(claim):
    name, constants = re.search(r"on (\w+) (\(.*?\))", claim).groups()
    return name, values_in(constants)


def _theorem(verdict, game, rng):
    name, constants = _class_in(verdict.claim)
    for _ in range(4):
        xi = random_member(rng, name, **constants)
        rule, start = Rule(verdict, xi), rng.standard_normal(4)
        path = rule.path(start, 400, {name: rng.standard_normal(4) for name in rule.memory})
        sizes = np.linalg.norm([*map(xi, path)], axis=1)
        if "distance to z*" in verdict.claim:
            assert sizes[-1] <= 1e3 * number_after(r"is O\(", verdict.claim) ** 400 + 1e-14
        assert sizes[-1] <= sizes[:200].max()


def _sizes_of_xi(verdict, game, steps):
    """Along the run that a statement gives, after testing that its game is in the class."""
    claim, xi = verdict.claim, xi_of(game)
    name, constants = _class_in(claim)
    dz = np.random.default_rng(0).normal(0, 5, (2, 200, game.size))
    dz, dxi = dz[0] - dz[1], xi(dz[0]) - xi(dz[1])
    squares = (dz * dz).sum(axis=1)
    assert ((dxi * dxi).sum(axis=1) <= constants["L"] ** 2 * squares * (1 + 1e-9)).all()
    if name.endswith(("monotone", "convex")):
        assert ((dxi * dz).sum(axis=1) >= (constants.get("mu", 0) - 1e-9) * squares).all()
    rule, start = Rule(verdict, xi), point_after("in the class, from ", claim)
    memory = {}
    if rule.memory:
        vectors = point_after("with the first memory ", claim).reshape(-1, game.size)
        memory = dict(zip(rule.memory, vectors, strict=True))
    return np.linalg.norm(xi(rule.path(start, steps, memory)), axis=1)


def _refutation(verdict, game, rng):
    sizes = _sizes_of_xi(verdict, game, 300)
    assert not sizes[-20:].max() < 1e-3 * sizes[:20].max()


def _lower(verdict, game, rng):
    sizes, lower = _sizes_of_xi(verdict, game, 100), number_after("at least ", verdict.claim)
    assert not (sizes[-10:] / lower ** np.arange(91, 101)).max() < 1e-3 * sizes[0]
