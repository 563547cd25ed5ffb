import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from click.testing import CliRunner

import gamecli
from gamecli.algorithms.formal_steps import formal_step_of
from gamecli.certificates.needs import NotShown
from gamecli.cli import main
from gamecli.config import load
from gamecli.datafiles.files import DataFiles
from gamecli.documents import Entry
from gamecli.games import read_game
from gamecli.proofs.analysis import analyse
from gamecli.proofs.points import stability
from gamecli.proofs.reports import certificate_of, findings_of

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).with_name("data")
TEN = ["gd", "agd", "eg", "omd", "sga", "co", "cgd", "la", "lola", "sos"]
PROGRAM = [sys.executable, "-m", "gamecli"]


def cases(name):
    return json.loads((DATA / f"{name}.json").read_text())["cases"]


def command_for(config):
    """One that takes the whole of a config's file."""
    return "challenge" if "classes" in yaml.safe_load(config.read_text("utf-8")) else "sweep"


def minmax(formula, **more):
    return {"players": ["x", "y"], "minmax": formula, **more}


def field(*formulas, **more):
    return {"players": [f"x{i}" for i in range(len(formulas))], "field": list(formulas), **more}


def game_of(definition):
    return read_game(Entry.of(definition, "test"), DataFiles())


def xi_at(definition, point):
    game = game_of(definition)
    return game.evaluate(game.xi, point)


def run(game, algorithm="gd", engine=None, **config):
    config = {"game": game, "algorithm": algorithm, **config}
    return gamecli.run(config, out=tempfile.mkdtemp(dir="."), engine=engine)


def sweep(game, algorithm="gd", engine=None, jobs=None, **config):
    config = {"game": game, "algorithm": algorithm, **config}
    return gamecli.sweep(config, out=tempfile.mkdtemp(dir="."), engine=engine, jobs=jobs)


def fate(game, algorithm="gd", **config):
    return run(game, algorithm, **config).summary[0]


def iterates(game, algorithm="gd", **config):
    return run(game, algorithm, patience=0, **config).trajectories().points[0]


def verified(config, plugins=(), seconds=60, with_traps=False):
    """The findings about a config's first game, and the certificate as its file would hold it."""
    experiment = load(config, "verify", plugins=[*map(gamecli.rule, plugins)])
    analyses = analyse(experiment, seconds, with_traps=with_traps)
    certificate = json.loads(json.dumps(certificate_of(analyses, experiment.files)))
    return findings_of(analyses[0]), certificate


def steady_step(game, algorithm):
    """The traced step, or None for a rule that proofs cannot read."""
    try:
        return formal_step_of(game, algorithm)
    except NotShown:
        return None


def is_stable(point, step):
    """The verdict on stability, or None where neither answer is proved."""
    try:
        return stability.is_stable(point, step)
    except NotShown:
        return None


def write(config, name="config.yaml"):
    text = config if isinstance(config, str | bytes) else yaml.safe_dump(config, sort_keys=False)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def cli(*arguments):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)


def cli_json(*arguments):
    result = cli(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=lambda text: 1 / 0)


def refusal(*arguments):
    """The one line with which bad input is refused, before anything is written."""
    before = set(Path().rglob("*"))
    result = cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, ""), result.output
    assert len(result.stderr.splitlines()) == 1
    assert set(Path().rglob("*")) == before
    return result.stderr


def process(*arguments, **options):
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def close(actual, expected, tolerance=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def chunks(folder):
    return sorted(Path(folder).glob("gamecli-chunks/*.npz"))


def fail_once_saved(folder):
    wait_for(lambda: chunks(folder))
    raise MemoryError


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


def finals(config):
    return [r["final"] for r in cli_json("run", write(config), "--no-figures")["runs"]]


def a_map(*formulas, **more):
    return {"players": list("xyzw"[: len(formulas)]), "map": list(formulas), **more}


HENON = a_map("1 - a*x^2 + y", "0.3*x", parameters={"a": 1.4})
