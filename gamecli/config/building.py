"""Building a command's experiment from a config to which `--set` has been applied."""

import math
from collections.abc import Mapping

from gamecli.algorithms import count_hessian_products
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.checked_games import CheckedGames
from gamecli.config.entries.axes import Axis
from gamecli.config.entries.challenge import read_challenge
from gamecli.config.entries.classes import check_class_constants
from gamecli.config.entries.comparison import Comparison, complete_comparison, read_comparison
from gamecli.config.entries.figures import FIGURE_KINDS, FigureOptions, read_figure
from gamecli.config.entries.measures import (
    Measure,
    check_reported_measures,
    measure_program,
    read_measures,
)
from gamecli.config.entries.starts import Starts
from gamecli.config.entries.verification import read_setting_range
from gamecli.config.expansion import CellBuilder
from gamecli.config.experiment import (
    ChallengeExperiment,
    CompareExperiment,
    Experiment,
    RunExperiment,
    SweepExperiment,
    VerifyExperiment,
)
from gamecli.config.keys import TopLevelOptions
from gamecli.config.labels import distinct_labels
from gamecli.config.request import Request
from gamecli.config.sizes import (
    check_experiment_size,
    check_exponent_cost,
    check_record_size,
    default_record_every,
    orbits_kept_per_cell,
)
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.errors import unknown_name_message
from gamecli.games import Game
from gamecli.json_types import JsonObject


def build_experiment(name: str, request: Request, files: DataStore) -> Experiment:
    """Validate what a config asks of a command, and return it as an experiment called `name`.

    This reads the games, with their data from `files`, and makes a cell, the unit of work, for each
    game, algorithm and choice of swept settings. It raises `InputError` at the first thing that is
    wrong or too large.
    """
    checked_games = CheckedGames.read(request, files)
    starts = checked_games.starts

    comparison: Comparison | None = None
    axes_entry: Entry | None = None
    measures: dict[Measure, Entry] = {}
    if request.command == Command.RUN:
        measures = read_measures(request.fields.get("measures"))
    elif request.command == Command.COMPARE:
        comparison, deciding_measure, axes_entry = read_comparison(request.fields, request.document)
        measures = read_measures(request.fields.get("measures"), deciding_measure)
    elif request.command in (Command.SWEEP, Command.CHALLENGE):
        axes_entry = request.fields.get("sweep")
    axes = request.read_axes(axes_entry)
    if comparison:
        axes = [*request.read_across_axes(axes), *axes]

    entry_to_blame = axes_entry if axes and axes_entry else request.entry_to_blame("start")
    with entry_to_blame.locating_errors():
        grid_size = math.prod(len(axis.values) for axis in axes)
        cells_per_game = len(request.algorithm_entries) * grid_size
        check_experiment_size(request.command, checked_games.games, cells_per_game, starts)

    algorithms, cells = _algorithms_and_cells(checked_games, axes, measures, comparison)
    if comparison:
        with request.entry_to_blame("compare").locating_errors():
            deciding_name = next(iter(measures)).name
            comparison = complete_comparison(comparison, cells, starts, axes, deciding_name)
    options = _options_with_record_every(request, cells, starts)
    _check_cells(request, options, cells, starts, len(measures))
    figures = _figures_for_command(request)
    _check_costs_of_figures(figures, cells, comparison)

    resolved = _resolved_config(checked_games, algorithms, options, axes, measures, comparison)
    common = Experiment(
        name=name,
        games=checked_games.games,
        cells=cells,
        starts=starts,
        seed=options.seed,
        files=files,
        figures=figures,
        resolved=resolved,
        plugins=_plugin_hashes(cells),
    )
    return _experiment_for_command(common, request, options, axes, measures, comparison)


