"""A step on one game: the map from a state to the next, and where that is defined."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from gamecli.certificates.needs import demand
from gamecli.certificates.steps import Step
from gamecli.exact.continuity import marked_continuous
from gamecli.exact.domains import Domains, Region, kept_signs
from gamecli.exact.rewriting import exact_form, without_logarithms
from gamecli.games import Game
from gamecli.programs.ir.graph import linear_terms, rebuild, rewrite, substitute, walk
from gamecli.programs.ir.nodes import FALSE, ONE, TRUE, Node, lift
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.ir.operations import Sign
from gamecli.programs.passes.derivatives import forward
from gamecli.programs.tracing.pieces import Vector, symbols

# From a point and its rates, the nearest feasible point.
Projection: TypeAlias = Callable[[Vector, Vector], Vector]
# The least and the greatest value of a quantity. An end that is not known is infinite.
Bounds: TypeAlias = tuple[Fraction | float, Fraction | float]
# What an `ask` node asks: the kind of quantity, its entry, and the arguments to differentiate by.
_Asked: TypeAlias = tuple[Question, int, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Map:
    """A step on a game. The state is the iterate, then the memory.

    The formulas are simplified. They are the step at those states within `domain` that a run from
    a feasible start can reach, and a proof must show that its region lies in that domain.
    """

    size: int  # of the iterate
    state: list[Node]
    following: list[Node]
    first_memory: list[Node]
    domain: Node  # the condition on the state under which the step is defined
    start_domain: Node  # the condition on the start under which the first memory is defined
    periods: list[float]  # of each entry of z that is an angle, and 0 for any other
    # The entries of z that the step keeps at 0 or above with no projection, as `mirror` does.
    nonnegative_entries: list[int]

    @staticmethod
    def of(
        step: Step, game: Game, projection: Projection | None = None, free: Mapping[str, Node] = {}
    ) -> "Map":
        """`free` has symbols for any of the settings, or for a parameter under `game.NAME`."""
        demand(step.size == game.size, "the step is for a game of another size")
        demand(not game.sampling, "the game is sampled")
        following, first = step.with_settings(free)
        answers = _Answers(game, projection or game.project_entries, free, following)
        domain, start_domain, *nodes = without_logarithms(
            answers.put_into([*step.domains(free), *following, *first])
        )
        demand(
            {n for n in walk(nodes) if n.op == Op.SYMBOL} <= {*step.state, *free.values()},
            "it changes with k",
        )
        following, first = nodes[: len(following)], nodes[len(following) :]

        # Memory that never changes is no part of the state.
        memory = zip(step.state[game.size :], following[game.size :], first, strict=True)
        fixed = {m: start for m, then, start in memory if start.is_constant and then is start}
        kept = [i for i, variable in enumerate(step.state) if variable not in fixed]
        domain, *following = substitute([domain, *(following[i] for i in kept)], fixed)

        entries = [i for i in _kept_nonnegative(game, following) if i not in answers.projected]
        nonnegative = {step.state[i]: (0.0, math.inf) for i in entries}
        domain, start_domain = _within([domain, start_domain], nonnegative)
        return Map(
            size=game.size,
            state=[step.state[i] for i in kept],
            following=following,
            first_memory=[first[i - game.size] for i in kept[game.size :]],
            domain=domain,
            start_domain=start_domain,
            periods=[game.periodic.period_of(i) for i in range(game.size)],
            nonnegative_entries=entries,
        )

    @property
    def iterate(self) -> list[Node]:
        return self.state[: self.size]

    @property
    def memory(self) -> list[Node]:
        return self.state[self.size :]

    @cached_property
    def defined_states(self) -> Region:
        """The states at which the step is defined, for a map with no free symbol."""
        return Region(self.state, self.domain)

    @cached_property
    def defined_starts(self) -> Region:
        """The starts at which the first memory is defined, for a map with no free symbol."""
        return Region(self.iterate, self.start_domain)

    def check_defined_everywhere(self) -> None:
        demand(
            self.defined_states.is_everything(), "its step is not shown to be defined everywhere"
        )
        demand(
            self.defined_starts.is_everything(),
            "its first memory is not shown to be defined at every start",
        )


def moves_from_start(state: list[Node], following: list[Node], first: list[Node]) -> list[Node]:
    """Return how the first step changes the state, as a function of the start."""
    memory = dict(zip(state[len(state) - len(first) :], first, strict=True))
    return substitute((a - b for a, b in zip(following, state, strict=True)), memory)


def _kept_nonnegative(game: Game, following: list[Node]) -> list[int]:
    """Return the entries of z that start at 0 or above, and stay so by the form of the step."""
    bounds = zip(game.z, _feasible_bounds(game), strict=True)
    first = {x: Sign.nonnegative if low >= 0 else Sign.unknown for x, (low, _) in bounds}
    signs = kept_signs(first, dict(zip(game.z, following, strict=False)))
    return [i for i, x in enumerate(game.z) if signs[x]]


def _feasible_bounds(game: Game) -> list[Bounds]:
    """Return bounds on each entry of a feasible point. An irrational bound is left out."""

    def exactly(end: float, otherwise: float) -> Fraction | float:
        is_fraction = math.isfinite(end) and lift(end).op == Op.CONSTANT
        return Fraction(lift(end).value) if is_fraction else otherwise

    hull = game.constraint.hull if game.constraint else [(-math.inf, math.inf)] * game.size
    return [(exactly(low, -math.inf), exactly(high, math.inf)) for low, high in hull]


def _within(nodes: list[Node], bounds: Mapping[Node, Bounds]) -> list[Node]:
    """Return the nodes without the comparisons that these bounds decide."""
    return rewrite(nodes, lambda node: _decided(node, bounds)) if bounds else nodes


def _decided(node: Node, bounds: Mapping[Node, Bounds]) -> Node:
    """Return the truth of a comparison if the bounds decide it, and otherwise the node itself."""
    if node.op not in (Op.LT, Op.LE) or not bounds:
        return node
    low: Fraction | float = Fraction(0)
    high = low
    for part, weight in linear_terms(node.args[1] - node.args[0]).items():
        if part is not ONE and part not in bounds:
            return node
        ends = [weight * end for end in ((1, 1) if part is ONE else bounds[part])]
        low, high = low + min(ends), high + max(ends)
    if low > 0 or (low == 0 and node.op == Op.LE):
        return TRUE
    return FALSE if high < 0 or (high == 0 and node.op == Op.LT) else node


class _Answers:
    """Puts a game's formulas in place of a step's questions.

    A branch that no feasible point takes is left out wherever the point is known to be feasible.
    So abs(x) is no kink where x is held at 0 or above.
    """

    def __init__(
        self, game: Game, projection: Projection, free: Mapping[str, Node], following: list[Node]
    ) -> None:
        self.game, self.projection, self.domains = game, projection, Domains()
        named = zip(game.parameters, game.exact_parameters().items(), strict=True)
        self.parameters = {x: free.get(f"game.{name}", value) for name, (x, value) in named}
        self.feasible = _feasible_bounds(game) if game.constraint else []
        # A start is feasible, so an entry that each step projects is feasible for ever.
        self.projected = [
            i
            for i, node in enumerate(following[: len(self.feasible)])
            if node.op == Op.ASK and node.value == (Question.PROJECTION, i, ())
        ]
        self.bounds = {game.z[i]: self.feasible[i] for i in self.projected}

    def put_into(self, outputs: list[Node]) -> list[Node]:
        order = walk(outputs)
        at_one_point = defaultdict(list)
        for node in order:
            if node.op == Op.ASK:
                at_one_point[*map(id, node.args)].append(node)
        new: dict[Node, Node] = {}
        is_defined: dict[Node, Node] = {}  # for each question, when its answer exists
        for node in order:
            if node in new:
                continue
            args = [new[arg] for arg in node.args]
            if node.op == Op.ASK:
                asks = at_one_point[*map(id, node.args)]
                answer = (
                    self._projected if node.value[0] == Question.PROJECTION else self._evaluated
                )
                values, conditions = answer(args, [ask.value for ask in asks])
                new.update(zip(asks, values, strict=True))
                is_defined.update(zip(asks, conditions, strict=True))
            elif node.op == Op.FINITE and node.args[0].op == Op.ASK:
                new[node] = is_defined[node.args[0]]
            else:
                new[node] = _decided(rebuild(node, args), self.bounds) if args else node
        return [new[output] for output in outputs]

    @cached_property
    def _projection_graph(self) -> tuple[Vector, list[Node]]:
        """The symbols for a point and its rates, and the projection in terms of those."""
        inputs = symbols("projected", 2 * self.game.size)
        projected = self.projection(inputs[: self.game.size], inputs[self.game.size :])
        return inputs, marked_continuous(exact_form(projected))

    def _projected(
        self, args: list[Node], questions: list[_Asked]
    ) -> tuple[list[Node], list[Node]]:
        """Return the entries of a projection, and the conditions under which they exist."""
        demand(not any(by for _, _, by in questions), "it differentiates a projection")
        inputs, projection = self._projection_graph
        point = substitute(projection, dict(zip(inputs, args, strict=True)))
        self.bounds.update(zip(point, self.feasible, strict=False))
        return [point[entry] for _, entry, _ in questions], [TRUE] * len(questions)

    def _evaluated(
        self, args: list[Node], questions: list[_Asked]
    ) -> tuple[list[Node], list[Node]]:
        """Return the game's answers at a point, and the conditions under which they exist."""
        formulas = exact_form(self._formula(*question) for question in questions)
        conditions = [self.domains.of([formula]) for formula in formulas]
        nodes = exact_form(substitute([*formulas, *conditions], self.parameters))
        places = dict(zip(self.game.z, args, strict=True))
        bounds = {x: self.bounds[arg] for x, arg in places.items() if arg in self.bounds}
        nodes = substitute(_within(nodes, bounds), places)
        return nodes[: len(formulas)], nodes[len(formulas) :]

    def _formula(self, kind: str, entry: int, by: tuple[int, ...]) -> Node:
        game = self.game
        formula: Node
        if kind == Question.XI:
            formula, by = (game.hessian[entry, by[0]], by[1:]) if by else (game.xi[entry], by)
        else:
            demand(game.losses is not None, "it needs losses, and the game is a field")
            if (
                kind == Question.SMOOTH_LOSS
            ):  # which is without the penalties, and asked for by gradient
                formula, by = game.loss_gradients[entry][by[0]], by[1:]
            else:
                formula = game.whole_losses[entry]
        for i in by:
            (formula,) = forward([formula], {game.z[i]: ONE})
        return formula
