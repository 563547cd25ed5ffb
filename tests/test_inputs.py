"""Inputs that break tools of this kind."""

import csv
import json
import os
import random
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    cli,
    cli_json,
    close,
    command_for,
    fate,
    iterates,
    minmax,
    process,
    refusal,
    run,
    write,
    xi_at,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import gamecli
from gamecli.bundled import bundled_configs
from gamecli.config import load

CLEAN = """\
game:
  players: [x, y]
  parameters: {c: 0.25}
  losses:
    - x*y + c*x^2
    - -x*y + c*y^2
algorithm: [gd, {name: co, gamma: 0.1}]
alpha: 0.1
iterations: 5
start: [1, 1]
"""


def with_formula(formula):
    return write(f"algorithm: gd\ngame:\n  players: [x, y]\n  minmax: {formula}\n")


def finals(config):
    return [r["final"] for r in cli_json("run", write(config), "--no-figures")["runs"]]


def test_first_steps_by_hand():
    close(
        iterates(minmax("x*y"), "omd", alpha=0.1, start=[1, 1], iterations=2)[1:],
        [[0.9, 1.1], [0.78, 1.18]],
    )
    close(
        iterates(minmax("x*y"), "cgd", alpha=0.2, start=[0.5, 0.5], iterations=2)[2],
        [0.258875739645, 0.628698224852],
    )
    close(iterates("tandem", "lola", alpha=0.1, start=[1, 0], iterations=1)[1], [1.04, 0.04])
    close(iterates("tandem", "la", alpha=0.1, start=[1, 0], iterations=1)[1], [1, 0])
    kinked = minmax("x*y+abs(x)-max(y,0)^2")
    close(iterates(kinked, "co", alpha=0.1, gamma=1, start=[2, 1], iterations=1)[1], [1.8, 0.8])


@pytest.mark.parametrize("engine", ["numpy", "numba"])
@pytest.mark.parametrize("players", [["x", "y"], [["x", "z"], "y"]])
def test_a_singular_solve_fails_that_run_alone(engine, players):
    game = {"players": players, "losses": ["x*y", "x*y"]}
    runs = run(
        game,
        ["cgd", {"name": "cgd", "alpha": 0.5}],
        alpha=1,
        iterations=3,
        patience=0,
        engine=engine,
    ).summary
    assert [(r["cause"], r["steps"]) for r in runs] == [("a singular linear system", 0), (None, 3)]


@pytest.mark.parametrize(
    "name", ["gamma", "beta", "lambda", "S", "N", "E", "I", "pi", "sin", "k", "if", "on", "no", "θ"]
)
def test_any_identifier_is_a_name(name):
    game = f"{{players: [x, y], parameters: {{{name}: 2}}, minmax: {name}*x*y}}"
    config = f"algorithm: gd\nalpha: 1\niterations: 1\nstart: [1, 1]\ngame: {game}"
    assert finals(config) == [[-1, 3]]


def test_a_name_with_two_meanings():
    config = write(
        {
            "game": minmax("sigma*x*y", parameters={"sigma": 2}),
            "algorithm": "keswani",
            "iterations": 5,
        }
    )
    assert "game.sigma or algorithm.sigma" in refusal("run", config, "--set", "sigma=1")
    resolved = load(config, "run", ["game.sigma=3", "algorithm.sigma=4"]).resolved
    assert (resolved["game"][0]["parameters"], resolved["algorithm"][0]["sigma"]) == (
        {"sigma": 3},
        4,
    )


