"""Reading a config's `algorithm` entries, each of which is a name or a mapping with options."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field

from gamecli import limits
from gamecli.algorithms import STEP, Algorithm, Rate, Registry, Rule, Schedule
from gamecli.algorithms.rule import COMMON_KEYS, SettingValue
from gamecli.algorithms.schedules import rates_at
from gamecli.certificates.numbers import storable_number
from gamecli.documents import Entry
from gamecli.documents.types import NonNegative, Number, Positive, Steps
from gamecli.formulas import Names, parse, uses_names
from gamecli.programs.ir.graph import depends_on
from gamecli.programs.ir.nodes import as_node

DEFAULT_ALPHA = 0.01  # the step size of an algorithm that is given none
DEFAULT_ITERATIONS = 3000  # the recorded steps of an algorithm that is given no `iterations`
# The settings that every entry has, whatever its rule.
_COMMON_SETTINGS = ("alpha", "iterations", "average", "noise")
# These keys describe a whole run, so an inner algorithm may not have them.
_OUTER_KEYS = ("label", "iterations", "average", "noise")

_NonEmptyList = Annotated[list[object], Field(min_length=1)]


@dataclass(frozen=True)
class AlgorithmReader:
    """A reader that validates a config's `algorithm` entries and turns them into `Algorithm`s."""

    registry: Registry
    defaults: Mapping[str, Entry]  # the config's top-level settings, for entries that lack them
    names: Names = field(default_factory=dict)  # a game's constants, which numbers may use
    # Values for required options that the config leaves out, since `challenge` is to design them.
    stand_ins: Mapping[str, Entry] = field(default_factory=dict)

    def setting_names(self, entry: Entry) -> set[str]:
        """Return the names of all the settings that an algorithm entry accepts.

        They are those that every algorithm has, its rule's options, and its inner rules' options.
        """
        rule, fields = self._rule_and_fields(entry)
        names = {*_COMMON_SETTINGS, *rule.option_parameters}
        for option in rule.inner_options:
            names |= self.setting_names(fields[option])
        return names

    def label(self, entry: Entry) -> Entry | None:
        """Return the `label` that an algorithm entry gives itself for display, if it has one."""
        _, fields = self._rule_and_fields(entry)
        return fields.get("label")

    def read(self, entry: Entry, overrides: Mapping[str, Entry]) -> tuple[Algorithm, int]:
        """Return the algorithm that a config's entry describes, and its number of iterations.

        `overrides` holds the values from `--set` and from a sweep. They take precedence over the
        entry's own settings, and those over the defaults at the config's top level.
        """
        _, fields = self._rule_and_fields(entry)
        settings = {**self.defaults, **fields, **overrides}
        algorithm = replace(
            self.read_settings(entry, overrides),
            average=_read_average(settings["average"], self.names)
            if "average" in settings
            else False,
            noise=settings["noise"].read(NonNegative) if "noise" in settings else 0.0,
        )
        if isinstance(algorithm.average, Schedule) and self._uses_game_constants(
            algorithm.average.text
        ):
            derived = {**algorithm.derived, "average": settings["average"].plain()}
            algorithm = replace(algorithm, derived=derived)
        if complaint := complaint_about(algorithm):
            raise entry.error(complaint)
        if "iterations" in settings:
            return algorithm, settings["iterations"].read(Steps)
        return algorithm, DEFAULT_ITERATIONS

    def read_settings(self, entry: Entry, overrides: Mapping[str, Entry]) -> Algorithm:
        """Return an entry's rule with its rate and options, each checked alone and not together."""
        _, fields = self._rule_and_fields(entry)
        settings = {**self.defaults, **fields, **overrides}
        rate_entry = settings.get("alpha", Entry.of(DEFAULT_ALPHA, ""))
        return self._read_options_and_rate(entry, overrides, rate_entry)

    def _read_options_and_rate(
        self, entry: Entry, overrides: Mapping[str, Entry], rate_entry: Entry | None
    ) -> Algorithm:
        """Return an entry's rule with its validated options and its rate, but no noise or average.

        `rate_entry` is None for an inner algorithm that takes the outer one's rate. `overrides`
        holds the values from `--set` and from a sweep. An override that is not an option of this
        rule is passed on to its inner algorithms.
        """
        rule, fields = self._rule_and_fields(entry)
        settings = {**self.defaults, **fields, **overrides}
        for name, parameter in rule.option_parameters.items():
            if parameter.default is parameter.empty and name in self.stand_ins:
                settings.setdefault(name, self.stand_ins[name])
        option_entries = {
            name: settings[name] for name in rule.option_parameters if name in settings
        }
        schedules = {
            name: _read_schedule(option, self.names)
            for name, option in option_entries.items()
            if rule.takes_float(name) and _is_schedule(option)
        }
        # An option that is a formula in k is validated by its value at the first step.
        first_values = {
            name: replace(option_entries[name], value=repr(_value_at_first_step(schedule)))
            for name, schedule in schedules.items()
        }
        options_entry = replace(entry, value=option_entries | first_values)
        options = options_entry.read(rule.options_model, self.names).model_dump(by_alias=True)
        for name, schedule in schedules.items():
            for value in _repeated_values(option_entries[name]) if schedule.steps else ():
                one_step = replace(entry, value=option_entries | first_values | {name: value})
                one_step.read(rule.options_model, self.names)  # This raises for a bad value.

        # `derived` keeps, as typed, each number that was written with the game's constants.
        numeric_entries = {
            name: option
            for name, option in option_entries.items()
            if isinstance(options[name], float | int)
        }
        alpha = None
        if rate_entry is not None:
            alpha = read_rate(rate_entry, self.names)
            numeric_entries["alpha"] = rate_entry
        derived = {
            name: number.plain()
            for name, number in numeric_entries.items()
            if self._uses_game_constants(number.plain())
        }

        options |= schedules
        passed_on = {
            key: value for key, value in overrides.items() if key not in rule.option_parameters
        }
        for name in rule.inner_options:
            options[name] = self._read_inner_algorithm(option_entries[name], passed_on)
        return Algorithm(rule, options, alpha, derived=derived)

    def _uses_game_constants(self, setting: SettingValue) -> bool:
        """Return whether a formula's text, or any in a list or mapping, names a game's constant."""
        if isinstance(setting, str):
            has_letters = any(character.isalpha() for character in setting)
            return has_letters and uses_names(setting, self.names)
        if setting is None:
            return False
        items = setting.values() if isinstance(setting, dict) else setting
        return any(self._uses_game_constants(item) for item in items)

    def _read_inner_algorithm(self, entry: Entry, overrides: Mapping[str, Entry]) -> Algorithm:
        """Read an algorithm that is the value of another's option, such as lookahead's `base`.

        `overrides` holds the values from `--set` and from a sweep. The inner algorithm takes the
        outer one's rate if its entry gives none, or if `overrides` sets alpha.
        """
        _, fields = self._rule_and_fields(entry)
        for key in _OUTER_KEYS:
            if key in fields:
                raise fields[key].error("this belongs to the outer algorithm; move it there")
        rate_entry = None if "alpha" in overrides else fields.get("alpha")
        return self._read_options_and_rate(entry, overrides, rate_entry)

    def _rule_and_fields(self, entry: Entry) -> tuple[Rule, dict[str, Entry]]:
        """Return the rule that an algorithm entry names, and the entry's fields by key.

        The entry is a bare name, or a mapping with a `name`. A field with no value is left out,
        and an option that takes an inner algorithm gets its default if it is missing.
        """
        is_mapping = isinstance(entry.value, dict)
        name = entry.fields().get("name") if is_mapping else entry
        if name is None or name.value is None:
            raise entry.error("an algorithm needs its name, as in gd or {name: co, gamma: 0.1}")
        with name.locating_errors():
            rule = self.registry[name.text()]
        fields = entry.fields([*COMMON_KEYS, *rule.option_parameters]) if is_mapping else {}
        fields = {key: setting for key, setting in fields.items() if setting.value is not None}
        for option in rule.inner_options:
            fields.setdefault(
                option, Entry.of(rule.option_parameters[option].default, entry.location)
            )
        return rule, fields


