"""One step of an algorithm on a game, as the expression graphs that tracing gives."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from gamecli.algorithms.cost_tally import Decisions
from gamecli.algorithms.random_streams import STEP, STREAM
from gamecli.algorithms.traced_value import TracedValue
from gamecli.cost_names import EVALUATIONS, ROWS, STEPS
from gamecli.games import Game
from gamecli.programs.ir.graph import depends_on, walk
from gamecli.programs.ir.nodes import FALSE, ONE, ZERO, Node
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.arrays import as_array
from gamecli.programs.tracing.pieces import NodeVector


class Cost(NamedTuple):
    """How much a rule spends of one cost, such as evaluations or rounds."""

    per_step: Node
    initial: Node  # once, to compute the first memory

    @property
    def is_fixed(self) -> bool:
        """Whether every run spends the same at every step."""
        return self.per_step.op == self.initial.op == Op.CONSTANT

    def most_steps_within(self, budget: Fraction) -> int | None:
        """Return a bound on the steps that a budget pays for, or None if a step may be free."""
        least_per_step = _least_value(self.per_step)
        if least_per_step <= 0:
            return None
        return max(0, (budget - _least_value(self.initial)) // least_per_step)


def _least_value(cost: Node) -> Fraction:
    """Return a lower bound on a cost, which is a sum of amounts that are never negative."""
    least: dict[Node, Fraction] = {}
    for node in walk([cost]):
        match node.op:
            case Op.CONSTANT:
                least[node] = Fraction(node.value) if not node.shape else Fraction(0)
            case Op.ADD:
                least[node] = least[node.args[0]] + least[node.args[1]]
            case Op.MUL if not node.args[0].args or not node.args[1].args:
                least[node] = least[node.args[0]] * least[node.args[1]]
            case Op.WHERE:
                least[node] = min(least[node.args[1]], least[node.args[2]])
            case _:
                least[node] = Fraction(0)
    return least[cost]


class SampleCount(NamedTuple):
    """The number of samples that a run has taken from one series, or from each client's."""

    symbol: Node  # for the count before a step
    next_value: Node  # the count after that step
    first_value: Node  # the samples that the first memory takes


@dataclass(frozen=True, eq=False)
class Update:
    """A traced step of an algorithm on a game.

    The step's inputs are the symbols in `game.z`, `memory` and `settings`, the game's parameters,
    the step number k and a random stream. Its vectors are in pieces, as the game's are.
    """

    game: Game
    memory: NodeVector  # symbols for the memory that the previous step left
    settings: dict[str, Node]  # a symbol for each of the algorithm's float settings
    rates: NodeVector  # the step size of each variable
    next_z: NodeVector
    next_memory: NodeVector
    first_memory: (
        NodeVector  # the memory before the first step, with `game.z` standing for the start
    )
    probes: NodeVector  # the distinct pieces of the points where the step evaluates the game
    costs: dict[str, Cost]  # evaluations of xi, and whatever the rule spends, by name
    # The counts of samples that a run must keep, as they do not follow from its number of steps.
    sample_counts: tuple[SampleCount, ...]
    decisions: Decisions
    labels: dict[str, TracedValue]  # the intermediates that the rule named with `game.label`

    @property
    def formulas(self) -> list[Node]:
        """The graphs that decide a run's path.

        They are the next iterate, the rule's memory after a step and before the first step, and the
        conditions on which the step accepts its path so far, discards its latest part, or ends the
        run.
        """
        return [*self.next_z, *self.next_memory, *self.first_memory, *self.decisions]

    @property
    def _step_outputs(self) -> list[Node]:
        """The graphs that each step computes: the next iterate, the next memory and the decisions.

        The decisions are the conditions to accept the path so far, to discard its latest part, and
        to end the run.
        """
        return [*self.next_z, *self.next_memory, *self.decisions]

    @property
    def fingerprint(self) -> list[int | str]:
        """A fingerprint of the step, which is equal for equal steps in any process.

        It holds the structural hash (`digest`) of each graph, including those of the costs, and the
        names of the costs and of the intermediate values that the rule labelled.
        """
        labelled_nodes = [as_array(value).node for value in self.labels.values()]
        costs = [node for cost in self.costs.values() for node in cost]
        counts = [node for count in self.sample_counts for node in count]
        nodes = [*self.formulas, *costs, *counts, *labelled_nodes]
        return [*(node.digest for node in nodes), *self.costs, *self.labels]

    @property
    def batch_size(self) -> int | None:
        """The number of rows in one evaluation, or None if the game has no batch."""
        return self.game.batch.size if self.game.batch and self.game.sampled else None

    @property
    def all_costs(self) -> dict[str, Cost]:
        """The step's `costs` by name, and also "steps" and, if the game has a batch, "rows"."""
        implied = {STEPS: Cost(ONE, ZERO)}
        if self.batch_size:
            implied[ROWS] = Cost(*(node * self.batch_size for node in self.costs[EVALUATIONS]))
        return self.costs | implied

    def ignores(self, setting: str) -> bool:
        """Return whether the algorithm has a float setting of this name that the step never reads.

        The name may be any part of a dotted one, so "alpha" covers "alpha.0" and "base.alpha".
        """
        symbols = [node for name, node in self.settings.items() if setting in name.split(".")]
        costs = [node for cost in self.costs.values() for node in cost]
        return bool(symbols) and set(symbols).isdisjoint(walk([*self.formulas, *costs]))

    @property
    def rejects(self) -> bool:
        """Whether the rule can discard its latest steps, and return to an iterate it accepted."""
        return self.decisions.reject is not FALSE

    @property
    def rejects_or_stops(self) -> bool:
        """Whether the rule can discard earlier steps or end the run, and so add no iterate."""
        return self.rejects or self.decisions.stop is not FALSE

    @cached_property
    def operation_count(self) -> int:
        """A rough count of the arithmetic operations in one step."""
        inputs = [*self.game.z, *self.memory, *self.settings.values(), *self.game.parameter_symbols]
        inputs += [STEP, STREAM, *(count.symbol for count in self.sample_counts)]
        return flatten(inputs, [*self.next_z, *self.next_memory]).cost

    @cached_property
    def is_random(self) -> bool:
        """Whether the step draws random numbers. Draws that initialise the memory do not count."""
        return depends_on(self._step_outputs, STREAM)

    @property
    def uses_draws(self) -> bool:
        """Whether any random number is drawn, by the step or to initialise the rule's memory."""
        return depends_on(self.formulas, STREAM)

    @cached_property
    def reads_step_number(self) -> bool:
        """Whether the step depends on its number k, as by a schedule, apart from its random draws.

        Each draw is a hash of a seed and a counter that grows with k, so the search skips the
        draws.
        """
        outputs = self._step_outputs
        draws = {node for node in walk(outputs) if node.op in (Op.UNIFORM, Op.SHUFFLED)}
        nodes_outside_draws = walk(set(outputs) - draws, stop_at=draws)
        return any(node is STEP for node in nodes_outside_draws)

    @cached_property
    def is_autonomous(self) -> bool:
        """Whether every step is the same map, since nothing in it reads the step number k.

        This rules out schedules, and also random draws, which are hashes of a seed and of k or of a
        count of samples.
        """
        clocks = {STEP, *(count.symbol for count in self.sample_counts)}
        return clocks.isdisjoint(walk(self._step_outputs))
