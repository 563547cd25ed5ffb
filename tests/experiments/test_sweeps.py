import csv
import json
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import distributed
import numpy as np
import pytest
from helpers import (
    PROGRAM,
    chunks,
    cli,
    cli_json,
    close,
    fail_once_saved,
    minmax,
    process,
    refusal,
    run,
    sweep,
    wait_for,
    write,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import gamecli
from gamecli.config import load
from gamecli.experiments import Resources, execute
from gamecli.experiments import chunks as cutting
from gamecli.experiments import sweep as sweeping
from gamecli.experiments.chunks import Chunk
from gamecli.experiments.dispatch import backends
from gamecli.experiments.sweep_rows import MAX_LISTED_ATTRACTORS, wilson_interval
from gamecli.progress import Monitor

GRID = {"grid": 24, "range": [-4, 4]}


@pytest.mark.parametrize(
    ("game", "name"), [("market", "eg"), ("forsaken", "omd"), ("polar_game", "gd")]
)
def test_stopping_early_gives_the_labels_of_full_runs(game, name):
    start = {"grid": 36, "range": [-3.5, 3.5] if game == "market" else [-1, 1]}
    config = {
        "start": start,
        "alpha": 0.01 if game == "market" else 0.03,
        "iterations": 1000,
        "engine": "numba",
    }
    results = sweep(game, name, **config)
    runs, found = run(game, name, record_every=1000, **config).summary, results.outcomes()
    assert [list(results.summary[0]["counts"])[o] for o in found["outcome"]] == [
        r["outcome"] for r in runs
    ]
    assert len({(a, r["attractor"]) for a, r in zip(found["attractor"], runs, strict=True)}) == len(
        set(found["attractor"])
    )
    assert len(results.summary[0]["attractors"]) > 1


def test_neutral_cycles_catch_nothing():
    cell = sweep(
        "bilinear", "agd", alpha=0.1, start=[[r, 0] for r in 1.05 ** np.arange(40)]
    ).summary[0]
    assert [a["count"] for a in cell["attractors"]] == [1] * 40


def test_a_saddle_catches_nothing():
    starts = [[x, 0] for x in np.linspace(1, 2, 1100)] + [[1.5, 1e-9]]
    cell = sweep(minmax("x^2 + y^2/10 - y^4"), alpha=0.1, start=starts).summary[0]
    assert [a["count"] for a in cell["attractors"]] == [1100, 1]


@pytest.mark.parametrize(
    "config",
    [
        {
            "game": "market",
            "algorithm": ["eg", "sos"],
            "start": GRID,
            "iterations": 500,
            "patience": 2000,
            "alpha": 0.03,
        },
        {
            "game": "f1",
            "algorithm": "keswani",
            "alpha": 0.05,
            "start": {"normal": 9000},
            "iterations": 150,
            "sweep": {"max_rejections": [0, 1]},
        },
    ],
)
def test_engines_and_jobs_agree(config):
    first, *others = (
        sweep(**config, engine=e, jobs=j) for e, j in (("numpy", 1), ("numba", 1), ("numba", 2))
    )
    for other in others:
        assert other.summary == first.summary
        for name, values in first.outcomes(1).items():
            np.testing.assert_array_equal(other.outcomes(1)[name], values)


def test_a_cell_is_the_same_alone_and_among_others():
    config = {"iterations": 200, "start": {"normal": 5000}, "engine": "numba"}
    alone = sweep("market", alpha=0.01, **config)
    among = sweep("market", sweep={"alpha": {"linear": [0.01, 0.017], "count": 8}}, **config)
    assert among.summary[0] | {"settings": {}} == alone.summary[0]
    np.testing.assert_equal(among.outcomes(0), alone.outcomes())


@settings(max_examples=6)
@given(
    st.sampled_from([("market", 0.01), ("market", 0.0006), ("forsaken", 0.05), ("f3", 0.05)]),
    st.sampled_from([60, 200, 3000]),
    st.integers(100, 700),
)
def test_labels_do_not_depend_on_the_cuts(game_and_rate, iterations, length):
    game, alpha = game_and_rate
    config = {"alpha": alpha, "iterations": iterations, "start": {"grid": 34, "range": [-3, 3]}}
    whole = sweep(game, engine="numba", **config).outcomes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "_lanes_per_chunk", lambda *arguments: length)
        cut = sweep(game, engine="numba", **config).outcomes()
    for name in ("outcome", "detail", "step"):
        np.testing.assert_array_equal(cut[name], whole[name])


SHORT = {"game": "f2", "algorithm": "gd", "iterations": 300, "start": {"normal": 9000}}


