"""The config's JSON Schema, built from the same models that validate it."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from gamecli.algorithms import Rule, built_in
from gamecli.certificates.on_classes.classes import CLASSES
from gamecli.config.entries.axes import Spacing
from gamecli.config.entries.comparison import Comparison
from gamecli.config.entries.figures import FigureOptions, KindName
from gamecli.config.entries.measures import Measure
from gamecli.config.entries.starts import KINDS, Point
from gamecli.config.entries.verification import Verification
from gamecli.config.keys import Scalars
from gamecli.documents.types import Label, NonNegative, Number, Steps
from gamecli.games import Definition, catalogue_names
from gamecli.games.measures import BUILT_IN

_Schema = dict[str, Any]


class _Generator(GenerateJsonSchema):
    def list_schema(self, schema: Any) -> Any:
        """Wherever a list of plain values belongs, one value may stand alone."""
        listed = super().list_schema(schema)
        return _any_of(listed, listed["items"]) if listed.get("minItems", 0) <= 1 else listed

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _of(kind: Any) -> _Schema:
    return TypeAdapter(kind).json_schema(schema_generator=_Generator)


def _any_of(*choices: _Schema) -> _Schema:
    return {"anyOf": list(choices)}


def _one_or_more(item: _Schema) -> _Schema:
    return _any_of(item, {"type": "array", "items": item})


def _mapping(properties: _Schema, *required: str) -> _Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _algorithm(rule: Rule, rate: _Schema) -> _Schema:
    common = {
        "label": _of(Label),
        "iterations": _of(Steps),
        "average": _of(bool),
        "noise": _of(NonNegative),
    }
    inner = {name: {"$ref": "#/$defs/algorithm"} for name in rule.inner_options}
    name = {"enum": [rule.name, *rule.aliases], "description": rule.summary}
    own = _of(rule.options)["properties"]
    return _mapping({"name": name, "alpha": rate, **common, **own, **inner}, "name")


def config_schema() -> _Schema:
    registry, number = built_in(), _of(Number)
    rate = _any_of(
        number, _mapping({"per_player": {"type": "array", "items": number}}, "per_player")
    )
    # Any other name may be a plugin's.
    plugin = {
        "type": "object",
        "required": ["name"],
        "properties": {"name": {"not": {"enum": list(registry.names)}}},
    }
    algorithm = _any_of(
        {"type": "string", "examples": list(registry.names)},
        *(_algorithm(rule, rate) for rule in registry.rules),
        plugin,
    )
    game = _any_of({"enum": catalogue_names()}, _of(Definition) | {"required": []})
    properties = {
        "game": _one_or_more({"$ref": "#/$defs/game"}),
        "algorithm": _one_or_more({"$ref": "#/$defs/algorithm"}),
        "alpha": rate
        | {"description": "The rate: a number, a formula in k, or one for each player."},
        "gamma": number | {"description": "For the rules that have it, such as co."},
        "iterations": _of(Steps),
        "start": _any_of(_of(list[Point]), *map(_of, KINDS.values())),
        "sweep": {
            "type": "object",
            "additionalProperties": _any_of({"not": {"type": "object"}}, _of(Spacing)),
        },
        "compare": _of(Comparison),
        "classes": _one_or_more(
            _any_of(
                {"enum": list(CLASSES)},
                *(
                    _mapping(
                        {
                            "name": {"const": name},
                            "label": _of(Label),
                            **dict.fromkeys(definition.constants, number),
                        },
                        "name",
                    )
                    for name, definition in CLASSES.items()
                ),
            )
        ),
        "verify": _of(Verification),
        "measures": _one_or_more(
            _any_of({"type": "string", "examples": list(BUILT_IN)}, _of(Measure))
        ),
        "figures": _one_or_more(_any_of(_of(KindName), _of(FigureOptions))),
        **_of(Scalars)["properties"],
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "gamecli config",
        **_mapping(properties),
        "anyOf": [{"required": [key]} for key in ("game", "classes")],
        "$defs": {**game["anyOf"][1].pop("$defs"), "game": game, "algorithm": algorithm},
    }
