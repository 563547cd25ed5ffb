"""The general checkers. Each returns a finding: proved, refuted with a witness, or neither."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias

import sympy
from pydantic import Field

from gamecli.algorithms.formal_steps import exact_map
from gamecli.certificates.on_games import traps
from gamecli.documents import Entry
from gamecli.documents.types import Count, Interval, Natural, Number, Positive, Record, one_or_more
from gamecli.papers.scope import SCOPE_KEYS, Scope, cell_of
from gamecli.programs.ir.nodes import Node
from gamecli.proofs.inequalities.statements import (
    Point,
    Region,
    Statement,
    count_real_roots,
    never_both_zero,
    value_of,
)
from gamecli.proofs.points.roots import find_zeros
from gamecli.results.text import wording

Method: TypeAlias = Literal["exact", "interval", "numerical"]
Fields: TypeAlias = Mapping[str, Entry]

# Far more than any claim needs, so that a slow machine reaches the same verdicts.
_SECONDS = 300
_RELATIONS = re.compile(r"(==|<=|>=|<|>)")


@dataclass(frozen=True)
class Finding:
    holds: bool | None
    method: Method
    note: str  # what was shown, or the witness against it


def findings(checks: Entry, scope: Scope) -> Iterator[Finding]:
    """A check is a statement, or a mapping with one checker's key and any keys of a scope."""
    for check in checks.items():
        if isinstance(check.value, list):
            yield from findings(check, scope)
        elif isinstance(check.value, str):
            yield from _statements(check, scope, None)
        else:
            yield from _of_mapping(check, scope)


def _of_mapping(check: Entry, scope: Scope) -> Iterator[Finding]:
    kinds = check.fields().keys() & {"that", *_CHECKERS}
    if len(kinds) != 1:
        raise check.error(f"a check has one of that, {', '.join(_CHECKERS)}")
    if (kind := kinds.pop()) == "that":
        fields = check.fields([*SCOPE_KEYS, kind, "witness"])
        for statement in fields[kind].items():
            yield from _statements(statement, scope.within(fields), fields.get("witness"))
    else:
        fields, (checker, model) = check.fields([*SCOPE_KEYS, kind]), _CHECKERS[kind]
        yield checker(fields[kind].read(model), _Formulas(scope.within(fields), fields[kind]))


def _regions(scope: Scope) -> list[Region]:
    def end(entry: Entry) -> Node | None:
        return None if entry.text().endswith("inf") else scope.formula(entry)

    regions = []
    for region in scope.settings["on"].items() if "on" in scope.settings else ():
        bounds = {scope[name]: pair.items() for name, pair in region.mapping().items()}
        regions.append({x: (end(low), end(high)) for x, (low, high) in bounds.items()})
    return [*regions] or [{}]


def _statements(entry: Entry, scope: Scope, witness: Entry | None) -> Iterator[Finding]:
    """Identities and signs: each link of a chain such as `a < b == c`, on each region."""
    parts = [part.strip() for part in _RELATIONS.split(entry.text())]
    if len(parts) < 3:
        raise entry.error("a statement needs one of == < <= > >=")
    for i, region in itertools.product(range(1, len(parts), 2), _regions(scope)):
        sides = [scope.formula(entry, parts[j]) for j in (i - 1, i + 1)]
        left, right = sides[::-1] if ">" in parts[i] else sides
        relation: Any = parts[i].replace(">", "<")
        statement, text = Statement(left, relation, right, region), " ".join(parts[i - 1 : i + 2])
        method: Method | None = statement.proof()
        if method is None and (point := statement.counterexample(scope.point(witness))) is not None:
            values = " and ".join(_number(side, point) for side in sides)
            place = ", ".join(f"{scope.name_of(x)} = {_number(x, point)}" for x in point)
            note = f"{text} fails{place and ' at ' + place}: its sides are {values}"
            yield Finding(False, "numerical" if scope.measurements else "exact", note)
        else:
            yield Finding(
                method and True, "numerical" if scope.measurements else method or "exact", text
            )


def _number(node: Node, point: Point) -> str:
    return f"{float(value_of(node, point)):.7g}"


@dataclass(frozen=True)
class _Formulas:
    """A checker's scope, and the place to blame for its formulas."""

    scope: Scope
    entry: Entry

    def __call__(self, text: str) -> Node:
        return self.scope.formula(self.entry, text)


_Texts = Annotated[list[str], Field(min_length=1), one_or_more]
_Part = Literal["H", "S", "H_d"]


def _part_of(H: Any, part: _Part, first_player: int) -> Any:
    blocks = H[:first_player, :first_player], H[first_player:, first_player:]
    return {"H": H, "S": (H + H.T) / 2, "H_d": sympy.diag(*blocks)}[part]


class _Spectrum(Record):
    """The least and greatest real part of the eigenvalues of a matrix, or of a part of it."""

    of: list[list[str]]
    part: _Part
    min: str | None = None
    max: str | None = None


