"""One rule against one class, and what is found of that."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gamecli.algorithms import Algorithm, Inapplicable
from gamecli.algorithms.formal_steps import step_of
from gamecli.algorithms.naming import options_of
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, passes
from gamecli.certificates.numbers import Number, node_of, written
from gamecli.certificates.on_classes.bilinear import RootsProof
from gamecli.certificates.on_classes.classes import GameClass
from gamecli.certificates.on_classes.counterexamples import Counterexample, LinearRun
from gamecli.certificates.on_classes.first_order import Block, any_game, blocks_of
from gamecli.certificates.on_classes.lyapunov import LyapunovProof
from gamecli.certificates.on_classes.quadratic import Failure
from gamecli.certificates.on_classes.theorems import Conclusion, Theorem
from gamecli.certificates.steps import Graph, Settings, Step
from gamecli.certificates.stored_games import GameDefinition, game_from
from gamecli.config import Cell
from gamecli.config.entries.classes import class_of
from gamecli.games import Game
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node
from gamecli.programs.ir.op import Op

TRACED_SIZE = 2  # the variables of each player, in the game on which a linear method is read


@dataclass
class Shared:
    """Work that the cases of one config do only once, by the structure of their rules."""

    steps: dict[Hashable, Step] = field(default_factory=dict)
    steppers: dict[Hashable, Any] = field(default_factory=dict)  # for `dimensions.py`


@dataclass(frozen=True)
class Case:
    game_class: GameClass
    cell: Cell
    settings: Settings
    shared: Shared
    wants_best_rate: bool = True  # or else any rate will do

    @staticmethod
    def of(cell: Cell, shared: Shared) -> "Case":
        settings = {name: _rational(x) for name, x in cell.algorithm.numbers.items()}
        return Case(class_of(cell), cell, settings, shared)

    @property
    def algorithm(self) -> Algorithm:
        return self.cell.algorithm

    def step_on(self, game: Game) -> Step:
        """Return the rule's step on games of this shape, or raise `NotShown`."""
        sizes = tuple(player.stop for player in game.players)
        if (key := (self.algorithm.structure, sizes, game.is_minmax)) not in self.shared.steps:
            try:
                self.shared.steps[key] = step_of(game, self.algorithm)
            except Inapplicable as reason:
                raise NotShown(f"it {str(reason).partition(' ')[2]}") from None
        return replace(self.shared.steps[key], settings=self.settings)

    def graph_on(self, definition: GameDefinition) -> Graph:
        return self.step_on(game_from(definition)).graph()

    def map_on(self, definition: GameDefinition) -> Map:
        return Map.of(self.step_on(game := game_from(definition)), game)

    @functools.cached_property
    def blocks(self) -> list[Block]:
        """The rule as a linear method that rests where xi is 0. Any other raises `NotShown`."""
        blocks = blocks_of(self.step_on(any_game(TRACED_SIZE, TRACED_SIZE)), TRACED_SIZE)
        for block in blocks:
            block.rest()
        return blocks

    @functools.cached_property
    def is_linear(self) -> bool:
        return passes(lambda: self.blocks)

    @functools.cached_property
    def hardest_games(self) -> dict[Hashable, Any]:
        """The linear games that have been found in each family, which two routes use."""
        return {}


def _rational(setting: float) -> Number:
    """Return a setting exactly if it is a fraction, and otherwise as the float that a run takes."""
    text = written(setting)
    return text if node_of(text).op == Op.CONSTANT else float(setting)


def first_move(update: Map) -> Node:
    """Return the first variable after one step, as a function of the start."""
    memory = dict(zip(update.memory, update.first_memory, strict=True))
    return substitute(update.following[:1], memory)[0]


class Proof(NamedTuple):
    witness: LyapunovProof | RootsProof
    rate: float | None


class Refutation(NamedTuple):
    witness: Counterexample
    iterations: int  # for a run to show it
    growth: float | None = None  # of a linear run, at each step; in floats


class LowerBound(NamedTuple):
    witness: LinearRun
    factor: float


@dataclass(frozen=True)
class Finding:
    """What has been checked of one case."""

    case: Case
    proof: Proof | None = None
    refutation: Refutation | None = None
    failure: Failure | None = None  # of the refutation's run
    lower: LowerBound | None = None
    reason: str | None = None  # why it is open

    @property
    def verdict(self) -> Conclusion:
        return (
            Conclusion.PROVED
            if self.proof
            else Conclusion.REFUTED
            if self.refutation
            else Conclusion.OPEN
        )

    @property
    def rate(self) -> float | None:
        return self.proof.rate if self.proof else None

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "class": self.case.cell.game.label,
            "algorithm": self.case.cell.label,
            "verdict": self.verdict,
            "rate": self.rate,
            "lower": self.lower and self.lower.factor,
            "failure": self.failure and self.failure.value,
        }

    @property
    def theorem(self) -> Theorem:
        refutation = self.refutation.witness if self.refutation else None
        attained = self.lower.witness if self.lower else None
        return Theorem(
            game_class=self.case.game_class.as_json(),
            algorithm=self.case.cell.label,
            options=options_of(self.case.algorithm),
            settings=dict(self.case.settings),
            verdict=self.verdict,
            rate=self.rate,
            proof=self.proof.witness if self.proof else None,
            failure=self.failure,
            refutation=refutation,
            lower=self.lower.factor if self.lower else None,
            attained=None if attained is refutation else attained,
        )
