"""How many cores are used, and by what."""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import cloudpickle
import pytest
from helpers import wait_for

import gamecli
from gamecli.challenges import deciding
from gamecli.errors import Notice
from gamecli.experiments.dispatch import cores, processes
from gamecli.experiments.dispatch.backends import Task
from gamecli.progress import NULL_MONITOR


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "_PROCESS_CGROUPS_FILE", Path("own"))
    monkeypatch.setattr(cores, "_CGROUP_ROOT", Path("groups"))
    for name in cores._LIMITING_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 64),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": "100"}, 64),
        ({"OMP_NUM_THREADS": "", "MKL_NUM_THREADS": "0", "NUMBA_NUM_THREADS": "all"}, 64),
        ({"OPENBLAS_NUM_THREADS": "8", "VECLIB_MAXIMUM_THREADS": "3"}, 3),
        ({"SLURM_CPUS_PER_TASK": "2", "SLURM_CPUS_ON_NODE": "16"}, 2),
    ],
)
def test_the_environment_limits_the_cores(monkeypatch, large_machine, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    before = dict(os.environ)
    with cores.limit_threads(1):
        assert cores.allowed_cores() == expected
    assert dict(os.environ) == before


@pytest.mark.parametrize(
    "texts",
    [
        {
            "own": "0::/user/job\n",
            "groups/user/job/cpu.max": "max 100000\n",
            "groups/user/cpu.max": "250000 100000\n",
        },
        {
            "own": "3:cpuset:/other\n2:cpu,cpuacct:/job\n",
            "groups/cpu/cpu.cfs_quota_us": "-1\n",
            "groups/cpu/cpu.cfs_period_us": "100000\n",
            "groups/cpu/job/cpu.cfs_quota_us": "150000\n",
            "groups/cpu/job/cpu.cfs_period_us": "50000\n",
        },
    ],
)
def test_a_nested_control_group_limits_the_cores(large_machine, texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert cores.allowed_cores() == 3


LATE_IMPORT = """
import json, sys, threadpoolctl
from gamecli.experiments.dispatch.cores import limit_threads
def threads():
    return [library["num_threads"] for library in threadpoolctl.threadpool_info()]
before = threads()
with limit_threads(1):
    import scipy.linalg
    inside = threads()
print(json.dumps([before, inside, threads()]))
"""


@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="it needs two cores")
def test_the_limit_covers_a_blas_that_is_loaded_late():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", LATE_IMPORT], env=environment)
    before, inside, after = json.loads(printed)
    assert set(inside) == {1} and set(after) == set(before)


@pytest.fixture
def no_delay(monkeypatch):
    monkeypatch.setattr(processes, "_SECONDS_ALONE", 0)


def test_a_helper_decides_cases_of_a_python_function_as_this_process_does(monkeypatch, no_delay):
    def mine(game, z, alpha):
        print("this must not reach the pipe")
        return z - alpha * game.xi(z)

    config = {"algorithm": ["mine", "gd", "eg"], "alpha": "1/3", "classes": "monotone"}
    gamecli.challenge(config, plugins=mine, out="alone", jobs=1)
    real = processes._next_finished
    monkeypatch.setattr(deciding, "decide", None)  # only a helper can decide now

    def after_the_helper(queues, monitor):
        wait_for(lambda: queues.failures or not queues.waiting)
        return real(queues, monitor)

    monkeypatch.setattr(processes, "_next_finished", after_the_helper)
    gamecli.challenge(config, plugins=mine, out="helped", jobs=2)
    assert Path("helped/manifest.json").read_text() == Path("alone/manifest.json").read_text()


def test_the_task_of_a_helper_that_dies_is_done_here(no_delay):
    def work(parent, monitor):
        if os.getpid() != parent:
            Path("taken").touch()
            os._exit(1)
        wait_for(Path("taken").exists)
        return "done"

    tasks = [(key, Task(partial(work, os.getpid()), 1)) for key in "ab"]
    with pytest.warns(Notice, match="helper process failed"):
        assert dict(processes.process_backend(2, None)(tasks, NULL_MONITOR)) == {
            "a": "done",
            "b": "done",
        }


def test_a_busy_helper_ends_when_its_pipe_closes():
    """That is all that it sees of a command that is killed."""
    command = [sys.executable, "-c", f"import {processes.__name__} as p; p.serve()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        pickler = cloudpickle.Pickler(helper.stdin)
        pickler.dump(None)
        pickler.dump(lambda monitor: time.sleep(600))
        helper.stdin.close()
        assert helper.wait(120) == 0


@pytest.mark.parametrize("command", [gamecli.sweep, gamecli.challenge])
def test_a_negative_count_of_jobs_is_refused(command):
    with pytest.raises(gamecli.InputError, match="at least 1"):
        command({"game": "f2", "algorithm": "gd", "classes": "monotone"}, jobs=-1)