@pytest.mark.parametrize(
    ("formula", "point", "xi"),
    [
        ("x*(2^3)", [1, 1], [8, 0]),
        ("y*(-x^2+2^3^2)", [3, 1], [-6, -503]),
        ("2^-1*x**2 - -y", [3, 1], [3, -1]),
        ("x² − y²", [3, 2], [6, 4]),
        ("x⁻¹ × y", [2, 4], [-1, -0.5]),
        ("where(x>1, sqrt(x), x)", [-1, 0], [1, 0]),
        ("where(x>1, 1/x, x)", [0, 0], [1, 0]),
        ("where(x>1, log(x), x)*y + where(x>1, y, log(-x))", [-1, 2], [1, 1]),
        ("softplus(x) - softplus(y)", [800, 0], [1, 0.5]),
        ("sigmoid(x) - sigmoid(y)", [-800, 40], [0, 4.248354255292e-18]),
        ("SIN(x) + Ln(y)", [0, 2], [1, -0.5]),
    ],
)
def test_formulas(formula, point, xi):
    np.testing.assert_allclose(xi_at(minmax(formula), point), xi, rtol=1e-12, atol=0)


def test_names_keep_their_digits_and_subscripts():
    close(xi_at({"players": ["x1", "y2"], "minmax": "x1*y2"}, [2, 3]), [3, -2])
    close(xi_at({"players": ["θ₁", "θ2"], "minmax": "θ1·θ₂"}, [2, 3]), [3, -2])


def test_constants_are_exact():
    c = 0.30000000000000004
    assert xi_at(minmax("c*x*y", parameters={"c": c}), [1, 1])[0] == c
    assert xi_at(minmax(f"{c}*x*y"), [1, 1])[0] == c
    assert xi_at(minmax("(0.1 + 0.2 - 0.3)*x"), [1, 1])[0] == 0


@pytest.mark.parametrize("engine", ["numpy", "numba"])
def test_constant_derivatives_in_a_batch(engine):
    for game, name in ((minmax("x*y"), "co"), (minmax("x + y"), "omd")):
        results = run(game, name, start={"normal": 20}, iterations=3, engine=engine)
        assert (
            results.summary[7]["final"]
            == fate(game, name, start=results.starts()[7], iterations=3)["final"]
        )


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("xy", "write x*y"),
        ("x(y-1)", "write x*("),
        ("2x", "write 2*x"),
        ("(x+1)(y-1)", "write )*("),
        ('len("abc")*x', "unknown function 'len'"),
        ("__import__(x)", "unknown function"),
        ("sinn(x)", "did you mean 'sin'"),
        ("x*z", "unknown name 'z'"),
        ("x.real", "'.'"),
        ("√x", "square root"),
        ("x*½", "one half"),
        ("0,5*x*y", "decimal comma"),
        ("“x*y”", "smart quotes"),
        ("(x*y", "add a ')'"),
        ("x*", "missing"),
        ("x/0", "divides by zero"),
        ("where(x, 1, 2)", "comparison"),
        ("1e999*x", "limit"),
        ("1e-99999999*x", "limit"),
        ("9^9^9^9", "the limit is"),
        ("x^(10^9)", "the limit is"),
        pytest.param("(" * 10_000 + "x" + ")" * 10_000, "the limit is 100", id="brackets"),
        pytest.param("-" * 10_000 + "x", "the limit is 100", id="signs"),
        pytest.param("x+" * 60_000 + "y", "the limit is 100,000", id="long"),
    ],
)
def test_bad_formulas(formula, words):
    message = refusal("run", with_formula(formula))
    assert words in message
    assert message.startswith("error: config.yaml:")


def test_a_long_sum_is_no_trouble():
    assert (
        xi_at(minmax(" + ".join(f"x^2*y/{n}" for n in range(1, 3)) + " + sin(x)" * 5000), [0, 0])[0]
        == 5000
    )


def test_yaml_numbers_survive_the_manifest():
    first = cli_json(
        "run", write("game: f2\nalgorithm: gd\nalpha: 1e-3\niterations: 1.0e3\nstart: [-.5, 010]")
    )
    config = json.loads(Path(first["directory"], "manifest.json").read_text())["config"]
    assert (config["algorithm"][0]["alpha"], config["algorithm"][0]["iterations"]) == (0.001, 1000)
    assert first["runs"][0]["start"] == [-0.5, 10]
    assert cli_json("run", write(json.dumps(config)), "--force") == first


