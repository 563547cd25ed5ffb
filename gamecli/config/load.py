"""From a file, a bundled name or a dict, and any `--set`, to an experiment."""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, StrictBool, StrictInt, TypeAdapter

from gamecli import limits
from gamecli.algorithms import Plugin, Registry, products_a_step, with_plugins
from gamecli.config.algorithm_entries import AlgorithmReader, read_rate
from gamecli.config.assignments import restructure
from gamecli.config.axes import Axis, read_axis
from gamecli.config.cells import Expansion
from gamecli.config.classes import as_games, check_classes
from gamecli.config.comparison import completed, read_comparison
from gamecli.config.documents import Config, open_config, without_arrays
from gamecli.config.experiment import Command, Experiment
from gamecli.config.figures import KINDS, read_figure
from gamecli.config.game_entries import as_definition, parameter_entries, with_parameters
from gamecli.config.labels import distinct_labels
from gamecli.config.measures import check_reported, measure_program, read_measures
from gamecli.config.settings import SEED, Setting, Vocabulary
from gamecli.config.sizes import (
    check_exponents,
    check_record,
    check_size,
    orbits_kept,
    usual_stride,
)
from gamecli.config.starts import Ranges, check_ranges, default_starts, read_starts
from gamecli.config.verification import read_over
from gamecli.datafiles import DataFiles
from gamecli.documents import Entry, canonical
from gamecli.documents.types import Count, Natural, Number, Record, Steps
from gamecli.games import Game, read_game
from gamecli.programs.nodes import ZERO

_DEFAULTS = ("alpha", "gamma", "iterations")


def _count_or_truth(text: Any) -> Any:
    """1 is a count, and 0 is none."""
    if str(text).strip().isdecimal():
        return int(text) or False
    try:
        return TypeAdapter(bool).validate_python(text)
    except ValueError:
        raise ValueError("give true for all the exponents, or how many of the largest") from None


class Scalars(Record):
    seed: Natural = 0
    patience: Steps | None = None
    """The most further steps spent on deciding an outcome; at most 20 x iterations by default."""
    record_every: Count = 1
    """Record every n-th iterate. The last one is always kept."""
    region: Ranges = [(-10.0, 10.0)]
    """Where verify looks."""
    scorecard: bool = False
    """In a sweep, score each algorithm on each game, and skip the pairs that do not apply."""
    lyapunov: Annotated[StrictBool | StrictInt, BeforeValidator(_count_or_truth)] = False
    """Lyapunov exponents: true for all of them, or how many of the largest."""


KEYS = (
    "game",
    "algorithm",
    *_DEFAULTS,
    "start",
    "sweep",
    "compare",
    "verify",
    "classes",
    "measures",
    "figures",
    *Scalars.model_fields,
)


def load(
    config: Config,
    command: Command,
    assignments: Iterable[str] | Mapping[str, Any] = (),
    plugins: Iterable[Plugin] = (),
    files: DataFiles | None = None,
) -> Experiment:
    """`files` stands in for those beside the config."""
    name, document, beside = open_config(config)
    files = files or beside
    if isinstance(assignments, Mapping):
        assignments = without_arrays(assignments, files)
    document, pending = restructure(document, assignments, KEYS)
    with with_plugins(plugins) as registry:
        return _experiment(name, command, document, pending, registry, files)


