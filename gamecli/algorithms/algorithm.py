"""A rule with its settings."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gamecli.algorithms.rule import Rule
from gamecli.programs.ir.nodes import Node


@dataclass(frozen=True)
class Schedule:
    """A rate or an option that is a formula in the step number k."""

    text: str
    node: Node = field(compare=False, repr=False)
    rank: int  # the node's, since the text may use a game's constants

    def plain(self) -> str:
        return self.text


# One for all the players, or one for each.
Rate: TypeAlias = float | Schedule | tuple[float | Schedule, ...]


@dataclass(frozen=True)
class Algorithm:
    rule: Rule
    options: Mapping[str, Any]  # all of the rule's; an inner rule is an Algorithm itself
    alpha: Rate | None  # None for an inner rule that takes the outer one's
    average: bool = False
    noise: float = 0.0
    # The settings that were written with a game's constants, as they were typed.
    derived: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_derived(self) -> bool:
        inner = (self.options[name].is_derived for name in self.rule.inner_options)
        return bool(self.derived) or any(inner)

    @property
    def rates(self) -> dict[str, float | Schedule]:
        if isinstance(self.alpha, tuple):
            return {f"alpha.{player}": rate for player, rate in enumerate(self.alpha)}
        return {} if self.alpha is None else {"alpha": self.alpha}

    @property
    def all_rates(self) -> tuple[float | Schedule, ...]:
        """Its rates, and those of any inner rules."""
        inner = (self.options[name].all_rates for name in self.rule.inner_options)
        return (*self.rates.values(), *(rate for rates in inner for rate in rates))

    @property
    def rules(self) -> list[Rule]:
        """Its rule, and any inner ones."""
        inner = (self.options[name].rules for name in self.rule.inner_options)
        return [self.rule, *(rule for rules in inner for rule in rules)]

    def settings(self, prefix: str = "") -> dict[str, Any]:
        """Every setting, an inner rule's under dotted names."""
        flat: dict[str, Any] = {prefix + "name": self.rule, prefix + "average": self.average}
        for name, value in {**self.rates, "noise": self.noise or None, **self.options}.items():
            if isinstance(value, Algorithm):
                flat |= value.settings(f"{prefix}{name}.")
            else:
                flat[prefix + name] = value
        return flat

    @property
    def numbers(self) -> dict[str, float]:
        """The settings that are inputs of the step program, so changing one compiles nothing."""
        return {name: value for name, value in self.settings().items() if isinstance(value, float)}

    @property
    def structure(self) -> Hashable:
        """Equal for algorithms that differ in their `numbers` alone."""
        return tuple(
            (name, float if isinstance(value, float) else repr(value))
            for name, value in self.settings().items()
        )

    def plain(self) -> dict[str, Any]:
        """As a config entry."""
        rates = [r.text if isinstance(r, Schedule) else r for r in self.rates.values()]
        alpha = {"per_player": rates} if isinstance(self.alpha, tuple) else next(iter(rates), None)
        common = {"alpha": alpha, "average": self.average or None, "noise": self.noise or None}
        options = {
            name: value.plain() if isinstance(value, Algorithm | Schedule) else value
            for name, value in self.options.items()
        }
        given = {name: value for name, value in common.items() if value is not None}
        return {"name": self.rule.name, **given, **options, **self.derived}