@pytest.mark.parametrize(
    "name", [n for n, p in bundled_configs().items() if command_for(p) == "sweep"]
)
def test_resolving_a_resolved_config_changes_nothing(name):
    resolved = load(name, "sweep").resolved
    assert load(json.loads(json.dumps(resolved)), "sweep").resolved == resolved


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        "---\n# Übung\n" + CLEAN.replace("\n", "  # a note\n\n") + "...\n",
        CLEAN.replace("gamma: 0.1", "gamma: &a 0.1").replace("alpha: 0.1", "alpha: *a"),
        CLEAN.replace("{name: co, gamma: 0.1}", "{<<: {name: co, gamma: 5}, gamma: 0.1}"),
        CLEAN.replace("gd", "GDA")
        .replace("name: co", "Name: CO")
        .replace("alpha", "Alpha")
        .replace("losses", "LOSSES"),
        CLEAN.replace("alpha", "α")
        .replace("gamma", "γ")
        .replace("x", "θ")
        .replace("c*", "λ*")
        .replace("{c:", "{λ:"),
        CLEAN.replace("- x*y + c*x^2", "- |\n      x*y\n      + c*x^2").replace(
            "+ c*y^2", "\n      + c*y^2"
        ),
        CLEAN.replace("0.25", '"1/4"').replace("alpha: 0.1", "alpha: '.1'")
        + "seed:\nfigures: []\n",
    ],
)
def test_files_as_people_save_them(saved):
    assert finals(saved) == finals(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("  players", "\tplayers", 2, "a tab"),
        ("  parameters", "\u00a0\u00a0parameters", 3, "non-breaking space"),
        ("alpha: 0.1", "alpha: 0,01", 8, "write a point"),
        ("c: 0.25", "c: 0,25", 3, "write a point"),
        ("alpha: 0.1", "alpha:0.1", 8, "space after the colon"),
        ("alpha: 0.1", "alpha = 0.1", 8, "key: value"),
        ("alpha: 0.1", "alpha: .nan", 8, "not a finite number"),
        ("alpha: 0.1", "alpha: -1", 8, "greater than 0"),
        ("alpha: 0.1", "alpha: 1/k", 8, "k starts at 0"),
        ("alpha: 0.1", "alpha: {per_player: [1, 2, 3]}", 7, "one for each player"),
        ("alpha: 0.1", "alpha: !!python/name:os.system", 8, "no YAML tags"),
        ("[gd,", "[“gd”,", 7, "smart quotes"),
        ("[gd,", "[gdd,", 7, "did you mean 'gd'"),
        ("[gd,", "[momentum,", 7, "`beta` is required"),
        ("[gd,", "[keswani,", 7, "minmax"),
        ("gamma: 0.1", "gama: 0.1", 7, "did you mean 'gamma'"),
        ("iterations", "iteratons", 9, "did you mean 'iterations'"),
        ("iterations: 5", "iterations: 2.5", 9, "whole number"),
        ("iterations: 5", "iterations: 1e12", 9, "the limit is"),
        ("iterations: 5", "iterations: 1e9", 9, "record_every"),
        ("iterations: 5", "iterations: 5\nalpha: 2", 10, "also given at config.yaml:8"),
        ("[1, 1]", "[1, 1, 1]", 10, "give 2"),
        ("[1, 1]", "[1, inf]", 10, "not a finite number"),
        ("[1, 1]", "{normal: 1e6}", 10, "gamecli sweep"),
        ("[1, 1]", "{grid: 3, range: [1, 0]}", 10, "low end"),
        (
            "losses:\n    - x*y + c*x^2\n    - -x*y + c*y^2",
            "losses: [max(x, y), -x*y]",
            4,
            "quotes",
        ),
        ("    - -x*y + c*y^2\n", "", 4, "give 2, one for each player"),
        ("{c: 0.25}", "{c: 1, x: 2}", 3, "declared twice"),
        ("{c: 0.25}", "{c: 1}\n  bounds: {z: [0, 1]}", 4, "unknown variable"),
        ("{c: 0.25}", "{c: 1}\n  ball: 1\n  simplex: true", 5, "keep one"),
        ("start:", "figures: [surface]\nstart:", 10, "min-max game"),
        ("start:", "plugin: evil.py\nstart:", 10, "unknown key"),
    ],
)
def test_near_misses_name_the_line_and_the_cause(old, new, line, words):
    message = refusal("run", write(CLEAN.replace(old, new)))
    assert message.startswith(f"error: config.yaml:{line}: ")
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(9)),
            "aliases expanded",
        ),
        ("a: " + "[" * 10_000, "nesting"),
        ("a: &a [*a]", "no anchor"),
        ("#" * 1_000_001, "bytes"),
        ("# caf\xe9\n".encode("latin-1") + CLEAN.encode(), "save the file as UTF-8"),
        ("", "`game` is required"),
        ("- 1", "expected a mapping"),
        (
            json.dumps(
                {
                    "algorithm": "gd",
                    "game": {"players": [f"x{i}" for i in range(201)], "field": ["1"] * 201},
                }
            ),
            "variables",
        ),
    ],
    ids=range(8),
)
def test_bad_files(text, words):
    assert words in refusal("run", write(text))


