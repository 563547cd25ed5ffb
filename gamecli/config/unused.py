"""Finding the settings that change nothing, so that none is passed over in silence.

One file may serve several commands, so a key of the file that another command reads is left alone.
A setting also gets no note if it is unused only because `--set` chose other rules or games.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gamecli.algorithms import Algorithm, Schedule, trace
from gamecli.algorithms.reading import DEFAULT_ALPHA
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.entries.figures import KINDS, read_figure
from gamecli.config.entries.starts import Starts
from gamecli.config.keys import KEYS
from gamecli.config.request import Request
from gamecli.documents import Entry, canonical
from gamecli.errors import InputError
from gamecli.formulas.tokens import tokenize
from gamecli.games.scope import named

_OF_RULES = ("algorithm", "alpha", "gamma")
_OF_RUNS = (*_OF_RULES, "game", "start", "seed", "iterations", "scorecard")
_KEYS_READ: dict[Command, tuple[str, ...]] = {
    Command.RUN: (*_OF_RUNS, "patience", "lyapunov", "figures", "measures", "record_every"),
    Command.SWEEP: (*_OF_RUNS, "patience", "lyapunov", "figures", "sweep"),
    Command.COMPARE: (*_OF_RUNS, "figures", "measures", "compare"),
    Command.VERIFY: (*_OF_RUNS, "patience", "region", "verify"),  # Runs find the cycles to trap.
    Command.CHALLENGE: (*_OF_RULES, "classes", "sweep"),
}


@dataclass(frozen=True)
class UnusedSettings:
    request: Request
    cells: list[Cell]
    starts: Starts
    assigned: list[str]  # the keys of `--set`
    is_bundled: bool

    def __iter__(self) -> Iterator[str]:
        """Yield a sentence for each unused setting."""
        findings = (self._keys(), self._seed(), self._parameters(), self._rule_settings())
        for name, reason in dict(pair for found in findings for pair in found).items():
            yield f"`{name}` changes nothing here: {reason}"

    @cached_property
    def _top_level_keys_set(self) -> set[str]:
        return {canonical(key.partition(".")[0]) for key in self.assigned}

    def _is_assigned(self, name: str) -> bool:
        return any(canonical(name) in map(canonical, key.split(".")) for key in self.assigned)

    def _is_worth_a_note(self, name: str) -> bool:
        is_narrowed = not self._top_level_keys_set.isdisjoint(
            {"algorithm", "game", "classes", "start"}
        )
        return self._is_assigned(name) or not (self.is_bundled or is_narrowed)

    def _keys(self) -> Iterator[tuple[str, str]]:
        command, fields = self.request.command, self.request.fields
        # In a challenge, `game.mu` is a constant of a class.
        pinned = {part for setting in self.request.pinned for part in setting}
        for key in KEYS:
            is_setting = key in pinned and key not in ("seed", "iterations")
            if (
                key in self._top_level_keys_set
                and key not in _KEYS_READ[command]
                and not is_setting
            ):
                yield key, f"`gamecli {command}` does not read it"
        if "figures" in self._top_level_keys_set and command in KINDS and "figures" in fields:
            for kind in (read_figure(entry).kind for entry in fields["figures"].items()):
                if kind and kind not in KINDS[command]:
                    yield f"figures: {kind}", f"`gamecli {command}` does not draw that kind"
        if command == Command.COMPARE:
            in_entries = any("iterations" in self._fields_of(e) for e in self.request.algorithms)
            if self._is_assigned("iterations") or (
                in_entries and self._is_worth_a_note("iterations")
            ):
                yield "iterations", "each rule takes the steps that `compare.budget` pays for"

    def _seed(self) -> Iterator[tuple[str, str]]:
        is_given = self.request.scalars.seed and self._is_worth_a_note("seed")
        updates = {cell.update for cell in self.cells if cell.update}
        is_random = self.starts.is_random or any(update.uses_draws for update in updates)
        if is_given and not is_random and "seed" in _KEYS_READ[self.request.command]:
            yield "seed", "no start and no rule is random, and random data has its own `seed`"

    def _parameters(self) -> Iterator[tuple[str, str]]:
        """Yield the parameters and arrays that no text in the config mentions."""
        if self.request.command == Command.CHALLENGE:
            return
        request = self.request
        entries = [*request.definitions, *request.fields.values(), *request.pinned.values()]
        mentioned = {name for entry in entries for name in _names_within(entry)}
        for definition in self.request.definitions:
            for key in ("parameters", "data", "draws"):
                for name in named(definition.fields().get(key)):
                    if name not in mentioned and self._is_worth_a_note(name):
                        yield name, f"no formula uses this entry of `{key}`"

    def _rule_settings(self) -> Iterator[tuple[str, str]]:
        request, entries = self.request, self.request.algorithms
        for name in request.reader.defaults.keys() - request.overrides.keys():
            takers = [e for e in entries if name in request.reader.setting_names(e)]
            is_overridden = all(name in self._fields_of(entry) for entry in takers)
            is_budget = name == "iterations" and request.command in (
                Command.COMPARE,
                Command.CHALLENGE,
            )
            if is_overridden and not is_budget and self._is_worth_a_note(name):
                yield name, "each rule has its own" if takers else "no rule here has this option"

        shared = {*request.reader.defaults, *request.overrides}
        shared |= {name for cell in self.cells[:1] for name in map(_last_part, cell.settings)}
        if request.command == Command.COMPARE and "compare" in request.fields:
            tuned = request.fields["compare"].fields().get("tune")
            shared |= {*map(_last_part, tuned.mapping())} if tuned and tuned.value else set()
        labels = list(dict.fromkeys(cell.label for cell in self.cells))
        for name in sorted(shared):
            if self._is_worth_a_note(name) and self._is_idle(name, labels):
                yield name, "no rule here reads it"
        for entry, label in zip(entries, labels, strict=False):
            for name in _keys_within(entry) if len(entries) == len(labels) else ():
                if self._is_worth_a_note(name) and self._is_idle(name, [label]):
                    yield name, f"{label} does not read it, with its other settings"

    def _is_idle(self, name: str, labels: list[str]) -> bool:
        """Return whether a setting is ever off its default, yet changes no step of these rules."""
        cells = [cell for cell in self.cells if cell.label in labels and cell.update]
        distinct = {cell.update: cell for cell in cells}.values()
        with_setting = [cell for cell in distinct if _defaults_of(cell.algorithm, name)]
        if not with_setting or any(_is_read(name, cell) for cell in with_setting):
            return False
        values = (cell.algorithm.settings() for cell in cells)
        return any(
            value not in _defaults_of(with_setting[0].algorithm, name)
            for settings in values
            for key, value in settings.items()
            if name in key.split(".")
        )

    @staticmethod
    def _fields_of(entry: Entry) -> dict[str, Entry]:
        return entry.fields() if isinstance(entry.value, dict) else {}


def _last_part(key: str) -> str:
    return canonical(key.rpartition(".")[2])


def _names_within(entry: Entry) -> Iterator[str]:
    """Yield the names in each value of an entry that could be a formula."""
    if isinstance(entry.value, dict | list):
        for part in entry.value.values() if isinstance(entry.value, dict) else entry.value:
            yield from _names_within(part)
    elif entry.value and any(map(str.isalpha, entry.value)):
        with suppress(InputError):
            yield from (token.text for token in tokenize(entry.value))


def _keys_within(entry: Entry) -> Iterator[str]:
    """Yield the keys of an algorithm entry, and of any inner rule's."""
    for key, part in entry.fields().items() if isinstance(entry.value, dict) else ():
        yield key
        yield from _keys_within(part)