def _experiment(
    name: str,
    command: Command,
    document: Entry,
    pending: list[tuple[str, Entry]],
    registry: Registry,
    files: DataFiles,
) -> Experiment:
    fields = {key: entry for key, entry in document.fields(KEYS).items() if entry.value is not None}
    if command == "challenge":
        fields = {key: own for key, own in fields.items() if key not in ("start", "figures")}
        fields["game"] = as_games(fields.get("classes"), document)
    elif "classes" in fields and "game" not in fields:
        raise fields["classes"].error("`classes` is for `gamecli challenge`; or add a `game`")
    games_given = fields["game"].items() if "game" in fields else []
    if games_given and all("map" in as_definition(game).fields() for game in games_given):
        fields.setdefault("algorithm", Entry("iterate", document.place, "algorithm"))
    for key, example in (("game", "market"), ("algorithm", "gd")):
        if key not in fields or fields[key].value == []:
            raise fields.get(key, document).error(f"`{key}` is required; add `{key}: {example}`")

    defaults = {key: fields[key] for key in _DEFAULTS if key in fields}
    reader = AlgorithmReader(registry, defaults)
    definitions = [as_definition(entry) for entry in fields["game"].items()]
    entries = fields["algorithm"].items()
    vocabulary = Vocabulary(
        parameters={name for entry in definitions for name in parameter_entries(entry)},
        options={name for entry in entries for name in reader.setting_names(entry)},
    )
    pinned: dict[Setting, Entry] = {}
    for key, entry in pending:
        if canonical(key) in KEYS and not vocabulary.meanings(key):
            fields[canonical(key)] = entry
            pinned |= {SEED: entry} if canonical(key) == SEED.name else {}
        else:
            pinned[vocabulary.resolve(key, entry, [k for k in KEYS if k not in _DEFAULTS])] = entry

    scalars = replace(
        document, value={key: fields[key] for key in Scalars.model_fields if key in fields}
    ).read(Scalars)
    definitions = [with_parameters(entry, _in_scope(pinned, "game")) for entry in definitions]
    games = _games(definitions, files, command == "verify")
    _check_defaults(fields, games)

    def checked(game: Game) -> Game:
        check_ranges(fields.get("region", document), scalars.region, game)
        if scalars.scorecard and command == "sweep":
            with fields["scorecard"].blamed():
                limits.SCORED.check(game.size)
        return game

    def rebuilt(game: Game, values: Mapping[str, Entry]) -> Game:
        other = read_game(with_parameters(definitions[games.index(game)], values), files)
        other = checked(replace(other, label=game.label))
        if "start" in fields:
            read_starts(fields["start"], [other, *games])
        if starts.count(other) != starts.count(game):
            raise fields["start"].error("a grid cannot follow a swept size; use random starts")
        return other

    for game in games:
        checked(game)
    starts = read_starts(fields["start"], games) if "start" in fields else default_starts(games)
    comparison, by = None, None
    varied = fields.get("sweep") if command in ("sweep", "challenge") else None
    if command == "compare":
        comparison, by, varied = read_comparison(fields, document)
    measures = read_measures(fields.get("measures"), by) if command in ("run", "compare") else {}
    axes = _axes(varied, vocabulary, pinned)
    if command == "challenge" and len(axes) > 2:
        raise fields["sweep"].error("a challenge sweeps one setting or two; keep those")
    for axis in axes if comparison else ():
        if axis.setting.scope != "algorithm" or axis.setting.name in ("iterations", "noise"):
            raise axis.entry.error("only an algorithm's own settings can be tuned")
    with (varied if axes and varied else fields.get("start", document)).blamed():
        check_size(command, games, len(entries) * math.prod(len(a.values) for a in axes), starts)

    expansion = Expansion(
        reader,
        _in_scope(pinned, "algorithm"),
        axes,
        patience=0 if comparison else scalars.patience,
        scorecard=scalars.scorecard or command == "challenge",
        rebuilt=rebuilt,
        seed=scalars.seed,
        reported=tuple(measure.name for measure in measures if measure.is_reported),
        budget=comparison.budget if comparison else None,
    )
    algorithms = _resolved_algorithms(expansion, games[0], entries)
    cells = [
        cell
        for game in games
        for entry, algorithm in zip(entries, algorithms, strict=True)
        for cell in expansion.cells(game, entry, algorithm["label"])
    ]
    if command in ("run", "compare"):
        cells = [cell for cell in cells if cell.update]
        check_reported(measures, {cell.update for cell in cells if cell.update})
    if comparison:
        with fields.get("compare", document).blamed():
            comparison = completed(comparison, cells, starts, axes, next(iter(measures)).name)
    if command == "run":
        if "record_every" not in fields:
            scalars = scalars.model_copy(update={"record_every": usual_stride(cells, starts)})
        with fields.get("iterations", document).blamed():
            check_record(cells, starts, scalars.record_every, len(measures))
    if command in ("run", "sweep"):
        with fields.get("lyapunov", document).blamed():
            check_exponents(cells, scalars.lyapunov)
    if command == "challenge":
        check_classes(cells, fields["classes"])
    over = read_over(fields.get("verify"), vocabulary, cells) if command == "verify" else None
    compared = {cell.update: cell for cell in cells if comparison}
    figures = (
        [(read_figure(e), e) for e in fields["figures"].items()] if "figures" in fields else []
    )
    return Experiment(
        name=name,
        command=command,
        games=games,
        cells=cells,
        axes=axes,
        starts=starts,
        seed=scalars.seed,
        record_every=scalars.record_every,
        measures=list(measures),
        measure_programs={
            game: measure_program(game, measures.items()) for game in games if measures
        },
        comparison=comparison,
        products={
            update: products_a_step(cell.game, cell.algorithm) for update, cell in compared.items()
        },
        files=files,
        region=scalars.region,
        scorecard=scalars.scorecard,
        lyapunov=scalars.lyapunov,
        over=over,
        orbits_kept=orbits_kept(len(cells), max(cell.game.size for cell in cells))
        if command == "sweep"
        else 0,
        # One config may serve both commands, so each draws only its own kinds.
        figures=[(f, e) for f, e in figures if f.kind in (None, *KINDS.get(command, ()))],
        resolved={
            "game": [{"label": game.label, **game.definition} for game in games],
            "algorithm": algorithms,
            "start": starts.plain(),
            **scalars.model_dump(mode="json"),
            "sweep": {} if comparison else {axis.name: axis.values for axis in axes},
            **(
                {"measures": [m.model_dump(exclude_defaults=True) for m in measures]}
                if measures
                else {}
            ),
            **({"compare": comparison.model_dump(mode="json")} if comparison else {}),
        },
        plugins={
            rule.name: rule.source
            for cell in cells
            for rule in cell.algorithm.rules
            if rule.source is not None
        },
    )


