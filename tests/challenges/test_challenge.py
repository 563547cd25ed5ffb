"""`challenge`: reference verdicts, random rules against runs, and lies in its certificates."""

import copy
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import yaml
from flint import fmpq, fmpq_poly
from helpers import cases, cli, cli_json, refusal, write
from matplotlib.figure import Figure
from random_cases import general, random_settings

import gamecli
from gamecli.certificates.check import verdicts
from gamecli.certificates.on_classes.quadratic import XiRecurrence
from gamecli.challenges.cases import Case, TraceCache
from gamecli.challenges.routes import PROOF_ROUTES, REFUTATION_ROUTES, decide
from gamecli.config import load

STRONGLY_MONOTONE = {"name": "strongly_monotone", "mu": 0.1, "L": 1}
MONOTONE = {"name": "monotone", "L": 1}


def challenge(algorithm, own, plugins=(), **config):
    config = {"algorithm": algorithm, "classes": [own], **config}
    return gamecli.challenge(config, plugins=plugins, out="found", force=True)["verdicts"][0]


def certificate():
    return json.loads(Path("found/certificate.json").read_text("utf-8"))


def holds(stored):
    return [own.holds for own in verdicts(stored)] == [True]


def fails_when_run(verdict, plugins=()):
    results = gamecli.run(verdict["config"], plugins=plugins, force=True, out="ran")
    (run,) = results.summary
    return run["outcome"] in ("diverged", "cycle", "torus") or run["critical"] is False


def has_no_opposite(verdict, config, plugins=()):
    case = Case.of(load(config, "challenge", plugins=plugins).cells[0], TraceCache())
    return (
        decide(case, REFUTATION_ROUTES if verdict["verdict"] == "proved" else PROOF_ROUTES).verdict
        == "open"
    )


@pytest.mark.parametrize("case", cases("challenge"))
def test_reference_verdicts(case):
    (found,) = gamecli.challenge(case["config"], out="found")["verdicts"]
    assert found["verdict"] == case["truth"] and has_no_opposite(found, case["config"])
    if case.get("rate"):
        assert found["lower"] <= found["rate"] <= case["rate"] + 0.003
        assert case["floor"] <= found["rate"]
    assert holds(certificate())
    assert (
        fails_when_run(found) if found["config"] else "Theorem" in Path(found["proof"]).read_text()
    )


def test_most_random_rules_are_decided_and_none_both_ways():
    rng, kinds, shared = np.random.default_rng(0), [], TraceCache()
    for name in ["strongly_convex", "strongly_monotone", "monotone", "cocoercive"] * 6:
        game_class = {"name": name} | ({"mu": 0.2} if name.startswith("strongly") else {})
        algorithm = {"name": "general", **random_settings(rng)}
        config = {"algorithm": algorithm, "classes": game_class}
        (cell,) = load(config, "challenge", plugins=[gamecli.rule(general)]).cells
        kinds.append(decide(case := Case.of(cell, shared)).verdict)
        assert (
            decide(case, REFUTATION_ROUTES if kinds[-1] == "proved" else PROOF_ROUTES).verdict
            == "open"
        )
    assert kinds.count("open") <= 0.1 * len(kinds) < min(map(kinds.count, ("proved", "refuted")))


@pytest.mark.parametrize(
    ("algorithm", "own", "threshold"),
    [
        ("gd", STRONGLY_MONOTONE, 0.2),
        ("eg", {"name": "monotone", "L": 4}, 0.25),
        ("omd", MONOTONE, 3**-0.5),
    ],
)
def test_a_boundary_closes_on_the_known_threshold(algorithm, own, threshold):
    config = {"algorithm": algorithm, "classes": own, "sweep": {"alpha": [0.11, 0.7]}}
    (edge,) = gamecli.challenge(config, out="found")["boundaries"]
    assert edge["proved"] <= threshold <= edge["refuted"] < edge["proved"] + 0.003
    assert all(own.holds for own in verdicts(certificate()))


def test_nesterovs_rate_is_no_worse_than_his_bound():
    own = {"name": "strongly_convex", "mu": 1, "L": 100}
    found = challenge({"name": "nesterov", "beta": "9/11", "alpha": "1/L"}, own)
    assert 0.8999 <= found["lower"] <= 0.9 < found["rate"] < np.sqrt(1 - 0.1)