def _algorithms_and_cells(
    checked_games: CheckedGames,
    axes: list[Axis],
    measures: Mapping[Measure, Entry],
    comparison: Comparison | None,
) -> tuple[list[JsonObject], list[Cell]]:
    """Return a config's algorithm entries with nothing left to defaults, and all its cells.

    There is a cell, the unit of work, for each game, algorithm and choice of swept settings, in
    that order. `axes` are the swept settings, and `measures` the scalars to record at each step.
    `run` and `compare` drop the cells whose algorithm does not apply to their game.
    """
    request = checked_games.request
    builder = CellBuilder(
        reader=request.algorithm_reader,
        overrides=request.algorithm_overrides,
        axes=axes,
        patience=0 if comparison else request.options.patience,
        allows_inapplicable=request.options.scorecard or request.command == Command.CHALLENGE,
        rebuild_game=checked_games.rebuild_game,
        seed=request.options.seed,
        reported_measures=tuple(measure.name for measure in measures if measure.is_reported),
        comparison=comparison,
    )
    entries = request.algorithm_entries
    algorithms = _resolved_algorithms(builder, checked_games.games[0], entries)
    cells: list[Cell] = []
    for game in checked_games.games:
        for entry, algorithm in zip(entries, algorithms, strict=True):
            cells.extend(builder.cells(game, entry, algorithm["label"]))
    if request.command in (Command.RUN, Command.COMPARE):
        cells = [cell for cell in cells if cell.update]
        check_reported_measures(measures, {cell.update for cell in cells if cell.update})
    return algorithms, cells


def _resolved_algorithms(
    builder: CellBuilder, game: Game, entries: list[Entry]
) -> list[JsonObject]:
    """Return each algorithm entry as plain data, with a distinct label and all its settings.

    A swept setting has the first value of its axis. Formulas are read with `game`'s constants.
    """
    algorithms = []
    for entry in entries:
        first_values = dict.fromkeys(builder.algorithm_axes(entry), 0)
        algorithm, iterations = builder.read_algorithm(game, entry, first_values)
        algorithms.append({**algorithm.as_config_entry(), "iterations": iterations})
    explicit_labels = [builder.reader.label(entry) for entry in entries]
    names = [settings["name"] for settings in algorithms]
    labels = distinct_labels(explicit_labels, names, algorithms)
    return [
        {"label": label, **settings} for label, settings in zip(labels, algorithms, strict=True)
    ]


def _options_with_record_every(
    request: Request, cells: list[Cell], starts: Starts
) -> TopLevelOptions:
    """Return a config's top-level options, with the default `record_every` of `run` filled in.

    `record_every` is the number of steps between recorded iterates. Its default depends on how many
    numbers all the runs would record.
    """
    if request.command != Command.RUN or "record_every" in request.fields:
        return request.options
    return request.options.model_copy(update={"record_every": default_record_every(cells, starts)})


def _check_cells(
    request: Request,
    options: TopLevelOptions,
    cells: list[Cell],
    starts: Starts,
    measure_count: int,
) -> None:
    """Raise `InputError` unless the request's command can carry out these cells.

    A cell is one game and algorithm at one choice of settings. The recorded iterates of a run, and
    the Lyapunov exponents of a run or a sweep, must be within their limits. In a challenge, each
    cell's constants must be valid for its class of games. `measure_count` is the number of scalars
    recorded at each step.
    """
    if request.command == Command.RUN:
        with request.entry_to_blame("iterations").locating_errors():
            check_record_size(cells, starts, options, measure_count)
    if request.command in (Command.RUN, Command.SWEEP):
        with request.entry_to_blame("lyapunov").locating_errors():
            check_exponent_cost(cells, options.lyapunov)
    if request.command == Command.CHALLENGE:
        check_class_constants(cells, request.fields["classes"])


def _resolved_config(
    checked_games: CheckedGames,
    algorithms: list[JsonObject],
    options: TopLevelOptions,
    axes: list[Axis],
    measures: Mapping[Measure, Entry],
    comparison: Comparison | None,
) -> JsonObject:
    """Return a config as plain data with nothing left to defaults, for storing with its results.

    The figures are left out. A comparison's axes are under `compare`, so its `sweep` is empty.
    """
    resolved: JsonObject = {
        "game": [{"label": game.label, **game.definition} for game in checked_games.games],
        "algorithm": algorithms,
        "start": checked_games.starts.as_config(),
        **options.model_dump(mode="json"),
        "sweep": {} if comparison else {axis.name: axis.values for axis in axes},
    }
    if measures:
        resolved["measures"] = [measure.model_dump(exclude_defaults=True) for measure in measures]
    if comparison:
        resolved["compare"] = comparison.model_dump(mode="json")
    return resolved


