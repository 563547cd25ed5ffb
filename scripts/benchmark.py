"""Speed and memory, each beside its target. Run it through scripts/benchmark, on an idle machine.

It exits with status 1 if a target is missed.
"""

import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

HERE = Path(__file__).resolve().parent
GRID = "start={grid: 1024, range: [-4, 4]}"
FIRST_RELEASE = "bbf08f8"
RULES = ("gd", "eg", "sga")
BATCHES = (1024, 4096, 16384)  # JAX has the best of these
ENDLESS_LOOP = """
from gamecli import rule

@rule
def inner(game, z, alpha):
    while True:
        z = z - alpha * game.xi(z)
"""
DATA_FILES = """
import gzip, sys
import numpy as np, pandas, scipy.sparse

table, bomb, wide = sys.argv[1:]
numbers = np.random.default_rng(0).standard_normal((10**6, 5))
pandas.DataFrame(numbers, columns=[*"abcde"]).to_csv(table)
open(bomb, "wb").write(gzip.compress(b"0" * 10**8) * 100)
scipy.sparse.save_npz(wide, scipy.sparse.random_array((20_000, 10**6), density=1e-4, rng=0))
"""
missed: list[str] = []


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*arguments: str | Path, repeats: int = 1, status: int = 0) -> Cost:
    """The median time and the peak memory of a whole Python process, each time in a new folder."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            begin = time.perf_counter()
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(
                [sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet
            )
            memory = float("nan")
            if hasattr(os, "wait4"):
                _, ending, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(ending)
                memory = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            if process.wait() != status:
                sys.exit(f"{arguments} ended with status {process.returncode}")
            costs.append(Cost(time.perf_counter() - begin, memory))
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def gamecli(
    *arguments: str | Path, changes: tuple[str, ...] = (), repeats: int = 1, status: int = 0
) -> Cost:
    flags = [word for change in changes for word in ("--set", change)]
    return measure("-m", "gamecli", *arguments, *flags, repeats=repeats, status=status)


@contextmanager
def first_release() -> Iterator[None]:
    """Inside the block, the processes that are measured run that commit."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=HERE.parent)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        with mock.patch.dict(os.environ, PYTHONPATH=folder):
            yield


def report(
    name: str, value: float, unit: str, most: float | None = None, least: float | None = None
) -> None:
    target = f"at most {most:g}" if most else f"at least {least:g}" if least else ""
    if (most and value > most) or (least and value < least):
        missed.append(name)
        target += "  MISSED"
    print(f"{name:66}{value:9.2f} {unit:4}{target}", flush=True)


def best_time(work: Callable[[], object], repeats: int = 6) -> float:
    """The first call may compile."""
    return min(timeit.repeat(work, number=1, repeat=repeats))


