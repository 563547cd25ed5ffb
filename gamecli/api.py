"""The Python interface to gamecli, for notebooks and scripts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, Unpack

import numpy as np

from gamecli import config as configs
from gamecli.algorithms import Plugin, Rule
from gamecli.algorithms.rule import rule
from gamecli.commands import Command
from gamecli.config.entries.figures import read_figure
from gamecli.config.sources import Config
from gamecli.documents import Entry, canonical_spelling
from gamecli.engine import EngineName
from gamecli.errors import InputError, notice
from gamecli.experiments import Resources, execute
from gamecli.experiments.dispatch.cores import limit_threads
from gamecli.json_types import JsonObject
from gamecli.progress import no_progress
from gamecli.results import Results, load
from gamecli.results.folders.identity import default_directory
from gamecli.results.text import wording
from gamecli.results.text.tables import as_html

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["challenge", "compare", "figure", "load", "run", "sweep", "verify"]

# The default time for each of the proofs that `verify` searches for.
_DEFAULT_SECONDS_PER_PROOF = 15.0

# One plugin as a user may give it: a Python file's path, a rule, or a function to make a rule of.
_PluginArgument: TypeAlias = str | Path | Rule | Callable[..., object]
Plugins: TypeAlias = _PluginArgument | Iterable[_PluginArgument]


class Options(TypedDict, total=False):
    """The keyword arguments of `run`, `sweep` and `compare`, which mirror the commands' flags."""

    set: Mapping[str, object]  # changes to the config, by the keys that `--set` takes
    plugins: Plugins  # the user's own rules
    out: str | Path  # the folder for the results
    force: bool  # whether to work afresh, and replace any other results
    engine: str  # "numpy" or "numba"
    jobs: int  # how many cores to use
    scheduler: str  # the address of a dask scheduler


def run(config: Config, **options: Unpack[Options]) -> Results:
    """Run each algorithm on each game from each start, and store and return the trajectories.

    `config` is a path, a bundled config's name or a dict. No figure is drawn.
    """
    return _execute(config, Command.RUN, **options)


def sweep(config: Config, **options: Unpack[Options]) -> Results:
    """Find the outcomes of runs over many starts and settings, and store and return the results.

    `config` is a path, a bundled config's name or a dict. No figure is drawn.
    """
    return _execute(config, Command.SWEEP, **options)


def compare(config: Config, **options: Unpack[Options]) -> Results:
    """Tune each algorithm on the same budget, and store and return the comparison.

    `config` is a path, a bundled config's name or a dict. No figure is drawn.
    """
    return _execute(config, Command.COMPARE, **options)


class Findings(JsonObject):
    """The data that `gamecli verify --json` prints, as a dict that a notebook shows as a table.

    Its "directory" is None. Its other key is "games" for a config, or "claims" for the papers'
    claims.
    """

    def _repr_html_(self) -> str:
        """Return the table that Jupyter shows: of the papers' claims, or of the critical points."""
        if "claims" in self:
            return _claims_as_html(self["claims"])
        return _critical_points_as_html(self["games"])


def _claims_as_html(claims: list[JsonObject]) -> str:
    """Return an HTML table of the papers' claims, with each one's id, verdict and method."""
    header = ["id", "verdict", "method"]
    rows = [[claim["id"], claim["verdict"], claim["method"] or ""] for claim in claims]
    return as_html([header, *rows])


def _critical_points_as_html(games: list[JsonObject]) -> str:
    """Return an HTML table of the critical points that `verify` found in these games.

    Each algorithm has a column, which says whether the point attracts that algorithm. A note under
    the table says whether each game's list of points is proved to be complete.
    """
    # A game's "traps" has a key for every algorithm, so it supplies their labels.
    algorithm_labels = list(games[0]["traps"])
    table = [["game", "critical point", "kind", "strict Nash", "strict minimax", *algorithm_labels]]
    notes = []
    for game in games:
        for point in game["critical_points"]:
            description = [game["game"], wording.format_point(point["point"]), point["kind"] or "?"]
            stabilities = [point["stable"].get(label) for label in algorithm_labels]
            answers = [point["nash"], point["minimax"], *stabilities]
            table.append([*description, *(wording.TRUTH_WORDS[answer] for answer in answers)])
        completeness = "complete" if game["complete"] else "not shown to be complete"
        notes.append(f"{game['game']}: the list is {completeness}.")
    return as_html(table, " ".join(notes))


def verify(
    config: Config | None = None,
    *,
    set: Mapping[str, object] | None = None,
    plugins: Plugins = (),
    budget: float = _DEFAULT_SECONDS_PER_PROOF,
) -> Findings:
    """Certify a config's games or, with no config, check the papers' claims. Nothing is stored.

    `set` changes the config, `plugins` adds the user's own rules, and `budget` is the seconds for
    each proof. Without a config these change nothing, and each one that is given gets a note.
    """
    from gamecli.papers import verdicts  # The provers are slow to import.
    from gamecli.proofs.analysis import analyse
    from gamecli.proofs.reports import findings_of

    if config is None:
        was_given = {
            "set": bool(set),
            "plugins": bool(plugins),
            "budget": budget != _DEFAULT_SECONDS_PER_PROOF,
        }
        for name in was_given:
            if was_given[name]:
                notice(f"`{name}` changes nothing without a config")
        with limit_threads(None):
            all_claims = verdicts.select(())
            return Findings(directory=None, claims=verdicts.verify(all_claims))
    config, changes, all_plugins = _with_rules_named(config, set, plugins)
    with limit_threads(None):
        experiment = configs.load(config, Command.VERIFY, changes, all_plugins)
        analyses = analyse(experiment, budget)
    return Findings(directory=None, games=[findings_of(analysis) for analysis in analyses])