def _figures_for_command(request: Request) -> list[tuple[FigureOptions, Entry]]:
    """Return the options and the config entry of each figure that the request's command draws.

    One config may serve several commands, so another command's kinds of figure are checked but
    left out. A figure with no kind serves every command.
    """
    if "figures" not in request.fields:
        return []
    figures = []
    for entry in request.fields["figures"].items():
        options = read_figure(entry)
        if options.kind is None or options.kind in FIGURE_KINDS.get(request.command, ()):
            figures.append((options, entry))
    return figures


def _check_costs_of_figures(
    figures: list[tuple[FigureOptions, Entry]], cells: list[Cell], comparison: Comparison | None
) -> None:
    """Raise `InputError` if a figure is to be drawn against a cost that no run will have."""
    updates = {cell.update for cell in cells if cell.update}
    costs = {name for update in updates for name in update.all_costs}
    if comparison:
        costs.add(comparison.cost)
    for options, entry in figures:
        if options.against and options.against not in costs:
            raise entry.error(unknown_name_message("cost", options.against, sorted(costs)))


def _plugin_hashes(cells: list[Cell]) -> dict[str, str]:
    """Return the hash of the source of each user-written update rule in use, by the rule's name.

    A rule's `source` is that hash. A built-in rule has none, and is left out.
    """
    rules = (rule for cell in cells for rule in cell.algorithm.rules)
    return {rule.name: rule.source for rule in rules if rule.source is not None}


def _experiment_for_command(
    common: Experiment,
    request: Request,
    options: TopLevelOptions,
    axes: list[Axis],
    measures: Mapping[Measure, Entry],
    comparison: Comparison | None,
) -> Experiment:
    """Return the command's subclass of `Experiment`, with its own fields added to the common ones.

    `axes` are the swept settings, and `measures` the scalars to record at each step. The entries
    `verify` and `challenge` are also written into `common.resolved`, the config that is stored with
    the results.
    """
    cells = common.cells
    measure_programs = {}
    if measures:
        games = dict.fromkeys([*common.games, *(cell.game for cell in cells)])
        measure_programs = {game: measure_program(game, measures) for game in games}
    match request.command:
        case Command.RUN:
            return RunExperiment(
                **vars(common),
                record_every=options.record_every,
                measures=list(measures),
                measure_every=options.measure_every,
                measure_programs=measure_programs,
                lyapunov=options.lyapunov,
            )
        case Command.SWEEP:
            largest_game_size = max((cell.game.size for cell in cells), default=0)
            return SweepExperiment(
                **vars(common),
                scorecard=options.scorecard,
                lyapunov=options.lyapunov,
                orbits_kept=orbits_kept_per_cell(len(cells), largest_game_size),
            )
        case Command.COMPARE:
            assert comparison
            one_cell_per_update = {cell.update: cell for cell in cells}
            return CompareExperiment(
                **vars(common),
                comparison=comparison,
                measures=list(measures),
                measure_every=options.measure_every,
                measure_programs=measure_programs,
                hessian_products={
                    update: count_hessian_products(cell.game, cell.algorithm)
                    for update, cell in one_cell_per_update.items()
                },
            )
        case Command.VERIFY:
            over = read_setting_range(request.fields.get("verify"), request.known_settings, cells)
            if over:
                common.resolved["verify"] = {"over": {over.name: [over.low, over.high]}}
            return VerifyExperiment(**vars(common), region=options.region, over=over)
        case Command.CHALLENGE:
            asked = read_challenge(request, cells, axes)
            if entry := asked.as_config():
                common.resolved["challenge"] = entry
            return ChallengeExperiment(**vars(common), asked=asked, axes=axes)
