"""Finding the settings that change nothing, so that none is passed over in silence.

One file may serve several commands, so a key of the file that another command reads is left alone.
A setting also gets no note if it is unused only because `--set` chose other rules or games.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gamecli.certificates.on_classes.classes import VARIANCE
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.entries.figures import FIGURE_KINDS, PAGE_OPTIONS, read_figure
from gamecli.config.entries.starts import Starts
from gamecli.config.ignored_settings import is_changed_but_ignored
from gamecli.config.keys import TOP_LEVEL_KEYS
from gamecli.config.request import Request
from gamecli.documents import Entry, canonical_spelling
from gamecli.errors import InputError
from gamecli.formulas.tokens import tokenize
from gamecli.games.scope import entries_by_name

# The top-level keys that every command reads.
_COMMON_KEYS = ("algorithm", "alpha", "gamma", "figures")
# The top-level keys that are read by every command that runs algorithms on games.
_RUN_KEYS = (*_COMMON_KEYS, "game", "start", "seed", "iterations", "scorecard")
_MEASURE_KEYS = ("measures", "measure_every")
_KEYS_READ_BY: dict[Command, tuple[str, ...]] = {
    Command.RUN: (*_RUN_KEYS, "patience", "lyapunov", *_MEASURE_KEYS, "record_every"),
    Command.SWEEP: (*_RUN_KEYS, "patience", "lyapunov", "sweep"),
    Command.COMPARE: (*_RUN_KEYS, *_MEASURE_KEYS, "compare"),
    Command.VERIFY: (*_RUN_KEYS, "patience", "region", "verify"),  # Runs find the cycles to trap.
    Command.CHALLENGE: (*_COMMON_KEYS, "classes", "challenge", "sweep"),
}
# A `--set` under one of these keys may replace whatever used another setting of the file.
_REPLACING_KEYS = {"algorithm", "game", "classes", "start"}


class UnusedSetting(NamedTuple):
    """The name of a setting that changes nothing, and the reason in words for the user."""

    name: str
    reason: str


@dataclass(frozen=True)
class UnusedSettingFinder:
    """A search of one loaded config for the settings that have no effect on its experiment."""

    request: Request
    cells: list[Cell]
    starts: Starts
    assigned_keys: list[str]  # the keys of `--set`, as they were typed
    is_bundled: bool  # whether the config ships with gamecli

    def notes(self) -> list[str]:
        """Return one sentence for the user about each setting that changes nothing.

        If several searches find the same setting, the sentence gives the last reason.
        """
        unused = [
            *self._unread_top_level_keys(),
            *self._undrawn_figures(),
            *self._unread_figure_options(),
            *self._iterations_replaced_by_budget(),
            *self._unused_seed(),
            *self._unused_game_entries(),
            *self._unused_algorithm_defaults(),
            *self._ignored_shared_settings(),
            *self._ignored_entry_settings(),
        ]
        reasons = {setting.name: setting.reason for setting in unused}
        return [f"`{name}` changes nothing here: {reason}" for name, reason in reasons.items()]

    @cached_property
    def _assigned_top_level_keys(self) -> set[str]:
        """The first part of each `--set` key in canonical spelling: `start` for `start.std`."""
        return {canonical_spelling(key.partition(".")[0]) for key in self.assigned_keys}

    @cached_property
    def _algorithm_labels(self) -> list[str]:
        """The labels of the algorithms that run on at least one game, in order of appearance."""
        return list(dict.fromkeys(cell.label for cell in self.cells))

    @cached_property
    def _has_noisy_class(self) -> bool:
        """Whether a challenge has a class with noise, which its cells' traced steps do not show."""
        is_challenge = self.request.command == Command.CHALLENGE
        return is_challenge and any(VARIANCE in cell.parameters for cell in self.cells)

    def _is_assigned(self, name: str) -> bool:
        """Return whether a name is one of the dot-separated parts of any `--set` key."""
        parts = {canonical_spelling(part) for key in self.assigned_keys for part in key.split(".")}
        return canonical_spelling(name) in parts

    def _is_worth_a_note(self, name: str) -> bool:
        """Return whether the user should be told if this setting turns out to change nothing.

        A setting from `--set` is always worth a note. A setting in the file is too, unless the file
        ships with gamecli, or `--set` changed the algorithms, games or starts that the setting may
        have been meant for.
        """
        if self._is_assigned(name):
            return True
        return not self.is_bundled and self._assigned_top_level_keys.isdisjoint(_REPLACING_KEYS)

    def _unread_top_level_keys(self) -> Iterator[UnusedSetting]:
        """Yield each top-level key that `--set` gives but the command does not read."""
        command = self.request.command
        # A `--set` key may only look like a top-level one, and name a setting or a setting's scope.
        # In a challenge, for instance, `game.mu` is a constant of a class.
        words_in_settings: set[str] = set()
        for setting in self.request.assigned_settings:
            words_in_settings |= {setting.scope, setting.name}
        # These two are checked as top-level keys even though they are settings too.
        words_in_settings -= {"seed", "iterations"}
        for key in TOP_LEVEL_KEYS:
            is_assigned = key in self._assigned_top_level_keys and key not in words_in_settings
            if is_assigned and key not in _KEYS_READ_BY[command]:
                yield UnusedSetting(key, f"`gamecli {command}` does not read it")

    def _undrawn_figures(self) -> Iterator[UnusedSetting]:
        """Yield each kind of figure that the command does not draw, if `--set` gave `figures`."""
        command = self.request.command
        figures = self.request.fields.get("figures")
        if not (figures and "figures" in self._assigned_top_level_keys):
            return
        for entry in figures.items():
            kind = read_figure(entry).kind
            if kind and kind not in FIGURE_KINDS.get(command, ()):
                reason = f"`gamecli {command}` does not draw that kind"
                yield UnusedSetting(f"figures: {kind}", reason)

    def _unread_figure_options(self) -> Iterator[UnusedSetting]:
        """Yield a `width` beside a `size`, and what `--set` gives in vain to a figure of proofs."""
        figures = self.request.fields.get("figures")
        draws_proofs = self.request.command in (Command.VERIFY, Command.CHALLENGE)
        for options in map(read_figure, figures.items() if figures else ()):
            if options.size and options.width:
                yield UnusedSetting("width", "`size` gives the figure's width")
            if draws_proofs and not options.kind and self._is_assigned("figures"):
                for name in sorted(options.model_fields_set - PAGE_OPTIONS):
                    yield UnusedSetting(name, "figures of proofs do not read it")

    def _iterations_replaced_by_budget(self) -> Iterator[UnusedSetting]:
        """Yield `iterations` if `--set` or an algorithm entry gives it in a comparison.

        There the budget decides how many steps each algorithm takes.
        """
        if self.request.command != Command.COMPARE:
            return
        entries = self.request.algorithm_entries
        is_in_an_entry = any("iterations" in _fields_if_mapping(entry) for entry in entries)
        is_given = is_in_an_entry or self._is_assigned("iterations")
        if is_given and self._is_worth_a_note("iterations"):
            reason = "each rule takes the steps that `compare.budget` pays for"
            yield UnusedSetting("iterations", reason)

    def _unused_seed(self) -> Iterator[UnusedSetting]:
        """Yield `seed` if it is not the default of 0, but no start and no rule is random."""
        is_given = self.request.options.seed != 0 and self._is_worth_a_note("seed")
        updates = {cell.update for cell in self.cells if cell.update}
        is_random = self.starts.is_random or any(update.uses_draws for update in updates)
        if is_given and not is_random and "seed" in _KEYS_READ_BY[self.request.command]:
            reason = "no start and no rule is random, and random data has its own `seed`"
            yield UnusedSetting("seed", reason)

    def _unused_game_entries(self) -> Iterator[UnusedSetting]:
        """Yield each parameter or array of a game that no formula in the config mentions.

        `gamecli challenge` is exempt. Its games are dummies that stand for whole classes of games,
        and their formulas use none of their parameters.
        """
        request = self.request
        if request.command == Command.CHALLENGE:
            return
        entries = [
            *request.game_definitions,
            *request.fields.values(),
            *request.assigned_settings.values(),
        ]
        mentioned = {token for entry in entries for token in _formula_tokens_within(entry)}
        for definition in request.game_definitions:
            for key in ("parameters", "data", "draws"):
                for name in entries_by_name(definition.fields().get(key)):
                    if name not in mentioned and self._is_worth_a_note(name):
                        yield UnusedSetting(name, f"no formula uses this entry of `{key}`")

    def _unused_algorithm_defaults(self) -> Iterator[UnusedSetting]:
        """Yield each top-level default, such as `gamma`, on which no algorithm entry falls back.

        Either no rule has the setting, or every entry that has it gives its own value.
        """
        request = self.request
        reader = request.algorithm_reader
        for name in sorted(reader.defaults.keys() - request.algorithm_overrides.keys()):
            # A comparison's default budget is `iterations`, and a challenge does not read that key.
            if name == "iterations" and request.command in (Command.COMPARE, Command.CHALLENGE):
                continue
            entries = [
                entry for entry in request.algorithm_entries if name in reader.setting_names(entry)
            ]
            is_overridden = all(name in _fields_if_mapping(entry) for entry in entries)
            if is_overridden and self._is_worth_a_note(name):
                reason = "each rule has its own" if entries else "no rule here has this option"
                yield UnusedSetting(name, reason)

    def _ignored_shared_settings(self) -> Iterator[UnusedSetting]:
        """Yield each setting that all the algorithms are given, but that affects no step.

        Such a setting comes from a top-level key, `--set` or a sweep. One that is left at its
        default is not reported.
        """
        if self._has_noisy_class:
            return
        for name in sorted(self._shared_setting_names()):
            if self._is_worth_a_note(name) and is_changed_but_ignored(name, self.cells):
                yield UnusedSetting(name, "no rule here reads it")

    def _shared_setting_names(self) -> set[str]:
        """Return the bare names of the settings that are given outside any one algorithm entry.

        They come from the top-level defaults, from `--set`, and from the axes of `sweep` or
        `compare.tune`.
        """
        request = self.request
        names = {*request.algorithm_reader.defaults, *request.algorithm_overrides}
        if self.cells:
            names.update(map(_bare_name, self.cells[0].settings))
        if request.command == Command.COMPARE and "compare" in request.fields:
            tune = request.fields["compare"].fields().get("tune")
            if tune and tune.value:
                names.update(map(_bare_name, tune.mapping()))
        return names

    def _ignored_entry_settings(self) -> Iterator[UnusedSetting]:
        """Yield each setting in an algorithm's own entry that has no effect on that algorithm."""
        entries = self.request.algorithm_entries
        if self._has_noisy_class:
            return
        if len(entries) != len(self._algorithm_labels):
            return  # Some algorithm has no cell, so the labels cannot be paired with the entries.
        for entry, label in zip(entries, self._algorithm_labels, strict=True):
            for name in filter(self._is_worth_a_note, _keys_within(entry)):
                cells = [cell for cell in self.cells if cell.label == label]
                if is_changed_but_ignored(name, cells):
                    yield UnusedSetting(name, f"{label} does not read it, with its other settings")


