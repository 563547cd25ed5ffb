"""A validated experiment: everything that a command needs, and nothing left to refuse."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from gamecli.algorithms import Update
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.comparison import Comparison
from gamecli.config.entries.figures import FigureOptions
from gamecli.config.entries.measures import Measure
from gamecli.config.entries.starts import Starts
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.games import Game
from gamecli.programs.ir.program import Program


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
    files: DataStore
    figures: list[tuple[FigureOptions, Entry]]  # each with its place, for errors
    resolved: dict[str, Any]  # a config with nothing left to defaults, less the figures
    plugins: dict[str, str]  # the hash of the source of each plugin rule in use


@dataclass(frozen=True)
class RunExperiment(Experiment):
    command = Command.RUN
    record_every: int
    measures: list[Measure]
    measure_programs: dict[Game, Program]  # empty if there are no measures
    lyapunov: bool | int


@dataclass(frozen=True)
class SweepExperiment(Experiment):
    command = Command.SWEEP
    scorecard: bool
    lyapunov: bool | int
    orbits_kept: int  # in each cell


@dataclass(frozen=True)
class CompareExperiment(Experiment):
    command = Command.COMPARE
    comparison: Comparison  # with its budget and seeds
    measures: list[Measure]
    measure_programs: dict[Game, Program]
    products: dict[Update | None, float | None]  # with H, in each step


@dataclass(frozen=True)
class VerifyExperiment(Experiment):
    command = Command.VERIFY
    region: list[tuple[float, float]]
    over: Over | None


@dataclass(frozen=True)
class ChallengeExperiment(Experiment):
    command = Command.CHALLENGE
    axes: list[Axis]


# The experiments that an engine steps through, and those of them whose runs get outcomes.
Simulation: TypeAlias = RunExperiment | SweepExperiment | CompareExperiment
RunOrSweep: TypeAlias = RunExperiment | SweepExperiment
