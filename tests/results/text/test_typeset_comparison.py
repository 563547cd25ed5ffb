"""A comparison's table shows the spread over seeds, the best in bold, and mathematics."""

from pathlib import Path

import numpy as np
import pytest
from helpers import minmax

import gamecli


def table_lines(name):
    """Return the lines of a stored table that are about `gd` or `eg`."""
    lines = Path("out", name).read_text().splitlines()
    return [line for line in lines if {"gd", "eg"} & set(line.split())]


def compare(**settings):
    """Compare gd and eg on a rotation that eg damps faster, from five random starts."""
    config = {"game": minmax("x*y + (x^2 - y^2)/10"), "algorithm": ["gd", "eg"], "alpha": 0.1}
    compare_config = {"budget": 2000, "seeds": 5, "tune": {"alpha": [0.01, 0.5, 3]}} | settings
    return gamecli.compare(config | {"start": {"normal": 1}, "compare": compare_config}, out="out")


@pytest.mark.parametrize("seeds", [4, 5])
def test_quartiles_are_those_of_the_stored_runs(seeds):
    results = compare(seeds=seeds)
    finals = results.curves("gd").measures["residual"][:, -1]
    assert results.summary[0]["final_quartiles"] == pytest.approx(np.quantile(finals, [0.25, 0.75]))
    low, high = results.summary[0]["final_quartiles"]
    assert rf"\[{low:.3g}, {high:.3g}\]" in table_lines("table.md")[0]


@pytest.mark.parametrize(("settings", "bold_column"), [({}, -2), ({"target": 1e-6}, -3)])
def test_only_the_result_that_won_is_bold(settings, bold_column):
    compare(**settings)
    loser, winner = table_lines("table.md")
    assert "**" not in loser and winner.count("**") == 2
    assert "**" in winner.split("|")[bold_column]
    assert [r"\boldmath" in line for line in table_lines("table.tex")] == [False, True]


def test_each_value_of_across_has_its_own_winner():
    compare(tune={}, across={"alpha": [0.01, 0.5]})  # At a small rate, eg's second call is wasted.
    assert ["**" in line for line in table_lines("table.md")] == [True, False, False, True]


def test_settings_and_powers_of_ten_are_mathematics():
    compare()
    _, winner = table_lines("table.tex")
    assert r"$\alpha = 0.5$" in winner and r"\times 10^{-" in winner and "e-" not in winner


def test_latex_names_the_game_only_if_there_are_several():
    compare()
    assert "custom" not in Path("out/table.tex").read_text()
    config = {"game": ["bilinear", "f2"], "algorithm": "eg", "compare": {"budget": 10}}
    gamecli.compare(config, out="two")
    assert "bilinear & eg" in Path("two/table.tex").read_text()


@pytest.mark.parametrize(
    ("formula", "is_mathematics"),
    [
        (r"$\alpha_k = \frac{1}{\sqrt{k}}$", True),
        (r"$\input{secret}$", False),
        (r"$^^5cinput{secret}$", False),
        (r"$a}{b$", False),
        (r"$a & b % c$", False),
    ],
)
def test_only_a_plain_formula_that_was_asked_for_reaches_latex(formula, is_mathematics):
    for math in (False, True):
        config = {"game": "bilinear", "algorithm": {"name": "eg", "label": f"EG_1, {formula}"}}
        gamecli.compare(config | {"compare": {"budget": 10, "math": math}}, out="out", force=True)
        table = Path("out/table.tex").read_text()
        assert (formula in table) == (math and is_mathematics) and r"EG\_1" in table
