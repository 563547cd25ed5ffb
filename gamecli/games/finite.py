"""A finite game, from its payoffs to the definition of its mixed extension."""

from typing import Any

from gamecli.documents import Entry
from gamecli.games.definition import Players
from gamecli.games.scope import Scope
from gamecli.programs.tracing.arrays import as_array, show

_IMPLIED = (
    "shapes",
    "constraints",
    "bounds",
    "ball",
    "simplex",
    "losses",
    "minmax",
    "field",
    "map",
)


def mixed_extension(fields: dict[str, Entry], scope: Scope) -> dict[str, Entry]:
    """The keys that `payoffs` stands for. It declares `payoffs`, whose first axis is the player."""
    entry = fields["payoffs"]
    if clash := next((key for key in _IMPLIED if key in fields), None):
        raise fields[clash].error("this cannot go with `payoffs`; keep one")
    is_zero_sum = isinstance(entry.value, dict) and "zero_sum" in entry.fields()
    table = scope.value(entry.fields(["zero_sum"])["zero_sum"] if is_zero_sum else entry)
    shape = as_array(table.value).shape
    sizes = shape if is_zero_sum else shape[1:]
    if not sizes or len(sizes) != (2 if is_zero_sum else shape[0]):
        wanted = "a matrix" if is_zero_sum else "one array a player, each with one axis a player"
        raise entry.error(f"expected {wanted}, but the shape is {show(shape)}")
    scope.declare("payoffs", table, entry)

    names = [*"xyz"][: len(sizes)] if len(sizes) <= 3 else [f"x{i + 1}" for i in range(len(sizes))]
    if "players" in fields:
        owned = fields["players"].read(Players)
        names = [name for own in owned for name in own]
        if not len(names) == len(owned) == len(sizes):
            raise fields["players"].error(f"give {len(sizes)} names, one for each player")
    against = " @ ".join(names[::-1])
    implied: dict[str, Any] = {
        "players": names,
        "shapes": dict(zip(names, sizes, strict=True)),
        "constraints": dict.fromkeys(names, "simplex"),
    }
    if is_zero_sum:
        implied["minmax"] = f"-(payoffs @ {against})"
    else:
        implied["losses"] = [f"-(payoffs[{i}] @ {against})" for i in range(len(sizes))]
    return Entry.of(implied, entry.place).fields()
