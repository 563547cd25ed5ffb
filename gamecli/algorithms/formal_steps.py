"""Tracing a rule for a proof: on a game that answers every question with the question itself."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any

from gamecli import limits
from gamecli.algorithms import STEP, STREAM, Algorithm, trace
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import written
from gamecli.certificates.steps import K, Step, ask
from gamecli.games import Game
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.passes.lowering import cost_in_scalars, lowered
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.pieces import Vector, symbols, vector

_LARGEST = 50


class _Formal(Game):
    @cached_property
    def xi(self) -> Vector:
        return vector(ask(Question.XI, i, self.z) for i in range(self.size))

    @cached_property
    def whole_losses(self) -> Vector:
        return vector(ask(Question.LOSS, i, self.z) for i in range(len(self.players)))

    @cached_property
    def loss_gradients(self) -> Vector:
        players, entries = range(len(self.players)), range(self.size)
        return vector(
            [ask(Question.SMOOTH_LOSS, i, self.z, (j,)) for j in entries] for i in players
        )

    def project(self, z: Array, rate: Any = 0) -> Array:
        args = [*z, *(rate + 0 * z)]
        answers = [ask(Question.PROJECTION, i, args) for i in range(self.size)]
        return as_array(answers) if self.is_projected else z


def step_of(game: Game, algorithm: Algorithm) -> Step:
    """Trace a rule whose steps are all one formula. It raises `NotShown` for any other."""
    demand(not game.sampling, "the game is sampled")
    demand(game.size <= _LARGEST, f"the game has over {_LARGEST} variables")
    formal = replace(
        _Formal(**{own.name: getattr(game, own.name) for own in fields(game)}), image=None
    )
    update = trace(formal, algorithm)
    graphs = [*update.next_z, *update.next_memory, *update.first_memory]
    demand(cost_in_scalars(graphs) <= limits.OPERATIONS.most, "its step is too long in scalars")
    nodes, kept = lowered(graphs), lowered(update.memory)
    count = game.size + len(kept)
    demand(not depends_on(nodes, STREAM), "it is random")
    demand(not update.steers_record, "it stops by itself")
    demand(all(node.op != Op.LOOP for node in walk(nodes)), "it searches in a loop")
    demand(not depends_on(nodes[:count], STEP), "it changes with k")
    memory = dict(zip(kept, symbols("m", len(kept)), strict=True))
    nodes = substitute(nodes, memory | {STEP: K})
    settings = {name: written(number) for name, number in algorithm.numbers.items()}
    return Step(nodes[:count], nodes[count:], settings)


def exact_map(game: Game, algorithm: Algorithm) -> Map:
    return Map.of(step_of(game, algorithm), game)