def interrupted(monkeypatch, config, **options):
    """Leaves a sweep's chunks in `out`, as if it was killed before merging them."""
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweeping, "_merge", Mock(side_effect=KeyboardInterrupt))
        gamecli.sweep(config, out="out", **options)


@pytest.mark.parametrize("other", [{"alpha": 3}, {"seed": 1, "alpha": 3}, "cuts"])
def test_a_chunk_serves_only_its_own_config_and_starts(monkeypatch, other):
    with monkeypatch.context() as patch:
        if other == "cuts":
            patch.setattr(cutting, "_lanes_per_chunk", lambda *arguments: 1000)
        interrupted(monkeypatch, SHORT if other == "cuts" else SHORT | other)
    found = gamecli.sweep(SHORT, out="out", force=True)
    np.testing.assert_equal(found.outcomes(), gamecli.sweep(SHORT).outcomes())


@pytest.mark.parametrize("is_new", [True, False])
def test_a_forced_sweep_resumes(monkeypatch, is_new):
    if not is_new:
        gamecli.run("gupta-f1", out="out")
    interrupted(monkeypatch, SHORT, force=True)
    monkeypatch.setattr(cutting.Chunk, "__call__", Mock(side_effect=AssertionError))
    assert gamecli.sweep(SHORT, out="out", force=True).summary[0]["counts"]["converged"] == 9000


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_progress_moves_within_a_task_and_ends_at_the_total(command):
    amounts, totals = [], []

    def progress(total, unit):
        totals.append(total)
        return nullcontext(Monitor(advance=amounts.append))

    config = {"game": "market", "algorithm": {"name": "gd", "noise": 1}, "start": {"normal": 20}}
    experiment = load(config | {"iterations": 100}, command)
    execute(experiment, Path("out"), Resources(), progress=progress)
    assert sum(amounts) == pytest.approx(totals[0])
    assert max(amounts) < totals[0] / 5


def test_starts_are_numpys_whatever_the_chunks():
    rng = np.random.default_rng
    for start, expected in [
        ({"normal": 9000, "std": 2}, rng(3).standard_normal((9000, 2)) * 2),
        ({"uniform": 9000, "range": [[-1, 3], [0, 1]]}, rng(3).uniform([-1, 0], [3, 1], (9000, 2))),
        ({"grid": 95, "range": [-1, 2]}, np.mgrid[-1:2:95j, -1:2:95j].reshape(2, -1).T),
    ]:
        results = sweep(
            minmax("sqrt(x - y - 0.001)"), start=start, seed=3, iterations=1, patience=0
        )
        close(results.starts(), expected)
        assert (
            (results.outcomes()["outcome"] == 3) == (expected[:, 0] - expected[:, 1] < 0.001)
        ).all()


def test_a_phase_diagram_follows_the_stability_bound():
    """GD on c (x^2 - y^2) converges exactly when 0 < alpha c < 1."""
    axes = {"alpha": {"log": [0.03, 3], "count": 5}, "c": {"linear": [-0.7, 2.3], "count": 4}}
    results = sweep("quadratic", ["gd", "co"], gamma=0, start={"normal": 3}, sweep=axes)
    assert [cell["settings"] for cell in results.summary[:2]] == [
        {"alpha": 0.03, "c": -0.7},
        {"alpha": 0.03, "c": 0.3},
    ]
    for cell in results.summary:
        stable = 0 < cell["settings"]["alpha"] * cell["settings"]["c"] < 1
        assert cell["counts"]["converged" if stable else "diverged"] == 3
    with (results.directory / "summary.csv").open() as file:
        assert [int(row["converged"]) for row in csv.DictReader(file)] == [
            c["counts"]["converged"] for c in results.summary
        ]


def test_axes_may_change_a_rules_structure_or_be_ignored_by_some():
    entries = ["gd", {"name": "lookahead_minmax", "base": "momentum"}]
    cells = sweep(
        "bilinear", entries, alpha=0.3, start=[1, 1], sweep={"inner": [1, 6], "beta": [0, 0.9]}
    ).summary
    assert [cell["counts"]["converged"] for cell in cells] == [0, 0, 0, 0, 0, 0, 1, 0]


def test_intervals():
    close(wilson_interval(8, 10), [0.4902, 0.9433], 1e-4)
    assert wilson_interval(0, 50)[0] == 0
    assert sweep("quadratic", start=GRID).summary[0]["intervals"] is None
    assert sweep("quadratic", start={"normal": 10}).summary[0]["intervals"][
        "converged"
    ] == wilson_interval(10, 10)


def test_a_line_of_fixed_points_is_listed_in_part():
    results = sweep("tandem", alpha=0.1, start={"normal": MAX_LISTED_ATTRACTORS + 200})
    attractors = results.summary[0]["attractors"]
    assert (len(attractors), attractors[-1]["others"]) == (MAX_LISTED_ATTRACTORS + 1, 200)
    assert Counter(results.outcomes()["attractor"].tolist()) == dict(
        enumerate(a["count"] for a in attractors)
    )