@pytest.mark.parametrize(
    ("algorithm", "alpha", "own", "outcome"),
    [
        ("gd", 1e-7, "monotone", "diverges"),  # by a factor of 1 + 5e-15
        ("agd", 1.9, {"name": "bilinear", "mu": 1}, "cycles"),
        ("eg", "1/sqrt(2)", "monotone", "proved"),
        ("gd", "1/(k + 1)", "coercive", "open"),
    ],
)
def test_verdicts_at_the_edges(algorithm, alpha, own, outcome):
    found = challenge(algorithm, own, alpha=alpha)
    assert (found["failure"] or found["verdict"]) == outcome


@pytest.mark.parametrize(
    ("roots", "failure"),
    [
        ([-1, -1], "diverges"),
        ([2, "1/2"], "diverges"),
        ([-1, "1/2"], "cycles"),
        ([1, "1/2", 0], "spurious"),
        (["99/100", "-1/2"], None),
    ],
)
def test_a_recurrences_roots_name_its_failure(roots, failure):
    polynomial = math.prod(fmpq_poly([-fmpq(root), 1]) for root in roots)
    assert XiRecurrence(polynomial.coeffs()).failure == failure


def by_size(game, z, alpha):
    return z - alpha * len(z) * game.xi(z)


def clipped(game, z, alpha):
    return z - alpha * gamecli.clip(game.xi(z), -1, 1)


def leaky(game, z, alpha):
    return 0.99 * z - alpha * game.xi(z)


@pytest.mark.parametrize(
    "algorithm",
    [
        "by_size",
        "clipped",
        "leaky",
        "eag",
        {"name": "gd", "noise": 0.1},
        {"name": "gd", "alpha": "0.1/(k + 1)^2"},
    ],
)
def test_what_is_no_fixed_linear_method_is_not_proved(algorithm):
    own = {"name": "strongly_convex", "mu": 0.5}
    found = challenge(algorithm, own, [by_size, clipped, leaky], alpha=0.1)
    assert found["verdict"] == "open" and found["reason"]


def setting(name, value):
    return lambda claim: claim["settings"].update({name: value})


def constant(name, value):
    return lambda claim: claim["class"].update({name: value})


def witness(**changes):
    return lambda claim: claim["refutation"].update(changes)


def flip_a_weight(claim):
    """The least of the last ten, and so slightly that every form stays definite."""
    unknowns = claim["proof"]["unknowns"]
    unknowns[min(range(-10, 0), key=lambda i: Fraction(unknowns[i]))] = "-1e-12"


def nudge_the_form(claim):
    unknowns = claim["proof"]["unknowns"]
    unknowns[0] = str(Fraction(unknowns[0]) + Fraction(1, 10**12))


BENT = (
    {"name": "momentum", "beta": "4/9", "alpha": "1/9"},
    {"name": "strongly_convex", "mu": 1, "L": 25},
)
LIES = {
    "rate": (
        ({"name": "eg", "alpha": 0.5}, STRONGLY_MONOTONE),
        [
            lambda claim: claim.update(rate=0.95),
            lambda claim: claim.update(lower=0.96),
            setting("alpha", 1.2),
            constant("mu", "1/20"),
            constant("L", "3"),
            constant("name", "coercive"),
            flip_a_weight,
            lambda claim: claim["proof"].update(unknowns=["0"] * len(claim["proof"]["unknowns"])),
        ],
    ),
    "no rate": (
        ({"name": "omd", "alpha": 0.57}, MONOTONE),
        [
            setting("alpha", 0.58),
            setting("alpha", 0),
            nudge_the_form,
            lambda claim: claim.update(rate=0.999),
            lambda claim: claim["class"].update(name="weak_minty", rho="1/2"),
        ],
    ),
    "bilinear": (
        ({"name": "co", "gamma": 0.5, "alpha": 0.79}, {"name": "bilinear", "mu": 0.2}),
        [setting("alpha", 0.81), lambda claim: claim.update(rate=0.9967), constant("mu", "0")],
    ),
    "linear game": (
        ({"name": "gd", "alpha": 0.21}, STRONGLY_MONOTONE),
        [
            setting("alpha", 0.19),
            constant("mu", "1/5"),
            constant("L", "1/2"),
            constant("name", "strongly_convex"),
            witness(start=[0, 0]),
            lambda claim: claim.update(failure="cycles"),
            lambda claim: claim.update(verdict="proved"),
        ],
    ),
    "cycle": (
        BENT,
        [
            constant("L", "24"),
            constant("mu", "2"),
            setting("beta", 0.1),
            witness(period=2),
            witness(lead=1),
            witness(game={"players": ["x", "y"], "minmax": "x*y"}),
        ],
    ),
    "flip": (
        ({"name": "adam", "beta1": 0}, {"name": "strongly_convex", "mu": 1, "L": 10}),
        [witness(start=[0, 0]), witness(start=[1, 1]), witness(directions=[]), constant("L", "5")],
    ),
    "trap": (
        ("gd", "coercive"),
        [witness(start=[0, 0]), setting("alpha", 0.5), constant("name", "bilinear")],
    ),
    "rest": (("hgd", "coercive"), [witness(start=[1, 0]), setting("alpha", 5)]),
}