def challenge(
    config: Config,
    *,
    set: Mapping[str, object] | None = None,
    plugins: Plugins = (),
    out: str | Path | None = None,
    force: bool = False,
    jobs: int | None = None,
) -> JsonObject:
    """Prove or refute that each of a config's algorithms converges on each of its classes of games.

    Store the proofs and counterexamples, without figures, and return what `gamecli challenge
    --json` prints. The keyword arguments mirror that command's flags.
    """
    from gamecli.challenges.deciding import (
        Challenge,
        ChallengeSource,
    )  # The provers are slow to import.
    from gamecli.challenges.publishing import publish

    source = ChallengeSource(*_with_rules_named(config, set, plugins))
    directory = Path(out) if out else None
    return publish(
        Challenge(source), directory, no_progress, force=force, jobs=jobs, with_figures=False
    )


def figure(
    results: Results, ax: "Axes | Iterable[Axes] | None" = None, **options: object
) -> "Figure":
    """Return the first matplotlib figure that `gamecli plot` would draw with these options.

    If `ax` gives one Axes for each panel, draw into them and return their figure.
    """
    from gamecli import figures  # matplotlib is slow to import.

    with limit_threads(None):
        drawing, *_ = figures.plan(results, read_figure(Entry.of(options, "figure")))
        if ax is not None:
            if drawing.is_animation:
                raise InputError("an animation cannot be drawn into `ax`")
            given = np.ravel(np.array(list(ax) if isinstance(ax, Iterable) else ax, object))
            drawing = replace(drawing, given_axes=list(given))
        return figures.build(results, drawing)


def _with_rules_named(
    config: Config, set: Mapping[str, object] | None, plugins: Plugins
) -> tuple[Config, Mapping[str, object], list[Plugin]]:
    """Replace the rules' objects under `algorithm` by their names, and add them to the plugins.

    Return the config, `set` and the plugins.
    """
    all_plugins = _plugin_list(plugins)
    rule_of: dict[object, Rule] = {x.function: x for x in all_plugins if isinstance(x, Rule)}

    def named(value: object, key: str = "algorithm") -> object:
        if isinstance(value, Mapping):
            return {key: named(item, str(key)) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [named(item, key) for item in value]
        if not (isinstance(value, Rule) or callable(value)):
            return value
        if canonical_spelling(key) == "alpha":
            raise InputError('a rate cannot be a function; write a formula in k, as in "1/(k + 1)"')
        found = value if isinstance(value, Rule) else rule(value)
        if found.function not in rule_of:
            rule_of[found.function] = found
            all_plugins.append(found)
        return rule_of[found.function].name

    def with_names(mapping: Mapping[str, object]) -> dict[str, object]:
        keys = [key for key in mapping if canonical_spelling(str(key)).startswith("algorithm")]
        return {**mapping, **{key: named(mapping[key]) for key in keys}}

    named_config = with_names(config) if isinstance(config, Mapping) else config
    return named_config, with_names(set or {}), all_plugins


def _plugin_list(plugins: Plugins) -> list[Plugin]:
    """Return the `plugins` argument, one plugin or several, as a list of rules and paths."""
    if isinstance(plugins, Iterable) and not isinstance(plugins, str):
        return [_as_plugin(plugin) for plugin in plugins]
    return [_as_plugin(plugins)]


def _as_plugin(plugin: _PluginArgument) -> Plugin:
    """Return a user's plugin as a `Rule` if it is a rule or a function, or else as a path."""
    if isinstance(plugin, Rule):
        return plugin
    if callable(plugin):
        return rule(plugin)
    return Path(plugin)


def _execute(
    config: Config,
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    set: Mapping[str, object] | None = None,
    plugins: Plugins = (),
    out: str | Path | None = None,
    force: bool = False,
    engine: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Results:
    """Load a config for a run, a sweep or a comparison, and compute, store and return its results.

    The optional arguments mirror the command line's flags, and None leaves one to its default.
    `set` changes the config, `plugins` adds the user's own rules, and `scheduler` is a dask
    address. Results that the folder `out` already holds are reused, unless `force`.
    """
    if engine not in (None, *EngineName):
        raise InputError("the engine is 'numpy' or 'numba'")
    resources = Resources(EngineName(engine) if engine else None, jobs, scheduler)
    config, changes, all_plugins = _with_rules_named(config, set, plugins)
    with limit_threads(jobs):
        experiment = configs.load(config, command, changes, all_plugins)
        directory = Path(out) if out else default_directory(experiment)
        return execute(experiment, directory, resources, force)
