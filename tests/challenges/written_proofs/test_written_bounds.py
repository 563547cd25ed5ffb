"""The written proof of a bound is checked as a referee would check it: from its text alone."""

import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from challenged_rules import checked_verdict

from gamecli.challenges.written_proofs.markup import latex_base

# These substitutions, in this order, turn a proof's LaTeX into Python.
LATEX_TO_PYTHON = [
    (r"\\\\\n&\\quad", ""),
    (r"\\tfrac\{(\d+)\}\{(\d+)\}", r"(\1/\2)"),
    (r" \\cdot 10\^\{(-?\d+)\}", r"e\1"),
    (r"\\,", "*"),
    (r"\\lVert (.*?) \\rVert\^2", r"inner(\1, \1)"),
    (r"\\langle (.*?) \\rangle", r"inner(\1)"),
    (r"z\^\*", "solution"),
    (r"_\{(\d+)\}", r"\1"),
    (r"\^\{(\d+)\}", r"**\1"),
]


def equations_in(text):
    """Return the left and right side of each displayed equation, in Python's syntax."""
    equations = []
    for display in re.findall(r"\\begin\{aligned\}\n(.*?)\n\\end", text, re.DOTALL):
        for pattern, replacement in LATEX_TO_PYTHON:
            display = re.sub(pattern, replacement, display)
        lines = [line.split("&=") for line in display.split(" \\\\\n") if "&=" in line]
        equations += [(left.strip(), right.strip()) for left, right in lines]
    return equations


def inequality(formula, names):
    """Return an inequality's expression as a function of two of a claim's points."""

    def answer_at(point):
        """Return the g that belongs to one of the points p."""
        name = next(name for name, vector in names.items() if vector is point)
        return 0 if name == "solution" else names[name.replace("p", "g")]

    def value(a, b):
        """Return the expression at the points a and b."""
        return eval(formula, names | {"dz": a - b, "dg": answer_at(a) - answer_at(b)})

    return value


@pytest.mark.parametrize(("algorithm", "alpha"), [("feg", 1), ("eag", "1/8"), ("omd", "1/4")])
def test_each_claims_identity_holds_for_any_vectors(algorithm, alpha):
    record = checked_verdict(algorithm, "monotone", alpha=alpha)
    proof = Path(record["bounds_proof"]).read_text("utf-8").partition("**Proof.**")[2]
    opening, *claims = proof.split("**Claim")
    assert len(claims) >= 3
    rng = np.random.default_rng(0)
    for claim in claims:
        names = {f"e{i}": rng.standard_normal(3) for i in range(30)}
        names |= {"t": 2.5, "inner": np.dot, "solution": np.zeros(3)}
        for left, right in equations_in(opening):
            if left.endswith("(a, b)"):
                names[left.removesuffix("(a, b)")] = inequality(right, names)
        equations = dict(equations_in(claim))
        expression, decomposition = equations.pop("E"), equations.pop("")
        for left, right in equations.items():
            names[left] = eval(right, names) + 0  # Adding 0 gives each name an array of its own.
        assert eval(expression, names) == pytest.approx(eval(decomposition, names), abs=1e-6)
        assert "- " not in decomposition, "a weight is negative"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(
    ("algorithm", "game_class"),
    [
        ("omd", {"name": "cocoercive", "constrained": True}),
        ("agd", {"name": "convex_concave", "mu": 0.3}),
        ("proximal_point", {"name": "my_class", "L": "inf", "pairs": ["dxi @ dz >= 0"]}),
    ],
)
def test_the_written_bounds_compile(algorithm, game_class):
    record = checked_verdict(algorithm, game_class, alpha=0.25, horizon=2)
    for key in ("proof", "bounds_proof"):
        command = ["pdflatex", "-halt-on-error", Path(record[key]).with_suffix(".tex")]
        assert subprocess.run(command, capture_output=True, input=b"").returncode == 0


def test_only_a_decimal_is_raised_to_a_power_without_brackets():
    assert latex_base(Fraction(9, 10)) == "0.9"
    assert latex_base(Fraction(1, 3)) == r"\left(\tfrac{1}{3}\right)"
