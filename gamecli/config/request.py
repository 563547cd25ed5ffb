"""What a config asks of one command, once `--set` is applied and before any game is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gamecli.algorithms.reading import AlgorithmReader
from gamecli.algorithms.registry import Registry
from gamecli.commands import Command
from gamecli.config.entries.axes import Axis, read_axis
from gamecli.config.entries.classes import as_games
from gamecli.config.entries.games import as_definition, parameter_entries, with_parameters
from gamecli.config.keys import DEFAULTS, KEYS, Scalars
from gamecli.config.settings import SEED, Setting, Vocabulary
from gamecli.documents import Entry, canonical


@dataclass(frozen=True)
class Request:
    command: Command
    document: Entry
    fields: Mapping[str, Entry]  # the top-level keys that have a value
    scalars: Scalars
    definitions: list[Entry]  # of the games
    reader: AlgorithmReader
    vocabulary: Vocabulary
    pinned: Mapping[Setting, Entry]  # by `--set`

    @staticmethod
    def of(
        command: Command, document: Entry, pending: list[tuple[str, Entry]], registry: Registry
    ) -> "Request":
        """`pending` has the assignments that may name settings."""
        fields = _fields(command, document)
        reader = AlgorithmReader(registry, {key: fields[key] for key in DEFAULTS if key in fields})
        definitions = [as_definition(entry) for entry in fields["game"].items()]
        vocabulary = Vocabulary(
            parameters={name for entry in definitions for name in parameter_entries(entry)},
            options={
                name for own in fields["algorithm"].items() for name in reader.setting_names(own)
            },
        )
        pinned: dict[Setting, Entry] = {}
        for key, entry in pending:
            if canonical(key) in KEYS and not vocabulary.meanings(key):
                fields[canonical(key)] = entry
                pinned |= {SEED: entry} if canonical(key) == SEED.name else {}
            else:
                others = [own for own in KEYS if own not in DEFAULTS]
                pinned[vocabulary.resolve(key, entry, others)] = entry
        given = {key: fields[key] for key in Scalars.model_fields if key in fields}
        scalars = replace(document, value=given).read(Scalars)
        definitions = [with_parameters(entry, _in_scope(pinned, "game")) for entry in definitions]
        return Request(command, document, fields, scalars, definitions, reader, vocabulary, pinned)

    @property
    def algorithms(self) -> list[Entry]:
        return self.fields["algorithm"].items()

    @property
    def overrides(self) -> dict[str, Entry]:
        """Of the algorithms' settings."""
        return _in_scope(self.pinned, "algorithm")

    def place_of(self, key: str) -> Entry:
        """For an error about a key, which the config may have left to its default."""
        return self.fields.get(key, self.document)

    def axes(self, varied: Entry | None) -> list[Axis]:
        """Those of `sweep` or `tune`, less any that `--set` holds at one value."""
        found: dict[Setting, Axis] = {}
        for name, entry in varied.mapping().items() if varied else ():
            if (setting := self.vocabulary.resolve(name, entry)) in found:
                raise entry.error(f"`{found[setting].name}` sweeps the same setting; keep one")
            found[setting] = read_axis(name, setting, entry)
        axes = [axis for setting, axis in found.items() if setting not in self.pinned]
        if self.command == Command.CHALLENGE and len(axes) > 2:
            raise self.fields["sweep"].error("a challenge sweeps one setting or two; keep those")
        for axis in axes if self.command == Command.COMPARE else ():
            if axis.setting.scope != "algorithm" or axis.setting.name in ("iterations", "noise"):
                raise axis.entry.error("only an algorithm's own settings can be tuned")
        return axes


def _fields(command: Command, document: Entry) -> dict[str, Entry]:
    """With a `game` and an `algorithm`."""
    fields = {key: entry for key, entry in document.fields(KEYS).items() if entry.value is not None}
    if command == Command.CHALLENGE:
        fields = {key: own for key, own in fields.items() if key not in ("start", "figures")}
        fields["game"] = as_games(fields.get("classes"), document)
    elif "classes" in fields and "game" not in fields:
        raise fields["classes"].error("`classes` is for `gamecli challenge`; or add a `game`")
    games = fields["game"].items() if "game" in fields else []
    if games and all("map" in as_definition(game).fields() for game in games):
        fields.setdefault("algorithm", Entry("iterate", document.place, "algorithm"))
    for key, example in (("game", "market"), ("algorithm", "gd")):
        if key not in fields or fields[key].value == []:
            raise fields.get(key, document).error(f"`{key}` is required; add `{key}: {example}`")
    return fields


def _in_scope(pinned: Mapping[Setting, Entry], scope: str) -> dict[str, Entry]:
    return {setting.name: entry for setting, entry in pinned.items() if setting.scope == scope}
