"""gamecli from Python, for notebooks and scripts."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from gamecli import config as configs
from gamecli.config.figures import read_figure
from gamecli.documents import Entry
from gamecli.engine import EngineName
from gamecli.errors import InputError
from gamecli.experiments import Resources, execute
from gamecli.results import Results, load
from gamecli.results.folder import default_directory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["figure", "load", "run", "sweep"]

Config = str | Path | Mapping[str, Any]


class Options(TypedDict, total=False):
    set: Mapping[str, Any]
    plugins: Iterable[str | Path]
    out: str | Path
    force: bool
    engine: EngineName
    jobs: int
    scheduler: str


def run(config: Config, **options: Unpack[Options]) -> Results:
    """Runs a config (a path, a bundled name or a dict), stores the results and returns them."""
    return _execute(config, "run", **options)


def sweep(config: Config, **options: Unpack[Options]) -> Results:
    """As `run`, for a sweep."""
    return _execute(config, "sweep", **options)


def figure(results: Results, **options: Any) -> "Figure":
    """The first figure that `gamecli plot` would draw with these options."""
    from gamecli import figures  # matplotlib is slow to import

    return figures.build(
        results, figures.plan(results, read_figure(Entry.of(options, "figure")))[0]
    )


def _execute(
    config: Config,
    command: configs.Command,
    set: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    out: str | Path | None = None,
    force: bool = False,
    engine: EngineName | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    if engine not in (None, "numpy", "numba"):
        raise InputError("the engine is 'numpy' or 'numba'")
    paths = [plugins] if isinstance(plugins, str | Path) else plugins
    experiment = configs.load(config, command, set or {}, map(Path, paths))
    directory = Path(out) if out else default_directory(experiment)
    return execute(experiment, directory, Resources(engine, jobs, scheduler), force)
