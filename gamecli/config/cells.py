"""Expanding games, algorithms and axes into cells, and tracing each distinct step once."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from gamecli import limits
from gamecli.algorithms import Algorithm, Inapplicable, Schedule, Update, trace
from gamecli.algorithms.reading import AlgorithmReader
from gamecli.algorithms.schedules import reach_of
from gamecli.config.entries.axes import Axis
from gamecli.config.settings import SEED
from gamecli.documents import Entry
from gamecli.documents.types import Natural, Number
from gamecli.errors import InputError, notice
from gamecli.games import Game
from gamecli.programs.ir.nodes import ZERO

PATIENCE_PER_ITERATION = 20
PATIENT_OPERATIONS = 10**9  # the most that a run is given by default, past its iterations


@dataclass(frozen=True, slots=True)
class Cell:
    """One game and one algorithm, at one point of a sweep's axes."""

    game: Game
    parameters: Mapping[str, float]  # the game's, with the axes applied
    label: str  # the algorithm's
    algorithm: Algorithm
    iterations: int
    patience: int
    settings: Mapping[str, Any]  # this cell's value on each axis
    update: Update | None  # None in a scorecard, where the algorithm does not apply to the game
    seed: int
    reported: tuple[str, ...]  # the intermediates that are measured

    @property
    def constants(self) -> list[float]:
        """The values of `update.settings`, then of the game's parameters."""
        return [*self.algorithm.numbers.values(), *self.parameters.values()]

    def exponents(self, wanted: bool | int) -> int:
        """How many `lyapunov` asks for. Each simplex has one fewer than it has variables."""
        if not (wanted and self.update):
            return 0
        memory = sum(math.prod(piece.shape) for piece in self.update.memory)
        most = max(1, self.game.size - len(self.game.simplices) + memory)
        return most if wanted is True else min(wanted, most)