def test_set_beats_an_entrys_own_value():
    config = write(
        {
            "game": ["market_sigma", "bilinear"],
            "algorithm": [{"name": "co", "alpha": 1, "gamma": 2}, "gd"],
            "sweep": {"gamma": [1, 2]},
        }
    )
    changes = [
        "alpha=0.5",
        "gamma=3",
        "sigma=0.05",
        "start.normal=7",
        "start.std=2",
        "seed=4",
        "sweep.game.c=[1, 2]",
    ]
    resolved = load(config, "sweep", changes).resolved
    assert [(a["alpha"], a.get("gamma")) for a in resolved["algorithm"]] == [(0.5, 3), (0.5, None)]
    assert resolved["game"][0]["parameters"] == {"sigma": 0.05}
    assert (resolved["start"], resolved["seed"], resolved["sweep"]) == (
        {"normal": 7, "std": 2},
        4,
        {"game.c": [1, 2]},
    )
    assert "did you mean 'alpha'" in refusal("run", config, "--set", "alhpa=1")
    assert "KEY=VALUE" in refusal("run", config, "--set", "alpha")


def test_set_changes_the_kind_of_start():
    for name in ("letcher-market", "gupta-f1"):
        resolved = load(name, "run", ["start.range=[0, 1]", "start.grid=3"]).resolved
        assert resolved["start"] == {"grid": 3, "range": [[0, 1]]}


def test_rules_nested_past_the_limit():
    entry = "gd"
    for _ in range(6):
        entry = {"name": "lookahead_minmax", "inner": 100, "base": entry}
    assert "inner steps" in refusal("run", write({"game": minmax("0"), "algorithm": entry}))


def test_a_step_past_the_limit():
    entry = {"name": "lookahead_minmax", "inner": 1000, "base": "flow"}
    assert "operations in one step" in refusal("run", write({"game": "ipd", "algorithm": entry}))


def test_labels_tell_entries_apart():
    games = [minmax("x*y"), minmax("x^2"), "bilinear", {"name": "bilinear", "parameters": {"c": 2}}]
    entries = ["GDA", {"name": "co", "gamma": 1}, "co", {"name": "eg", "label": "mine"}]
    resolved = load({"game": games, "algorithm": entries}, "run").resolved
    assert [g["label"] for g in resolved["game"]] == [
        "custom #1",
        "custom #2",
        "bilinear (c=1)",
        "bilinear (c=2)",
    ]
    assert [a["label"] for a in resolved["algorithm"]] == [
        "gd",
        "co (gamma=1)",
        "co (gamma=0.01)",
        "mine",
    ]