def _check_defaults(fields: Mapping[str, Entry], games: list[Game]) -> None:
    """A default is checked even when every entry overrides it."""
    names = ChainMap(*(cast(Any, game.constants) for game in games))
    if "alpha" in fields:
        read_rate(fields["alpha"], names)
    if "gamma" in fields:
        fields["gamma"].read(Number, names.new_child({"k": ZERO}))
    if "iterations" in fields:
        fields["iterations"].read(Steps)


def _in_scope(pinned: Mapping[Setting, Entry], scope: str) -> dict[str, Entry]:
    return {setting.name: entry for setting, entry in pinned.items() if setting.scope == scope}


def _games(definitions: list[Entry], files: DataFiles, in_scalars: bool) -> list[Game]:
    games = [read_game(entry, files, in_scalars) for entry in definitions]
    labels = distinct_labels(
        [entry.fields().get("label") for entry in definitions],
        [game.label for game in games],
        [game.parameters for game in games],
    )
    return [replace(game, label=label) for game, label in zip(games, labels, strict=True)]


def _axes(
    sweep: Entry | None, vocabulary: Vocabulary, pinned: Mapping[Setting, Entry]
) -> list[Axis]:
    """The axes, less any that `--set` holds at one value."""
    axes: dict[Setting, Axis] = {}
    for name, entry in sweep.mapping().items() if sweep else ():
        if (setting := vocabulary.resolve(name, entry)) in axes:
            raise entry.error(f"`{axes[setting].name}` sweeps the same setting; keep one")
        axes[setting] = read_axis(name, setting, entry)
    return [axis for setting, axis in axes.items() if setting not in pinned]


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
