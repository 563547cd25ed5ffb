"""Reading a game's definition. The built-in games are files of the same form."""

import functools
import itertools
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from gamecli import limits
from gamecli.bundled import by_name
from gamecli.documents import Entry, read_file
from gamecli.documents.types import (
    Bounds,
    FormulaText,
    Label,
    Name,
    Number,
    Positive,
    Record,
    one_or_more,
)
from gamecli.errors import unknown
from gamecli.formulas import Formula, accurate, common, count_tokens, identifier, read_formula
from gamecli.games.constraints import Ball, Box, Constraint, Simplices
from gamecli.games.game import Game
from gamecli.programs.graph import walk
from gamecli.programs.nodes import ZERO, as_number
from gamecli.programs.vectors import Vector, symbols, vector

_CATALOGUE = Path(__file__).with_name("catalogue")

_Player = Annotated[list[Name], Field(min_length=1), one_or_more]


class Definition(Record):
    name: Label = "custom"
    label: Label | None = None
    """What tables and legends show. The default is the name."""
    about: str | None = None
    """One line on the game."""
    source: str | None = None
    """Where the game was published."""
    players: Annotated[list[_Player], Field(min_length=1)]
    """Each player's variable, or list of variables."""
    parameters: dict[Name, Number] | None = None
    let: dict[Name, FormulaText] | None = None
    """Named subexpressions, in order."""
    losses: list[FormulaText] | None = None
    """One for each player, who minimises it."""
    minmax: FormulaText | None = None
    """The first player minimises it and the second maximises it."""
    field: list[FormulaText] | None = None
    """xi itself, one entry for each variable."""
    bounds: dict[Name, Bounds] | None = None
    ball: Positive | None = None
    """The radius of a ball that holds all the variables."""
    simplex: bool = False
    """Each player's variables are probabilities."""


@functools.cache
def catalogue_names() -> list[str]:
    return list(by_name(_CATALOGUE.glob("*.yaml")))


@functools.cache
def catalogue_entry(name: str) -> Entry:
    return read_file(_CATALOGUE / f"{name}.yaml")


@functools.cache
def catalogue_game(name: str) -> Game:
    return read_game(catalogue_entry(name))


def read_game(entry: Entry) -> Game:
    definition, fields = entry.read(Definition), entry.fields()
    variables = tuple(itertools.chain(*definition.players))
    with entry.blamed():
        limits.VARIABLES.check(len(variables))
        limits.FORMULA_TOKENS.check(sum(map(count_tokens, _formulas(definition))))
    ends = list(itertools.accumulate(map(len, definition.players), initial=0))
    players = tuple(itertools.starmap(slice, itertools.pairwise(ends)))
    parameters = {name: own.read(Number) for name, own in named(fields.get("parameters")).items()}
    z, parameter_symbols = symbols("z", len(variables)), symbols("parameter", len(parameters))

    names: dict[str, Formula] = {}
    _declare(names, variables, map(Formula, z), fields["players"])
    _declare(names, parameters, map(Formula, parameter_symbols), fields.get("parameters", entry))
    for name, formula in named(fields.get("let")).items():
        _declare(names, [name], [_parse(formula, names)], formula)

    form = _only_one(definition, entry, "losses", "minmax", "field")
    if form is None:
        raise entry.error("a game needs its formulas; add `losses`, `minmax` or `field`")
    typed = [_parse(formula, names) for formula in fields[form].items()]
    formulas = vector(as_number(formula.value) for formula in typed)
    _check_count(fields[form], form, len(formulas), len(players), len(variables))
    _check_constants(fields[form], formulas)
    if form == "minmax":
        formulas = vector([formulas[0], -formulas[0]])
    domain = common(formula.domain for formula in typed)
    rewritten = accurate([*formulas, *domain.values()])
    precise = vector(rewritten[: len(formulas)])
    return Game(
        label=definition.label or definition.name,
        variables=variables,
        players=players,
        parameters=parameters,
        z=z,
        parameter_symbols=parameter_symbols,
        typed=formulas,
        losses=None if form == "field" else precise,
        field=precise if form == "field" else None,
        domain=dict(zip(domain, rewritten[len(formulas) :], strict=True)),
        constraint=_constraint(definition, entry, variables, players),
        definition=_plain(definition),
    )


def named(entry: Entry | None) -> dict[str, Entry]:
    """A mapping's entries, under its keys as formulas see them."""
    found: dict[str, tuple[str, Entry]] = {}
    for key, own in entry.mapping().items() if entry else ():
        with own.blamed():
            name = identifier(key)
        if name in found:
            raise own.error(f"{key!r} and {found[name][0]!r} are one name in formulas; rename one")
        found[name] = key, own
    return {name: own for name, (_, own) in found.items()}


def _formulas(definition: Definition) -> list[str]:
    lists = (definition.losses or [], definition.field or [], (definition.let or {}).values())
    return [definition.minmax or "", *itertools.chain(*lists)]


def _declare(
    names: dict[str, Formula], new: Iterable[str], values: Iterable[Formula], entry: Entry
) -> None:
    for name, value in zip(new, values, strict=True):
        if name in names:
            raise entry.error(f"{name!r} is declared twice in this game; rename one")
        names[name] = value


def _parse(entry: Entry, names: dict[str, Formula]) -> Formula:
    with entry.blamed():
        return read_formula(entry.text(), names)


def _only_one(definition: Definition, entry: Entry, *keys: str) -> str | None:
    given = [key for key in keys if getattr(definition, key)]
    if len(given) > 1:
        raise entry.fields()[given[1]].error(f"this cannot go with `{given[0]}`; keep one")
    return given[0] if given else None


def _check_count(entry: Entry, form: str, formulas: int, players: int, variables: int) -> None:
    if form == "minmax" and players != 2:
        raise entry.error(f"this needs two players, not {players}; use `losses`")
    needed, each = (players, "player") if form == "losses" else (variables, "variable")
    if form != "minmax" and formulas != needed:
        raise entry.error(f"found {formulas} formulas; give {needed}, one for each {each}")


def _check_constants(entry: Entry, formulas: Vector) -> None:
    with entry.blamed():
        nodes = walk(formulas)
    for node in nodes:
        if node.op == "constant" and abs(node.value) > sys.float_info.max:
            raise entry.error("a number here is past the limit of float64 (1.8e308); rescale it")
        if node.op == "div" and node.args[1] is ZERO:
            raise entry.error("this divides by zero; correct the denominator")


def _constraint(
    definition: Definition, entry: Entry, variables: tuple[str, ...], players: tuple[slice, ...]
) -> Constraint | None:
    _only_one(definition, entry, "bounds", "ball", "simplex")
    if bounds := definition.bounds:
        for name, pair in named(entry.fields()["bounds"]).items():
            if name not in variables:
                raise pair.error(unknown("variable", name, variables))
        return Box(tuple(bounds.get(name, (-math.inf, math.inf)) for name in variables))
    if definition.ball:
        return Ball(definition.ball)
    return Simplices(players) if definition.simplex else None


def _plain(definition: Definition) -> dict[str, Any]:
    data = definition.model_dump(exclude_defaults=True, exclude={"label"})
    if definition.bounds:  # strict JSON has no infinity
        data["bounds"] = {
            name: [end if math.isfinite(end) else str(end) for end in pair]
            for name, pair in definition.bounds.items()
        }
    return data