@pytest.mark.parametrize("name", LIES)
def test_a_false_claim_is_refused(name):
    (algorithm, own), lies = LIES[name]
    challenge(algorithm, own)
    true = certificate()
    assert holds(true)
    for number, lie in enumerate(lies):
        false = copy.deepcopy(true)
        false["challenges"][0]["lower"] = None  # so that the verdict itself is what fails
        lie(false["challenges"][0])
        assert not holds(false), number


def test_the_command_writes_runnable_counterexamples_and_their_figures():
    config = {
        "algorithm": [{"name": "gd", "label": "50% $gd_"}, "eg"],
        "alpha": 0.5,
        "classes": MONOTONE,
    }
    found = cli_json("challenge", write(config))
    refuted, proved = found["verdicts"]
    assert Path(refuted["config"]).with_suffix(".png").exists()
    assert cli_json("run", refuted["config"], "--no-figures")["runs"][0]["outcome"] == "diverged"
    assert (
        Fraction(str(yaml.safe_load(Path(refuted["config"]).read_text())["algorithm"]["alpha"]))
        == 0.5
    )
    assert "Lipschitz" in Path(proved["proof"]).with_suffix(".tex").read_text()
    assert r"50\% \$gd\_" in Path(found["directory"], "table.tex").read_text()
    assert cli("verify", "--check", f"{found['directory']}/certificate.json").exit_code == 0


@pytest.mark.parametrize(
    ("axes", "figure"),
    [({"alpha": [0.1, 0.3]}, "rates"), ({"alpha": [0.1, 0.3], "game.mu": [0.1, 0.2]}, "map")],
)
def test_a_sweep_has_a_verdict_for_each_cell(axes, figure):
    config = {"algorithm": "gd", "classes": STRONGLY_MONOTONE, "sweep": axes}
    found = cli_json("challenge", write(config), "--out", "found")
    for own in found["verdicts"]:
        is_under = own["settings"]["alpha"] < 2 * own["settings"].get("game.mu", 0.1)
        assert own["verdict"] == ("proved" if is_under else "refuted")
    assert len(found["verdicts"]) == 2 * len(axes) and Path(f"found/{figure}.png").exists()


def test_the_chart_of_rates_fits_them_and_crosses_one_nowhere(monkeypatch):
    drawn, save = [], Figure.savefig

    def note(figure, *arguments, **options):
        drawn.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", note)
    own = {"name": "bilinear", "mu": 0.1, "L": 1}
    config = {"algorithm": "omd", "classes": own, "sweep": {"alpha": [0.3, 0.5, 1.1]}}
    best = cli_json("challenge", write(config), "--out", "found")["verdicts"][1]["rate"]
    (axes,) = drawn[0].axes
    assert best - (1 - best) < axes.get_ylim()[0] < best
    (attained,) = (line.get_ydata() for line in axes.lines if "attained" in line.get_label())
    assert np.nanmin(attained) < 1 < np.nanmax(attained)
    assert not any((attained[:-1] < 1) & (attained[1:] > 1))


def test_edited_files_and_other_results_are_kept():
    path = write({"algorithm": "eg", "classes": MONOTONE})
    proof = Path(cli_json("challenge", path, "--out", "found")["verdicts"][0]["proof"])
    assert "another config" in refusal("challenge", path, "--out", "found", "--set", "alpha=0.3")
    proof.write_text(edited := proof.read_text() + "My own remark.")
    cli_json("challenge", path, "--out", "found")
    assert Path("found/earlier-1/proofs", proof.name).read_text() == edited
    assert proof.read_text() == edited.removesuffix("My own remark.")


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        (None, "`classes` is required"),
        ("monotonic", "monotone"),
        ({"name": "strongly_monotone"}, "needs `mu`"),
        ({"name": "strongly_monotone", "mu": 2, "L": 1}, "mu from 0 to L"),
        ({"name": "monotone", "rho": 1}, "rho"),
    ],
)
def test_a_bad_class_is_refused(classes, cause):
    assert cause in refusal("challenge", write({"algorithm": "gd", "classes": classes}))
