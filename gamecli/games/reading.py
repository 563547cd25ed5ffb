"""From a definition to a game."""

import contextlib
import functools
import itertools
import math
import sys
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.documents.types import Bound, Number
from gamecli.errors import InputError
from gamecli.formulas import Formula, accurate, common, count_tokens
from gamecli.formulas.tokens import tokenize
from gamecli.games import definition as catalogue
from gamecli.games.constraints import FREE
from gamecli.games.definition import Definition, Players
from gamecli.games.feasible import per_variable, read_constraints, read_penalties, read_periods
from gamecli.games.finite import mixed_extension
from gamecli.games.game import Game
from gamecli.games.lowering import Lowering
from gamecli.games.periodic import PeriodicVariables, circles_of
from gamecli.games.sampling import declare_samples
from gamecli.games.scope import Scope, named
from gamecli.games.variables import Variables
from gamecli.programs.ir.graph import walk
from gamecli.programs.ir.nodes import ZERO, Node, as_number, lift
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.lowering import cost_in_scalars, lowered
from gamecli.programs.tracing.arrays import Array, as_array, show, wrap
from gamecli.programs.tracing.pieces import Vector, symbols, vector

_FORMS = ("losses", "minmax", "field", "map")
_BY_VARIABLE = ("field", "map")
_PERIOD_TRIALS, _PERIOD_TOLERANCE = 8, 1e-6
_Fields = Mapping[str, Entry]


@functools.cache
def catalogue_game(name: str) -> Game:
    return read_game(catalogue.catalogue_entry(name))


def read_game(entry: Entry, files: DataStore | None = None, in_scalars: bool = False) -> Game:
    """Read a game. `in_scalars` lowers its formulas whatever its size, as proofs need."""
    definition = entry.read(Definition)
    fields = {key: own for key, own in entry.fields().items() if own.value not in (None, [], {})}
    parameters = {name: own.read(Number) for name, own in named(fields.get("parameters")).items()}
    scope = _constants(fields, parameters, files or DataStore())
    if "payoffs" in fields:
        fields |= mixed_extension(fields, scope)
    variables, players = _variables(entry, fields, scope)
    form = _form(entry, fields, len(players), len(variables.shapes))

    is_sampled = "batch" in fields or "draws" in fields
    if is_sampled:
        one_sample, sampling = declare_samples(scope, fields.get("batch"), fields.get("draws"))
        sampled = _formulas(fields, form, variables, one_sample)
    try:
        formulas, whole_error = _formulas(fields, form, variables, scope, is_sampled), None
    except InputError as error:
        if not (is_sampled and sampling.rows):
            raise
        formulas, whole_error = [sampling.on_first(f, scope) for f in sampled], str(error)

    with fields[form].blamed():
        if in_scalars:
            limits.VARIABLES.check(variables.size, "prove things of a smaller instance")
        if in_scalars and "draws" in fields:
            raise fields["draws"].error("nothing can be proved from a sample; fix these in `data`")
        if in_scalars and whole_error:
            raise InputError(f"proofs are about all the rows, and on those, {whole_error}")
        z = symbols("z", variables.size) if in_scalars else vector(variables.symbols.values())
        nodes = [formula.node for formula in formulas]
        lowering = Lowering(True) if in_scalars else Lowering.of(variables, nodes, is_sampled)
        lowering.build_in_parameters(scope)
        constraint = read_constraints(fields, variables, players, scope)
        circles = circles_of(
            read_periods(fields.get("periodic"), variables, scope), variables.parts
        )
        entries = {x: z[variables.parts[name]] for name, x in variables.symbols.items()}
        graphs = functools.partial(
            _graphs, form, scope, z, entries if in_scalars else None, circles
        )
        game = Game(
            label=definition.label or definition.name,
            variables=variables,
            z=z,
            scope=scope,
            lowering=lowering,
            players=players,
            parameters=parameters,
            parameter_symbols=vector(scope.values),
            constraint=constraint,
            penalties=read_penalties(fields.get("penalties"), variables, scope),
            solution=_solution(fields.get("solution"), variables, scope),
            definition=_plain(definition),
            as_written=entry.plain(),
            periodic=circles,
            **graphs(formulas),
        )
        # Stored results open whatever their periods, but a proof rests on them.
        if circles and (in_scalars or not scope.files.is_stored):
            with fields["periodic"].blamed():
                _check_periods(game)
        if not is_sampled:
            return game
        one = None if in_scalars else replace(game, **graphs(sampled))
        return replace(game, sampling=sampling, sampled=one, whole_error=whole_error)


