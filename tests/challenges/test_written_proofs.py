"""A written proof is checked as a referee would check it: from its text alone."""

import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import close

import gamecli
from gamecli.challenges.written_proofs.squares import matrix_of_squares, sum_of_squares
from gamecli.exact.rational_algebra import as_fmpq_array


def written(algorithm, game_class, plugins=(), alpha=0.25):
    config = {"algorithm": algorithm, "alpha": alpha, "classes": game_class}
    (verdict,) = gamecli.challenge(config, plugins=plugins, out="found", force=True)["verdicts"]
    return Path(verdict["proof"])


def equations(text):
    """Each equation of the displays as (left, right), in Python's syntax."""
    displays = re.findall(r"\\begin\{aligned\}\n(.*?)\n\\end", text, re.DOTALL)
    lines = " \\\\\n".join(displays).replace("\\\\\n&\\quad", "").split(" \\\\\n")
    return [[*map(in_python, line.split("&="))] for line in lines if "&=" in line]


def in_python(formula):
    for pattern, replacement in [
        (r"\\tfrac\{(\d+)\}\{(\d+)\}", r"(\1/\2)"),
        (r" \\cdot 10\^\{(-?\d+)\}", r"e\1"),
        (r"\\,", "*"),
        (r"\\lVert (.*?) \\rVert\^2", r"square(\1)"),
        (r"\\langle (.*?) \\rangle", r"inner(\1)"),
        (r"z\^\*", "solution"),
        (r"\\xi", "xi"),
        (r"\^2 V", "**2*V"),
        (r"\^\{(\d+)\}(?=_)", r"\1"),
        (r"_\{k\+(\d)\}", r"_\1"),
        (r"_\{k\}|_k", "_0"),
        (r"_\{(\d+)\}", r"\1"),
        (r"w'", "next_w"),
    ]:
        formula = re.sub(pattern, replacement, formula)
    return formula.strip()


@pytest.mark.parametrize(
    ("algorithm", "game_class"),
    [
        ("gd", {"name": "strongly_monotone", "mu": 0.5, "L": 1.5}),
        ("eg", {"name": "monotone", "L": 2}),
        ("omd", {"name": "weak_minty", "rho": 0.01}),
        ("past_eg", {"name": "cocoercive", "L": 0.5}),
        ({"name": "nesterov", "beta": "1/3"}, {"name": "strongly_convex", "mu": 0.3, "L": 2}),
    ],
)
def test_the_written_identities_hold_for_any_vectors(algorithm, game_class):
    """They are identities, so xi and F may answer anything."""
    text, rng = written(algorithm, game_class).read_text("utf-8"), np.random.default_rng(0)
    update, proof = map(equations, text.split("**Proof.**"))
    answers, values = {(0.0,) * 3: np.zeros(3)}, {(0.0,) * 3: 0}

    def xi(point):
        return answers.setdefault(tuple(point.round(9) + 0.0), rng.standard_normal(3))

    names = {
        "xi": xi,
        "g": lambda point: xi(point) / game_class.get("L", 1),
        "F": lambda point: values.setdefault(tuple(point.round(9) + 0.0), rng.random()),
        "square": lambda u: u @ u,
        "inner": np.dot,
        "solution": np.zeros(3),
        **{f"{name}_0": rng.standard_normal(3) for name in ("z", "m1")},
    }

    def later(formula, steps):
        return re.sub(r"_(\d)", lambda time: f"_{int(time[1]) + steps}", formula)

    for steps in range(4):
        for left, right in update:
            names[later(left, steps)] = eval(later(right, steps), names)
    basis = {left: right for left, right in proof if re.fullmatch(r"w\d+", left)}
    lyapunov, positive = (right for left, right in proof if left == "V_0")
    for steps in (1, 0):
        names |= {left: eval(later(right, steps), names) for left, right in basis.items()}
        names[f"V_{steps}"] = eval(later(lyapunov, steps), names)
        if steps:
            names |= {f"next_{left}": names[left] for left in basis}
    for left, right in proof:
        if left.endswith("(a, b)"):
            names[left[0]] = eval(f"lambda a, b: {right}", names)
        elif re.fullmatch(r"[uv]\d+", left):
            names[left] = eval(right, names)

    (decrease,) = (right for left, right in proof if left.endswith("- V_1"))
    for left, right in proof:
        if not left.endswith("(a, b)"):
            close(eval(left, names), eval(right, names), 1e-11)
    for identity in (positive, decrease):
        assert "-" not in re.sub(r"\(.*?\)|e-", "", identity), "a weight is negative"


def test_a_theorem_has_all_its_hypotheses():
    def mine(game, z, alpha, *, halved: bool = True):
        return z - alpha * game.xi(z) / (1 + halved)

    text = written("mine", {"name": "strongly_monotone", "mu": 0.5}, mine).read_text("utf-8")
    theorem = text.partition("**Proof.**")[0]
    for words in (
        "unconstrained",
        r"\mu = 0.5",
        "L = 1",
        "halved = true",
        r"0.125\,\xi",
        "assuming",
    ):
        assert words in theorem


def test_the_written_polynomial_on_bilinear_has_the_steps_eigenvalues_as_its_roots():
    text = written("eg", {"name": "bilinear", "mu": 0.5}).read_text("utf-8")
    s, polynomials = 0.7, [right for left, right in equations(text) if left.startswith("c")]
    coefficients = [eval(re.sub(r"\^\{(\d+)\}", r"**\1", x), {"s": s}) for x in polynomials]
    close(abs(np.roots(coefficients[::-1])), [abs(1 + 0.25j * s - (0.25 * s) ** 2)] * 2)


@pytest.mark.parametrize("size", [1, 2, 5, 9])
def test_squares_add_up_to_their_form_exactly(size):
    root = np.random.default_rng(size).integers(-(10**6), 10**6, (size, size)).astype(object)
    form = as_fmpq_array(root @ root.T * Fraction(1, 10**12))
    squares = sum_of_squares(form)
    assert (matrix_of_squares(squares) == form).all() and all(
        square.weight > 0 for square in squares
    )
    assert max(len(str(x)) for square in squares for x in (square.weight, *square.combination)) < 80


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("game_class", ["monotone", {"name": "bilinear", "mu": 0.5}])
def test_a_proof_compiles_alone_and_inside_a_paper(game_class):
    def règle_中(game, z, alpha, *, γ: str = r"50% \bye_$"):
        return z - alpha * game.xi(z - alpha * game.xi(z))

    shutil.copy(written("règle_中", game_class, règle_中).with_suffix(".tex"), "proof.tex")
    paper = (
        r"\documentclass{article}\usepackage{amsmath}\begin{document}\input{proof}\end{document}"
    )
    Path("paper.tex").write_text(paper)
    for name in ("proof", "paper"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
        assert subprocess.run(command, capture_output=True).returncode == 0
        assert Path(f"{name}.pdf").exists()
