"""A validated experiment: everything that a command needs, and nothing left to refuse."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from gamecli.algorithms import Update
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.challenge import ChallengeRequest
from gamecli.config.entries.comparison import Comparison
from gamecli.config.entries.figures import PAGE_OPTIONS, FigureOptions
from gamecli.config.entries.measures import Measure
from gamecli.config.entries.starts import Starts
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.games import Game
from gamecli.json_types import JsonObject
from gamecli.programs.ir.program import Program


class SettingRange(NamedTuple):
    """A setting, and the range of its values in which `verify` looks for stable intervals."""

    name: str  # an algorithm's setting, or `game.NAME` for a game's parameter
    low: float
    high: float


@dataclass(frozen=True)
class Experiment:
    """The part of a validated config that every command needs. A subclass for each adds more."""

    command: ClassVar[Command]
    name: str  # the stem of the config's file, or "config" for a dict
    games: list[Game]
    cells: list[Cell]  # by game, then algorithm, then settings with the last axis fastest
    starts: Starts
    seed: int
    files: DataStore  # the arrays that the games and the starts read
    figures: list[tuple[FigureOptions, Entry]]  # each with its config entry, for errors
    resolved: JsonObject  # the config with nothing left to defaults, less the figures
    plugins: dict[str, str]  # the hash of the source of each plugin rule in use, by the rule's name

    @property
    def page_options(self) -> dict[str, object]:
        """The size, format and such of a figure of proofs, from the config's first figure.

        In an experiment of `verify` or `challenge`, only the figures with no `kind` are listed.
        """
        if not self.figures:
            return {}
        options, _ = self.figures[0]
        return {name: getattr(options, name) for name in PAGE_OPTIONS & options.model_fields_set}


@dataclass(frozen=True)
class RunExperiment(Experiment):
    """An experiment for `gamecli run`, which records the trajectory of every run."""

    command = Command.RUN
    record_every: int  # the number of steps between recorded iterates
    measures: list[Measure]
    measure_every: int  # the number of steps between measured iterates
    measure_programs: dict[Game, Program]  # which compute the measures; empty if there are none
    lyapunov: bool | int  # how many Lyapunov exponents to compute, or True for all


@dataclass(frozen=True)
class SweepExperiment(Experiment):
    """An experiment for `gamecli sweep`, which finds outcomes over many starts and settings."""

    command = Command.SWEEP
    scorecard: bool  # whether each algorithm is scored on each game
    lyapunov: bool | int  # how many Lyapunov exponents to compute, or True for all
    orbits_kept: int  # the most attractors in each cell whose points are stored


@dataclass(frozen=True)
class CompareExperiment(Experiment):
    """An experiment for `gamecli compare`, which tunes each algorithm on the same budget."""

    command = Command.COMPARE
    comparison: Comparison  # with its budget and seeds filled in
    measures: list[Measure]  # with the one that decides first
    measure_every: int  # the number of steps between measured iterates
    measure_programs: dict[Game, Program]  # which compute the measures
    # How many products with H each traced step takes, or None where that cannot be counted.
    hessian_products: dict[Update | None, float | None]


@dataclass(frozen=True)
class VerifyExperiment(Experiment):
    """An experiment for `gamecli verify`, which certifies critical points and their stability."""

    command = Command.VERIFY
    region: list[tuple[float, float]]  # one (low, high) for all the variables, or one for each
    over: SettingRange | None  # None unless the config asks for stable ranges


@dataclass(frozen=True)
class ChallengeExperiment(Experiment):
    """An experiment for `gamecli challenge`. Each of its games stands in for a class of games."""

    command = Command.CHALLENGE
    asked: ChallengeRequest
    axes: list[Axis]


# The experiments that an engine steps through.
Simulation: TypeAlias = RunExperiment | SweepExperiment | CompareExperiment
# The simulations whose runs get outcomes.
RunOrSweep: TypeAlias = RunExperiment | SweepExperiment