def read_rate(entry: Entry, names: Names) -> Rate:
    """Read a config's `alpha`: a positive number, a schedule, or `{per_player: [...]}`.

    Among rates per player, one may be zero. `names` has the constants that formulas may use.
    """
    if isinstance(entry.value, list):
        raise entry.error(
            "give one rate; for one a player write {per_player: [a, b]}, and to try several "
            "put them under `sweep`"
        )
    if not isinstance(entry.value, dict) or _is_schedule(entry):
        return _read_single_rate(entry, Positive, names)
    rates = entry.fields(["per_player", "steps"]).get("per_player", entry)
    rates.read(_NonEmptyList)
    return tuple(_read_single_rate(rate, NonNegative, names) for rate in rates.items())


def _read_single_rate(entry: Entry, number_type: object, names: Names) -> float | Schedule:
    """Read one step size: a number of the given pydantic type, or a schedule.

    A formula must be finite and nonnegative at k = 0. If k cancels out of it, it becomes a number.
    """
    if not _is_schedule(entry):
        number: float = entry.read(number_type, names)
        return number
    if isinstance(entry.value, dict):
        rates = [value.read(NonNegative, names) for value in _repeated_values(entry)]
        if number_type is Positive and not any(rates):
            raise entry.error("at least one of these rates must be above 0")
        return _read_schedule(entry, names)
    schedule = _read_schedule(entry, names)
    first_rate: float = _value_at_first_step(schedule)
    if not 0 <= first_rate < np.inf:
        raise entry.error(f"this is {first_rate} at the first step; k starts at 0, so try k + 1")
    return schedule if depends_on([schedule.node], STEP) else first_rate