def _constants(fields: _Fields, parameters: Mapping[str, float], files: DataStore) -> Scope:
    own = dict(
        zip(symbols("parameter", len(parameters)), map(lift, parameters.values()), strict=True)
    )
    scope = Scope(files, own)
    for name, symbol in zip(parameters, own, strict=True):
        scope.declare(name, symbol, fields["parameters"])
    for name, entry in named(fields.get("data")).items():
        scope.declare(name, scope.value(entry), entry)
    return scope


def _variables(entry: Entry, fields: _Fields, scope: Scope) -> tuple[Variables, tuple[slice, ...]]:
    """Declares them. Also each player's part of z."""
    if "players" not in fields:
        raise entry.error("`players` is required; add it")
    owned: list[list[str]] = fields["players"].read(Players)
    names = list(itertools.chain(*owned))
    with entry.blamed():
        limits.VARIABLES.check(len(names), "gather them in arrays, with `shapes`")
    shapes = per_variable(fields.get("shapes"), Variables(dict.fromkeys(names, ())))
    variables = Variables({n: scope.shape(shapes[n]) if n in shapes else () for n in names})
    with fields.get("shapes", entry).blamed():
        limits.SIZE.check(variables.size)
    others = named(fields.get("parameters")) | named(fields.get("data"))
    for name, flat in variables.symbols.items():
        value = Array(flat, flat.shape).reshape(variables.shapes[name])
        scope.declare(name, value, others.get(name, fields["players"]))
    parts = variables.parts
    return variables, tuple(slice(parts[own[0]].start, parts[own[-1]].stop) for own in owned)


def _form(entry: Entry, fields: _Fields, players: int, variables: int) -> str:
    if not (given := [key for key in _FORMS if key in fields]):
        raise entry.error(
            "a game needs its formulas; add `losses`, `minmax`, `field`, `map` or `payoffs`"
        )
    if len(given) > 1:
        raise fields[given[1]].error(f"this cannot go with `{given[0]}`; keep one")
    form, items = given[0], fields[given[0]].items()
    with entry.blamed():
        texts = (own.text() for own in (*items, *named(fields.get("let")).values()))
        limits.FORMULA_TOKENS.check(sum(map(count_tokens, texts)))
    if form == "minmax" and players != 2:
        raise fields[form].error(f"this needs two players, not {players}; use `losses`")
    needed, each = (players, "player") if form == "losses" else (variables, "variable")
    if form != "minmax" and len(items) != needed:
        raise fields[form].error(f"found {len(items)} formulas; give {needed}, one for each {each}")
    return form


def _formulas(
    fields: _Fields, form: str, variables: Variables, scope: Scope, is_lenient: bool = False
) -> list[Formula]:
    """Declares the `let`s first. If lenient, it passes over one that makes no sense here."""
    lets = named(fields.get("let"))
    for name, entry in lets.items():
        with contextlib.suppress(*[InputError] * is_lenient):
            _check_order(entry, lets.keys() - scope.names.keys() - {name})
            scope.declare(name, scope.formula(entry), entry)
    formulas, shapes = [], iter(variables.shapes.items())
    for entry in fields[form].items():
        formula = scope.formula(entry)
        value, (name, shape) = as_array(formula.value), next(shapes, ("", ()))
        if form not in _BY_VARIABLE and value.shape:
            raise entry.error(f"a loss is a scalar, but this is {show(value.shape)}; take its sum")
        if form in _BY_VARIABLE and value.shape not in ((), shape):
            raise entry.error(f"this is {show(value.shape)}, but {name} is {show(shape)}")
        formulas.append(
            formula._replace(value=wrap(value.node, shape if form in _BY_VARIABLE else ()))
        )
    return formulas


def _check_order(entry: Entry, later: Container[str]) -> None:
    with entry.blamed():
        for token, following in itertools.pairwise(tokenize(entry.text())):
            if token.text in later and following.text != "(" and token.text.lower() != "pi":
                raise InputError(f"`{token.text}` is defined further down; move it above this")


