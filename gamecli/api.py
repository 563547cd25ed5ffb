"""gamecli from Python, for notebooks and scripts."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

from gamecli import config as configs
from gamecli.algorithms import Plugin, Rule
from gamecli.algorithms.rule import rule
from gamecli.commands import Command
from gamecli.config.entries.figures import read_figure
from gamecli.config.sources import Config
from gamecli.documents import Entry
from gamecli.engine import EngineName
from gamecli.errors import InputError, notice
from gamecli.experiments import Resources, execute
from gamecli.experiments.dispatch.cores import limited_to
from gamecli.progress import silent
from gamecli.results import Results, load
from gamecli.results.folders.identity import default_directory
from gamecli.results.text import wording
from gamecli.results.text.tables import as_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["challenge", "compare", "figure", "load", "run", "sweep", "verify"]

_BUDGET = 15.0  # seconds for each of the searches of `verify`

_Given: TypeAlias = str | Path | Rule | Callable[..., Any]
Plugins: TypeAlias = _Given | Iterable[_Given]


class Options(TypedDict, total=False):
    set: Mapping[str, Any]
    plugins: Plugins
    out: str | Path
    force: bool
    engine: str
    jobs: int
    scheduler: str


def run(config: Config, **options: Unpack[Options]) -> Results:
    """Runs a config (a path, a bundled name or a dict), stores the results and returns them."""
    return _execute(config, Command.RUN, **options)


def sweep(config: Config, **options: Unpack[Options]) -> Results:
    """As `run`, for a sweep."""
    return _execute(config, Command.SWEEP, **options)


def compare(config: Config, **options: Unpack[Options]) -> Results:
    """As `run`, for a comparison."""
    return _execute(config, Command.COMPARE, **options)


class Findings(dict[str, list[dict[str, Any]]]):
    """What `gamecli verify --json` prints."""

    def _repr_html_(self) -> str:
        if "claims" in self:
            keys = ("id", "verdict", "method")
            return as_html(
                [keys, *([claim[key] or "" for key in keys] for claim in self["claims"])]
            )
        labels = list(self["games"][0]["traps"])
        table = [["game", "critical point", "kind", "strict Nash", "strict minimax", *labels]]
        for game in self["games"]:
            for point in game["critical_points"]:
                truths = (point["nash"], point["minimax"], *map(point["stable"].get, labels))
                place = [game["game"], wording.point(point["point"]), point["kind"] or "?"]
                table.append([*place, *(wording.TRUTHS[truth] for truth in truths)])
        notes = (
            f"{g['game']}: the list is {'' if g['complete'] else 'not shown to be '}complete."
            for g in self["games"]
        )
        return as_html(table, " ".join(notes))


def verify(
    config: Config | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    budget: float = _BUDGET,
) -> Findings:
    """Certifies a config's games, with so many seconds for each proof; or checks the papers."""
    from gamecli.papers import verdicts  # the provers are slow to import
    from gamecli.proofs.analysis import analyse
    from gamecli.proofs.reports import findings_of

    if config is None:
        given = {"set": set, "plugins": plugins, "budget": budget != _BUDGET}
        for name in filter(given.get, given):
            notice(f"`{name}` changes nothing without a config")
    with limited_to(None):
        if config is None:
            return Findings(claims=verdicts.verify(verdicts.select(())))
        analyses = analyse(
            configs.load(config, Command.VERIFY, set or {}, _plugins(plugins)), budget
        )
    return Findings(games=[*map(findings_of, analyses)])


def challenge(
    config: Config,
    *,
    set: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    out: str | Path | None = None,
    force: bool = False,
    jobs: int | None = None,
) -> dict[str, Any]:
    """Proves or refutes each algorithm on each class, and returns what `--json` prints."""
    from gamecli.challenges.deciding import Challenge, Source  # the provers are slow to import
    from gamecli.challenges.publishing import publish

    asked = Challenge(Source(config, set or {}, _plugins(plugins)))
    directory = Path(out) if out else None
    return publish(asked, directory, silent, force=force, jobs=jobs, with_figures=False)


def figure(results: Results, **options: Any) -> "Figure":
    """The first figure that `gamecli plot` would draw with these options."""
    from gamecli import figures  # matplotlib is slow to import

    with limited_to(None):
        drawings = figures.plan(results, read_figure(Entry.of(options, "figure")))
        return figures.build(results, drawings[0])


def _plugins(given: Plugins) -> list[Plugin]:
    items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [
        own if isinstance(own, Rule) else rule(own) if callable(own) else Path(own) for own in items
    ]


def _execute(
    config: Config,
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    set: Mapping[str, Any] | None = None,
    plugins: Plugins = (),
    out: str | Path | None = None,
    force: bool = False,
    engine: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    if engine not in (None, *EngineName):
        raise InputError("the engine is 'numpy' or 'numba'")
    resources = Resources(EngineName(engine) if engine else None, jobs, scheduler)
    with limited_to(jobs):
        experiment = configs.load(config, command, set or {}, _plugins(plugins))
        directory = Path(out) if out else default_directory(experiment)
        return execute(experiment, directory, resources, force)
