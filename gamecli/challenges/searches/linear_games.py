"""The quadratic game of a class on which a rule does worst."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gamecli.certificates.maps import Map
from gamecli.certificates.numbers import written_sum
from gamecli.certificates.on_classes.classes import GameClass, Losses
from gamecli.certificates.on_classes.counterexamples import LinearRun
from gamecli.certificates.on_classes.quadratic import linear_part
from gamecli.certificates.stored_games import GameDefinition, game_from
from gamecli.challenges.cases import Case, Finding, LowerBound, Refutation
from gamecli.games import Game
from gamecli.numeric import Floats, Mask
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.program import Program
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import symbols

_SAMPLES, _KEPT, _CHILDREN = 300, 6, 20
_DENOMINATORS = (1, 2, 5, 10, 20, 100, 1000, 10**4, 10**5, 10**6)
_DITHERS, _EXACT_TRIES, _FACTORS_TRIED = 40, 6, 3
_NEUTRAL = 1e-9


@dataclass(frozen=True)
class Family:
    """Games xi = H z, with `size` variables for each player, and some numbers that fill H."""

    kind: str  # rotation, bilinear, minmax, shared or general
    size: int = 1

    @functools.cached_property
    def basis(self) -> Floats:
        n, basis = self.size, []
        if self.kind == "rotation":
            return np.array([[[1.0, 0], [0, 1]], [[0, 1], [-1, 0]]])
        for i, j in itertools.product(range(2 * n), repeat=2):
            is_own = (i < n) == (j < n)
            if (i > j and (is_own or self.kind != "general")) or (
                is_own and self.kind == "bilinear"
            ):
                continue
            basis.append(entry := np.zeros((2 * n, 2 * n)))
            entry[j, i] = 1 if is_own else {"shared": 1, "general": 0}.get(self.kind, -1)
            entry[i, j] = 1
        return np.array(basis)

    def definition(self, numbers: Sequence[Any]) -> GameDefinition:
        """Of fractions, or of the names of parameters."""
        players = [[name + str(i + 1) * (self.size > 1) for i in range(self.size)] for name in "xy"]
        z, n = [*players[0], *players[1]], self.size
        terms: list[list[tuple[Any, str]]] = [[], []]  # of each player's own part of its loss
        for number, entry in zip(numbers, self.basis, strict=True):
            for i, j in zip(*np.nonzero(entry), strict=True):
                if i <= j or (self.kind == "general" and (i < n) != (j < n)):
                    name = f"{z[i]}^2/2" if i == j else f"{z[min(i, j)]}*{z[max(i, j)]}"
                    terms[int(i >= n)].append(
                        (1, f"{number}*{name}") if isinstance(number, str) else (number, name)
                    )
        own = {"players": players if n > 1 else z}
        if self.kind == "general":
            return own | {"losses": [*map(written_sum, terms)]}
        if self.kind == "shared":
            return own | {"let": {"f": written_sum(terms[0] + terms[1])}, "losses": ["f", "f"]}
        return own | {"minmax": written_sum(terms[0] + [(-c, name) for c, name in terms[1]])}

    @functools.cached_property
    def game(self) -> Game:
        names = [f"h{i}" for i in range(len(self.basis))]
        return game_from(self.definition(names) | {"parameters": dict.fromkeys(names, 1)})


# The families for each kind of class. For a linear method that treats its players alike, the first
# is as hard as any.
_FAMILIES = {
    Losses.bilinear: [Family("bilinear"), Family("bilinear", 2)],
    Losses.shared: [Family("shared"), Family("shared", 2)],
    Losses.any: [
        Family("rotation"),
        Family("minmax"),
        Family("general"),
        Family("minmax", 2),
        Family("general", 2),
    ],
}


class _HardGame(NamedTuple):
    family: Family
    numbers: list[Fraction]
    radius: float  # the spectral radius of the rule's step on it


def failures_on_simplest(found: Finding) -> Iterator[Refutation]:
    return _failures(found.case, _FAMILIES[found.case.game_class.losses][:1])


def failures_on_larger(found: Finding) -> Iterator[Refutation]:
    return _failures(found.case, _FAMILIES[found.case.game_class.losses][1:])


def factors_on_simplest(found: Finding) -> list[LowerBound]:
    return _factors(found, _FAMILIES[found.case.game_class.losses][:1])


def factors_on_larger(found: Finding) -> list[LowerBound]:
    return _factors(found, _FAMILIES[found.case.game_class.losses][1:])


def factors_of_refutation(found: Finding) -> list[LowerBound]:
    """Return the factors by which a linear counterexample may be shown to grow."""
    assert found.refutation
    witness, _, growth = found.refutation
    if not (isinstance(witness, LinearRun) and growth):
        return []
    return [LowerBound(witness, factor) for factor in _just_below(growth)]


def _failures(case: Case, families: list[Family]) -> Iterator[Refutation]:
    """Yield runs on the games with the shortest numbers, among those that fail clearly."""
    for family in families:
        games = _hardest_games(case, family)
        worst = max((game.radius for game in games), default=0)
        clear = 1 + (worst - 1) / 3 if worst > 1 + _NEUTRAL else 1 - _NEUTRAL
        for game in [game for game in games if game.radius >= clear][:_EXACT_TRIES]:
            for run in _runs_on(case, game):
                yield Refutation(run, _steps_to_show(game.radius), game.radius)


def _factors(found: Finding, families: list[Family]) -> list[LowerBound]:
    """Return lower bounds on the rate that would improve on the finding's, the highest first."""
    case, known = found.case, found.lower.factor if found.lower else 0
    if not case.game_class.mu:
        return []  # its games may be nearly flat, so no rate is below 1
    bounds = []
    for family in families:
        games = sorted(_hardest_games(case, family), key=lambda game: -game.radius)
        for game in games[:_FACTORS_TRIED]:
            factors = [factor for factor in _just_below(min(game.radius, 1)) if factor > known]
            bounds += [LowerBound(run, x) for run in _runs_on(case, game) for x in factors]
    return sorted(bounds, key=lambda bound: -bound.factor)


