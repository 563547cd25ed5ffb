"""An algorithm's update with its settings filled in, exactly."""

from dataclasses import dataclass

from gamecli.algorithms import STEP, STREAM, Algorithm, Update
from gamecli.programs.graph import depends_on, substitute, walk
from gamecli.programs.nodes import ZERO, Node, lift
from gamecli.proofs.rewriting import exact_form


@dataclass(frozen=True, eq=False)
class Map:
    """The state is the iterate, then the memory."""

    size: int  # of the iterate
    state: list[Node]
    following: list[Node]
    first_memory: list[Node]
    is_averaged: bool  # whether a run reports the mean of its iterates


def exact_map(update: Update, algorithm: Algorithm) -> Map | None:
    """The graph that `run` executes. None if it changes with time, is random, loops or may stop."""
    is_random = update.game.sampling or depends_on(update.first_memory, STREAM)
    if is_random or not update.is_autonomous or update.steers_record:
        return None
    if any(node.op == "loop" for node in walk(update.formulas)):
        return None
    values = update.game.exact_parameters() | {STEP: ZERO}
    values |= {update.settings[name]: lift(number) for name, number in algorithm.numbers.items()}
    state = [*update.game.z, *update.memory]
    nodes = exact_form(
        substitute([*update.next_z, *update.next_memory, *update.first_memory], values)
    )
    return Map(update.game.size, state, nodes[: len(state)], nodes[len(state) :], algorithm.average)
