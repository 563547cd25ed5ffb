"""A rule's traced step, with its questions to the game left open."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

from gamecli import limits
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import Number, node_of, text_of
from gamecli.exact.domains import Domains
from gamecli.exact.rewriting import exact_form
from gamecli.programs.ir.graph import substitute, walk
from gamecli.programs.ir.nodes import (
    COMPARISONS,
    CONDITIONS,
    ZERO,
    Node,
    as_number,
    constant,
    make,
    symbol,
)
from gamecli.programs.ir.op import Op, Question
from gamecli.programs.ir.operations import OPERATIONS
from gamecli.programs.tracing.pieces import symbols

# The numbers that a step's graph reads, by name. An inner rule's have dotted names.
Settings: TypeAlias = Mapping[str, Number]
# A rule's name and its other settings, which tracing built into the graph, named in the same way.
Options: TypeAlias = dict[str, Any]

K = symbol("k")
_SETTING = "setting "  # the start of the name of a setting's symbol


def ask(kind: str, entry: int, args: Iterable[Node], by: tuple[int, ...] = ()) -> Node:
    """Return a question to the game, as `Step` describes it."""
    return make(Op.ASK, *map(as_number, args), value=(kind, entry, by))


def setting_symbol(name: str) -> Node:
    return symbol(_SETTING + name)


@dataclass(frozen=True)
class Graph:
    """A step as a certificate stores it. Its outputs and arguments are places among the nodes."""

    following: list[int]
    first_memory: list[int]
    nodes: list[tuple[str, list[int], Any]]  # each one's operation, arguments and value


@dataclass(frozen=True, eq=False)
class Step:
    """One step, in the symbols z0, z1..., m0, m1..., `k`, and one for each setting.

    An `ask` node is a question: (xi, loss or projection; which entry; differentiated by which
    arguments). Its arguments are the point, and for a projection the rates too.
    """

    following: list[Node]  # the iterate, then the memory
    first_memory: list[Node]
    settings: Settings

    @property
    def size(self) -> int:
        return len(self.following) - len(self.first_memory)

    @property
    def state(self) -> list[Node]:
        return [*symbols("z", self.size), *symbols("m", len(self.first_memory))]

    @cached_property
    def used_settings(self) -> dict[str, Number]:
        """The settings that the graph reads. A claim says nothing of any other."""
        nodes = set(walk([*self.following, *self.first_memory]))
        return {name: x for name, x in self.settings.items() if setting_symbol(name) in nodes}

    def has_graph_of(self, other: "Step") -> bool:
        """Return whether two steps are the same formulas in their settings."""
        mine, theirs = ([*step.following, *step.first_memory] for step in (self, other))
        return self.size == other.size and [*map(id, mine)] == [*map(id, theirs)]

    def with_values(self, values: Mapping[str, Node]) -> "Step":
        """Return the step with other constants for some of its settings."""
        changed = {name: text_of(value) for name, value in values.items()}
        return replace(self, settings={**self.settings, **changed})

    def with_settings(self, free: Mapping[str, Node] = {}) -> tuple[list[Node], list[Node]]:
        """Return `following` and `first_memory` as real functions, with the settings put in."""
        return self._filled_in(self.following, self.first_memory, free)

    def domains(self, free: Mapping[str, Node] = {}) -> tuple[Node, Node]:
        """Return the conditions under which `following` and `first_memory` are defined.

        They are read before the settings go in, since a run computes 0 * log(z) even where a
        setting is that 0. A condition `finite(ask)` is left for the game to answer.
        """
        reader = Domains()
        numbers = exact_form(map(node_of, self.used_settings.values()))
        of_step = reader.of([*exact_form(self.following), *numbers])
        of_start = reader.of(exact_form(self.first_memory))
        (of_step,), (of_start,) = self._filled_in([of_step], [of_start], free)
        return of_step, of_start

    def _filled_in(
        self, of_step: list[Node], of_start: list[Node], free: Mapping[str, Node]
    ) -> tuple[list[Node], list[Node]]:
        values = {name: node_of(value) for name, value in self.settings.items()} | {**free}
        places = {setting_symbol(name): value for name, value in values.items()}
        return (
            exact_form(substitute(of_step, places)),
            exact_form(substitute(of_start, places | {K: ZERO})),
        )

    def graph(self) -> Graph:
        place = {node: i for i, node in enumerate(walk([*self.following, *self.first_memory]))}
        nodes = []
        for node in place:
            value = str(node.value) if node.op == Op.CONSTANT else node.value
            nodes.append((node.op, [place[arg] for arg in node.args], value))
        return Graph(
            [place[node] for node in self.following],
            [place[node] for node in self.first_memory],
            nodes,
        )

    @staticmethod
    def read(graph: Graph, settings: Settings) -> "Step":
        """Read a graph that nobody vouches for, and refuse one that tracing could not give."""
        limits.OPERATIONS.check(len(graph.nodes))
        size = len(graph.following) - len(graph.first_memory)
        nodes: list[Node] = []
        for op, places, value in graph.nodes:
            nodes.append(_read_node(op, [nodes[i] for i in places], value, size))
        step = Step(
            [nodes[i] for i in graph.following], [nodes[i] for i in graph.first_memory], settings
        )
        outputs = [*step.following, *step.first_memory]
        demand(size > 0 and all(map(_is_number, outputs)), "the step does not give a state")
        demand(
            all(re.fullmatch(r"(?!game\.)[\w.]+", name) for name in settings),
            "a setting has a name that no rule can have",
        )
        known = {*map(setting_symbol, settings), *step.state[:size]}
        demand(
            _symbols_in(step.following) <= {*known, *step.state},
            "the step changes with k, or has a symbol with no value",
        )
        demand(
            _symbols_in(step.first_memory) <= {*known, K},
            "the first memory is not a function of the start",
        )
        return step


def _symbols_in(nodes: list[Node]) -> set[Node]:
    return {node for node in walk(nodes) if node.op == Op.SYMBOL}


def _is_number(node: Node) -> bool:
    return node.op not in CONDITIONS and node.op != Op.SOLVE


def _read_node(op: str, args: list[Node], value: Any, size: int) -> Node:
    """Return one node of a stored step on `size` variables."""
    if op == Op.CONSTANT:
        top, _, bottom = value.partition("/")
        return constant(Fraction(int(top), int(bottom or 1)))
    if op == Op.SYMBOL:
        return symbol(value)
    if op in (Op.PI, Op.TRUE, Op.FALSE):
        return make(op)
    if op == Op.ASK:
        value = (value[0], value[1], tuple(value[2]))
    demand(_is_well_formed(op, args, value, size), "the step has a node that is not well formed")
    return make(op, *args, value=value)


def _is_well_formed(op: str, args: list[Node], value: Any, size: int) -> bool:
    """Return whether an operation has the arguments and the value that it takes."""
    # Each argument is a number (n), a condition (c) or a linear system (s).
    kinds = "".join("n" if _is_number(a) else "s" if a.op == Op.SOLVE else "c" for a in args)
    is_whole = type(value) is int
    if op in (Op.POWER, Op.HALF_POWER) and is_whole:
        limits.EXPONENT.check(abs(value))
    match op:
        case Op.ASK:
            kind, entry, by = value
            arity = {
                Question.XI: size,
                Question.LOSS: size,
                Question.SMOOTH_LOSS: size,
                Question.PROJECTION: 2 * size,
            }
            are_places = type(entry) is int and 0 <= entry < size
            are_places &= all(type(i) is int and 0 <= i < len(args) for i in by)
            return kind in arity and kinds == "n" * arity[kind] and are_places
        case Op.POWER:
            return kinds == "n" and is_whole and value >= 2
        case Op.HALF_POWER:
            return kinds == "n" and is_whole and value % 2 == 1
        case Op.ROUNDING_HELPER:
            return kinds == "n" and is_whole
        case Op.ITEM:
            return kinds == "s" and is_whole and value >= 0
        case Op.LABEL:
            return kinds == "n"
        case Op.REQUIRE:
            return kinds == "nc" and isinstance(value, str)
    if value is not None:
        return False
    if op == Op.SOLVE:
        unknowns = int(len(args) ** 0.5)
        return unknowns > 0 and kinds == "n" * (unknowns * (unknowns + 1))
    if op in COMPARISONS or op == Op.FLOOR_DIVIDE:
        return kinds == "nn"
    signatures = {"where": "cnn", "and": "cc", "or": "cc", "not": "c", "sign": "n", "floor": "n"}
    if op in signatures:
        return kinds == signatures[op]
    record = OPERATIONS.get(op)
    return bool(record and record.is_elementwise and kinds and kinds == "n" * len(record.partials))
