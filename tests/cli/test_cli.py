import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import PROGRAM, cli, cli_json, command_for, process, refusal, write

from gamecli.bundled import bundled_configs
from gamecli.cli import main
from gamecli.config import load


@pytest.mark.parametrize("command", main.commands)
def test_each_commands_help_has_an_example(command):
    assert f"  gamecli {command}" in cli(command, "--help").stdout.partition("Example")[2]


def test_help_imports_nothing_heavy():
    code = "import sys, gamecli.cli; print(*{'numpy', 'sympy', 'pydantic'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
    assert process("--version").stdout.startswith("gamecli, version ")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(("flags", "is_shown"), [([], True), (["--quiet"], False)])
def test_a_terminal_gets_a_progress_bar(flags, is_shown):
    ours, theirs = os.openpty()
    subprocess.run([*PROGRAM, "verify", "--only", "d-xi", *flags], stderr=theirs, check=True)
    os.write(theirs, b"end")
    assert (b"claims/s" in os.read(ours, 4096)) == is_shown


def test_shell_completion():
    words = {
        "_GAMECLI_COMPLETE": "bash_complete",
        "COMP_WORDS": "gamecli run letcher-z",
        "COMP_CWORD": "2",
    }
    assert process(env=os.environ | words).stdout == "plain,letcher-zero-sum\n"


def test_list_tells_of_one_thing():
    rule = cli("list", "GDA").stdout
    assert rule.startswith("gd, gda") and "Source: " in rule
    assert "beta (required)" in cli("list", "momentum").stdout
    assert yaml.safe_load(cli("list", "market").stdout)["players"] == ["x", "y"]
    assert [len(own) for own in cli_json("list", "atlas").values()] == [0, 0, 1]
    assert "did you mean 'market'" in refusal("list", "markt")


def test_new_files_work_and_replace_nothing():
    assert cli("new").exit_code == cli("new", "mine.py").exit_code == 0
    mine = ("--plugin", "mine.py", "--set", "algorithm=[my_rule, omd]")
    first, second = cli_json("run", "experiment.yaml", *mine, "--no-figures")["runs"]
    assert first["final"] == pytest.approx(second["final"])
    for command in ("sweep", "compare", "challenge"):
        assert cli_json(command, "experiment.yaml", "--no-figures")["directory"]
    assert "exists already" in refusal("new", "mine.py")
    assert ".yaml" in refusal("new", "mine")


def test_list_has_a_line_for_everything():
    listing, lines = cli_json("list"), cli("list").stdout.splitlines()
    assert len(listing["algorithms"]) == 42
    assert len(lines) == 3 + sum(map(len, listing.values()))
    assert all(entry["about"] for entries in listing.values() for entry in entries)


def test_json_has_the_promised_fields_in_config_order():
    changes = ["game=[f2, f1]", "algorithm=[keswani, gd]", "start=[[1, 1], [0, 1]]", "iterations=3"]
    flags = [
        "gupta-f1",
        "--no-figures",
        *(word for change in changes for word in ("--set", change)),
    ]
    runs = cli_json("run", *flags)["runs"]
    assert [(r["game"], r["algorithm"], r["start"][0]) for r in runs] == [
        (g, a, x) for g in ("f2", "f1") for a in ("keswani", "gd") for x in (1, 0)
    ]
    assert runs[0].keys() >= {
        "final",
        "steps",
        "evaluations",
        "outcome",
        "limit",
        "critical",
        "period",
        "proposals",
    }
    assert cli_json("sweep", *flags)["cells"][0].keys() >= {
        "game",
        "algorithm",
        "settings",
        "starts",
        "counts",
        "attractors",
    }


def test_tables_give_the_evidence():
    assert "period 81.778" in cli("run", "gupta-f3", "--no-figures").stdout
    many = [
        "gupta-f2",
        "--no-figures",
        "--set",
        "start={normal: 9}",
        "--set",
        "algorithm=gd",
        "--quiet",
    ]
    assert cli("run", *many).output.splitlines()[1].split("  ")[-1] == "at (0, 0), a critical point"
    assert "100%   70.1% to 100%" in cli("sweep", *many).stdout
    assert "(0.7428775, -0.7374686)  minimum  yes" in cli("verify", "gupta-f5").stdout


def test_one_config_serves_run_sweep_and_verify():
    config = write(
        {
            "game": "f2",
            "algorithm": "gd",
            "figures": ["curves", "shares"],
            "sweep": {"alpha": [0.1]},
        }
    )
    for command, name in (
        ("run", "curves.png"),
        ("sweep", "shares.png"),
        ("verify", "verify.json"),
    ):
        cli_json(command, config, "--out", command)
        assert [
            p.name for p in Path(command).iterdir() if p.suffix == ".png" or p.stem == "verify"
        ] == [name]


def test_unknown_configs():
    assert "did you mean 'letcher-market'" in refusal("run", "letcher-markt")
    assert "check the path" in refusal("run", "absent.yaml")


def test_the_schema_accepts_configs_and_rejects_slips():
    schema = json.loads(cli("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in bundled_configs().values():
        validator.validate(yaml.safe_load(path.read_text()))
        validator.validate(load(path, command_for(path)).resolved)
    good = {"game": "market", "algorithm": "gd"}
    for slip in (
        {"iteratons": 1},
        {"algorithm": {"name": "co", "gama": 1}},
        {"start": {"grid": 3}},
        {"game": {"player": []}},
    ):
        assert not validator.is_valid(good | slip)


def test_a_newcomers_slips_say_what_to_do():
    for name in ("mine.yaml", "mine.py"):
        cli("new", name)
    ran = cli("run", "mine.yaml", "--plugin", "mine.py", "--no-figures", "--out", "outputs/a")
    assert "--set algorithm=my_rule" in ran.stderr
    for remedy, *arguments in [
        ("--plugin mine.py", "run", "mine.py"),
        ("--set game=market", "run", "market"),
        ("use `plot`", "run", "outputs"),
        ("such as outputs/a", "plot", "outputs"),
        ("this is a file", "plot", "mine.yaml"),
        ("'alpha'?", "run", "mine.yaml", "--set", "lr=0.1"),
        ("'iterations'?", "run", "mine.yaml", "--set", "steps=10"),
    ]:
        assert remedy in refusal(*arguments)
    for slip in (["--alpha", "0.1"], ["--set", "alpha", "0.1"]):
        result = cli("run", "mine.yaml", *slip)
        assert result.exit_code == 2
        assert "--set KEY=VALUE" in result.stderr


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (["challenge", "config.yaml", "--no-figures"], ["--engine", "numba"]),
        (["verify", "--only", "d-xi"], ["--budget", "15"]),
        (["verify", "--only", "d-xi"], ["--force"]),
    ],
)
def test_a_flag_that_changes_nothing_is_named(command, flag):
    write({"algorithm": "gd", "classes": "monotone"})
    assert "note:" not in cli(*command).stderr
    assert f"note: {flag[0]} changes nothing" in cli(*command, *flag).stderr
