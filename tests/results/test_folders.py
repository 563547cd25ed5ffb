"""Every command's folder is reused, resumed, and replaced whole or not at all."""

import errno
import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from helpers import DATA, cli, cli_json, minmax, refusal, write

import gamecli
from gamecli.challenges import deciding
from gamecli.config import load
from gamecli.papers import verdicts
from gamecli.proofs import verification
from gamecli.proofs.analysis import analyse
from gamecli.proofs.reports import certificate_of, findings_of
from gamecli.results.folders import folder, identity, swapping

CONFIG = {
    "game": minmax("x^2 - y^2"),
    "classes": [{"name": "strongly_monotone", "mu": 0.1, "L": 1}],
    "algorithm": ["gd", "eg"],
    "alpha": 0.5,
    "iterations": 4,
}
COMMANDS = ["run", "sweep", "compare", "verify", "challenge"]


def call(command, *flags, out="out", **changes):
    config = write(CONFIG | changes)
    return cli(command, config, "--out", out, "--no-figures", "--json", *flags)


def stored(path="out"):
    """Return the bytes of each file, but for the lock and unfinished work."""
    paths = (own for own in Path(path).rglob("[!.]*") if "gamecli-chunks" not in own.parts)
    return {own.relative_to(path).as_posix(): own.read_bytes() for own in paths if own.is_file()}


def before_each_rename(monkeypatch, action):
    real = Path.replace

    def replace(source, target):
        action(source, target)
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)


def calls_of(monkeypatch, module, name, interrupted_at=None):
    """Return a list that gains the arguments of each call."""
    real, calls = getattr(module, name), []

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == interrupted_at:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(module, name, counted)
    return calls


@pytest.mark.parametrize("command", COMMANDS)
def test_a_kill_at_any_rename_leaves_the_old_results(monkeypatch, no_basins, command):
    """A copy of the folder is what a kill at that moment would leave."""
    call(command)
    edited = next(Path("out").glob("*.csv"), Path("out/certificate.json"))
    edited.write_text("my own")
    old, copies = stored(), []
    with monkeypatch.context() as patch:
        before_each_rename(
            patch, lambda *_: copies.append(shutil.copytree("out", f"copy-{len(copies)}"))
        )
        assert call(command, "--force", alpha=0.4).exit_code == 0
    assert stored()[f"earlier-1/{edited.name}"] == b"my own"
    assert sum(stored(copy) != old for copy in copies) > 3
    for copy in copies[:-1]:
        swapping.wait_for_or_undo_swap(Path(copy))
        assert stored(copy) == old
    assert call(command, "--force", out=copies[-1], alpha=0.4).exit_code == 0
    assert stored(copies[-1]).keys() == stored().keys()
    assert not Path(copies[-1], "gamecli-chunks").exists()


def test_loading_undoes_a_swap_that_was_cut_short(monkeypatch):
    def copy(source, target):
        if source == Path("out/gamecli-chunks/staged/manifest.json"):
            shutil.copytree("out", "killed")

    first = gamecli.run(CONFIG, out="out").summary
    before_each_rename(monkeypatch, copy)
    assert gamecli.run(CONFIG | {"alpha": 0.4}, out="out", force=True).summary != first
    assert gamecli.load("killed").summary == first


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (PermissionError(errno.EACCES, "Access is denied"), "another program has it open"),
        (OSError(errno.ENOSPC, "No space left on device"), "free some space"),
    ],
)
def test_a_failed_rename_loses_nothing(monkeypatch, fault, advice):
    """The first fault is that of Windows, for a file that is open."""
    call("run")
    old = stored()
    for failing in itertools.count():
        numbers = itertools.count()

        def fail(*_, numbers=numbers, failing=failing):
            if next(numbers) == failing:
                raise fault

        with monkeypatch.context() as patch:
            before_each_rename(patch, fail)
            result = call("run", "--force", alpha=0.4)
        if result.exit_code == 0:
            break
        assert (result.exit_code, advice in result.stderr, stored()) == (1, True, old)
    assert failing > 10


def test_ctrl_c_waits_for_the_swap(monkeypatch):
    def interrupt(source, target):
        if source == Path("out/summary.json"):
            signal.raise_signal(signal.SIGINT)

    call("run")
    before_each_rename(monkeypatch, interrupt)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert call("run", "--force", alpha=0.4).exit_code == 130
    finally:
        signal.signal(signal.SIGINT, usual)
    assert gamecli.load("out").config["algorithm"][0]["alpha"] == 0.4


def test_a_folder_cannot_name_files_outside_itself():
    call("run")
    shutil.copy("out/summary.csv", "outside.csv")
    write(json.dumps([["taken.csv", "../outside.csv"]]), "journal.json")
    os.renames("journal.json", Path("out", swapping.JOURNAL))
    assert "damaged" in refusal("plot", "out")
    Path("out", swapping.JOURNAL).unlink()
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["files"]["../outside.csv"] = manifest["files"]["summary.csv"]
    write(json.dumps(manifest), "out/manifest.json")
    assert call("run", "--force", alpha=0.4).exit_code == 0
    assert Path("outside.csv").exists()


@pytest.mark.parametrize(("first", "second"), [("challenge", "verify"), ("verify", "challenge")])
def test_one_command_needs_force_to_replace_anothers_certificate(no_basins, first, second):
    call(first)
    old = stored()
    assert f"`gamecli {first}`" in refusal(second, "config.yaml", "--out", "out")
    assert f"`gamecli {first}`" in refusal("plot", "out")
    assert stored() == old
    call(second, "--force")
    call(second, out="fresh")
    assert stored() == stored("fresh")


