"""Reading a game's constraints, penalties and periods."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gamecli.documents import Entry, canonical
from gamecli.documents.types import Bound, Positive
from gamecli.errors import InputError, unknown
from gamecli.games.constraints import FREE, Ball, Constraints, Interval, L1Ball, Set, Simplex
from gamecli.games.scope import Scope, named
from gamecli.games.variables import Variables
from gamecli.programs.ir.nodes import Shape

_FORMS = "simplex, {bounds: [low, high]}, {ball: r} or {l1_ball: r}"


def per_variable(entry: Entry | None, variables: Variables) -> dict[str, Entry]:
    entries = named(entry)
    for name, own in entries.items():
        if name not in variables.shapes:
            raise own.error(unknown("variable", name, variables.shapes))
    return entries


def read_constraints(
    fields: Mapping[str, Entry], variables: Variables, players: tuple[slice, ...], scope: Scope
) -> Constraints | None:
    is_simplex = "simplex" in fields and fields["simplex"].read(bool)
    keys = [
        key for key in ("bounds", "ball", "constraints") if fields.get(key, Entry({}, "")).value
    ]
    if len(keys := [*keys, *["simplex"] * is_simplex]) > 1:
        raise fields[keys[1]].error(f"this cannot go with `{keys[0]}`; keep one")
    if is_simplex:
        return Constraints(tuple((player, Simplex()) for player in players))
    if keys == ["ball"]:
        return Constraints(((slice(0, variables.size), Ball(fields["ball"].read(Positive))),))
    if not keys:
        return None
    read = _interval if keys == ["bounds"] else _set
    sets = {
        name: read(entry, variables.shapes[name], scope)
        for name, entry in per_variable(fields[keys[0]], variables).items()
    }
    return Constraints(
        tuple((part, sets.get(name, FREE)) for name, part in variables.parts.items())
    )


def _set(entry: Entry, shape: Shape, scope: Scope) -> Set:
    if isinstance(entry.value, str) and canonical(entry.value) == "simplex":
        return Simplex()
    if not isinstance(entry.value, dict) or len(entry.value) != 1:
        raise entry.error(f"give one of {_FORMS}")
    ((kind, own),) = entry.fields(["bounds", "ball", "l1_ball"]).items()
    if kind == "bounds":
        return _interval(own, shape, scope)
    if not (radius := scope.constant(own, ())) > 0:
        raise own.error("a radius must be above 0")
    return Ball(radius) if kind == "ball" else L1Ball(radius)


def _interval(entry: Entry, shape: Shape, scope: Scope) -> Interval:
    def end(own: Entry) -> Any:
        try:
            return own.read(Bound)
        except InputError:
            numbers = scope.constant(own, shape)
            return numbers.ravel() if np.ndim(numbers) else numbers

    if len(ends := entry.items()) != 2:
        raise entry.error("expected a pair, [low, high]; decimals take a point")
    low, high = map(end, ends)
    if not (np.any(low < high) and np.all(low <= high)) or math.inf in (np.max(low), -np.min(high)):
        raise entry.error("the low end must be below the high end; write [low, high]")
    return Interval(low, high)


def read_periods(entry: Entry | None, variables: Variables, scope: Scope) -> dict[str, float]:
    periods = {}
    for name, own in per_variable(entry, variables).items():
        periods[name] = scope.constant(own, ())
        if not periods[name] > 0:
            raise own.error("a period must be above 0")
    return periods


def read_penalties(entry: Entry | None, variables: Variables, scope: Scope) -> dict[str, float]:
    """The weight of each variable's l1 norm."""
    weights = {}
    for name, own in per_variable(entry, variables).items():
        if "l1" not in own.fields(["l1"]):
            raise own.error("give its weight, as in {l1: 0.01}")
        weights[name] = scope.constant(own.fields()["l1"], ())
        if weights[name] < 0:
            raise own.error("a penalty's weight cannot be negative")
    return weights
