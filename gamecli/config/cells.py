"""Expanding games, algorithms and axes into cells, and tracing each distinct step once."""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from gamecli import limits
from gamecli.algorithms import Algorithm, Inapplicable, Update, trace
from gamecli.config.algorithm_entries import AlgorithmReader
from gamecli.config.axes import Axis
from gamecli.config.experiment import Cell
from gamecli.config.schedules import reach_of
from gamecli.documents import Entry
from gamecli.documents.types import Number
from gamecli.errors import notice
from gamecli.games import Game

PATIENCE_PER_ITERATION = 20


@dataclass(frozen=True)
class Expansion:
    reader: AlgorithmReader
    overrides: Mapping[str, Entry]
    axes: list[Axis]
    patience: int | None
    scorecard: bool
    updates: dict[Hashable, Update | None] = field(default_factory=dict)

    def variant(self, entry: Entry, place: Mapping[int, int]) -> tuple[Algorithm, int]:
        """The algorithm at the given position on each of its axes."""
        swept = {self.axes[a].setting.name: self.axes[a].value_entry(i) for a, i in place.items()}
        return self.reader.read(entry, {**self.overrides, **swept})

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
        variants: dict[tuple[int, ...], tuple[Algorithm, int, Update | None]] = {}
        for place in itertools.product(*(range(len(axis.values)) for axis in self.axes)):
            if (key := tuple(place[a] for a in algorithm_axes)) not in variants:
                algorithm, iterations = self.variant(entry, {a: place[a] for a in algorithm_axes})
                variants[key] = (algorithm, iterations, self._trace(game, algorithm, entry))
            algorithm, iterations, update = variants[key]
            swept = {self.axes[a].setting.name: row[place[a]] for a, row in parameter_axes.items()}
            iterations, patience = self._steps(algorithm, iterations, label)
            yield Cell(
                game=game,
                parameters={**game.parameters, **swept} if swept else game.parameters,
                label=label,
                algorithm=algorithm,
                iterations=iterations,
                patience=0 if update and update.rejects else patience,
                settings={
                    axis.name: axis.values[i] for axis, i in zip(self.axes, place, strict=True)
                },
                update=update,
            )

    def _steps(self, algorithm: Algorithm, iterations: int, label: str) -> tuple[int, int]:
        """The iterations and the patience. A schedule is not followed past where it is positive."""
        usual = min(PATIENCE_PER_ITERATION * iterations, limits.STEPS.most)
        patience = usual if self.patience is None else self.patience
        if not any(isinstance(rate, str) for rate in algorithm.all_rates):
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
