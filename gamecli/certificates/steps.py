"""A rule's traced step with its questions to the game left open, and that step on one game."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from gamecli import limits
from gamecli.certificates.numbers import node_of
from gamecli.exact.rewriting import exact_form, without_logarithms
from gamecli.games import Game
from gamecli.programs.derivatives import forward
from gamecli.programs.graph import rebuild, substitute, walk
from gamecli.programs.nodes import CONDITIONS, ONE, ZERO, Node, constant, make, symbol
from gamecli.programs.operations import OPERATIONS
from gamecli.programs.vectors import Vector, symbols, vector

# From a point and its rates, the nearest feasible point.
Projection: TypeAlias = Callable[[Vector, Vector], Any]

K = symbol("k")
_LEAVES = ("pi", "true", "false")


@dataclass(frozen=True, eq=False)
class Step:
    """In the symbols z0, z1..., m0, m1..., `k`, and one for each setting.

    An `ask` node is a question: (xi, loss or projection; which entry; differentiated by which
    arguments). Its arguments are the point, and for a projection the rates too.
    """

    following: list[Node]  # the iterate, then the memory
    first_memory: list[Node]
    settings: Mapping[str, float | str]

    @property
    def size(self) -> int:
        return len(self.following) - len(self.first_memory)

    @property
    def state(self) -> list[Node]:
        return [*symbols("z", self.size), *symbols("m", len(self.first_memory))]

    def with_settings(self, free: Mapping[str, Node] = {}) -> tuple[list[Node], list[Node]]:
        """`following` and `first_memory`, as real functions."""
        values = {name: node_of(value) for name, value in self.settings.items()} | {**free}
        places = {symbol(f"setting {name}"): value for name, value in values.items()}
        following = exact_form(substitute(self.following, places))
        return following, exact_form(substitute(self.first_memory, places | {K: ZERO}))

    def as_json(self) -> dict[str, Any]:
        """Each node is [operation, the places of its arguments, its own value]."""
        place = {node: i for i, node in enumerate(walk([*self.following, *self.first_memory]))}
        values = (str(node.value) if node.op == "constant" else node.value for node in place)
        return {
            "settings": dict(self.settings),
            "following": [place[node] for node in self.following],
            "first_memory": [place[node] for node in self.first_memory],
            "nodes": [
                [n.op, [place[a] for a in n.args], v] for n, v in zip(place, values, strict=True)
            ],
        }

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Step":
        limits.OPERATIONS.check(len(stored["nodes"]))
        nodes: list[Node] = []
        for op, places, value in stored["nodes"]:
            nodes.append(_node(op, [nodes[i] for i in places], value))
        following, first = (
            [nodes[i] for i in stored[key]] for key in ("following", "first_memory")
        )
        return Step(following, first, stored["settings"])


def _node(op: str, args: list[Node], value: Any) -> Node:
    if op == "constant":
        top, _, bottom = value.partition("/")
        return constant(Fraction(int(top), int(bottom or 1)))
    if op == "symbol" or op in _LEAVES:
        return symbol(value) if op == "symbol" else make(op)
    if not (args and OPERATIONS[op].is_elementwise):
        raise ValueError(f"{op} is no operation on numbers")
    if op in ("power", "half_power"):
        limits.EXPONENT.check(abs(value))
    return make(op, *args, value=(*value[:2], tuple(value[2])) if op == "ask" else value)


@dataclass(frozen=True, eq=False)
class Map:
    """A step on a game. The state is the iterate, then the memory."""

    size: int  # of the iterate
    state: list[Node]
    following: list[Node]
    first_memory: list[Node]
    kinks: frozenset[Node]  # the conditions of projections, across which the map is continuous

    @staticmethod
    def of(
        step: Step, game: Game, projection: Projection | None = None, free: Mapping[str, Node] = {}
    ) -> "Map":
        """`free` has symbols for any of the settings, or for a parameter under `game.NAME`."""
        if step.size != game.size:
            raise ValueError("the step is for a game of another size")
        following, first = step.with_settings(free)
        answers = _Answers(game, projection or game.project, free)
        nodes = without_logarithms(answers.into([*following, *first]))
        if not {n for n in walk(nodes) if n.op == "symbol"} <= {*step.state, *free.values()}:
            raise ValueError("the step changes with time, or has a symbol with no value")
        following, first = nodes[: len(following)], nodes[len(following) :]
        # Memory that never changes is no part of the state.
        memory = zip(step.state[game.size :], following[game.size :], first, strict=True)
        fixed = {m: start for m, then, start in memory if start.is_constant and then is start}
        kept = [i for i, own in enumerate(step.state) if own not in fixed]
        following = substitute([following[i] for i in kept], fixed)
        first = [first[i - game.size] for i in kept[game.size :]]
        return Map(
            game.size, [step.state[i] for i in kept], following, first, frozenset(answers.kinks)
        )


class _Answers:
    def __init__(self, game: Game, projection: Projection, free: Mapping[str, Node]) -> None:
        self.game, self.projection, self.kinks = game, projection, set[Node]()
        named = zip(game.parameters, game.exact_parameters().items(), strict=True)
        self.parameters = {own: free.get(f"game.{name}", value) for name, (own, value) in named}

    def into(self, outputs: list[Node]) -> list[Node]:
        order, new = walk(outputs), dict[Node, Node]()
        together = defaultdict(list)
        for node in (node for node in order if node.op == "ask"):
            together[*map(id, node.args)].append(node)
        for node in order:
            if node in new:
                continue
            args = [new[arg] for arg in node.args]
            if node.op == "ask":
                questions = together[*map(id, node.args)]
                new.update(
                    zip(questions, self._at(args, [q.value for q in questions]), strict=True)
                )
            else:
                new[node] = rebuild(node, args) if args else node
        return [new[output] for output in outputs]

    def _at(self, args: list[Node], questions: list[Any]) -> list[Node]:
        game = self.game
        if questions[0][0] == "projection":
            own = exact_form(self.projection(vector(args[: game.size]), vector(args[game.size :])))
            self.kinks |= {n for n in walk(own, known=set(args)) if n.op in CONDITIONS}
            if any(by for _, _, by in questions):
                raise ValueError("a projection has no derivative here")
            return [own[entry] for _, entry, _ in questions]
        formulas = exact_form(substitute([self._formula(*q) for q in questions], self.parameters))
        return substitute(formulas, dict(zip(game.z, args, strict=True)))

    def _formula(self, kind: str, entry: int, by: tuple[int, ...]) -> Node:
        game = self.game
        if kind == "xi":
            formula, by = (game.hessian[entry, by[0]], by[1:]) if by else (game.xi[entry], by)
        elif kind == "smooth loss":  # which is without the penalties, and asked for by its gradient
            formula, by = game.loss_gradients[entry][by[0]], by[1:]
        else:
            formula = game.whole_losses[entry]
        for i in by:
            (formula,) = forward([formula], {game.z[i]: ONE})
        return formula  # type: ignore[no-any-return]
