"""An algorithm, which is a rule together with its settings."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from gamecli.algorithms.random_streams import STEP
from gamecli.algorithms.rule import Rule, SettingValue
from gamecli.json_types import JsonObject
from gamecli.programs.ir.nodes import Node, where


@dataclass(frozen=True)
class Schedule:
    """A rate or an option that is a formula in the step number k, or a list that repeats."""

    text: str
    node: Node = field(compare=False, repr=False)
    # The node's structural hash. It tells apart equal texts that use different games' constants.
    digest: int
    steps: tuple[
        float | str, ...
    ] = ()  # the values of a schedule that repeats, as a config has them

    @staticmethod
    def repeating(nodes: Sequence[Node], as_typed: Sequence[float | str]) -> Schedule:
        """Return the schedule in which step k takes entry k mod n of these n values."""
        place = STEP % len(nodes)

        def entry_among(first: int, end: int) -> Node:
            """Return the entry at `place`, given that `first` <= `place` < `end`."""
            if end - first == 1:
                return nodes[first]
            middle = (first + end) // 2
            return where(place < middle, entry_among(first, middle), entry_among(middle, end))

        node = entry_among(0, len(nodes))
        text = f"{{steps: [{', '.join(map(str, as_typed))}]}}"
        return Schedule(text, node, node.digest, tuple(as_typed))

    def as_config(self) -> str | JsonObject:
        """Return the schedule as a config has it: a formula, or `{steps: [...]}`."""
        return {"steps": list(self.steps)} if self.steps else self.text


# A step size: one for all the players, or a tuple with one for each.
Rate: TypeAlias = float | Schedule | tuple[float | Schedule, ...]


@dataclass(frozen=True)
class Algorithm:
    """An update rule with a value for its rate and for each of its options.

    The value of an option may itself be an `Algorithm`, which is then called an inner algorithm.
    Lookahead's `base` is an example.
    """

    rule: Rule
    options: Mapping[str, SettingValue]  # every option of the rule, those left at defaults too
    alpha: Rate | None  # None for an inner algorithm that takes the outer one's rate
    # Whether runs report the running mean of the iterates; or the weight of iterate k in that mean.
    average: bool | Schedule = False
    noise: float = 0.0  # the standard deviation of the normal noise that is added to xi
    # The settings that were written with a game's constants, as they were typed.
    derived: Mapping[str, object] = field(default_factory=dict)

    @property
    def _inner_algorithms(self) -> list[Algorithm]:
        """The values of the options that take another algorithm, such as lookahead's `base`."""
        return [self.options[name] for name in self.rule.inner_options]

    @property
    def uses_game_constants(self) -> bool:
        """Whether any setting, here or in an inner algorithm, is a formula in the game's constants.

        `derived` holds this algorithm's own settings of that kind.
        """
        return bool(self.derived) or any(
            inner.uses_game_constants for inner in self._inner_algorithms
        )

    @property
    def rates(self) -> dict[str, float | Schedule]:
        """The step sizes by setting name: "alpha", or "alpha.0", "alpha.1"... for the players.

        An inner algorithm, such as lookahead's `base`, has none if it takes the outer one's rate.
        """
        if isinstance(self.alpha, tuple):
            return {f"alpha.{player}": rate for player, rate in enumerate(self.alpha)}
        return {} if self.alpha is None else {"alpha": self.alpha}

    @property
    def all_rates(self) -> tuple[float | Schedule, ...]:
        """The step sizes of this algorithm, followed by those of the algorithms nested in it."""
        rates = list(self.rates.values())
        for inner in self._inner_algorithms:
            rates += inner.all_rates
        return tuple(rates)

    @property
    def rules(self) -> list[Rule]:
        """The rule of this algorithm, followed by those of the algorithms nested in it."""
        rules = [self.rule]
        for inner in self._inner_algorithms:
            rules += inner.rules
        return rules

    def typed_formulas(self, prefix: str = "") -> Iterator[tuple[str, str]]:
        """Yield the formulas of the settings that use a game's constants, named as in `settings`.

        A schedule that repeats yields each of its values.
        """
        typed = dict(self.derived)
        if isinstance(self.alpha, tuple) and "alpha" in typed:
            typed |= zip(self.rates, _items_of(typed.pop("alpha")), strict=True)
        for name, setting in typed.items():
            yield from ((prefix + name, text) for text in _texts_in(setting))
        for name in self.rule.inner_options:
            yield from self.options[name].typed_formulas(f"{prefix}{name}.")

    def takes_real(self, name: str) -> bool:
        """Return whether `with_setting` reaches a setting of this name that takes real numbers."""
        if name == "alpha":
            return True
        if name in self.options:
            return self.rule.takes_float(name)
        return any(inner.takes_real(name) for inner in self._inner_algorithms)

    def with_setting(self, name: str, value: float | Schedule) -> Algorithm:
        """Return a copy with one setting changed, as `--set` would change it but with no checks.

        `alpha` becomes the rate of every player and of every inner algorithm. An option that this
        rule lacks is passed on to its inner algorithms.
        """
        derived = {key: typed for key, typed in self.derived.items() if key != name}
        if name in self.options:
            return replace(self, options={**self.options, name: value}, derived=derived)
        inner = {
            key: self.options[key].with_setting(name, value) for key in self.rule.inner_options
        }
        if name != "alpha":
            return replace(self, options={**self.options, **inner})
        inner = {key: replace(algorithm, alpha=None) for key, algorithm in inner.items()}
        return replace(self, options={**self.options, **inner}, alpha=value, derived=derived)

    def settings(self, prefix: str = "") -> dict[str, SettingValue]:
        """Return every setting in one flat mapping, with `prefix` before each name.

        The settings of an inner algorithm have dotted names, such as "base.gamma". The value under
        "name" is the `Rule` itself. Every float becomes an input of the traced step, so zero noise
        is given as None, and the step then draws no noise.
        """
        flat: dict[str, SettingValue] = {
            prefix + "name": self.rule,
            prefix + "average": self.average,
        }
        for name, value in {**self.rates, "noise": self.noise or None, **self.options}.items():
            if isinstance(value, Algorithm):
                flat |= value.settings(f"{prefix}{name}.")
            else:
                flat[prefix + name] = value
        return flat

    @property
    def float_settings(self) -> dict[str, float]:
        """The settings whose values are floats, by dotted name.

        These are inputs of the step's program, so changing one needs no new tracing or compiling.
        """
        return {name: value for name, value in self.settings().items() if isinstance(value, float)}

    @property
    def structure(self) -> Hashable:
        """A cache key that is equal for algorithms that differ only in their float settings.

        Such algorithms share one traced step.
        """
        return tuple(
            (name, float if isinstance(value, float) else repr(value))
            for name, value in self.settings().items()
        )

    def as_config_entry(self) -> JsonObject:
        """Return the algorithm as plain data, in the form of a config's `algorithm` entry.

        A setting that was written with a game's constants is given as the formula that was typed,
        which `derived` holds.
        """
        entry: JsonObject = {"name": self.rule.name}
        if isinstance(self.alpha, tuple):
            entry["alpha"] = {"per_player": [_as_config_value(rate) for rate in self.alpha]}
        elif self.alpha is not None:
            entry["alpha"] = _as_config_value(self.alpha)
        if isinstance(self.average, Schedule):
            entry["average"] = {"weight": self.average.text}
        elif self.average:
            entry["average"] = self.average
        if self.noise:
            entry["noise"] = self.noise
        for name, value in self.options.items():
            entry[name] = _as_config_value(value)
        return {**entry, **self.derived}


def _as_config_value(setting: object) -> object:
    """Return a setting as a config holds it: a schedule or an algorithm as plain data."""
    if isinstance(setting, Schedule):
        return setting.as_config()
    if isinstance(setting, Algorithm):
        return setting.as_config_entry()
    return list(setting) if isinstance(setting, tuple) else setting


def _items_of(typed: object) -> list[object]:
    """Return the items of a typed setting such as {per_player: [a, b]} or {steps: [a, b]}."""
    assert isinstance(typed, dict)
    (items,) = typed.values()
    return items if isinstance(items, list) else [items]


def _texts_in(typed: object) -> list[str]:
    """Return a typed setting's formula, or every formula within it if it is a mapping."""
    if isinstance(typed, str):
        return [typed]
    return [text for item in _items_of(typed) for text in _texts_in(item)]
