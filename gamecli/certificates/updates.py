"""A step as lines of text, which say what a claim's rule is without trusting its name."""

import re
from collections import Counter
from collections.abc import Sequence

from gamecli.certificates.numbers import shown, written_sum
from gamecli.certificates.on_classes.first_order import Block
from gamecli.certificates.steps import K, Step, setting_symbol
from gamecli.exact.fields import as_fraction
from gamecli.programs.ir.graph import rewrite, substitute, walk
from gamecli.programs.ir.nodes import MINUS_ONE, ZERO, Node, constant, exponent_of
from gamecli.programs.ir.op import Op, Question

# How tightly each kind of expression binds. An operand that binds less gets brackets.
_LOGIC, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(6)
_INFIX = {
    "and": (" and ", _LOGIC),
    "or": (" or ", _LOGIC),
    "lt": (" < ", _COMPARISON),
    "le": (" <= ", _COMPARISON),
    "eq": (" == ", _COMPARISON),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
}
_LONGEST_UNNAMED = 60  # letters in an expression
_TAKEN_NAMES = r"[zmtp]\d*|xi|H|P|D|pi|loss|true|false|\d.*"


def linear_update(blocks: Sequence[Block]) -> list[str]:
    """Return a linear method in vectors: z, its memory m1, m2..., and its probes p1, p2...."""
    lines = []
    for player, block in enumerate(blocks, 1):
        state = ["z", *(f"m{i}" for i in range(1, len(block.following)))]
        probes = [f"p{i + 1}" for i in range(len(block.probes))]
        columns = [*state, *(f"xi({probe})" for probe in probes)]
        targets = [*(f"{probe} =" for probe in probes), *(f"next {name} =" for name in state)]
        if len(blocks) > 1:
            lines.append(f"in the entries of player {player}:")
        for target, row in zip(targets, [*block.probes, *block.following], strict=True):
            lines.append(
                f"{target} {written_sum(zip(map(as_fraction, row), columns, strict=True))}"
            )
    return lines


def scalar_update(step: Step) -> list[str]:
    """Return any step entry by entry, in z0, z1..., its memory m0, m1..., and its settings.

    xi(p)[i] is an entry of xi, H(p)[i, j] one of its Jacobian, D[j] any further derivative, and
    P(p, rates) the projection. Names p1, p2... are points, and t1, t2... other shared values.
    """
    first_memory = substitute(step.first_memory, {K: ZERO})
    outputs = rewrite([*first_memory, *step.following], _as_proofs_read_it)
    targets = [f"first {m.value}" for m in step.state[step.size :]]
    targets += [f"next {variable.value}" for variable in step.state]
    writer = _Writer(step, outputs)
    return writer.lines + [
        f"{target} = {writer.texts[node]}" for target, node in zip(targets, outputs, strict=True)
    ]


def _as_proofs_read_it(node: Node) -> Node:
    if node.op == Op.ROUNDING_HELPER:
        return constant(node.value)
    return node.args[0] if node.op == Op.LABEL else node


class _Writer:
    """Writes a graph's nodes as text, with a line for each shared or long expression."""

    def __init__(self, step: Step, outputs: list[Node]) -> None:
        self.lines: list[str] = []
        self.texts: dict[Node, str] = {}
        self._binding: dict[Node, int] = {}
        self._terms: dict[Node, list[tuple[int, str]]] = {}  # of each unnamed sum, with their signs
        self._size = step.size
        self._points = {tuple(map(id, step.state[: step.size])): "z"}
        self._settings = {setting_symbol(name): name for name in step.settings}
        order, named = walk(outputs), 0
        uses = Counter(arg for node in order if node.op != Op.ASK for arg in node.args)
        uses.update(outputs)
        for node in order:
            text, binding = self._expression(node)
            is_shared = uses[node] > 1 and node.args and node.op != Op.ASK
            if is_shared or len(text) > _LONGEST_UNNAMED:
                named += 1
                self.lines.append(f"t{named} = {text}")
                text, binding = f"t{named}", _ATOM
                self._terms.pop(node, None)
            self.texts[node], self._binding[node] = text, binding

    def _expression(self, node: Node) -> tuple[str, int]:
        """Return a node's text, and how tightly it binds."""
        op, args = node.op, node.args
        if op == Op.CONSTANT:
            text = shown(node.value)
            if node.value < 0:
                return text, _SUM
            return text, _PRODUCT if "/" in text else _ATOM
        if op == Op.SYMBOL:
            name = self._settings.get(node)
            if name is None:
                return node.value, _ATOM
            return f"setting({name})" if re.fullmatch(_TAKEN_NAMES, name) else name, _ATOM
        if op == Op.ASK:
            return self._answer(node), _ATOM
        if op in (Op.ADD, Op.SUB) or (op == Op.MUL and args[0] is MINUS_ONE):
            return self._sum(node), _SUM
        if op == Op.MUL and args[1] in self._settings:
            args = args[::-1]
        if op in _INFIX:
            sign, binding = _INFIX[op]
            is_number = args[0].op == Op.CONSTANT  # whose sign needs no brackets
            left = self._operand(args[0], _SUM if is_number else max(binding, _COMPARISON))
            return left + sign + self._operand(args[1], binding + 1), binding
        if op in (Op.POWER, Op.HALF_POWER, Op.POW):
            exponent = exponent_of(node)
            if exponent not in self.texts:
                self.texts[exponent], self._binding[exponent] = self._expression(exponent)
            return f"{self._operand(args[0], _ATOM)}^{self._operand(exponent, _ATOM)}", _POWER
        if op == Op.ITEM:
            return f"{self._operand(args[0], _ATOM)}[{node.value}]", _ATOM
        return f"{op}({', '.join(self.texts[arg] for arg in args)})" if args else op, _ATOM

    def _sum(self, node: Node) -> str:
        """Return a sum or a negative with its inner sums opened, and the added terms first."""
        signs = {"add": (1, 1), "sub": (1, -1), "mul": (0, -1)}[node.op]
        terms = [
            (sign * inner_sign, text)
            for sign, arg in zip(signs, node.args, strict=True)
            for inner_sign, text in self._terms.get(arg) or [(1, self._operand(arg, _PRODUCT))]
        ]
        self._terms[node] = sorted((term for term in terms if term[0]), key=lambda term: -term[0])
        return written_sum(self._terms[node])

    def _operand(self, node: Node, binding: int) -> str:
        return self.texts[node] if self._binding[node] >= binding else f"({self.texts[node]})"

    def _answer(self, ask: Node) -> str:
        kind, entry, by = ask.value
        point = self._point(ask.args[: self._size])
        if kind == Question.PROJECTION:
            text = f"P({point}, {self._point(ask.args[self._size :])})[{entry}]"
        elif kind == Question.XI and by:
            text, by = f"H({point})[{entry}, {by[0]}]", by[1:]
        else:
            text = f"{kind.replace(' ', '_')}({point})[{entry}]"
        return "".join(f"D[{j}]" for j in by) + text

    def _point(self, entries: Sequence[Node]) -> str:
        if (key := tuple(map(id, entries))) not in self._points:
            self._points[key] = name = f"p{len(self._points)}"
            self.lines.append(f"{name} = ({', '.join(self.texts[x] for x in entries)})")
        return self._points[key]