def _just_below(radius: float) -> list[float]:
    """Round a root down, more and more. A repeated one is known to only half a float's digits."""
    factors = (math.floor((radius + slack) * 1e6) / 1e6 for slack in (1e-12, -1e-7, -1e-4))
    return list(dict.fromkeys(factors))


def _hardest_games(case: Case, family: Family) -> list[_HardGame]:
    """Return games near the worst of a family, the simplest first, if the step is linear there."""
    if family not in case.hardest_games:
        parameters, found = symbols("number", len(family.basis)), []
        free = {f"game.h{i}": parameter for i, parameter in enumerate(parameters)}
        update = Map.of(case.step_on(family.game), family.game, free=free)
        if (rows := linear_part(update.following, update.state)) is not None:
            search = _Search(case.game_class, family, flatten(parameters, itertools.chain(*rows)))
            with np.errstate(all="ignore"):
                found = search.simple_near(search.climb())
        case.hardest_games[family] = [_HardGame(family, *game) for game in found]
    games: list[_HardGame] = case.hardest_games[family]
    return games


def _runs_on(case: Case, game: _HardGame) -> Iterator[LinearRun]:
    definition, size = game.family.definition(game.numbers), 2 * game.family.size
    for start in ([1] * size, [1, 2, -1, 3][:size]):
        yield LinearRun(game=definition, start=[*map(str, start)], step=case.graph_on(definition))


def _steps_to_show(radius: float) -> int:
    """Enough for a run to grow fiftyfold on its record, and far more in its patience."""
    if radius < 1 + _NEUTRAL:
        return 1000
    return int(float(f"{np.clip(4 / math.log(radius), 20, 10**6):.0e}"))