def _fields_if_mapping(entry: Entry) -> dict[str, Entry]:
    """Return the fields of a config entry, or none if it is a bare value such as `gd`."""
    return entry.fields() if isinstance(entry.value, dict) else {}


def _bare_name(dotted_key: str) -> str:
    """Return the last part of a dotted key in canonical spelling: `alpha` for `algorithm.α`."""
    return canonical_spelling(dotted_key.rpartition(".")[2])


def _formula_tokens_within(entry: Entry) -> Iterator[str]:
    """Yield the tokens of each text, at any depth of a config entry, that could be a formula.

    The names that formulas use are among them. A text with no letter is passed over, and so is
    whatever cannot be split into tokens.
    """
    if isinstance(entry.value, dict):
        for child in entry.value.values():
            yield from _formula_tokens_within(child)
    elif isinstance(entry.value, list):
        for item in entry.value:
            yield from _formula_tokens_within(item)
    elif entry.value and any(character.isalpha() for character in entry.value):
        with suppress(InputError):
            yield from (token.text for token in tokenize(entry.value))


def _keys_within(entry: Entry) -> Iterator[str]:
    """Yield the keys of an algorithm entry and of its nested mappings, such as a wrapped rule's."""
    for key, child in _fields_if_mapping(entry).items():
        yield key
        yield from _keys_within(child)
