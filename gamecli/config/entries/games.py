"""The `game` entries of a config: a name, a name with changes, or a definition."""

from collections.abc import Mapping
from dataclasses import replace

from gamecli.config.seeds import with_seeds
from gamecli.documents import Entry, canonical
from gamecli.errors import unknown
from gamecli.games import Definition, catalogue_names
from gamecli.games.definition import catalogue_entry
from gamecli.games.scope import named

_FORMS = ("players", "losses", "minmax", "field", "map", "payoffs")


def as_definition(entry: Entry) -> Entry:
    """The entry as a whole definition, with a named game's filled in from the catalogue."""
    fields = (
        entry.fields(Definition.model_fields) if isinstance(entry.value, dict) else {"name": entry}
    )
    fields = {key: own for key, own in fields.items() if own.value is not None}
    if "name" not in fields or any(form in fields for form in _FORMS):
        return with_seeds(replace(entry, value=fields))
    name = fields.pop("name")
    if canonical(name.text()) not in catalogue_names():
        problem = unknown("game", name.text(), catalogue_names())
        raise name.error(f"{problem} (your own needs `players` and `losses` or `minmax`)")
    changes = fields.pop("parameters").mapping() if "parameters" in fields else {}
    fields = catalogue_entry(canonical(name.text())).fields() | fields
    definition = with_seeds(replace(entry, value=fields))
    known = parameter_entries(definition)
    for key, change in changes.items():
        if canonical(key) not in known:
            raise change.error(unknown("parameter", key, known) if known else "this game has none")
    return with_parameters(definition, {canonical(key): change for key, change in changes.items()})


def parameter_entries(definition: Entry) -> dict[str, Entry]:
    return named(definition.fields().get("parameters"))


def with_parameters(definition: Entry, values: Mapping[str, Entry]) -> Entry:
    """The definition with new values for those of the parameters that it has."""
    if not values.keys() & (own := parameter_entries(definition)).keys():
        return definition
    fields = definition.fields()
    changed = {name: values.get(name, entry) for name, entry in own.items()}
    return replace(
        definition, value=fields | {"parameters": replace(fields["parameters"], value=changed)}
    )
