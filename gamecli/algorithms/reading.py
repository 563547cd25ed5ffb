"""The `algorithm` entries of a config: a name, or a mapping with options."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, cast

import numpy as np
from pydantic import Field

from gamecli.algorithms import STEP, Algorithm, Rate, Registry, Rule, Schedule
from gamecli.algorithms.rule import COMMON_KEYS
from gamecli.algorithms.schedules import rates_at
from gamecli.documents import Entry
from gamecli.documents.types import NonNegative, Positive, Steps
from gamecli.formulas import Names, parse, uses_names
from gamecli.programs.ir.graph import depends_on

DEFAULT_ALPHA = 0.01
DEFAULT_ITERATIONS = 3000
# Settings that every entry has, whatever its rule.
COMMON_SETTINGS = ("alpha", "iterations", "average", "noise")

_PlayerRates = Annotated[list[Any], Field(min_length=1)]


@dataclass(frozen=True)
class AlgorithmReader:
    registry: Registry
    defaults: Mapping[str, Entry]  # top-level keys, for entries that lack them
    names: Names = field(default_factory=dict)  # a game's constants, which numbers may use

    def setting_names(self, entry: Entry) -> set[str]:
        """The settings that this entry has, its inner rules' among them."""
        rule, fields = self._split(entry)
        inner = (self.setting_names(fields[name]) for name in rule.inner_options)
        return {*COMMON_SETTINGS, *rule.keywords}.union(*inner)

    def label(self, entry: Entry) -> Entry | None:
        return self._split(entry)[1].get("label")

    def read(self, entry: Entry, overrides: Mapping[str, Entry]) -> tuple[Algorithm, int]:
        """The algorithm and its iterations. An override beats the entry's own value."""
        own = {**self.defaults, **self._split(entry)[1], **overrides}
        algorithm = replace(
            self._rule_with_options(
                entry, overrides, own.get("alpha", Entry.of(DEFAULT_ALPHA, ""))
            ),
            average="average" in own and own["average"].read(bool),
            noise=own["noise"].read(NonNegative) if "noise" in own else 0.0,
        )
        if check := algorithm.rule.check:
            first_rates = [_first_value(rate) for rate in algorithm.rates.values()]
            options = {name: _first_value(value) for name, value in algorithm.options.items()}
            if problem := check(options, first_rates):
                raise entry.error(problem)
        iterations = own["iterations"].read(Steps) if "iterations" in own else DEFAULT_ITERATIONS
        return algorithm, iterations

    def _rule_with_options(
        self, entry: Entry, overrides: Mapping[str, Entry], rate: Entry | None
    ) -> Algorithm:
        rule, fields = self._split(entry)
        given = {**self.defaults, **fields, **overrides}
        own = {name: given[name] for name in rule.keywords if name in given}
        # An option that is a formula in k is checked at the first step.
        texts = (n for n, e in own.items() if rule.is_number(n) and _has_k(e))
        changing = {name: _schedule(own[name], self.names) for name in texts}
        firsts = {
            name: replace(own[name], value=repr(_first_value(s))) for name, s in changing.items()
        }
        options = (
            replace(entry, value=own | firsts)
            .read(rule.options, self.names)
            .model_dump(by_alias=True)
        )
        numbers = {name: own[name] for name in own if isinstance(options[name], float | int)}
        numbers |= {"alpha": rate} if rate else {}
        alpha = read_rate(rate, self.names) if rate else None
        derived = {name: e.plain() for name, e in numbers.items() if self._uses_names(e.plain())}
        options |= changing
        for name in rule.inner_options:
            passed_on = {key: value for key, value in overrides.items() if key not in rule.keywords}
            options[name] = self._inner(own[name], passed_on)
        return Algorithm(rule, options, alpha, derived=derived)

    def _uses_names(self, value: Any) -> bool:
        if isinstance(value, str):
            return any(c.isalpha() for c in value) and uses_names(value, self.names)
        return any(map(self._uses_names, value.values() if isinstance(value, dict) else value))

    def _inner(self, entry: Entry, overrides: Mapping[str, Entry]) -> Algorithm:
        fields = self._split(entry)[1]
        for key in ("label", "iterations", "average", "noise"):
            if key in fields:
                raise fields[key].error("this belongs to the outer algorithm; move it there")
        own_rate = None if "alpha" in overrides else fields.get("alpha")
        return self._rule_with_options(entry, overrides, own_rate)

    def _split(self, entry: Entry) -> tuple[Rule, dict[str, Entry]]:
        name = entry.fields().get("name") if isinstance(entry.value, dict) else entry
        if name is None or name.value is None:
            raise entry.error("an algorithm needs its name, as in gd or {name: co, gamma: 0.1}")
        with name.blamed():
            rule = self.registry[name.text()]
        fields = {} if name is entry else entry.fields([*COMMON_KEYS, *rule.keywords])
        fields = {key: own for key, own in fields.items() if own.value is not None}
        for option in rule.inner_options:
            fields.setdefault(option, Entry.of(rule.keywords[option].default, entry.place))
        return rule, fields


def read_rate(entry: Entry, names: Names) -> Rate:
    if isinstance(entry.value, list):
        raise entry.error(
            "give one rate; for one a player write {per_player: [a, b]}, and to try several "
            "put them under `sweep`"
        )
    if not isinstance(entry.value, dict):
        return _number_or_schedule(entry, Positive, names)
    rates = entry.fields(["per_player"]).get("per_player", entry)
    rates.read(_PlayerRates)
    return tuple(_number_or_schedule(rate, NonNegative, names) for rate in rates.items())


def _has_k(entry: Entry) -> bool:
    with entry.blamed():
        return (
            isinstance(entry.value, str) and "k" in entry.value and uses_names(entry.value, {"k"})
        )


def _schedule(entry: Entry, names: Names) -> Schedule:
    with entry.blamed():
        node = parse(entry.text(), ChainMap({"k": STEP}, cast(Any, names)))
    return Schedule(" ".join(entry.text().split()), node, node.rank)


def _number_or_schedule(entry: Entry, kind: Any, names: Names) -> float | Schedule:
    if not _has_k(entry):
        number: float = entry.read(kind, names)
        return number
    first: float = _first_value(schedule := _schedule(entry, names))
    if not 0 <= first < np.inf:
        raise entry.error(f"this is {first} at the first step; k starts at 0, so try k + 1")
    return schedule if depends_on([schedule.node], STEP) else first


def _first_value(rate: Any) -> Any:
    if not isinstance(rate, Schedule):
        return rate
    return float(rates_at([rate], np.zeros(1)).item())