def _graphs(
    form: str,
    scope: Scope,
    z: Vector,
    entries: Mapping[Node, Vector] | None,
    circles: PeriodicVariables,
    formulas: list[Formula],
) -> dict[str, Any]:
    """Return the fields of a game that hold graphs. Given each variable's `entries`, in scalars."""

    def in_z(nodes: list[Node]) -> list[Node]:
        if entries is None:
            return nodes
        if any(node.has_arrays for node in nodes):
            limits.OPERATIONS.check(int(cost_in_scalars(nodes)), "use a smaller game")
        return lowered(nodes, entries)

    typed = [as_number(node) for node in in_z(scope.flat(formula.value for formula in formulas))]
    _check_constants(typed)
    if form == "minmax":
        typed = [typed[0], -typed[0]]
    domain = common(formula.whole_domain for formula in formulas)
    rewritten = in_z(accurate([*typed, *in_z(scope.flat(domain.values()))]))
    precise = vector(rewritten[: len(typed)])
    image = None
    if form == "map":
        image = vector(circles.nearest(precise, z, z))
        typed, precise = list(z - vector(circles.nearest(typed, z, z))), z - image
    return {
        "typed": vector(typed),
        "losses": None if form in _BY_VARIABLE else precise,
        "field": precise if form in _BY_VARIABLE else None,
        "image": image,
        "domain": dict(zip(domain, rewritten[len(typed) :], strict=True)),
    }


def _check_periods(game: Game) -> None:
    """Refuse a period unless whole turns leave xi as it was, at a few points."""
    rng = np.random.default_rng(0)
    points = rng.uniform(0.1, 0.9, (_PERIOD_TRIALS, game.size))
    xi = game.evaluate(game.xi, points)
    for part, period in game.periodic.parts:
        name = game.variables.name_of(part.start).partition("[")[0]
        if game.constraint and any(
            own is not FREE and held.start < part.stop and part.start < held.stop
            for held, own in game.constraint.parts
        ):
            raise InputError(f"{name} is on a circle, so it takes no constraint; remove one")
        turned = points.copy()
        turned[:, part] += period * rng.integers(1, 9, turned[:, part].shape)
        change = abs(game.evaluate(game.xi, turned) - xi) / (1 + abs(xi))
        if (change > _PERIOD_TOLERANCE).any(axis=1).mean() > 1 / 2:
            raise InputError(
                f"the game changes when {name} grows by {period:.6g}; give its period exactly, "
                "as in 2*pi"
            )


def _check_constants(formulas: list[Node]) -> None:
    for node in walk(formulas):
        if node.op == Op.CONSTANT and abs(node.value) > sys.float_info.max:
            raise InputError("a number here is past the limit of float64 (1.8e308); rescale it")
        if node.op == Op.DIV and node.args[1] is ZERO:
            raise InputError("this divides by zero; correct the denominator")


def _solution(entry: Entry | None, variables: Variables, scope: Scope) -> list[Any] | None:
    if entry is None:
        return None
    given, values = per_variable(entry, variables), []
    for name, shape in variables.shapes.items():
        if name not in given:
            raise entry.error(f"give a value for {name} too")
        value = as_array(scope.value(given[name]).value)
        if value.shape not in ((), shape):
            raise given[name].error(f"this is {show(value.shape)}, but {name} is {show(shape)}")
        if any(n.op == Op.SYMBOL and n not in scope.values for n in walk([value.node])):
            raise given[name].error("this must be a constant, so it cannot use the variables")
        values.append(wrap(value.node, shape))
    return values


def _plain(definition: Definition) -> dict[str, Any]:
    data = definition.model_dump(exclude_defaults=True, exclude={"label"})
    for name, ends in data.get("bounds", {}).items():
        data["bounds"][name] = [_plain_bound(end) for end in ends]
    return data


def _plain_bound(text: Any) -> Any:
    """A number where it is a finite one, since strict JSON has no infinity."""
    with contextlib.suppress(InputError):
        number = Entry.of(text, "").read(Bound)
        return number if math.isfinite(number) else str(number)
    return text