def test_the_scorecard():
    games = ["f1", "f2", "f4", "bilinear", "polar_game", "ratio_game"]
    changes = [
        "--set",
        f"game={games}",
        "--set",
        "algorithm=[eg, ridge]",
        "--set",
        "alpha=0.1",
        "--set",
        "start={uniform: 5, range: [0.01, 0.1]}",
    ]
    cells = {
        (c["game"], c["algorithm"]): c for c in cli_json("sweep", "gauntlet", *changes)["cells"]
    }
    solved = {pair: (c["solved"], c["counts"]["converged"]) for pair, c in cells.items()}
    assert solved["f1", "ridge"] == (5, 5)  # minimax, though not Nash
    assert (
        solved["bilinear", "eg"]
        == solved["ratio_game", "eg"]
        == solved["polar_game", "eg"]
        == (5, 5)
    )
    assert solved["f2", "eg"] == solved["f4", "eg"] == (0, 5)
    assert [pair for pair, cell in cells.items() if not cell["applies"]] == [
        ("polar_game", "ridge")
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("sweep.beta=[1, 2]", "uses this: unknown setting 'beta'"),
        ("start={grid: 100000, range: [0, 1]}", "100,000,000,000"),
        (
            "sweep={alpha: {log: [1e-3, 1], count: 1000}, gamma: {linear: [0, 1], count: 1000}}",
            "10,000,000",
        ),
        ("sweep.alpha=[0.1, -1]", "greater than 0"),
        ("sweep.alpha={log: [0, 1], count: 3}", "above 0"),
    ],
)
def test_bad_sweeps_are_refused(change, words):
    assert words in refusal("sweep", "letcher-market", "--set", change)


LONG = {"game": "market", "algorithm": ["gd", "eg", "sga"], "start": {"normal": 150_000}}


def interruptible(command):
    def restore():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=restore)


def assert_like_an_unbroken_sweep(folder):
    expected, found = gamecli.sweep(LONG, out="unbroken"), gamecli.load(folder)
    assert found.summary == expected.summary
    assert (found.directory / "outcomes.npz").read_bytes() == (
        expected.directory / "outcomes.npz"
    ).read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_an_interrupted_sweep_resumes(how):
    arguments = ["sweep", write(LONG), "--out", "out", "--no-figures"]
    with interruptible([*PROGRAM, *arguments]) as child:
        wait_for(lambda: len(chunks("out")) >= 3)
        child.send_signal(getattr(signal, how))
        message = child.stderr.read()
    if how == "SIGINT":
        assert (child.returncode, len(message.splitlines())) == (130, 1)
    assert not json.loads(Path("out/manifest.json").read_text())["complete"]
    assert "unfinished" in refusal("plot", "out")

    # One chunk is damaged, and must be redone. Another is marked, to see that it is not.
    damaged, kept = chunks("out")[:2]
    damaged.write_bytes(damaged.read_bytes()[:1000])
    Path("witness").hardlink_to(kept)
    with subprocess.Popen([*PROGRAM, *arguments], stdout=subprocess.DEVNULL) as child:
        wait_for(lambda: len(chunks("out")) >= 16)
        assert kept.samefile("witness")
    assert child.returncode == 0
    assert not chunks("out")
    assert_like_an_unbroken_sweep("out")


def test_two_processes_on_one_folder():
    command = [*PROGRAM, "sweep", write(LONG), "--out", "out", "--no-figures", "--quiet"]
    children = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    endings = sorted((child.communicate()[1], child.returncode) for child in children)
    assert endings[0] == ("", 0)
    assert endings[1] == ("", 0) or ("another gamecli" in endings[1][0] and endings[1][1] == 1)
    assert_like_an_unbroken_sweep("out")