@pytest.mark.parametrize("command", ["verify", "challenge"])
def test_proofs_wait_for_the_lock(monkeypatch, command):
    monkeypatch.setattr(folder, "_SECONDS_TO_WAIT", 0)
    with FileLock("out/.gamecli-lock"):
        assert "another gamecli" in call(command).stderr
    assert not stored()


@pytest.mark.parametrize(
    "flags",
    [
        ["--budget", "14"],
        ["--set", "region=[-1, 1]"],
        ["--set", "verify.over.alpha=[0, 1]"],
        ["--set", f"alpha={1 / 3}"],
    ],
)
def test_what_decides_a_verify(no_basins, flags):
    call("verify", alpha="1/3")
    assert "--force" in refusal("verify", "config.yaml", "--out", "out", *flags)


def test_a_challenge_resumes_and_is_reused_wherever_it_is(monkeypatch):
    asked = {"algorithm": "gd", "sweep": {"alpha": [0.1, 0.15, 0.25]}}
    call("challenge", out="unbroken", **asked)
    calls = calls_of(monkeypatch, deciding, "decide", interrupted_at=3)
    edges = calls_of(monkeypatch, deciding, "bisect_from_side", interrupted_at=2)
    assert [call("challenge", "-j", 1, **asked).exit_code for _ in range(3)] == [130, 130, 0]
    assert stored() == stored("unbroken")
    found = json.loads(call("challenge", out=shutil.move("out", "moved"), **asked).stdout)
    assert Path(found["verdicts"][0]["proof"]).parent == Path("moved/proofs")
    assert (len(calls), len(edges)) == (3 + 1, 2 + 1)


def test_a_verify_resumes_rule_by_rule_and_finds_what_an_unbroken_one_does(monkeypatch, no_basins):
    games = [minmax("x^2 - y^2"), minmax("x^3/3 - x - y^2")]
    asked = {"game": games, "algorithm": ["gd", "eag"], "verify": {"over": {"alpha": [0.1, 0.6]}}}
    experiment = load(CONFIG | asked, "verify")
    analyses = analyse(experiment, 15)
    of_games = calls_of(monkeypatch, verification, "analyse_game")
    of_rules = calls_of(monkeypatch, verification, "add_rule", interrupted_at=4)
    assert [call("verify", **asked).exit_code for _ in range(3)] == [130, 0, 0]
    assert (len(of_games), len(of_rules)) == (2 + 1, 4 + 1)
    for name, expected in {
        "verify.json": {"games": [*map(findings_of, analyses)]},
        "certificate.json": certificate_of(analyses, experiment.files),
    }.items():
        assert json.loads(stored()[name]) == json.loads(json.dumps(expected))


def test_the_papers_claims_resume(monkeypatch):
    calls = calls_of(monkeypatch, verdicts, "verdict_on", interrupted_at=2)
    asked = ["verify", "--only", "c-ex2*", "--out", "out"]
    assert [cli(*asked).exit_code for _ in range(2)] == [130, 0]
    assert len(cli_json(*asked)["claims"]) + 1 == len(calls) == 4
    assert "--force" in refusal("verify", "--only", "d-xi", "--out", "out")


def test_other_code_proves_afresh_and_keeps_the_old_proofs(monkeypatch):
    call("challenge", algorithm="gd")
    old = stored()
    monkeypatch.setattr(identity, "source_hash", lambda: "another")
    calls = calls_of(monkeypatch, deciding, "decide")
    assert call("challenge", algorithm="gd").exit_code == 0
    assert (len(calls), stored("out/earlier-1")) == (1, old)


def test_an_edit_of_a_rule_that_only_other_games_show_is_not_reused():
    def rule_with(weight):
        def mine(game, z, alpha):
            return z - alpha * game.xi(z) * (weight if len(z) > 2 else 1)

        return mine

    config = CONFIG | {"algorithm": "mine"}
    found = [gamecli.challenge(config, plugins=rule_with(weight)) for weight in (1, 2, 1)]
    assert found[0]["directory"] == found[2]["directory"] != found[1]["directory"]


def test_figures_of_proofs_are_drawn_once_and_leave_with_their_results():
    call("challenge", algorithm="gd")
    again = ["challenge", "config.yaml", "--out", "out"]
    cli_json(*again)
    (figure,) = Path("out").rglob("*.png")
    Path("witness").hardlink_to(figure)
    cli_json(*again)
    assert figure.samefile("witness")
    call("challenge", "--force", algorithm="gd", alpha=0.1)
    assert not figure.parent.exists()


@pytest.mark.parametrize(("command", "other"), [("challenge", "verify"), ("verify", "challenge")])
def test_proofs_that_have_no_manifest_are_set_aside_whole(no_basins, command, other):
    old = stored(shutil.copytree(DATA / "format-3" / command, "out"))
    assert cli("verify", "--check", "out/certificate.json").exit_code == 0
    config = write({key: CONFIG[key] for key in ("game", "classes", "algorithm", "alpha")})
    assert "--force" in refusal(other, config, "--out", "out")
    assert "--force" in refusal("challenge", config, "--out", "out", "--set", "alpha=0.4")
    cli_json(command, config, "--out", "out", "--no-figures")
    assert stored("out/earlier-1") == old


@pytest.mark.parametrize(("first", "second"), [("run", "challenge"), ("verify", "sweep")])
def test_force_removes_the_unedited_results_of_another_kind_of_command(first, second):
    assert call(first).exit_code == 0
    assert call(second, "--force").exit_code == 0
    assert not Path("out/earlier-1").exists()


def test_a_file_in_the_place_of_a_proof_is_set_aside_alone():
    Path("out").mkdir()
    Path("out/proofs").write_text("mine")
    assert call("challenge").exit_code == 0
    assert stored("out/earlier-1") == {"proofs": b"mine"}
