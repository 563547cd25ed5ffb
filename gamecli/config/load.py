"""From a file, a bundled name or a dict, and any `--set`, to an experiment."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, overload

from gamecli.algorithms import Plugin, products_a_step, with_plugins
from gamecli.bundled import bundled_configs
from gamecli.commands import Command
from gamecli.config.assignments import read_assignments, restructure
from gamecli.config.cells import Cell, Expansion
from gamecli.config.checked_games import CheckedGames
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.classes import check_classes
from gamecli.config.entries.comparison import Comparison, completed, read_comparison
from gamecli.config.entries.figures import KINDS, FigureOptions, read_figure
from gamecli.config.entries.measures import Measure, check_reported, measure_program, read_measures
from gamecli.config.entries.starts import Starts
from gamecli.config.entries.verification import read_over
from gamecli.config.experiment import (
    ChallengeExperiment,
    CompareExperiment,
    Experiment,
    RunExperiment,
    Simulation,
    SweepExperiment,
    VerifyExperiment,
)
from gamecli.config.keys import KEYS, Scalars
from gamecli.config.labels import distinct_labels
from gamecli.config.request import Request
from gamecli.config.sizes import (
    check_exponents,
    check_record,
    check_size,
    orbits_kept,
    usual_stride,
)
from gamecli.config.sources import Config, open_config, without_arrays
from gamecli.config.unused import UnusedSettings
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.errors import notice
from gamecli.games import Game

Assignments: TypeAlias = Iterable[str] | Mapping[str, Any]


@overload
def load(
    config: Config,
    command: Literal[Command.RUN],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> RunExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.VERIFY],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> VerifyExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.CHALLENGE],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> ChallengeExperiment: ...
@overload
def load(
    config: Config,
    command: Literal[Command.RUN, Command.SWEEP, Command.COMPARE],
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> Simulation: ...
def load(
    config: Config,
    command: Command,
    assignments: Assignments = (),
    plugins: Iterable[Plugin] = (),
    files: DataStore | None = None,
) -> Experiment:
    """`files` stands in for those beside the config."""
    name, document, beside = open_config(config)
    files = files or beside
    if isinstance(assignments, Mapping):
        assignments = without_arrays(assignments, files)
    is_bundled = document.place.startswith(tuple(map(str, bundled_configs().values())))
    pairs = read_assignments(assignments)
    document, pending = restructure(document, pairs, KEYS)
    with with_plugins(plugins) as registry:
        request = Request.of(command, document, pending, registry)
        experiment = _experiment(name, request, files)
        assigned = [key for key, _ in pairs]
        for note in UnusedSettings(
            request, experiment.cells, experiment.starts, assigned, is_bundled
        ):
            notice(note)
    if (own := [rule.name for rule in registry.rules if rule.source]) and not experiment.plugins:
        notice(f"no rule of yours is in use; name one, as in --set algorithm={own[0]}")
    return experiment


def _experiment(name: str, request: Request, files: DataStore) -> Experiment:
    command, fields, lineup = request.command, request.fields, CheckedGames.of(request, files)
    games, starts = lineup.games, lineup.starts
    comparison, by = None, None
    varied = fields.get("sweep") if command in (Command.SWEEP, Command.CHALLENGE) else None
    if command == Command.COMPARE:
        comparison, by, varied = read_comparison(fields, request.document)
    measures = (
        read_measures(fields.get("measures"), by)
        if command in (Command.RUN, Command.COMPARE)
        else {}
    )
    axes = request.axes(varied)
    with (varied if axes and varied else request.place_of("start")).blamed():
        count = len(request.algorithms) * math.prod(len(axis.values) for axis in axes)
        check_size(command, games, count, starts)

    algorithms, cells = _expanded(lineup, axes, measures, comparison)
    if comparison:
        with request.place_of("compare").blamed():
            comparison = completed(comparison, cells, starts, axes, next(iter(measures)).name)
    scalars = _checked(request, cells, starts, len(measures))
    resolved = {
        "game": [{"label": game.label, **game.definition} for game in games],
        "algorithm": algorithms,
        "start": starts.plain(),
        **scalars.model_dump(mode="json"),
        "sweep": {} if comparison else {axis.name: axis.values for axis in axes},
    }
    if measures:
        resolved["measures"] = [measure.model_dump(exclude_defaults=True) for measure in measures]
    if comparison:
        resolved["compare"] = comparison.model_dump(mode="json")
    rules = (rule for cell in cells for rule in cell.algorithm.rules)
    shared = Experiment(
        name=name,
        games=games,
        cells=cells,
        starts=starts,
        seed=scalars.seed,
        files=files,
        figures=_figures(request),
        resolved=resolved,
        plugins={rule.name: rule.source for rule in rules if rule.source is not None},
    )
    return _for_command(shared, request, scalars, axes, measures, comparison)


def _for_command(
    shared: Experiment,
    request: Request,
    scalars: Scalars,
    axes: list[Axis],
    measures: Mapping[Measure, Entry],
    comparison: Comparison | None,
) -> Experiment:
    """Return the command's own record, which adds its fields to the shared ones."""
    cells = shared.cells
    programs = {game: measure_program(game, measures.items()) for game in shared.games if measures}
    match request.command:
        case Command.RUN:
            return RunExperiment(
                **vars(shared),
                record_every=scalars.record_every,
                measures=list(measures),
                measure_programs=programs,
                lyapunov=scalars.lyapunov,
            )
        case Command.SWEEP:
            size = max((cell.game.size for cell in cells), default=0)
            return SweepExperiment(
                **vars(shared),
                scorecard=scalars.scorecard,
                lyapunov=scalars.lyapunov,
                orbits_kept=orbits_kept(len(cells), size),
            )
        case Command.COMPARE:
            assert comparison
            by_update = {cell.update: cell for cell in cells}
            return CompareExperiment(
                **vars(shared),
                comparison=comparison,
                measures=list(measures),
                measure_programs=programs,
                products={u: products_a_step(c.game, c.algorithm) for u, c in by_update.items()},
            )
        case Command.VERIFY:
            over = read_over(request.fields.get("verify"), request.vocabulary, cells)
            if over:
                shared.resolved["verify"] = {"over": {over.name: [over.low, over.high]}}
            return VerifyExperiment(**vars(shared), region=scalars.region, over=over)
        case Command.CHALLENGE:
            return ChallengeExperiment(**vars(shared), axes=axes)


