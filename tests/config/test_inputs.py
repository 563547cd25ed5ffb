"""Configs that break tools of this kind."""

import csv
import json
import os
import random
import re
from pathlib import Path

import pytest
from helpers import (
    CLEAN,
    cli,
    cli_json,
    close,
    command_for,
    minmax,
    process,
    refusal,
    write,
)

from gamecli.bundled import bundled_configs
from gamecli.config import load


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