def _read_average(entry: Entry, names: Names) -> bool | Schedule:
    """Read an algorithm's `average`: true, false, or `{weight: formula in k}`."""
    if not isinstance(entry.value, dict):
        is_averaged: bool = entry.read(bool)
        return is_averaged
    fields = entry.fields(["weight"])
    if "weight" not in fields:
        raise entry.error("give its weight, as in {weight: k + 1}")
    fields["weight"].text()  # This refuses a list or a mapping.
    weight = _read_schedule(fields["weight"], names)
    first_weight = _value_at_first_step(weight)
    if not 0 <= first_weight < np.inf:
        raise fields["weight"].error(
            f"this is {first_weight} at k = 0; a weight must be finite and at least 0"
        )
    return weight


def complaint_about(algorithm: Algorithm) -> str | None:
    """Return what the rule's own `check` objects to in the settings, if anything.

    The check sees each schedule as its value at the first step.
    """
    check = algorithm.rule.check
    if not check:
        return None
    rates = [_value_at_first_step(rate) for rate in algorithm.rates.values()]
    options = {name: _value_at_first_step(value) for name, value in algorithm.options.items()}
    return check(options, rates) or None


def _is_schedule(entry: Entry) -> bool:
    """Return whether a config's value is `{steps: [...]}`, or a formula in the step number k."""
    if isinstance(entry.value, dict):
        return "steps" in entry.fields()
    if not isinstance(entry.value, str) or "k" not in entry.value:
        return False
    with entry.locating_errors():
        return uses_names(entry.value, {"k"})


def _repeated_values(entry: Entry) -> list[Entry]:
    """Return the entry of each value in a schedule that repeats, `{steps: [...]}`."""
    steps = entry.fields(["steps"])["steps"]
    if not (isinstance(steps.value, list) and steps.value):
        raise steps.error("list the values that repeat, as in {steps: [1.4, 2, 1.4]}")
    with steps.locating_errors():
        limits.REPEATED_STEPS.check(len(steps.value))
    return steps.items()


def _read_schedule(entry: Entry, names: Names) -> Schedule:
    """Read `{steps: [...]}` or a formula in the step number k, with the constants `names`."""
    if isinstance(entry.value, dict):
        values = [value.read(Number, names) for value in _repeated_values(entry)]
        return Schedule.repeating(list(map(as_node, values)), list(map(storable_number, values)))
    with entry.locating_errors():
        # ChainMap's type asks for mutable mappings, though it writes only to the first.
        node = parse(entry.text(), ChainMap({"k": STEP}, cast(Any, names)))
    return Schedule(" ".join(entry.text().split()), node, node.digest)


def _value_at_first_step(setting: SettingValue) -> SettingValue:
    """Return a schedule (a formula in the step number k) at k = 0, and any other setting as is."""
    if not isinstance(setting, Schedule):
        return setting
    return float(rates_at([setting], np.zeros(1)).item())
