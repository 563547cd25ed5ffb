"""The `classes` of a challenge. Each stands in as a game, so that its constants are parameters."""

from dataclasses import replace

from gamecli.certificates.numbers import written
from gamecli.certificates.on_classes.classes import CLASSES, GameClass
from gamecli.config.cells import Cell
from gamecli.documents import Entry, canonical
from gamecli.errors import unknown

_STAND_IN = {"players": ["x", "y"], "minmax": "x*y"}


def as_games(classes: Entry | None, document: Entry) -> Entry:
    if not (classes and classes.items()):
        raise document.error("`classes` is required; add `classes: [{name: monotone, L: 1}]`")
    return replace(classes, value=[*map(_as_game, classes.items())])


def _as_game(entry: Entry) -> Entry:
    name = entry.fields().get("name") if isinstance(entry.value, dict) else entry
    if name is None or name.value is None:
        raise entry.error("a class needs its name, as in {name: monotone, L: 1}")
    if (kind := canonical(name.text())) not in CLASSES:
        raise name.error(unknown("class", name.text(), CLASSES))
    constants = CLASSES[kind].constants
    keys = {canonical(key): key for key in constants}
    given = {} if name is entry else entry.fields(["name", "label", *keys])
    numbers = {"L": Entry("1", entry.place)} | {
        keys[k]: own for k, own in given.items() if k in keys and own.value
    }
    if missing := [key for key in constants if key not in numbers]:
        raise entry.error(f"{kind} needs `{missing[0]}`; add it")
    parameters = replace(entry, value={key: numbers[key] for key in constants})
    fields = Entry.of(_STAND_IN | {"name": kind}, entry.place).fields()
    return replace(
        entry,
        value=fields | {"parameters": parameters} | {k: given[k] for k in given if k == "label"},
    )


def class_of(cell: Cell) -> GameClass:
    numbers = {key: written(number) for key, number in cell.parameters.items()}
    return GameClass.from_json({"name": cell.game.definition["name"], **numbers})


def check_classes(cells: list[Cell], entry: Entry) -> None:
    try:
        for cell in cells:
            class_of(cell)
    except ValueError as error:
        raise entry.error(str(error)) from None