@dataclass(frozen=True)
class _Search:
    """In floats, over the family's numbers as multiples of L."""

    game_class: GameClass
    family: Family
    step: Program  # it gives the step's matrix

    def are_members(self, numbers: Floats) -> Mask:
        H = np.tensordot(numbers * float(self.game_class.L), self.family.basis, 1)
        demands = np.array(self.game_class.matrix_conditions(H))
        least: Floats = np.linalg.eigvalsh(demands)[..., 0].min(axis=0)
        return np.asarray(least >= -1e-13 * abs(demands).max())

    def radii(self, numbers: Floats) -> Floats:
        entries = evaluate(self.step, numbers.T * float(self.game_class.L)).T
        size, is_defined = math.isqrt(entries.shape[1]), np.isfinite(entries.sum(axis=1))
        matrices = np.where(is_defined[:, None], entries, 0).reshape(-1, size, size)
        return np.asarray(abs(np.linalg.eigvals(matrices)).max(axis=1))

    def _pulled_in(self, numbers: Floats) -> Floats:
        """Along the line to a game in the middle of the class."""
        basis, n = self.family.basis, self.family.size
        marks: Any = (
            basis[:, range(n), range(n, 2 * n)]
            if self.family.kind == "bilinear"
            else basis.diagonal(0, 1, 2)
        )
        middle: Floats = marks.any(axis=1) * float(1 + self.game_class.mu / self.game_class.L) / 2
        inside, step = self.are_members(numbers).astype(float), 0.5
        for _ in range(22):
            tried = np.minimum(inside + step, 1)
            inside, step = (
                np.where(
                    self.are_members(middle + tried[:, None] * (numbers - middle)), tried, inside
                ),
                step / 2,
            )
        return np.asarray(middle + inside[:, None] * (numbers - middle))

    def _merits(self, numbers: Floats) -> Floats:
        """Every rule is nearly neutral where H is nearly 0, so decay counts against its size."""
        growth = self.radii(numbers) - 1
        return (
            growth
            if self.game_class.mu
            else np.where(growth > _NEUTRAL, growth, (growth - _NEUTRAL) / (numbers**2).sum(axis=1))
        )

    def climb(self) -> Floats:
        """From samples inside the class and on its edge."""
        rng, count = np.random.default_rng(0), len(self.family.basis)
        spread = np.resize([0.4, 0.7, 2], _SAMPLES)[:, None] / self.family.size
        numbers = self._pulled_in(rng.standard_normal((_SAMPLES, count)) * spread)
        for reach in np.geomspace(
            0.15, 2e-5 if count <= 4 else 2e-3, 7 if count <= 2 else 4 * count
        ):
            best = numbers[np.argsort(-np.nan_to_num(self._merits(numbers), nan=-np.inf))[:_KEPT]]
            children = np.repeat(best, _CHILDREN, axis=0) + reach * rng.standard_normal(
                (_KEPT * _CHILDREN, count)
            )
            numbers = np.vstack([best, self._pulled_in(children)])
        return np.asarray(numbers[np.nan_to_num(self._merits(numbers), nan=-np.inf).argmax()])

    def simple_near(self, best: Floats) -> list[tuple[list[Fraction], float]]:
        """Members with short numbers, the shortest first, each with its spectral radius."""
        rng, found, floor = np.random.default_rng(0), [], self.game_class.mu / self.game_class.L
        for denominator in _DENOMINATORS:
            dither = rng.uniform(-1.5, 1.5, (_DITHERS * len(best), len(best)))
            whole = np.unique(np.round(best * denominator + dither), axis=0).astype(int)
            near = [[Fraction(n, denominator) for n in row] for row in whole.tolist()]
            near += [
                [floor if abs(x - floor) * denominator < 1 else x for x in row]
                for row in near[:12]
                if floor
            ]
            numbers = np.array(near, float)
            radii = np.where(
                self.are_members(numbers) & numbers.any(axis=1), self.radii(numbers), -1
            )
            order = np.lexsort(
                ((numbers < 0).sum(axis=1), -abs(numbers).sum(axis=1).round(9), -radii.round(9))
            )
            found += [
                ([x * self.game_class.L for x in near[i]], float(radii[i]))
                for i in order[:2]
                if radii[i] >= 0
            ]
        return found
