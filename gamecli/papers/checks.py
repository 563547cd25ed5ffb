"""The general checkers. Each returns a finding: proved, refuted with a witness, or neither."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import sympy

from gamecli.documents import Entry
from gamecli.documents.types import Count, Interval, Natural, Positive
from gamecli.papers.scope import SCOPE_KEYS, Scope, cell_of
from gamecli.programs.nodes import Node
from gamecli.proofs import traps
from gamecli.proofs.maps import exact_map
from gamecli.proofs.roots import find_zeros
from gamecli.proofs.statements import (
    Point,
    Region,
    Statement,
    count_real_roots,
    never_both_zero,
    value_of,
)
from gamecli.results import wording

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
        elif "that" in (fields := check.fields([*_CHECKERS, *SCOPE_KEYS, "that", "witness"])):
            for statement in fields["that"].items():
                yield from _statements(statement, scope.within(fields), fields.get("witness"))
        else:
            (kind,) = fields.keys() & _CHECKERS
            yield _CHECKERS[kind](fields[kind].fields(), scope.within(fields))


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


def _spectrum(fields: Fields, scope: Scope) -> Finding:
    """The least and greatest real part of the eigenvalues of a matrix, or of a part of it."""
    H = sympy.Matrix(
        [[scope.formula(entry).value for entry in row.items()] for row in fields["of"].items()]
    )
    part = fields["part"].text()
    matrix = {"H": H, "S": (H + H.T) / 2, "H_d": sympy.diag(*H.diagonal())}[part]
    values = sorted(matrix.eigenvals(), key=sympy.re)
    found = {"min": sympy.re(values[0]), "max": sympy.re(values[-1])}
    holds = all(found[end] == scope.formula(fields[end]).value for end in found if end in fields)
    return Finding(holds, "exact", f"the eigenvalues of {part} are {', '.join(map(str, values))}")


def _functions(fields: Fields, scope: Scope) -> list[Node]:
    return [scope.formula(entry) for entry in fields["of"].items()]


def _roots(fields: Fields, scope: Scope) -> Finding:
    """The number of real roots of a polynomial, or of a resultant."""
    eliminate = scope[fields["eliminate"].text()] if "eliminate" in fields else None
    positive = "positive" in fields and fields["positive"].read(bool)
    count = count_real_roots(_functions(fields, scope), eliminate, positive)
    subject = "it" if eliminate is None else f"the resultant in {fields['eliminate'].text()}"
    note = f"{subject} has {count} {'positive' if positive else 'real'} root{'s' * (count != 1)}"
    return Finding(None if count is None else count == fields["count"].read(Natural), "exact", note)


def _apart(fields: Fields, scope: Scope) -> Finding:
    """Two functions with no common zero on the region."""
    functions, eliminate = _functions(fields, scope), scope[fields["eliminate"].text()]
    holds = all(never_both_zero(functions, eliminate, region) for region in _regions(scope))
    return Finding(
        holds or None, "exact", f"the resultant in {fields['eliminate'].text()} keeps its sign"
    )


def _zeros(fields: Fields, scope: Scope) -> Finding:
    """The number of common zeros in a square."""
    side, count = fields["box"].read(Interval), fields["count"].read(Count)
    zeros = find_zeros(_functions(fields, scope), list(scope.game.z), [side, side], _SECONDS)
    found = len(zeros.roots)
    holds = False if found > count else found == count if zeros.is_complete else None
    note = f"{found} certified zero{'s' * (found != 1)} in [{side[0]:g}, {side[1]:g}]^2"
    return Finding(
        holds,
        "interval",
        note
        + "".join(
            f", {'among them ' * (found > 1)}{wording.point(r.point, 7)}" for r in zeros.roots[-1:]
        ),
    )


def _trap(fields: Fields, scope: Scope) -> Finding:
    """A ring about the origin that traps the algorithm, at the default alpha and gamma."""
    cell = cell_of(scope.text("game"), scope.text("algorithm"))
    update = cell.update and exact_map(cell.update, cell.algorithm)
    assert update
    numbers = {key: entry.read(Positive) for key, entry in fields.items()}
    shape, key = (
        (traps.annulus, "outer") if "outer" in numbers else (traps.pierced_square, "square")
    )
    trap = traps.Trap(
        shape((0, 0), numbers["inner"], numbers[key]), numbers.get("shift", 0), numbers.get("bound")
    )
    z = f"z + {trap.shift:g} m" if trap.shift else "z"
    region = [
        f"norm({z}) >= {numbers['inner']:g}",
        f"{'norm' if key == 'outer' else 'max abs'}({z}) <= {numbers[key]:g}",
    ]
    region += [f"max abs(m) <= {trap.bound:g}, m being the last xi"] if trap.bound else []
    note = f"the update maps the set {', '.join(region)} into itself, and is never still on it"
    return Finding(traps.certify(update, trap, _SECONDS) or None, "interval", note)


_CHECKERS: dict[str, Callable[[Fields, Scope], Finding]] = {
    "spectrum": _spectrum,
    "roots": _roots,
    "apart": _apart,
    "zeros": _zeros,
    "trap": _trap,
}