def _defaults_of(algorithm: Algorithm, name: str) -> list[Any]:
    """Return a setting's default in each rule of an algorithm that has it."""
    if name == "alpha":
        return [DEFAULT_ALPHA]
    rules = (rule for rule in algorithm.rules if name not in rule.inner_options)
    return [rule.keywords[name].default for rule in rules if name in rule.keywords]


def _is_read(name: str, cell: Cell) -> bool:
    """Return whether a cell's step would change with a setting."""
    assert cell.update
    values = [x for key, x in cell.algorithm.settings().items() if name in key.split(".")]
    if all(isinstance(value, float) for value in values) and not cell.update.ignores(name):
        return True
    # An option such as `lipschitz` may also steer the rule by being given at all.
    other = _with_default(cell.algorithm, name)
    if other.structure == cell.algorithm.structure:
        return not cell.update.ignores(name)
    try:
        return trace(cell.game, other).identity != cell.update.identity
    except InputError:
        return True


def _with_default(algorithm: Algorithm, name: str) -> Algorithm:
    """Return the algorithm with a setting at its default, wherever it has one."""
    options = dict(algorithm.options)
    for option, value in options.items():
        parameter = algorithm.rule.keywords[option]
        if isinstance(value, Algorithm):
            options[option] = _with_default(value, name)
        elif option == name and parameter.default is not parameter.empty:
            options[option] = parameter.default
    is_scheduled = any(isinstance(rate, Schedule) for rate in algorithm.rates.values())
    alpha = DEFAULT_ALPHA if name == "alpha" and is_scheduled else algorithm.alpha
    return replace(algorithm, options=options, alpha=alpha)