def _expanded(
    lineup: CheckedGames,
    axes: list[Axis],
    measures: Mapping[Measure, Entry],
    comparison: Comparison | None,
) -> tuple[list[dict[str, Any]], list[Cell]]:
    """The algorithms with nothing left to defaults, and the cells."""
    request, scalars = lineup.request, lineup.request.scalars
    expansion = Expansion(
        request.reader,
        request.overrides,
        axes,
        patience=0 if comparison else scalars.patience,
        scorecard=scalars.scorecard or request.command == Command.CHALLENGE,
        rebuilt=lineup.rebuilt,
        seed=scalars.seed,
        reported=tuple(measure.name for measure in measures if measure.is_reported),
        budget=comparison.budget if comparison else None,
    )
    algorithms = _resolved_algorithms(expansion, lineup.games[0], request.algorithms)
    cells = [
        cell
        for game in lineup.games
        for entry, algorithm in zip(request.algorithms, algorithms, strict=True)
        for cell in expansion.cells(game, entry, algorithm["label"])
    ]
    if request.command in (Command.RUN, Command.COMPARE):
        cells = [cell for cell in cells if cell.update]
        check_reported(measures, {cell.update for cell in cells if cell.update})
    return algorithms, cells


def _checked(request: Request, cells: list[Cell], starts: Starts, measures: int) -> Scalars:
    """The scalars with a `record_every` that suits the cells, if the command can afford those."""
    scalars = request.scalars
    if request.command == Command.RUN:
        if "record_every" not in request.fields:
            scalars = scalars.model_copy(update={"record_every": usual_stride(cells, starts)})
        with request.place_of("iterations").blamed():
            check_record(cells, starts, scalars.record_every, measures)
    if request.command in (Command.RUN, Command.SWEEP):
        with request.place_of("lyapunov").blamed():
            check_exponents(cells, scalars.lyapunov)
    if request.command == Command.CHALLENGE:
        check_classes(cells, request.fields["classes"])
    return scalars


def _figures(request: Request) -> list[tuple[FigureOptions, Entry]]:
    """One config may serve several commands, so each draws only its own kinds."""
    entries = request.fields["figures"].items() if "figures" in request.fields else []
    figures = [(read_figure(entry), entry) for entry in entries]
    return [(f, e) for f, e in figures if f.kind in (None, *KINDS.get(request.command, ()))]


def _resolved_algorithms(
    expansion: Expansion, game: Game, entries: list[Entry]
) -> list[dict[str, Any]]:
    """Each entry with all its settings, at the first value of any axis, and its label."""
    resolved = []
    for entry in entries:
        algorithm, iterations = expansion.variant(
            game, entry, dict.fromkeys(expansion.axes_of(entry), 0)
        )
        resolved.append({**algorithm.plain(), "iterations": iterations})
    given = [expansion.reader.label(entry) for entry in entries]
    labels = distinct_labels(given, [entry["name"] for entry in resolved], resolved)
    return [{"label": label, **entry} for label, entry in zip(labels, resolved, strict=True)]