def _spectrum(asked: _Spectrum, formula: _Formulas) -> Finding:
    H = sympy.Matrix([[formula(entry).value for entry in row] for row in asked.of])
    values = sorted(_part_of(H, asked.part, 1).eigenvals(), key=sympy.re)
    if not (ends := [(e, v) for e, v in ((asked.min, values[0]), (asked.max, values[-1])) if e]):
        raise formula.entry.error("give `min` or `max`")
    holds = all(sympy.re(value) == formula(end).value for end, value in ends)
    note = f"the eigenvalues of {asked.part} are {', '.join(map(str, values))}"
    return Finding(holds, "exact", note)


class _Alike(Record):
    """What every matrix up to a size shares with a part of it, however two players split it."""

    part: _Part
    shares: Literal["quadratic form", "sum of eigenvalues"]
    up_to: Annotated[Count, Field(ge=2)]


def _alike(asked: _Alike, formula: _Formulas) -> Finding:
    def measure(matrix: Any) -> Any:
        if asked.shares == "sum of eigenvalues":  # by Vieta's formulas
            return -matrix.charpoly().all_coeffs()[1]
        u = sympy.Matrix(sympy.symbols(f"u:{matrix.rows}"))
        return (u.T * matrix * u)[0]

    sizes = range(2, asked.up_to + 1)
    holds = all(
        sympy.expand(measure(H) - measure(_part_of(H, asked.part, split))) == 0
        for H in (sympy.Matrix(n, n, sympy.symbols(f"h:{n * n}")) for n in sizes)
        for split in range(1, H.rows)
    )
    note = f"H and {asked.part} have one {asked.shares}, for every H of up to {asked.up_to} rows"
    return Finding(holds, "exact", note)


class _Roots(Record):
    """The number of real roots of a polynomial, or of a resultant."""

    of: _Texts
    count: Natural
    eliminate: str | None = None
    positive: bool = False


def _roots(asked: _Roots, formula: _Formulas) -> Finding:
    eliminate = formula.scope[asked.eliminate] if asked.eliminate else None
    count = count_real_roots([*map(formula, asked.of)], eliminate, asked.positive)
    subject = f"the resultant in {asked.eliminate}" if asked.eliminate else "it"
    kind = "positive" if asked.positive else "real"
    note = f"{subject} has {count} {kind} root{'s' * (count != 1)}"
    return Finding(None if count is None else count == asked.count, "exact", note)


class _Apart(Record):
    """Two functions with no common zero on the region."""

    of: _Texts
    eliminate: str


def _apart(asked: _Apart, formula: _Formulas) -> Finding:
    functions, eliminate = [*map(formula, asked.of)], formula.scope[asked.eliminate]
    holds = all(never_both_zero(functions, eliminate, region) for region in _regions(formula.scope))
    return Finding(holds or None, "exact", f"the resultant in {asked.eliminate} keeps its sign")


class _Zeros(Record):
    """The number of common zeros in a square."""

    of: _Texts
    box: Interval
    count: Count


def _zeros(asked: _Zeros, formula: _Formulas) -> Finding:
    variables, side = list(formula.scope.game.z), asked.box
    zeros = find_zeros([*map(formula, asked.of)], variables, [side, side], _SECONDS)
    found = len(zeros.roots)
    holds = False if found > asked.count else found == asked.count if zeros.is_complete else None
    note = f"{found} certified zero{'s' * (found != 1)} in [{side[0]:g}, {side[1]:g}]^2"
    for root in zeros.roots[-1:]:
        note += f", {'among them ' * (found > 1)}{wording.point(root.point, 7)}"
    return Finding(holds, "interval", note)


class _Trap(Record):
    """A ring about the origin that traps the algorithm, at the default alpha and gamma."""

    inner: Positive
    outer: Positive
    square: bool = False
    shift: Number = 0.0
    bound: Positive | None = None


def _trap(asked: _Trap, formula: _Formulas) -> Finding:
    cell = cell_of(formula.scope.text("game"), formula.scope.text("algorithm"))
    update = exact_map(cell.game, cell.algorithm)
    shape = traps.pierced_square if asked.square else traps.annulus
    trap = traps.Trap(shape((0, 0), asked.inner, asked.outer), asked.shift, asked.bound)
    # The hole holds the origin, where the update rests. A prover that accepts it is broken.
    control = replace(trap, ring=shape((0, 0), 0, asked.inner))
    holds = traps.certify(update, trap, _SECONDS) and not traps.certify(update, control, _SECONDS)
    z = f"z + {trap.shift:g} m" if trap.shift else "z"
    region = [
        f"norm({z}) >= {asked.inner:g}",
        f"{'max abs' if asked.square else 'norm'}({z}) <= {asked.outer:g}",
    ]
    region += [f"max abs(m) <= {trap.bound:g}, m being the last xi"] if trap.bound else []
    note = f"the update maps the set {', '.join(region)} into itself, and is never still on it"
    return Finding(holds or None, "interval", note)


_CHECKERS: dict[str, tuple[Callable[[Any, _Formulas], Finding], type[Record]]] = {
    "spectrum": (_spectrum, _Spectrum),
    "alike": (_alike, _Alike),
    "roots": (_roots, _Roots),
    "apart": (_apart, _Apart),
    "zeros": (_zeros, _Zeros),
    "trap": (_trap, _Trap),
}