def test_an_edited_formula_is_never_stale():
    (home := Path("home")).mkdir(mode=0o555)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    for formula, expected in (("x*y", [0.9, 1.1]), ("10*x*y", [0, 2])):
        config = write(
            {
                "game": minmax(formula),
                "algorithm": "gd",
                "alpha": 0.1,
                "iterations": 1,
                "start": [1, 1],
            }
        )
        result = process(
            "run",
            config,
            "--json",
            "--engine",
            "numba",
            "--no-figures",
            env=environment | {"HOME": str(home.resolve())},
        )
        close(json.loads(result.stdout)["runs"][0]["final"], expected)
    assert not list(home.iterdir())


@pytest.mark.parametrize("name", ["a$b_{", "$x$", "<b>x</b>", "=1+1", "../x", "_x"])
def test_text_stays_text(name):
    games = [minmax("x*y", name=name), "f2"]
    figure = {"format": "svg", "layout": "overlay", "name": name}
    config = write(
        {
            "game": games,
            "algorithm": {"name": "gd", "label": name},
            "iterations": 3,
            "figures": [figure],
        }
    )
    assert cli_json("run", config, "--out", "inner/out")["runs"][0]["game"] == name
    assert {path.parent for path in Path().rglob("*") if path.is_file()} == {
        Path(),
        Path("inner/out"),
    }
    with Path("inner/out/summary.csv").open() as file:
        assert next(csv.DictReader(file))["game"] == ("'=1+1" if name == "=1+1" else name)
    escaped = name.replace("<", "&lt;").replace(">", "&gt;")
    texts = [path.read_text() for path in Path("inner/out").glob("*.svg")]
    assert any(f">{escaped}</text>" in text and f">{escaped}: " in text for text in texts)


PIECES = [
    *"xy+-*/^(),<>=. 019e",
    "**",
    "sin(",
    "max(",
    "where(",
    "log(",
    "1e308",
    "²",
    "−",
    "pi",
    "9^9",
]


@settings(max_examples=1500)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.text(max_size=8)))
def test_any_formula_is_read_or_refused(formula):
    try:
        xi = xi_at(minmax(formula), [0.3, 0.7])
    except gamecli.InputError as error:
        assert str(error).startswith("test: ")
    else:
        assert xi.shape == (2,)


SAMPLES = [
    CLEAN,
    """\
game: [{name: market_sigma, parameters: {sigma: 0.05}}, f1]
algorithm:
  - {name: lookahead_minmax, base: {name: adam}}
  - {name: agd, repeats: [1, 2], alpha: 1/(k + 1)}
start: {uniform: 2, range: [-1, 1]}
sweep: {alpha: {log: [0.1, 1], count: 2}, inner: [1]}
""",
    """\
game: {players: [[a, b], c], let: {g: a*b}, field: [g, c, a], bounds: {c: [0, inf]}}
algorithm: eg
alpha: {per_player: [0.1, 0]}
region: [-1, 1]
figures: [{kind: curves, size: 4x3, point: [1, 2, 3]}]
""",
]
JUNK = [
    "",
    "~",
    "[]",
    "{}",
    "[[]]",
    "{a: b}",
    "[1, [2]]",
    "-1",
    "0",
    "1e400",
    "1e-400",
    "x",
    "k",
    "'",
    ":",
    "\t",
    "&a",
    "*a",
    "? ",
    "true",
    "\x00",
    "\n",
]


@pytest.mark.parametrize("seed", range(4))
def test_any_config_is_run_or_refused(seed):
    rng, statuses = random.Random(seed), set()
    for _ in range(150):
        words = re.split(r"([\s,:\[\]{}]+)", rng.choice(SAMPLES))
        for _ in range(rng.choice([1, 1, 2])):
            words[rng.randrange(len(words))] = rng.choice([*JUNK, *rng.choices(words, k=10)])
        command = rng.choice(["run", "sweep"])
        result = cli(
            command,
            write("".join(words)),
            "--no-figures",
            "--set",
            "iterations=2",
            "--engine",
            "numpy",
        )
        assert result.exit_code == 0 or (
            result.exit_code == 2 and "config.yaml:" in result.stderr
        ), result.stderr
        statuses.add(result.exit_code)
    assert statuses == {0, 2}