@dataclass(frozen=True)
class Expansion:
    reader: AlgorithmReader
    overrides: Mapping[str, Entry]
    axes: list[Axis]
    patience: int | None
    scorecard: bool
    rebuilt: Callable[[Game, Mapping[str, Entry]], Game]  # with other values of some parameters
    seed: int
    reported: tuple[str, ...]
    budget: int | None  # in a comparison, where the axes are for tuning
    games: dict[Hashable, Game] = field(default_factory=dict)
    updates: dict[Hashable, Update | None] = field(default_factory=dict)

    def variant(self, game: Game, entry: Entry, place: Mapping[int, int]) -> tuple[Algorithm, int]:
        """The algorithm at the given position on each of its axes."""
        reader = replace(self.reader, names=game.constants)
        return reader.read(entry, {**self.overrides, **self._values(place)})

    def _values(self, place: Mapping[int, int]) -> dict[str, Entry]:
        return {self.axes[a].setting.name: self.axes[a].value_entry(i) for a, i in place.items()}

    def _game_at(self, game: Game, place: Mapping[int, int]) -> Game:
        if (key := (game, *place.items())) not in self.games:
            self.games[key] = self.rebuilt(game, self._values(place)) if place else game
        return self.games[key]

    def axes_of(self, entry: Entry) -> list[int]:
        own = {("algorithm", name) for name in self.reader.setting_names(entry)}
        return [a for a, axis in enumerate(self.axes) if axis.setting in own]

    def cells(self, game: Game, entry: Entry, label: str) -> Iterator[Cell]:
        algorithm_axes = self.axes_of(entry)
        parameter_axes = {
            a: [axis.value_entry(i).read(Number) for i in range(len(axis.values))]
            for a, axis in enumerate(self.axes)
            if axis.setting.scope == "game" and axis.setting.name in game.parameters
        }
        built_in = [a for a in parameter_axes if self.axes[a].setting.name in game.built_in]
        variants: dict[tuple[int, ...], tuple[Algorithm, int, Update | None]] = {}
        is_derived = False  # whether a setting may follow the parameters
        shown = self._tuned(game, entry) if self.budget else range(len(self.axes))
        ranges = (range(len(axis.values) if a in shown else 1) for a, axis in enumerate(self.axes))
        seeds = {a: axis for a, axis in enumerate(self.axes) if axis.setting == SEED}
        for place in itertools.product(*ranges):
            own = self._game_at(game, {a: place[a] for a in built_in})
            swept = {self.axes[a].setting.name: row[place[a]] for a, row in parameter_axes.items()}
            parameters = {**game.parameters, **swept} if swept else game.parameters
            if (
                key := tuple(place[a] for a in algorithm_axes + built_in)
            ) not in variants or is_derived:
                settings = {a: place[a] for a in algorithm_axes}
                algorithm, iterations = self.variant(
                    own.with_parameters(parameters), entry, settings
                )
                variants[key] = (algorithm, iterations, self._trace(own, algorithm, entry))
                is_derived |= algorithm.is_derived
            algorithm, iterations, update = variants[key]
            if self.budget and update:
                with entry.blamed():
                    iterations = _affordable(update, self.budget)
            iterations, patience = self._steps(algorithm, update, iterations, label)
            yield Cell(
                game=own,
                parameters=parameters,
                label=label,
                algorithm=algorithm,
                iterations=iterations,
                patience=0 if update and update.rejects else patience,
                settings={self.axes[a].name: self.axes[a].values[place[a]] for a in shown},
                update=update,
                seed=next(
                    (x.value_entry(place[a]).read(Natural) for a, x in seeds.items()), self.seed
                ),
                reported=self.reported,
            )

    def _tuned(self, game: Game, entry: Entry) -> list[int]:
        """The axes that this algorithm has, and reads at some point of the others."""
        axes = self.axes_of(entry)
        first = dict.fromkeys(axes, 0)
        places = (first | {a: i} for a in axes for i in range(len(self.axes[a].values)))
        updates = {
            self._trace(game, self.variant(game, entry, place)[0], entry) for place in places
        }
        return [
            a for a in axes if not all(u and u.ignores(self.axes[a].setting.name) for u in updates)
        ]

    def _steps(
        self, algorithm: Algorithm, update: Update | None, iterations: int, label: str
    ) -> tuple[int, int]:
        """The iterations and the patience. A schedule is not followed past where it is positive."""
        usual = min(PATIENCE_PER_ITERATION * iterations, limits.STEPS.most)
        if update:
            usual = min(usual, PATIENT_OPERATIONS // max(update.cost, 1))
        if update and update.game.sampling and update.is_random:
            usual = 0  # it never comes to rest
        patience = usual if self.patience is None else self.patience
        if not any(isinstance(rate, Schedule) for rate in algorithm.all_rates):
            return iterations, patience
        valid, moving = reach_of(algorithm.all_rates, iterations + patience)
        if valid < iterations:
            notice(
                f"the rate of {label} is negative or undefined at step {valid}, so it ends there"
            )
        return min(iterations, valid), max(moving - iterations, 0)

    def _trace(self, game: Game, algorithm: Algorithm, entry: Entry) -> Update | None:
        if (key := (game, algorithm.structure)) not in self.updates:
            with entry.blamed():
                try:
                    self.updates[key] = trace(game, algorithm)
                except Inapplicable as reason:
                    if not self.scorecard:
                        remedy = f"it cannot run on {game.label}, so choose another algorithm"
                        raise Inapplicable(f"{reason}; {remedy}") from None
                    self.updates[key] = None
        return self.updates[key]


def _affordable(update: Update, budget: int) -> int:
    """The steps that a budget of evaluations pays for; with loops, the most that it might."""
    each = update.spent.fixed + Fraction(update.spent.varying is not ZERO, len(update.game.players))
    if not each:
        raise InputError("this rule never evaluates xi, so no budget can hold it; call game.xi")
    steps = max(0, (budget - update.first_spent.fixed) // each)
    limits.STEPS.check(steps)
    return steps
