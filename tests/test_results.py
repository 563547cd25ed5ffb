"""Stored results: their folder, their safety under faults, and format 1."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from helpers import DATA, PROGRAM, cli, cli_json, close, process, refusal, write

import gamecli
from gamecli.results import files, folder

CONFIG = {"game": "f2", "algorithm": ["gd", "eg"], "iterations": 20, "start": [1, 2]}


def contents(path):
    return {p.name: p.read_bytes() for p in Path(path).iterdir() if p.is_file()}


def test_the_folder_is_named_by_what_decides_the_numbers():
    def directory(command="run", *flags, **changes):
        return cli_json(command, write(CONFIG | changes, "my game.yaml"), "--no-figures", *flags)[
            "directory"
        ]

    first = directory()
    assert first.startswith(str(Path("outputs", "my-game-")))
    assert first == directory("run", "--jobs", "2", alpha=0.01, figures=["curves"], region=[0, 1])
    others = [directory("sweep"), directory(seed=1), directory(alpha=0.02), directory(patience=3)]
    assert len({first, *others}) == 5


def test_finished_results_are_reused_and_damaged_ones_redone():
    first = cli_json("run", write(CONFIG), "--out", "out")
    Path("witness").hardlink_to("out/trajectories.npz")
    assert cli_json("run", "config.yaml", "--out", "out") == first
    assert Path("witness").samefile("out/trajectories.npz")
    Path("out/trajectories.npz").write_bytes(b"PK")
    assert cli_json("run", "config.yaml", "--out", "out") == first
    assert gamecli.load("out").trajectories().points.shape == (1, 21, 2)


def test_another_configs_results_need_force():
    cli_json("run", write(CONFIG), "--out", "out")
    Path("out/notes.txt").write_text("These figures were made by gamecli.")
    before = contents("out")
    assert "--force" in refusal("sweep", "config.yaml", "--out", "out")
    assert contents("out") == before
    cli_json("sweep", "config.yaml", "--out", "out", "--force")
    assert {name for name in contents("out") if name[0] != "."} == {
        *("manifest.json", "summary.json", "summary.csv", "outcomes.npz", "shares.png", "notes.txt")
    }


@pytest.mark.parametrize(
    "name", ["manifest.json", "summary.csv", "trajectories.npz", "trajectories.png"]
)
def test_other_peoples_files_need_force(name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    assert "--force" in refusal("run", write(CONFIG), "--out", "out")
    assert contents("out") == {name: b"{}"}
    assert cli("run", "config.yaml", "--out", "out", "--force").exit_code == 0


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_a_fault_at_any_write_leaves_no_half_written_result(monkeypatch, command, fault):
    config = write(
        CONFIG | {"figures": [{"kind": "curves" if command == "run" else "shares", "size": "3x2"}]}
    )
    expected = cli_json(command, config, "--out", "whole")
    for survivors in range(20):
        calls = iter(range(survivors))

        def fsync(descriptor, calls=calls):
            if next(calls, None) is None:
                raise fault

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            result = cli(command, config, "--out", out := f"out{survivors}")
        if result.exit_code == 0:
            break
        assert result.exit_code == (1 if isinstance(fault, OSError) else 130)
        assert len(result.stderr.splitlines()) == 1
        left, whole = contents(out), contents("whole")
        assert all(data == whole[name] for name, data in left.items() if name != "manifest.json")
        assert cli_json(command, config, "--out", out, "--no-figures") == expected | {
            "directory": out
        }
    assert 5 < survivors < 19


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_forced_work_that_fails_leaves_the_earlier_results(monkeypatch, command):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    cli_json("run", write(CONFIG), "--out", "out")
    before, again = contents("out"), [command, "config.yaml", "--out", "out", "--set", "alpha=0.1"]
    with monkeypatch.context() as patch:
        patch.setattr(files, "write_csv", full)
        assert cli(*again, "--force").exit_code == 1
    assert contents("out") == before
    assert cli_json(*again, "--force") == cli_json(*again)
    assert not [path for path in Path("out").iterdir() if path.is_dir()]


def test_a_folder_that_cannot_be_written(monkeypatch):
    def refuse(path, *args, **kwargs):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    write(CONFIG)
    assert "a file is in the way" in refusal("run", "config.yaml", "--out", "config.yaml/out")
    monkeypatch.setattr(Path, "mkdir", refuse)  # permissions do not bind root
    result = cli("run", "config.yaml", "--out", "out", "--no-figures")
    assert (result.exit_code, result.stderr) == (
        1,
        "error: out: Permission denied; choose a folder that you can write to, with --out\n",
    )


def test_a_folder_that_another_command_holds(monkeypatch):
    cli_json("run", write(CONFIG), "--out", "out", "--no-figures")
    before = contents("out")
    monkeypatch.setattr(folder, "_SECONDS_TO_WAIT", 0.05)
    with FileLock("out/.gamecli-lock"):
        result = cli("run", "config.yaml", "--out", "out", "--force")
    assert (result.exit_code, "another gamecli" in result.stderr) == (1, True)
    assert contents("out") == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe otherwise")
def test_a_closed_pipe():
    with subprocess.Popen(
        [*PROGRAM, "run", write(CONFIG), "--out", "out"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        child.stdout.close()
        assert child.stderr.read() == "error: stdout was closed early; stored results are whole\n"
    gamecli.load("out").check()


def test_overflow_prints_no_warning_and_no_bar():
    result = process(
        "run",
        "letcher-market",
        "--set",
        "start=[[50, 50], [1e300, 1], [1, 1]]",
        "--set",
        "iterations=50",
        "--out",
        "out",
    )
    assert (result.returncode, result.stderr) == (0, "Results are in out (trajectories.png)\n")


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("manifest.json", None, "no manifest.json"),
        ("manifest.json", b"{", "damaged"),
        ("manifest.json", b"[]", "damaged"),
        ("manifest.json", b'{"format": 2}', "upgrade gamecli"),
        ("summary.json", b'{"runs": [{}]}', "damaged"),
        ("trajectories.npz", None, "missing"),
        ("trajectories.npz", b"", "damaged"),
        ("trajectories.npz", b"PK\x03\x04", "damaged"),
    ],
)
def test_damaged_folders(name, data, words):
    path = Path(shutil.copytree(DATA / "format-1" / "run", "run"), name)
    path.unlink() if data is None else path.write_bytes(data)
    assert words in refusal("plot", "run")
    assert "no such folder" in refusal("plot", "nowhere")


def test_a_stored_run_of_format_1_opens():
    results = gamecli.load(path := shutil.copytree(DATA / "format-1" / "run", "moved"))
    assert [r["outcome"] for r in results.summary] == ["cycle", "cycle", "converged"]
    close(results.trajectories("gd").points[0, 0], [5.5, 5.5])
    assert results.trajectories("keswani").evaluations.max() == results.summary[2]["evaluations"]
    table = pd.read_csv(Path(path, "summary.csv"))
    close(table["final_0"], [r["final"][0] for r in results.summary])
    assert np.load(Path(path, "trajectories.npz"))["points_1"].shape == (1, 101, 2)
    assert cli_json("plot", path)["figures"] == [str(Path("moved", "trajectories.png"))]


def test_a_stored_sweep_of_format_1_opens():
    results = gamecli.load(path := shutil.copytree(DATA / "format-1" / "sweep", "moved"))
    assert json.loads(Path(path, "manifest.json").read_text())["format"] == 1
    for number, cell in enumerate(results.summary):
        assert np.bincount(results.outcomes(number)["outcome"], minlength=5).tolist() == list(
            cell["counts"].values()
        )
    assert [len(results.orbits(number)) for number in range(2)] == [1, 1]
    assert len(cli_json("plot", path)["figures"]) == 2