def ring_game(size: int) -> str:
    """Two players with a quartic well in each variable, coupled round a ring."""
    xs, ys = ([f"{name}{i}" for i in range(size // 2)] for name in "xy")
    terms = (
        f"{x}^4/4 - {x}^2/2 - {y}^4/4 + {y}^2/2 + {x}*{y} + sin({x}*{other})/10"
        for x, y, other in zip(xs, ys, ys[1:] + ys[:1], strict=True)
    )
    return "game=" + json.dumps({"players": [xs, ys], "minmax": " + ".join(terms)})


def runs() -> None:
    gamecli("run", "gupta-f1")  # caches bytecode and fonts
    imports = measure("-c", "import sympy, matplotlib.pyplot", repeats=5).seconds
    report("import sympy, matplotlib.pyplot", imports, "s")
    figure = gamecli("run", "letcher-market", repeats=5).seconds
    report("one ten-panel figure", figure, "s")
    report("  against those imports", figure / imports, "x", most=4)
    small = gamecli("run", "gupta-f1", changes=("algorithm=gd",), repeats=5).seconds
    report(f"one run with its figure, {small:.1f} s", small / imports, "x", most=2.5)
    report("all 14 figures", gamecli("reproduce", "--only", "figures").seconds, "s", most=30)
    report("--help", gamecli("--help", repeats=5).seconds, "s", most=0.3)
    for name, game, most in (("ipd", "game=ipd", 20), ("20 variables", ring_game(20), 30)):
        cost = gamecli("run", "letcher-market", changes=(game,))
        report(f"ten rules on {name}", cost.seconds, "s", most=most)


def kernels() -> None:
    """It is held to one core before JAX counts them."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import jax
    import jax_baseline
    import numpy as np

    from gamecli.config import load
    from gamecli.engine import dynamics_of, engine_for

    def rate(work: Callable[[], object], lanes: int) -> float:
        return lanes * steps / best_time(work) / 1e6

    steps, ratios = 1000, []
    starts = np.random.default_rng(0).uniform(-1.5, 1.5, (16384, 2))
    for cell in load("letcher-market", "run").cells:
        dynamics, loop = dynamics_of(cell.update, False), jax_baseline.loop(cell.label, steps)
        engine = engine_for("numba", dynamics, len(starts))
        lanes = engine.begin(starts, cell.constants)
        ours = rate(lambda e=engine, own=lanes: e.advance(own.copy(), steps), len(starts))
        engine.advance(lanes, steps)
        assert np.median(abs(lanes.iterate - np.array(loop(*starts.T)))) < 1e-9
        theirs = max(
            rate(lambda n=n, f=loop: jax.block_until_ready(f(*starts[:n].T)), n) for n in BATCHES
        )
        ratios.append(ours / theirs)
        name = f"{cell.label}: {ours:.0f} M steps/s; JAX {theirs:.0f}"
        report(name, ratios[-1], "x", least=1.3)
    report("geometric mean", statistics.geometric_mean(ratios), "x", least=2.5)


def functions() -> None:
    """Further steps of a whole sweep, at a rate so small that no run ends. Both use all cores."""
    import jax
    import jax_baseline
    import numpy as np

    import gamecli as api
    from gamecli.experiments.dispatch.cores import allowed_cores

    starts, alpha = np.random.default_rng(0).uniform(-1.5, 1.5, (2, 256**2)), 1e-6

    def sweep(config: dict, steps: int) -> None:
        with tempfile.TemporaryDirectory() as folder:
            grid = {"start": {"grid": 256, "range": [-1.5, 1.5]}, "iterations": steps}
            results = api.sweep(config | grid, out=folder, engine="numba")
            assert results.summary[0]["counts"]["undecided"] == starts.shape[1]

    def jax_seconds(loop: Callable[..., object], batch: int, threads: int) -> float:
        parts = np.split(starts, starts.shape[1] // batch, axis=1)
        with ThreadPoolExecutor(threads) as pool:
            return best_time(
                lambda: [*pool.map(lambda z: jax.block_until_ready(loop(*z)), parts)], 3
            )

    for formula, function in jax_baseline.CURVED.items():
        game = {"players": ["x", "y"], "minmax": formula}
        config = {"game": game, "algorithm": "gd", "alpha": alpha, "patience": 0}
        short, long = (best_time(functools.partial(sweep, config, n), 3) for n in (2000, 12000))
        loop = jax_baseline.descent_ascent(function, alpha, 500)
        best = min(
            jax_seconds(loop, n, threads) for n in BATCHES for threads in {1, allowed_cores()}
        )
        ours, theirs = (starts.shape[1] / 1e6 * n for n in (10000 / (long - short), 500 / best))
        name = f"{formula}: {ours:.0f}; JAX {theirs:.0f}"
        report(name, ours / theirs, "x", least=4)


def quadratic(n: int) -> dict:
    game = {
        "players": ["x", "y"],
        "shapes": {"x": n, "y": n},
        "data": {"A": {"normal": [n, n], "seed": 0}},
    }
    return game | {"minmax": "x @ A @ y + 0.01/2*(x @ x - y @ y)"}


def array_kernels() -> None:
    """Both have all the cores. JAX has the best of its forms."""
    import jax
    import jax_arrays
    import numpy as np

    from gamecli.config import load
    from gamecli.engine import dynamics_of, engine_for

    def ours(config: dict, steps: int) -> tuple[float, np.ndarray, np.ndarray]:
        cell = load(config, "run").cells[0]
        start = np.random.default_rng(0).standard_normal(cell.game.size) / 10
        engine = engine_for("numba", dynamics_of(cell.update, False), 1)
        state = engine.begin(start[None], cell.constants)
        seconds = best_time(lambda: engine.advance(state.copy(), steps))
        engine.advance(state, steps)
        assert state.k[0] == steps
        return steps / seconds, start, state.iterate[:, 0]

    def compare(name: str, speed: float, theirs: float, least: float) -> None:
        report(f"{name}: {speed:,.0f} steps/s; JAX {theirs:,.0f}", speed / theirs, "x", least=least)

    for (n, steps, least), rule in itertools.product([(50, 20000, 1), (500, 1000, 1.3)], RULES):
        speed, start, end = ours({"game": quadratic(n), "algorithm": rule, "alpha": 1e-5}, steps)
        matrix, times = np.random.default_rng(0).standard_normal((n, n)), []
        for loop in jax_arrays.quadratic(rule, matrix, 0.01, 1e-5, steps):
            assert np.allclose(np.concatenate(loop(start)), end, rtol=1e-7)
            times.append(best_time(lambda f=loop, z=start: jax.block_until_ready(f(z))))
        compare(f"{rule} at d = {2 * n}", speed, steps / min(times), least)
    for rule in RULES:
        game = {"name": "mixture_gan", "parameters": {"width": 65, "size": 256}}
        config = {"game": game, "algorithm": rule, "alpha": 1e-3}
        speed, start, _ = ours(config, 100)
        shapes = list(load(config, "run").games[0].variables.shapes.values())
        loop = jax_arrays.gan(rule, shapes, 256, 1e-3, 100)
        theirs = 100 / best_time(lambda f=loop, z=start: jax.block_until_ready(f(z)))
        compare(f"{rule} on a GAN of {len(start):,} weights", speed, theirs, 0.8)


def arrays() -> None:
    import numpy as np

    import gamecli as api

    def whole(game: dict, *changes: str, figures: bool = False) -> Cost:
        changes = (f"game={json.dumps(game)}", "algorithm=eg", "iterations=1000", *changes)
        config = ("run", "letcher-market", *["--no-figures"] * (not figures))
        return gamecli(*config, changes=(*changes, "start={normal: 1}", "figures=[]"), repeats=3)

    bilinear = quadratic(1000) | {"minmax": "x @ A @ y", "let": {"L": "spectral_norm(A)"}}
    cost = whole(bilinear, "alpha=1/(2*L)", figures=True)
    report("1000 steps of eg on 1000 x 1000, with its figure", cost.seconds, "s", most=3)

    def separable(n: int) -> dict:
        game = {"players": ["x", "y"], "shapes": {"x": n // 2, "y": n // 2}}
        return game | {"minmax": "sum(x^2/2 + x*y - y^2/2)"}

    def logistic(rows: int) -> dict:
        return {"name": "robust_logistic", "parameters": {"rows": rows}}

    for name, usual, large, changes in (
        ("1e5 to 1e6 variables", separable(10**5), separable(10**6), ("alpha=0.1",)),
        ("1e4 to 1e5 rows", logistic(10**4), logistic(10**5), ("alpha=0.1/rows", "patience=0")),
    ):
        a, b = whole(usual, *changes), whole(large, *changes)
        label = f"1000 steps of eg, {name}: {a.seconds:.1f} to {b.seconds:.1f} s"
        report(label, b.seconds / a.seconds, "x", most=12)
        report("  memory", b.megabytes, "MB", most=1000)

    cost = whole(separable(10**6), "alpha=0.1", "algorithm=adam")
    report("the same million variables with adam", cost.megabytes, "MB", most=1000)

    def each_step(command: Callable, **more: object) -> float:
        """Seconds, from the difference between a long job and a short one."""
        config = {"game": quadratic(500), "algorithm": "eg", "patience": 0, "alpha": 1e-5, **more}

        def job(steps: int) -> None:
            with tempfile.TemporaryDirectory() as folder:
                command(config | {"iterations": steps}, out=folder, engine="numba")

        return (best_time(lambda: job(2200), 3) - best_time(lambda: job(200), 3)) / 2000

    run, swept = (
        each_step(api.run),
        each_step(api.sweep, sweep={"alpha": {"log": [1e-6, 1e-4], "count": 64}}),
    )
    name = f"64 rates at d = 1000: {1e3 * swept:.2f} ms a step; 64 runs {64e3 * run:.2f}"
    report(name, 64 * run / swept, "x", least=5)
    square = np.ones((2000, 2000))
    floor = 4 * 500**2 * 64 * best_time(lambda: square @ square) / 2000**3
    report("  its products alone, at the best pace of BLAS on all cores", 1e3 * floor, "ms")


def data() -> None:
    """Each file is written by a process of its own, so that this one stays small."""
    with tempfile.TemporaryDirectory() as folder:
        table, bomb, wide = (str(Path(folder, name)) for name in ("t.csv", "t.csv.gz", "t.npz"))
        measure("-c", DATA_FILES, table, bomb, wide)
        read = "import sys, gamecli.datafiles.files as d; d.DataFiles()[d.ArraySpec(sys.argv[1])]"
        ours = measure("-c", read, table, repeats=3)
        peer = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_numpy()"
        theirs = measure("-c", peer, table, repeats=3)
        name = f"a CSV of a million rows: {ours.seconds:.2f} s; pandas {theirs.seconds:.2f} s"
        report(name, ours.seconds / theirs.seconds, "x", most=2)
        name = f"  memory: {ours.megabytes:.0f} MB; pandas {theirs.megabytes:.0f} MB"
        report(name, ours.megabytes / theirs.megabytes, "x", most=2)
        report("refusing a .gz of 10 GB", measure("-c", read, bomb, status=1).seconds, "s", most=5)
        game = {"players": ["w"], "shapes": {"w": 10**6}, "data": {"X": wide}}
        config = {"game": game | {"losses": ["mean(softplus(X @ w))"]}, "algorithm": "gd"}
        (path := Path(folder, "c.yaml")).write_text(json.dumps(config | {"iterations": 200}))
        cost = gamecli("run", path, "--no-figures", changes=("patience=0",))
        report(f"200 steps on sparse data, {cost.megabytes:.0f} MB", cost.seconds, "s")


def sweeps() -> None:
    bare = measure(HERE / "jax_baseline.py", "gd", "lola").seconds
    report("JAX's bare loop from 1024 x 1024 starts, gd and lola", bare, "s")
    ours = gamecli("sweep", "letcher-market", changes=(GRID, "algorithm=[gd, lola]")).seconds
    report("their labelled basin map", ours, "s")
    report("  against JAX", bare / ours, "x", least=1.5)
    ten = gamecli("sweep", "letcher-market", changes=(GRID,))
    report("the basin map of ten rules", ten.seconds, "s", most=60)
    report("  memory", ten.megabytes, "MB", most=1000)
    report("the gauntlet, three algorithms", gamecli("sweep", "gauntlet").seconds, "s", most=60)


def long_runs() -> None:
    axes = {"a": {"linear": [1, 1.4], "count": 100}, "b": {"linear": [0.1, 0.3], "count": 100}}
    henon = {"players": ["x", "y"], "parameters": {"a": 1, "b": 1}, "map": ["1 - a*x^2 + y", "b*x"]}
    grid = [f"game={json.dumps(henon)}", f"sweep={json.dumps(axes)}", "algorithm=iterate"]
    grid += ["start=[0.1, 0.1]", "iterations=10000", "lyapunov=true"]
    usual, best = (measure(HERE / "henon_baseline.py", method).seconds for method in ("QR", "ER"))
    report(
        f"pynamicalsys on 100 x 100 Henon maps: {usual:.0f} s by default; at its best", best, "s"
    )
    for name, more in (("with every outcome", ()), ("with no patience", ("patience=0",))):
        ours = gamecli("sweep", "congestion-chaos", "--no-figures", changes=(*grid, *more)).seconds
        report(
            f"  {name}: {ours:.1f} s, {usual / ours:.1f}x the default", best / ours, "x", least=10
        )
    report(
        "an orbit diagram of 2000 values",
        gamecli("sweep", "congestion-chaos").seconds,
        "s",
        most=10,
    )

    for game, rule in (("bilinear", "{name: agd, alpha: 0.1}"), ("market", "adam")):
        changes = (f"game={game}", f"algorithm={rule}", "start={grid: 256, range: [-2, 2]}")
        sweep = functools.partial(
            gamecli, "sweep", "letcher-market", "--no-figures", changes=changes
        )
        now = sweep().seconds
        with first_release():
            then = sweep().seconds
        name = f"256 x 256 starts, {rule} on {game}: {then:.0f} to {now:.1f} s"
        report(name, then / now, "x", least=10)


def comparisons() -> None:
    rules = [{"name": name, "noise": 0.1} for name in ("gd", "eg", "omd", "adam", "feg")]
    terms = {"target": 0.1, "budget": 20000, "tune": {"alpha": {"log": [1e-3, 1], "count": 13}}}
    changes = (
        "n=50",
        f"algorithm={json.dumps(rules)}",
        f"compare={json.dumps(terms)}",
        "measures=[]",
    )
    cost = gamecli("compare", "random-quadratic", changes=changes)
    report("5 noisy rules x 13 rates x 5 seeds, d = 100, budget 20,000", cost.seconds, "s", most=30)


def growth() -> None:
    def tenfold(
        name: str,
        command: str,
        usual: tuple[str, ...],
        large: tuple[str, ...],
        most: float | None = None,
    ) -> None:
        a, b = (
            gamecli(command, "letcher-market", "--no-figures", changes=c) for c in (usual, large)
        )
        memory = f"{a.megabytes:.0f} to {b.megabytes:.0f} MB"
        label = f"{name}: {a.seconds:.1f} to {b.seconds:.1f} s, {memory}"
        report(label, b.seconds / a.seconds, "x", most=most)

    gd = "algorithm=gd"
    tenfold(
        "sweep, 1 to 10 million starts",
        "sweep",
        (gd, "start.normal=1e6"),
        (gd, "start.normal=1e7"),
        12,
    )
    tenfold("run, 3000 to 30,000 steps", "run", (), ("iterations=30000",))
    thinned = (gd, "record_every=1000")
    tenfold(
        "run, 1e7 to 1e8 steps, thinned",
        "run",
        (*thinned, "iterations=1e7"),
        (*thinned, "iterations=1e8"),
    )
    tenfold("run, 100 to 1000 starts", "run", ("start.normal=100",), ("start.normal=1000",))
    tenfold("run, 10 to 100 variables", "run", (ring_game(10),), (ring_game(100),))


def chain_game(size: int) -> dict:
    """Each variable reaches every later link, so H is far larger than xi."""
    names = [f"x{i}" for i in range(size)]
    links = {f"s{i}": f"tanh(s{i - 1}*x{i % size} + x{(i - 1) % size})" for i in range(1, 9 * size)}
    field = [f"s{9 * size - 1 - i}" for i in range(size)]
    return {"players": names, "let": {"s0": "x0", **links}, "field": field}


def refusals() -> None:
    with tempfile.TemporaryDirectory() as folder:
        game = "algorithm: gd\ngame:\n  players: [x, y]\n  minmax: "
        aliases = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(9))
        texts = [
            game + "9^9^9^9",
            game + "(" * 10_000,
            game + "x*y+" * 200_000,
            "a0: &a0 1\n" + aliases,
        ]
        texts += ["game: market\nalgorithm: gd\nstart: {grid: 100000, range: [0, 1]}", "#" * 10**8]
        texts += [json.dumps({"game": chain_game(200), "algorithm": "cgd"})]
        costs = []
        for text in texts:
            (path := Path(folder, "config.yaml")).write_text(text)
            costs.append(gamecli("sweep", path, status=2))
        (plugin := Path(folder, "inner.py")).write_text(ENDLESS_LOOP)
        changes = ("algorithm=inner",)
        endless = gamecli("run", "letcher-market", "--plugin", plugin, changes=changes, status=2)
    report("the slowest refusal past a limit", max(c.seconds for c in costs), "s", most=2)
    report("  memory", max(c.megabytes for c in costs), "MB", most=1000)
    report("a `while` loop that never ends", endless.seconds, "s")


def figures() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run, sweep = Path(folder, "run"), Path(folder, "sweep")
        gamecli(
            "run",
            "letcher-zero-sum",
            "--out",
            run,
            "--no-figures",
            changes=("iterations=1e6", "algorithm=[gd, sga]"),
        )
        gamecli("sweep", "letcher-market", "--out", sweep, "--no-figures", changes=(GRID,))
        for kind in ("trajectories", "curves", "surface", "animation"):
            report(
                f"{kind} of two million-step runs",
                gamecli("plot", run, "--kind", kind).seconds,
                "s",
                most=10,
            )
        report(
            "ten million-start maps",
            gamecli("plot", sweep, "--kind", "basins").seconds,
            "s",
            most=10,
        )


def proofs() -> None:
    report("verify", gamecli("verify").seconds, "s", most=60)
    f3 = gamecli("verify", "gupta-f3", changes=("region=[-20, 20]", "algorithm=keswani"))
    report("the 11 critical points of f3", f3.seconds, "s", most=5)
    ranges = gamecli("verify", "gupta-f5", changes=("algorithm=gd", "verify.over.alpha=[0, 1]"))
    report("a basin and a range of f5", ranges.seconds, "s", most=10)
    traps = gamecli("verify", "gupta-f3", changes=("region=[-20, 20]",))
    report("f3 with basins and searches for traps, for gd and omd", traps.seconds, "s")
    with first_release():
        then = gamecli("reproduce").seconds
    with tempfile.TemporaryDirectory() as folder:
        now = gamecli("reproduce", "--out", folder).seconds
        report(f"reproduce from nothing, against {FIRST_RELEASE}", now, "s", most=round(then))
        report("  again", gamecli("reproduce", "--out", folder).seconds, "s")


def challenges() -> None:
    import gamecli as api

    def seconds(config: dict) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return best_time(lambda: api.challenge(config, out=folder), 1)

    cases = json.loads((HERE.parent / "tests" / "data" / "challenge.json").read_text())["cases"]
    slowest = max(seconds(case["config"]) for case in cases)
    report(f"the slowest of {len(cases)} cases, after start-up", slowest, "s", most=3)
    changes = (
        "algorithm={name: momentum, beta: 0.5}",
        "classes={name: strongly_convex, mu: 1, L: 25}",
        "sweep.alpha={linear: [0.005, 0.16], count: 20}",
        "sweep.beta={linear: [0, 0.95], count: 20}",
    )
    chart = gamecli("challenge", "atlas", changes=changes)
    report("a 20 x 20 map of heavy ball", chart.seconds, "s", most=120)
    report("the atlas", gamecli("challenge", "atlas").seconds, "s", most=300)


SECTIONS = {
    f.__name__: f
    for f in (
        runs,
        kernels,
        functions,
        sweeps,
        growth,
        refusals,
        figures,
        proofs,
        arrays,
        array_kernels,
        data,
        comparisons,
        long_runs,
        challenges,
    )
}

if __name__ == "__main__":
    if not SECTIONS.keys() >= set(sys.argv[1:]):
        sys.exit(f"choose from {', '.join(SECTIONS)}")
    elif len(sys.argv) == 2:
        SECTIONS[sys.argv[1]]()
    else:  # each in a process of its own, since a child's peak memory starts at its parent's
        missed += [
            s for s in sys.argv[1:] or SECTIONS if subprocess.call([sys.executable, __file__, s])
        ]
    sys.exit(bool(missed))
