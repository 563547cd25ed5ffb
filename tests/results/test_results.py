"""Stored results: their folder, and their safety under faults."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock, Timeout
from helpers import DATA, PROGRAM, cli, cli_json, close, process, refusal, write
from PIL import Image

import gamecli
from gamecli.figures import output
from gamecli.results import summary
from gamecli.results.folders import files, folder
from gamecli.version import FORMAT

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
    gamecli.load("out").check_not_replaced()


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
        ("manifest.json", b'{"format": 99}', "upgrade gamecli"),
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


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_the_same_config_sets_results_of_earlier_numerics_aside_whole(command):
    before = gamecli.load(shutil.copytree(DATA / "format-1" / command, "out")).summary
    Path("out/mine.png").write_bytes(b"made by gamecli")
    config = write(json.loads(Path("out/manifest.json").read_text())["config"])
    assert "earlier-1" in cli(command, config, "--out", "out", "--no-figures").stderr
    assert gamecli.load("out").manifest["format"] == FORMAT
    assert gamecli.load("out/earlier-1").summary == before
    assert Path("out/earlier-1/mine.png").exists()


def everywhere(folder):
    return [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]


def test_a_named_figure_is_never_deleted_and_never_passes_for_new_results():
    again = ["run", write(CONFIG), "--out", "out"]
    cli_json(*again)
    cli_json("plot", "out", "--kind", "curves", "--name", "curves-for-paper")
    cli_json("plot", "out", "--kind", "curves")
    shutil.copy("out/curves.png", "out/curves-copy.png")
    before = contents("out")
    cli_json(*again, "--engine", "numba")
    for name in ("curves-for-paper.png", "curves-copy.png"):
        assert Path("out", name).read_bytes() == before[name]
    cli_json(*again, "--set", "alpha=0.1", "--force")
    assert [path.name for path in Path("out").glob("*.png")] == ["trajectories.png"]
    assert contents("out/earlier-1").keys() == {"curves-for-paper.png", "curves-copy.png"}


@pytest.mark.parametrize("kind", ["svg", "pdf", "png"])
def test_an_edited_figure_is_kept(kind):
    again = ["run", write(CONFIG | {"figures": [{"format": kind}]}), "--out", "out"]
    cli_json(*again)
    assert cli(*again).stderr == f"Results are in out (trajectories.{kind})\n"
    if kind == "png":
        Image.open("out/trajectories.png").verify()
    edited = (path := Path(f"out/trajectories.{kind}")).read_bytes() + b"\n"
    path.write_bytes(edited)
    for command in (again, ["plot", "out"], [*again, "--force"]):
        assert f"trajectories-new.{kind}" in cli(*command).stderr
        assert path.read_bytes() == edited
    assert "edited" in refusal("plot", "out", "--out", path)
    cli_json(*again, "--set", "alpha=0.1", "--force")
    assert path.read_bytes() != edited and edited in everywhere("out")


def test_force_keeps_what_gamecli_did_not_write():
    cli_json("sweep", write(CONFIG), "--out", "out")
    Path("out/gamecli-chunks").mkdir()
    names = ["summary.csv", "trajectories.png", "trajectories.npz", "gamecli-chunks/1.npz"]
    for name in names:
        Path("out", name).write_text(f"my {name}")
    cli_json("run", "config.yaml", "--out", "out", "--force")
    assert {f"my {name}".encode() for name in names} <= {*everywhere("out")}


@pytest.mark.parametrize("command", [gamecli.run, gamecli.sweep])
def test_results_never_mix_two_experiments(command):
    first = command(CONFIG, out="out")
    command(CONFIG | {"alpha": 0.1}, out="out", force=True)
    with pytest.raises(gamecli.InputError, match="replaced"):
        first.trajectories() if command is gamecli.run else first.outcomes()


def test_figures_match_the_results_beside_them(monkeypatch):
    rendered = output._rendered

    def under_the_lock(*arguments):
        with pytest.raises(Timeout):
            FileLock("out/.gamecli-lock").acquire(timeout=0)
        return rendered(*arguments)

    def overtaken(*arguments):
        data = rendered(*arguments)
        gamecli.run(CONFIG | {"alpha": 0.1}, out="out", force=True)
        return data

    monkeypatch.setattr(output, "_rendered", under_the_lock)
    cli_json("run", write(CONFIG), "--out", "out")
    monkeypatch.setattr(output, "_rendered", overtaken)
    assert "replaced" in cli("plot", "out", "--name", "late").stderr
    assert not list(Path("out").glob("*.png"))


def test_a_truncated_table_is_mended():
    cli_json("run", write(CONFIG), "--out", "out", "--no-figures")
    whole = Path("out/summary.csv").read_bytes()
    Path("out/summary.csv").write_bytes(whole[:-20])
    cli_json("run", "config.yaml", "--out", "out", "--no-figures")
    assert Path("out/summary.csv").read_bytes() == whole


def test_any_corrupt_byte_of_the_arrays_is_named_or_harmless():
    expected = gamecli.run(CONFIG | {"algorithm": "gd", "iterations": 2}, out="out").trajectories()
    whole = (path := Path("out/trajectories.npz")).read_bytes()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            np.testing.assert_equal(gamecli.load("out").trajectories().points, expected.points)
        except gamecli.InputError as error:
            assert "trajectories.npz: this file is damaged" in str(error)


def test_a_finished_folder_that_is_read_only_is_read(monkeypatch):
    first = cli_json("run", write(CONFIG), "--out", "out")
    Path("out/.gamecli-lock").unlink(missing_ok=True)
    monkeypatch.setattr(
        os, "access", lambda path, mode: mode != os.W_OK
    )  # permissions do not bind root
    monkeypatch.setattr(os, "fsync", None)
    assert cli_json("run", "config.yaml", "--out", "out") == first
    assert not Path("out/.gamecli-lock").exists()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, 524])
def test_a_file_system_without_locks(monkeypatch, number):
    def flock(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    result = cli("run", write(CONFIG), "--out", "out")
    assert (result.exit_code, "cannot lock files" in result.stderr) == (1, True)


def test_numba_with_compiling_switched_off():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    result = process("run", write(CONFIG), "--engine", "numba", "--no-figures", env=environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "NUMBA_DISABLE_JIT" in result.stderr


@pytest.mark.parametrize("command", [gamecli.run, gamecli.sweep])
def test_the_starts_are_those_that_were_run(monkeypatch, command):
    command(CONFIG | {"start": {"normal": 5}}, out="out")
    expected = np.random.default_rng(0).standard_normal((5, 2))
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed: np.random.Generator(np.random.MT19937())
    )
    close(gamecli.load("out").starts(), expected, 0)


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_many_long_points_are_stored_as_arrays(monkeypatch, command):
    names = [f"x{i}" for i in range(20)]
    game = {"players": [names], "field": [*names[:-1], "0"]}
    config = write({"game": game, "algorithm": "gd", "alpha": 1, "start": {"normal": 30}})
    inline = cli_json(command, config, "--set", "iterations=9", "--out", "a")
    monkeypatch.setattr(summary, "_MAX_INLINE_NUMBERS", 100)
    assert cli_json(command, config, "--set", "iterations=9", "--out", "b") == inline | {
        "directory": "b"
    }
    assert gamecli.load("b").summary == gamecli.load("a").summary
    assert cli(command, config, "--set", "iterations=9", "--out", "b").exit_code == 0
    assert Path("b/summary.json").stat().st_size < Path("a/summary.json").stat().st_size
