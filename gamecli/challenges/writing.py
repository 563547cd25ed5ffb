"""A proof for people to read, in Markdown or LaTeX. Its formulas are LaTeX in both."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.certificates import quadratic
from gamecli.certificates.classes import PARAMETERS
from gamecli.certificates.families import short
from gamecli.certificates.first_order import Block
from gamecli.certificates.lyapunov import Problem
from gamecli.certificates.numbers import fraction_of
from gamecli.challenges.cases import Finding
from gamecli.exact.fields import as_fraction, rationals
from gamecli.results import tables

_GAP = r"\lVert %s \rVert^2"
_DZ, _DG, _INNER = _GAP % "u - v", _GAP % "g(u) - g(v)", r"\langle g(u) - g(v), u - v \rangle"
_INTERPOLATION = (
    rf"(1 - m)(F(u) - F(v) - \langle g(v), u - v \rangle) - \tfrac12({_DG} + m {_DZ} - 2m {_INNER})"
)
_STATEMENTS = {
    "Lipschitz": f"{_DZ} - {_DG}",
    "monotonicity": f"{_INNER} - m {_DZ}",
    "cocoercivity": f"{_INNER} - {_DG}",
    "weak Minty": rf"{_INNER} + \rho L {_DG}",
    "interpolation": _INTERPOLATION,
}


@dataclass(frozen=True)
class Style:
    text: Callable[[str], str]  # a user's, made safe
    heading: str
    formula: str
    item: str


MARKDOWN = Style(tables.in_markdown, "**%s.**", "$$%s$$", "- %s")
LATEX = Style(tables.in_latex, r"\paragraph{%s.}", r"\[%s\]", r"\noindent %s")


def written_out(found: Finding, style: Style) -> str:
    assert found.proof
    own, rate = found.case.own, found.proof.rate
    settings = ", ".join(f"{name} = {value}" for name, value in found.case.settings.items())
    numbers = ", ".join(f"{key} = {short(getattr(own, key))}" for key in PARAMETERS[own.name])
    conclusion = (
        rf"$\lVert z_k - z^* \rVert \le C \cdot {rate}^k$ for some $C$"
        if rate
        else r"$\xi(z_k) \to 0$"
    )
    subject = style.text(
        f"Run {found.case.cell.label} ({settings}) on any game of the class {own.name} ({numbers})"
    )
    theorem = f"{style.heading % 'Theorem'} {subject}, in any dimension, from any start. "
    theorem += f"Then {conclusion}."
    body = _by_roots(found, style) if own.name == "bilinear" else _by_lyapunov(found, style)
    return "\n\n".join([theorem, *body]) + "\n"


def _number(x: Any) -> str:
    text = short(x if isinstance(x, Fraction) else as_fraction(rationals(x).item()))
    if "e" in text:
        return r"{} \cdot 10^{{{}}}".format(text.partition("e")[0], int(text.partition("e")[2]))
    return (
        r"{}\tfrac{{{}}}{{{}}}".format("-" * (text[0] == "-"), *text.lstrip("-").split("/"))
        if "/" in text
        else text
    )


def _sum(weights: Any, names: list[str]) -> str:
    terms = (
        ("" if abs(c) == 1 and name else _number(abs(c)) + r"\," * bool(name)) + name
        for c, name in zip(weights, names, strict=True)
        if c
    )
    signs = (" + " if c > 0 else " - " for c in weights if c)
    return (
        "".join(sign + term for sign, term in zip(signs, terms, strict=True)).removeprefix(" + ")
        or "0"
    )


def _by_roots(found: Finding, style: Style) -> Iterator[str]:
    assert found.proof
    steps = found.case.bilinear_steps()
    polynomial = quadratic.characteristic(quadratic.on_singular_values(*steps) or []) or []
    yield (
        f"{style.heading % 'Proof'} In the singular vectors of $A$ the game splits into games "
        "$sxy$, and so does the rule. On each, its step is linear, with a characteristic "
        "polynomial that is a multiple of"
    )
    powers = ["", "s", *(f"s^{{{i}}}" for i in range(2, max(map(len, polynomial))))]
    terms = (
        rf"({_sum(c.coeffs(), powers[: len(c)])}) \lambda^{{{power}}}"
        for power, c in reversed(list(enumerate(polynomial)))
        if c
    )
    yield style.formula % " + ".join(terms)
    yield (
        rf"Scale $\lambda$ by ${found.proof.rate or 1}$. Each polynomial in $s$ of the Schur-Cohn "
        r"test is then positive for $\mu \le s \le L$ and $s > 0$, by Sturm's theorem. So every "
        "root is inside that radius."
    )


def _by_lyapunov(found: Finding, style: Style) -> Iterator[str]:
    assert found.proof and not isinstance(found.case.linear, str)
    blocks, witness, rate = found.case.linear[1], found.proof.witness, found.proof.rate
    history, (states, probes) = (
        witness["history"],
        (len(blocks[0].following), len(blocks[0].probes)),
    )
    problem = Problem(blocks, found.case.own, history)
    own = problem.split(rationals([*map(fraction_of, witness["unknowns"])]))

    def time(later: int) -> str:
        return f"k+{later}" if later else "k"

    points = [f"p^{{{j + 1}}}_{{{time(t)}}}" for t in range(history + 1) for j in range(probes)]
    state = ["z_k", *(f"h^{{{i}}}_k" for i in range(1, states))]
    yield (
        f"{style.heading % 'Proof'} Put $z^*$ at the origin. Write $g = \\xi/L$, $m = \\mu/L$"
        + ", $F = (f - f^*)/L$" * problem.has_values
        + ", $p$ for the rule's probes and $h$ for its memory."
    )
    for player, (block, form) in enumerate(zip(blocks, own.forms, strict=True), 1):
        yield (f"In the variables of player {player}, a" if blocks[1:] else "A") + " step is"
        yield style.formula % _method(block, state, points[:probes])
        basis = [
            _sum([1, -v], [name, "z_k"]) if i else name
            for i, (name, v) in enumerate(zip(state, block.rest(), strict=True))
        ]
        basis += [f"g({point})" for point in points[: problem.early]]
        products = r"$P_{ij} \langle w_i, w_j \rangle$"
        yield f"Take $w = ({', '.join(basis)})$, and the sum of {products} for"
        rows = r" \\ ".join(" & ".join(map(_number, row)) for row in form)
        yield (
            style.formula
            % rf"P = \left(\begin{{array}}{{{'r' * len(form)}}} {rows} \end{{array}}\right)"
        )
    values = f", plus ${_sum(own.values, [f'F({p})' for p in points[: len(own.values)]])}$" * bool(
        len(own.values)
    )
    total = "the total of those sums" if blocks[1:] else "that sum"
    yield f"Let $V_k$ be {total}{values}. On this class, for any points $u$ and $v$:"
    names = dict.fromkeys(
        inequality.name.removeprefix("reverse ") for inequality in problem.inequalities
    )
    for name in names:
        yield (
            style.item
            % f"{name}{', at $v = z^*$' * (name == 'weak Minty')}: ${_STATEMENTS[name]} \\ge 0$"
        )
    decrease = f"${rate}^2 V_k - V_{{k+1}}$" if rate else "$V_k - V_{k+1}$"
    for goal, weights in (("$V_k$", own.positive), (decrease, own.falling)):
        yield (
            f"From {goal} subtract these multiples of them:"
            if np.any(weights)
            else f"From {goal} subtract nothing."
        )
        for (name, pair), weight in zip(problem.inequalities, weights, strict=False):
            u, v = (
                [*points, "z^*"][i] for i in (pair[::-1] if name.startswith("reverse") else pair)
            )
            if weight:
                used = f"{name.removeprefix('reverse ')} at $u = {u}$, $v = {v}$"
                yield style.item % f"${_number(weight)}$ times {used}"
    yield (
        "What is left of each is a quadratic form"
        + ", plus nonnegative multiples of $F$" * problem.has_values
        + ". Elimination in fractions shows that the first is positive definite, and the second"
        + (
            f" too. So $V_k$ falls by ${rate}^2$ at every step, and it bounds a multiple of "
            r"$\lVert z_k \rVert^2$."
            if rate
            else " too in all the vectors but $z_k$, which it lacks. So those are square-summable. "
            "They include $g$ at each probe, and span its distance from $z_k$, so "
            r"$\xi(z_k) \to 0$."
        )
    )


def _method(block: Block, state: list[str], points: list[str]) -> str:
    names = [*state, *(rf"\xi({point})" for point in points)]
    lefts = [*points, *(name.replace("_k", "_{k+1}") for name in state)]
    rows = zip(lefts, [*block.probes, *block.following], strict=True)
    return (
        r"\begin{array}{l} "
        + r" \\ ".join(f"{left} = {_sum(row, names)}" for left, row in rows)
        + r" \end{array}"
    )
