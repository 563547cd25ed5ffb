"""Cycles that refute a rule: attracting ones on bent gradients, and exact flips on a quadratic."""

import functools
import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from gamecli.certificates.maps import Map
from gamecli.certificates.numbers import Number, short
from gamecli.certificates.on_classes.classes import Losses
from gamecli.certificates.on_classes.counterexamples import (
    AttractingCycle,
    ExactOrbit,
    first_state,
    stepped,
)
from gamecli.certificates.on_classes.families import BentGradient, FamilyMember
from gamecli.certificates.on_classes.first_order import Block
from gamecli.challenges.cases import Case, Finding, Refutation, first_move
from gamecli.challenges.searches.linear_games import Family
from gamecli.exact.fields import as_fraction, null_space, rationals
from gamecli.exact.rational import constants_of
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.passes.derivatives import partials_of
from gamecli.programs.passes.flattening import flatten
from gamecli.proofs import sdp
from gamecli.proofs.forms import factor_of, lyapunov_form

_MOST_PROBES, _MOST_ORDERS, _GAMES_TRIED = 8, 120, 6
_WIDTH = 10  # of a cycle
_STARTS = np.arange(-300, 301) / 20
_STEPS, _LONGEST_PERIOD = 800, 16


def on_a_bent_gradient(found: Finding) -> Iterator[Refutation]:
    """Yield cycles of a linear method on piecewise linear gradients.

    A start cannot set the memory, so the cycle must attract. Round each of its probes the gradient
    has a stretch of one slope, on which the rule is stable.
    """
    case = found.case
    if not case.is_linear:
        return
    block, mu, L = case.blocks[0], case.game_class.mu, case.game_class.L
    radius = functools.partial(_radius, block.following.astype(float), block.probes.astype(float))
    calmest = min((mu + (L - mu) * Fraction(i, 10) for i in range(11)), key=radius)
    slopes = [slope for slope in dict.fromkeys([mu, L, calmest]) if radius(slope) < 0.995]
    gradients = (
        gradient
        for period in range(2, _MOST_PROBES // len(block.probes) + 1)
        for gradient in _bent_games(case, block, period, slopes)
    )
    for gradient in itertools.islice(gradients, _GAMES_TRIED if slopes else 0):
        yield from _attracted(case, gradient)


def _radius(following: Floats, probes: Floats, slope: Fraction) -> float:
    known = np.eye(following.shape[1])[:, : len(following)]
    for i, probe in enumerate(probes):
        known[len(following) + i] = float(slope) * probe @ known
    return float(abs(np.linalg.eigvals(following @ known)).max())


def _bent_games(
    case: Case, block: Block, period: int, slopes: list[Fraction]
) -> Iterator[BentGradient]:
    """The widest stretches first. The unknowns are the first state, and every answer."""
    states, count = len(block.following), period * len(block.probes)
    basis = rationals(np.eye(states + count, dtype=int).tolist())
    state, places = basis[:states], []
    for answers in np.split(basis[states:], period):
        places += list(block.probes @ (known := np.vstack([state, answers])))
        state = block.following @ known
    cycles = null_space(np.vstack([state - basis[:states], places[0]])).astype(float)
    x, g = cycles @ np.array(places, float).T, cycles[:, states:]
    found = []
    for order in _orders(count, len(block.probes)):
        if _stretches(case, x[:, order], g[:, order], None) is not None:
            fits = ((_stretches(case, x[:, order], g[:, order], slope), slope) for slope in slopes)
            found += [(*fit, slope) for fit, slope in fits if fit and fit[0] > 1e-4]
    for width, xs, gs, slope in sorted(found, key=lambda own: -own[0])[:2]:
        yield _rounded_gradient(case, _WIDTH * (xs - xs.mean()), _WIDTH * gs, _WIDTH * width, slope)


def _orders(count: int, probes: int) -> list[list[int]]:
    """A cycle may begin with the step of its lowest probe."""
    if count <= 6:
        return [list(own) for own in itertools.permutations(range(count)) if own[0] < probes][
            :_MOST_ORDERS
        ]
    turns = (turn for turn in range(1, count) if np.gcd(turn, count) == 1)
    return [
        np.argsort(np.cos(2 * np.pi * turn * np.arange(count) / count + shift)).tolist()
        for turn in turns
        for shift in (0.1, -0.1)
    ]


def _stretches(
    case: Case, x: Floats, g: Floats, slope: Fraction | None
) -> tuple[float, Floats, Floats] | None:
    """Half their width, with the probes and their answers in order; with no slope, of width 0."""
    mu, L = float(case.game_class.mu), float(case.game_class.L)
    width = np.full((1, x.shape[1] - 1), 2.0 * (slope is not None))
    dx, dg = np.vstack([np.diff(x), -width]), np.vstack([np.diff(g), -float(slope or 0) * width])
    span = np.r_[x[:, -1] - x[:, 0], 0][:, None]
    needs = [sdp.Cone(np.hstack([dx, (dg - mu * dx) / L, dx - dg / L])), sdp.Cone(-span, 1)]
    found = sdp.maximise(span[:, 0] if slope is None else np.eye(len(dx))[-1], needs)
    if found is None or found @ span[:, 0] < 0.5:
        return None
    return found[-1], found[:-1] @ x, found[:-1] @ g


def _rounded_gradient(
    case: Case, xs: Floats, gs: Floats, width: float, slope: Fraction
) -> BentGradient:
    """Return a gradient in short decimals, with a stretch of one slope round each probe."""
    mu, L = case.game_class.mu, case.game_class.L
    places = max(1, 2 - int(np.floor(np.log10(width))))
    ends = (xs[:, None] + [-width, width]).ravel()[1:-1]
    values = (gs[:, None] + float(slope) * np.array([-width, width])).ravel()[1:-1]
    unit = L / 10 ** (places + 1)
    between = np.nan_to_num(np.diff(values)[::2] / np.diff(ends)[::2], posinf=0, neginf=0)
    steep = [min(max(round(Fraction(s) / unit) * unit, mu), L) for s in between]
    knots, slopes = (
        [Fraction(f"{x:.{places}f}") for x in ends],
        [slope, *(s for x in steep for s in (x, slope))],
    )
    kept = [i for i in range(len(knots)) if i + 1 == len(knots) or knots[i] < knots[i + 1]]
    knots, slopes = [knots[i] for i in kept], [slope, *(slopes[i + 1] for i in kept)]
    kept = [i for i in range(len(knots)) if slopes[i] != slopes[i + 1]]
    return BentGradient(
        offset=short(round(Fraction(gs[0] - float(slope) * xs[0]) / unit) * unit),
        knots=[short(knots[i]) for i in kept],
        slopes=[short(slope), *(short(slopes[i + 1]) for i in kept)],
        other=short(slope),
    )


def _attracted(case: Case, gradient: BentGradient) -> Iterator[Refutation]:
    """Yield runs from the simplest starts that a cycle is seen to attract."""
    definition = gradient.definition()
    update, starts = case.map_on(definition), np.array([_STARTS, 0 * _STARTS])
    step = flatten(update.state, update.following)
    path = [np.vstack([starts, evaluate(flatten(update.iterate, update.first_memory), starts)])]
    for _ in range(_STEPS):
        path.append(evaluate(step, path[-1]))
    gaps = np.array(
        [abs(path[-1] - path[-1 - lag]).max(axis=0) for lag in range(1, _LONGEST_PERIOD + 1)]
    )
    periods = (gaps < 1e-7).argmax(axis=0) + 1
    slopes = flatten(update.state, partials_of(update.following, update.state))
    lanes = sorted(
        np.flatnonzero((periods > 1) & (gaps[0] > 1e-3)),
        key=lambda i: (len(f"{abs(_STARTS[i]):g}"), abs(_STARTS[i])),
    )
    for i in lanes[:3]:
        period, size = int(periods[i]), len(update.state)
        lead = next(
            k
            for k in range(_STEPS - period + 1)
            if k + period == _STEPS or abs(path[k] - path[k + period])[:, i].max() < 1e-7
        )
        product = np.eye(size)
        for state in path[lead : lead + period]:
            product = evaluate(slopes, state[:, [i]]).reshape(size, size) @ product
        if (radius := abs(np.linalg.eigvals(product)).max()) < 0.999:
            factor = factor_of(lyapunov_form(product, (1 + 2 * radius) / 3)).tolist()
            witness = AttractingCycle(
                game=definition,
                family=FamilyMember.of(gradient),
                start=[f"{_STARTS[i]:g}", "0"],
                step=case.graph_on(definition),
                lead=lead,
                period=period,
                factor=factor,
                rate=round(float(2 + radius) / 3, 5),
                radius=1e-4,
            )
            yield Refutation(witness, 100)


def by_a_flip(found: Finding) -> Iterator[Refutation]:
    """Yield starts that a rule which normalises its gradient may negate again and again."""
    case, L = found.case, found.case.game_class.L
    if case.is_linear:
        return
    kind = "shared" if case.game_class.losses is Losses.shared else "minmax"
    definition = Family(kind).definition([L, 0, L])
    update = case.map_on(definition)
    first = flatten(update.iterate, [first_move(update)])
    for way in ((1, 1), (1, 0)):
        sizes = np.geomspace(1e-7, 1e6, 200)
        for _ in range(8):
            sums = evaluate(first, np.outer(way, sizes))[0] + sizes
            if not len(turns := np.flatnonzero((sums[:-1] < 0) & (sums[1:] >= 0))):
                break
            sizes = np.linspace(sizes[turns[-1]], sizes[turns[-1] + 1], 200)
        size = float(sizes[100]) if np.ptp(sizes) < 1e-9 * sizes[0] else 1.0
        for x in dict.fromkeys([Fraction(f"{size:.12g}"), Fraction(size).limit_denominator(10**6)]):
            start = [x * own for own in way]
            if (directions := _drift(update, start)) is not None:
                witness = ExactOrbit(
                    game=definition,
                    start=[*map(short, start)],
                    step=case.graph_on(definition),
                    lead=2,
                    period=2,
                    directions=directions,
                )
                yield Refutation(witness, 50)


def _drift(update: Map, start: list[Fraction]) -> list[list[Number]] | None:
    """The directions in which the memory moves from one flip and back to the next."""
    state, seen = first_state(update, start), []
    for _ in range(2 + len(update.first_memory) // 2):
        values = constants_of(state := stepped(update, state, 2))
        if values is None or values[:2] != start:
            return None
        seen.append(values[2:])
    if not update.first_memory:
        return []
    span = null_space(null_space(np.diff(rationals(seen), axis=0)))
    return [[str(as_fraction(x)) for x in row] for row in span]
