"""A validated experiment: everything that a command needs, and nothing left to refuse."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from gamecli.algorithms import Algorithm, Update
from gamecli.config.axes import Axis
from gamecli.config.comparison import Comparison
from gamecli.config.figures import FigureOptions
from gamecli.config.measures import Measure
from gamecli.config.starts import Starts
from gamecli.datafiles import DataFiles
from gamecli.documents import Entry
from gamecli.games import Game
from gamecli.programs.program import Program

Command: TypeAlias = Literal["run", "sweep", "compare", "verify", "challenge"]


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


class Over(NamedTuple):
    """The setting whose stable ranges are wanted. A game's parameter is named `game.NAME`."""

    name: str
    low: float
    high: float


@dataclass(frozen=True)
class Experiment:
    """What every command needs. Each command's own record adds the rest."""

    command: ClassVar[Command]
    name: str
    games: list[Game]
    cells: list[Cell]  # by game, then algorithm, then settings with the last axis fastest
    starts: Starts
    seed: int
    files: DataFiles
    figures: list[tuple[FigureOptions, Entry]]  # each with its place, for errors
    resolved: dict[str, Any]  # a config with nothing left to defaults, less the figures
    plugins: dict[str, str]  # the hash of the source of each plugin rule in use


@dataclass(frozen=True)
class RunExperiment(Experiment):
    command = "run"
    record_every: int
    measures: list[Measure]
    measure_programs: dict[Game, Program]  # empty if there are no measures
    lyapunov: bool | int


@dataclass(frozen=True)
class SweepExperiment(Experiment):
    command = "sweep"
    scorecard: bool
    lyapunov: bool | int
    orbits_kept: int  # in each cell


@dataclass(frozen=True)
class CompareExperiment(Experiment):
    command = "compare"
    comparison: Comparison  # with its budget and seeds
    measures: list[Measure]
    measure_programs: dict[Game, Program]
    products: dict[Update | None, float | None]  # with H, in each step


@dataclass(frozen=True)
class VerifyExperiment(Experiment):
    command = "verify"
    region: list[tuple[float, float]]
    over: Over | None


@dataclass(frozen=True)
class ChallengeExperiment(Experiment):
    command = "challenge"
    axes: list[Axis]


# The experiments that an engine steps through, and those of them whose runs get outcomes.
Simulation: TypeAlias = RunExperiment | SweepExperiment | CompareExperiment
RunOrSweep: TypeAlias = RunExperiment | SweepExperiment
