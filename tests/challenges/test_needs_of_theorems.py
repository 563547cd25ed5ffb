"""Each need of `challenge`'s proofs: a rule that breaks it, beside one that only seems to."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, write

import gamecli
from gamecli import join, log, maximum, norm, sqrt, where
from gamecli.certificates.needs import NotShown, passes
from gamecli.certificates.on_classes.classes import GameClass
from gamecli.challenges.cases import Case, TraceCache
from gamecli.challenges.routes import decide
from gamecli.challenges.searches.dimensions import check_steps_across_sizes
from gamecli.config import load

STRONGLY_MONOTONE = {"name": "strongly_monotone", "mu": 0.5}
BILINEAR = {"name": "bilinear", "mu": 0.5}


def found_for(algorithm, game_class=STRONGLY_MONOTONE, alpha=0.25):
    plugins = [gamecli.rule(algorithm)] if callable(algorithm) else []
    config = {"algorithm": plugins[0].name if plugins else algorithm, "classes": game_class}
    (cell,) = load(config | {"alpha": alpha}, "challenge", plugins=plugins).cells
    return decide(Case.of(cell, TraceCache()))


def extragradient_with(change):
    def changed(game, z, alpha):
        alpha = change(game, z, alpha)
        return z - alpha * game.xi(z - alpha * game.xi(z))

    return changed


@pytest.mark.parametrize("game_class", [STRONGLY_MONOTONE, BILINEAR])
@pytest.mark.parametrize(
    "change",
    [
        lambda game, z, alpha: -alpha if len(z) > 10 else alpha,
        lambda game, z, alpha: 9 * alpha if z.size > 10**6 else alpha,
        lambda game, z, alpha: alpha * (game.players[0].stop % 7 != 0),
        lambda game, z, alpha: where((0 * z + 1).sum() > 20, 0 * alpha, alpha),
        lambda game, z, alpha: join(alpha[:30], -alpha[30:]),
    ],
)
def test_a_rule_that_reads_the_dimension_is_not_proved(change, game_class):
    found = found_for(extragradient_with(change), game_class)
    assert found.verdict == "open" and "number of variables" in found.reason


@pytest.mark.parametrize("game_class", [STRONGLY_MONOTONE, BILINEAR])
def test_a_rule_that_reads_the_dimension_harmlessly_is_proved(game_class):
    rule = extragradient_with(lambda game, z, alpha: alpha * np.ones(len(z)))
    assert found_for(rule, game_class).verdict == "proved"


def test_each_case_is_compared_across_sizes_at_its_own_settings():
    def change(game, z, alpha):
        return alpha + maximum(alpha - 0.25, 0) * max(0, len(z) - 8)

    config = {"algorithm": "changed", "classes": "monotone", "sweep": {"alpha": [0.2, 0.5]}}
    cells = load(config, "challenge", plugins=[gamecli.rule(extragradient_with(change))]).cells
    shared = TraceCache()
    assert [decide(Case.of(cell, shared)).verdict for cell in cells] == ["proved", "open"]


@pytest.mark.parametrize(("L", "alpha"), [(1e12, 5e-13), (1, 1e-13), (1e-12, 5e11)])
def test_no_scale_hides_that_a_rule_reads_the_dimension(L, alpha):
    rule = extragradient_with(lambda game, z, alpha: alpha * max(1, len(z) / 8))
    assert found_for(rule, {"name": "monotone", "L": L}, alpha).verdict == "open"


def test_a_long_memory_does_not_hide_that_a_rule_reads_the_dimension():
    def late(game, z, alpha, memory):
        xi = old = game.xi(z)
        for i in range(3):
            older = memory.recall(f"xi{i}", first=0 * z)
            memory.keep(f"xi{i}", old)
            old = older
        return z - alpha * xi - alpha * (0.1 if len(z) <= 8 else 5) * old

    assert "number of variables" in found_for(late, alpha=0.2).reason


@pytest.mark.slow
def test_no_built_in_rule_that_the_atlas_proves_depends_on_the_dimension():
    for cell in load("atlas", "challenge", {"classes": BILINEAR}).cells:
        case = Case.of(cell, TraceCache())
        if case.is_linear_method or decide(case).proof:
            assert passes(check_steps_across_sizes, case), cell.label


def optimism_from(first):
    def optimistic(game, z, alpha, memory):
        xi = game.xi(z)
        last = memory.recall("xi", first=first(z, xi))
        return z - alpha * (2 * memory.keep("xi", xi) - last)

    return optimistic


@pytest.mark.parametrize("game_class", [STRONGLY_MONOTONE, BILINEAR])
@pytest.mark.parametrize(
    ("first", "verdict"),
    [
        (lambda z, xi: log(z), "open"),
        (lambda z, xi: xi / norm(xi), "open"),
        (lambda z, xi: log(1 + z * z), "proved"),
        (lambda z, xi: where(xi > 0, 1 / xi, 0), "proved"),
    ],
)
def test_a_theorem_needs_a_first_memory_at_every_start(first, verdict, game_class):
    found = found_for(optimism_from(first), game_class)
    assert found.verdict == verdict and (verdict == "proved" or "first memory" in found.reason)


def cancelled(game, z, alpha):
    return (z + log(z) - alpha * game.xi(z - alpha * game.xi(z))) - log(z)


def switched_off(game, z, alpha, *, weight=0.0):
    return z - alpha * game.xi(z - alpha * game.xi(z)) + weight * sqrt(z)


@pytest.mark.parametrize("game_class", [STRONGLY_MONOTONE, BILINEAR])
@pytest.mark.parametrize("rule", [cancelled, switched_off])
@pytest.mark.parametrize("alpha", [0.25, 3])
def test_a_step_that_simplifying_makes_defined_gets_no_verdict(rule, alpha, game_class):
    assert found_for(rule, game_class, alpha).verdict == "open"


def test_a_run_at_rest_is_spurious_and_a_run_that_flips_cycles():
    assert found_for("eg_adaptive", "monotone", 0.5).failure == "spurious"
    assert found_for({"name": "adam", "beta1": 0}, "monotone", 0.5).failure == "cycles"


def test_a_longer_period_does_not_turn_a_rest_into_a_cycle():
    found = found_for("hgd", "coercive", 0.01)
    longer = replace(found.refutation.witness, period=3)
    assert longer.check(found.case.settings, found.case.game_class) == "spurious"


@pytest.mark.parametrize(
    ("name", "constants", "inside", "outside"),
    [
        ("strongly_convex", {"mu": 1, "L": 3}, (1, 3), [(0.99, 3), (1, 3.01)]),
        ("strongly_monotone", {"mu": 1, "L": 3}, (1, 3), [(0.99, 3), (1, 3.01)]),
        ("cocoercive", {"L": 3}, (0, 3), [(-0.01, 3), (0, 3.01)]),
        ("weak_minty", {"rho": 1, "L": 3}, (-3, -1), [(-3, -0.99), (-1, 1)]),
    ],
)
def test_a_class_admits_the_slopes_that_its_sentence_does(name, constants, inside, outside):
    game_class = GameClass.from_json({"name": name, **constants})
    assert game_class.admits_slopes(*map(Fraction, inside))
    assert not any(game_class.admits_slopes(*map(Fraction, ends)) for ends in outside)


def test_no_proof_serves_a_class_of_another_kind():
    found = found_for("eg")
    for name in ("bilinear", "coercive"):
        other = GameClass.from_json(found.case.game_class.as_json() | {"name": name})
        with pytest.raises(NotShown, match="wrong kind"):
            found.proof.witness.check(found.case.settings, other, None)
    with pytest.raises(ValueError, match="unknown"):
        GameClass.from_json({"name": "monotonic", "L": 1})


def test_close_settings_have_a_row_each_in_full():
    config = {"algorithm": "eg", "classes": "monotone", "sweep": {"alpha": [0.99996, 1.00004]}}
    result = cli("challenge", write(config), "--out", "found", "--no-figures")
    for text in (result.stdout, Path("found/table.md").read_text("utf-8")):
        rows = [row for row in text.splitlines() if "alpha=" in row]
        assert "0.99996" in rows[0] and "proved" in rows[0]
        assert "1.00004" in rows[1] and "refuted" in rows[1]


@pytest.mark.parametrize(
    ("axes", "boundaries"),
    [({"alpha": [0.3, 0.4]}, []), ({"alpha": [0.3, 2], "game.L": [1, 2]}, None)],
)
def test_no_boundaries_means_that_no_verdict_changes(axes, boundaries):
    config = {"algorithm": "eg", "classes": "monotone", "sweep": axes}
    assert gamecli.challenge(config, out="found")["boundaries"] == boundaries