@pytest.mark.slow
def test_a_cluster_survives_the_loss_of_a_worker():
    def start(folder, *arguments):
        Path(folder).mkdir()  # nothing is shared on disk
        command = [
            sys.executable,
            "-m",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    contact = Path("scheduler/contact.json")
    children = [
        start(
            "scheduler",
            "distributed.cli.dask_scheduler",
            "--port",
            "0",
            "--scheduler-file",
            contact.name,
        )
    ]
    try:
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        children += [
            start(name, "distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny")
            for name in "ab"
        ]
        command = [
            *PROGRAM,
            "sweep",
            write(LONG),
            "--out",
            "out",
            "--no-figures",
            "--scheduler",
            address,
        ]
        children.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_for(lambda: len(chunks("out")) >= 3)
        children[1].kill()
        assert len(chunks("out")) < 24
        assert children[-1].wait(200) == 0

        # The workers have no copy of a plugin, and need none.
        rule = "from gamecli import rule\n@rule\ndef mine(game, z, alpha):\n    return z / 2\n"
        flags = [
            "--plugin",
            write(rule, "rule.py"),
            "--set",
            "algorithm=mine",
            "--scheduler",
            address,
        ]
        (cell,) = json.loads(process("sweep", "gupta-f1", "--json", *flags).stdout)["cells"]
        assert cell["counts"]["converged"] == 1

        # Nor of a data file.
        np.save("A.npy", np.random.default_rng(0).standard_normal((40, 40)) / 10)
        game = minmax(
            "x @ A @ y + (x @ x - y @ y)/2 - sum(x)", shapes={"x": 40, "y": 40}, data={"A": "A.npy"}
        )
        large = {
            "game": game,
            "algorithm": "eg",
            "iterations": 200,
            "sweep": {"alpha": [0.2, 0.3, 3]},
        }
        remote = gamecli.sweep(large, out="remote", scheduler=address).summary
        assert remote == gamecli.sweep(large, out="local").summary
        assert [cell["counts"]["converged"] for cell in remote] == [1, 1, 0]

        large["compare"] = {"budget": 50, "seeds": 2, "tune": large["sweep"]}
        large["compare"]["tune"]["alpha"].append(0.1)
        remote = gamecli.compare(large, out="compared", scheduler=address).summary
        assert remote == gamecli.compare(large, out="compared here").summary

        # Ctrl-C frees the workers, which would otherwise be at this for an hour.
        endless = ["--set", "patience=2e9", "--set", "algorithm={name: gd, noise: 1}"]
        command = [*PROGRAM, "sweep", "letcher-zero-sum", "--scheduler", address, *endless]
        with distributed.Client(address, set_as_default=False) as client:

            def busy():
                return any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())

            with interruptible([*command, "--engine", "numpy"]) as child:
                wait_for(busy)
                child.send_signal(signal.SIGINT)
                assert len(child.stderr.readlines()) == 1
            assert child.returncode == 130
            wait_for(lambda: not busy())
    finally:
        for child in children:
            child.kill()
            child.wait()
    assert_like_an_unbroken_sweep("out")


def test_a_scheduler_with_no_workers_is_named_and_waited_on(monkeypatch):
    distributed, notes = pytest.importorskip("distributed"), []
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, processes=False, **local) as cluster:

        def add_a_worker(note):
            notes.append(note)
            cluster.scale(1)

        monkeypatch.setattr(backends, "notice", add_a_worker)
        config = {"game": "f2", "algorithm": "gd", "iterations": 5, "patience": 0}
        with pytest.warns(UserWarning, match="--jobs does not reach"):
            assert gamecli.sweep(config, scheduler=cluster.scheduler_address, jobs=1).summary
    assert len(notes) == 1 and "has no workers" in notes[0]


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(backends, "_SECONDS_TO_CONNECT", 0.2)
    assert "tcp://HOST:PORT" in refusal("sweep", "letcher-market", "--scheduler", "no port")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = cli("sweep", "letcher-market", "--scheduler", address)
    assert (result.exit_code, result.stderr) == (
        1,
        f"error: no dask scheduler answers at {address}; check it\n",
    )


def test_a_sweep_of_a_large_game_resumes_and_its_chunks_carry_no_data(monkeypatch):
    config = {"game": {"name": "random_bilinear", "parameters": {"kappa": 2}}, "algorithm": "eg"}
    config |= {"iterations": 60, "patience": 0, "sweep": {"alpha": [0.3, 0.4, 0.5, 0.6]}}
    whole, real, computed = gamecli.sweep(config, out="whole").summary, Chunk.__call__, []

    def second_fails(chunk, monitor):
        pickled, data = backends._pickle_without_arrays(chunk)
        assert len(pickled) < 20_000 < max(own.array.nbytes for own in data)
        computed.append(len(chunk))
        if len(computed) == 2:
            fail_once_saved("out")
        return real(chunk, monitor)

    monkeypatch.setattr(Chunk, "__call__", second_fails)
    with pytest.raises(MemoryError):
        gamecli.sweep(config, out="out", jobs=1)
    assert gamecli.sweep(config, out="out", jobs=1).summary == whole
    assert computed == [2, 2, 2]


def test_close_settings_are_shown_in_full():
    config = {"game": "bilinear", "algorithm": "gd", "sweep": {"alpha": [0.099996, 0.100004]}}
    text = cli("sweep", write(config), "--no-figures").stdout
    assert "alpha=0.099996" in text and "alpha=0.100004" in text
