"""The `rule` decorator: a function becomes a named rule, and its keywords become options."""

import inspect
import re
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias, overload

from pydantic import AfterValidator, Field, create_model

from gamecli import limits
from gamecli.algorithms.traced_value import TracedValue
from gamecli.documents import canonical_spelling
from gamecli.documents.types import ConfigModel, Count, Integer, Number, at_most, whole_if_possible
from gamecli.errors import InputError

# The value of an algorithm's setting. A plugin may give an option any type that pydantic can read.
SettingValue: TypeAlias = Any
# A function of (game, z, alpha[, memory], *, options...) that returns the next iterate.
RuleFunction: TypeAlias = Callable[..., TracedValue]
# A kind of game that a rule may require.
Need: TypeAlias = Literal[
    "two players",
    "minmax",
    "simplex",
    "simplices",
    "strategies",
    "no constraints",
    "no penalties",
    "finite sum",
    "clients",
]
# A function that takes the options and the rates, and says what is wrong with them, if anything.
SettingsCheck: TypeAlias = Callable[[Mapping[str, SettingValue], list[float]], str | None]

# The type of an option whose value is another algorithm. The rule gets a function that takes
# (game, z, alpha, memory) and returns the next iterate.
Inner: TypeAlias = Annotated[Any, "an algorithm entry"]
# The type of an option that counts the inner steps of one iteration.
Repeats: TypeAlias = Annotated[Count, at_most(limits.INNER_STEPS)]
# The type of an option that is the weight of the past in a moving average.
Decay: TypeAlias = Annotated[Number, Field(ge=0, lt=1)]
# The type of an option that is a factor strictly between 0 and 1, as in backtracking.
Shrinking: TypeAlias = Annotated[Number, Field(gt=0, lt=1)]

# The keys that every algorithm entry may hold besides its rule's options.
COMMON_KEYS = ("name", "label", "alpha", "iterations", "average", "noise")

# An option that is annotated with one of Python's number types is read as the config's own type
# for it, which also takes a formula such as 1/3.
_CONFIG_TYPES: dict[object, object] = {
    float: Number,
    int: Integer,
    float | None: Number | None,
    int | None: Integer | None,
}
# The type of an option such as `steps=3` with no annotation, which may be a count or a coefficient.
_WholeIfPossible = Annotated[Number, AfterValidator(whole_if_possible)]


def one_rate(options: Mapping[str, SettingValue], rates: list[float]) -> str | None:
    """Return an error message if the players were given separate rates, or else None.

    A rule that needs one step size for all the players passes this as `@rule(check=...)`.
    """
    if len(rates) > 1:
        return "this rule has one rate for all the players; leave out `per_player`"
    return None


@dataclass(frozen=True, eq=False)
class Rule:
    """A named function from one iterate to the next, whose keyword parameters are its options."""

    name: str
    function: RuleFunction
    aliases: tuple[str, ...] = ()
    needs: tuple[Need, ...] = ()
    projected: bool = True  # whether the function's result is then projected onto the constraints
    check: SettingsCheck | None = None
    # The hash of a plugin's file; "python" for a rule that was passed to the Python API; and None
    # for a built-in rule.
    source: str | None = None

    @property
    def _docstring(self) -> str:
        """The docstring of the rule's function without its indentation, or "" if it has none."""
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        """The first line of the rule's docstring, without its full stop."""
        first_line = self._docstring.partition("\n")[0]
        return first_line.rstrip(".")

    @property
    def equations(self) -> str:
        """The text of the rule's docstring between its first line and "Source:", on one line."""
        after_first_line = self._docstring.partition("\n")[2]
        before_source = after_first_line.partition("Source:")[0]
        return " ".join(before_source.split())

    @property
    def citation(self) -> str:
        """The text after "Source:" in the rule's docstring, on one line and with no full stop."""
        after_source = self._docstring.partition("Source:")[2]
        return " ".join(after_source.split()).rstrip(".")

    @cached_property
    def has_memory(self) -> bool:
        """Whether the rule's function takes a `memory`, to carry state between steps."""
        return "memory" in inspect.signature(self.function).parameters

    @cached_property
    def option_parameters(self) -> dict[str, inspect.Parameter]:
        """The parameter of the rule's function for each option, by the option's name in configs.

        Every parameter after (game, z, alpha) is an option, except `memory`. A trailing underscore
        is dropped, so the parameter `lambda_` is the option `lambda`.
        """
        parameters = list(inspect.signature(self.function, eval_str=True).parameters.values())
        return {
            canonical_spelling(parameter.name.rstrip("_")): parameter
            for parameter in parameters[3:]
            if parameter.name != "memory"
        }

    @property
    def defaults(self) -> dict[str, str]:
        """The default of each of the rule's options, as text for listings."""
        return {
            option: _format_default(parameter.default)
            for option, parameter in self.option_parameters.items()
        }

    @cached_property
    def inner_options(self) -> list[str]:
        """The names of the options whose value is another algorithm, such as lookahead's `base`."""
        return [
            option
            for option, parameter in self.option_parameters.items()
            if parameter.annotation == Inner
        ]

    def takes_float(self, option: str) -> bool:
        """Return whether an option takes a real number, and so may be a formula in the step k."""
        return _admits_float(_option_type(self.option_parameters[option]))

    @cached_property
    def options_model(self) -> type[ConfigModel]:
        """The pydantic model that validates a config's values for the rule's options."""
        fields: dict[str, Any] = {}
        for option, parameter in self.option_parameters.items():
            default = ... if parameter.default is parameter.empty else parameter.default
            # The prefix keeps an option's name from clashing with an attribute of pydantic's.
            fields[f"option_{option}"] = (_option_type(parameter), Field(default, alias=option))
        return create_model(self.name, __base__=ConfigModel, **fields)


def _format_default(default: object) -> str:
    """Return a parameter's default as text for listings, or "required" if it has none."""
    if default is inspect.Parameter.empty:
        return "required"
    if default is None or isinstance(default, bool):
        return str(default).lower()
    return f"{default:.4g}" if isinstance(default, float) else str(default)


def _admits_float(annotation: object) -> bool:
    """Return whether a type is `float`, or has it among its arguments, as `float | None` does.

    The search goes through unions and `Annotated` to any depth, but not into lists.
    """
    if annotation is float:
        return True
    if typing.get_origin(annotation) is list:
        return False
    return any(_admits_float(argument) for argument in typing.get_args(annotation))


def _option_type(parameter: inspect.Parameter) -> object:
    """Return the pydantic type that reads a config's value for this parameter of a rule.

    The type comes from the annotation, or else from the default. With neither, it is a number.
    """
    if parameter.annotation is not parameter.empty:
        return _CONFIG_TYPES.get(parameter.annotation, parameter.annotation)
    by_type_of_default = {bool: bool, str: str, int: _WholeIfPossible, type(None): Number | None}
    return by_type_of_default.get(type(parameter.default), Number)


@overload
def rule(function: RuleFunction, /) -> Rule: ...
@overload
def rule(
    *,
    aliases: tuple[str, ...] = (),
    needs: Need | tuple[Need, ...] | None = None,
    projected: bool = True,
    check: SettingsCheck | None = None,
) -> Callable[[RuleFunction], Rule]: ...
def rule(
    function: RuleFunction | None = None, /, **properties: Any
) -> Rule | Callable[[RuleFunction], Rule]:
    """Make `function(game, z, alpha[, memory], *, options...)` an update rule of the same name.

    Use it as `@rule`, or as `@rule(...)` with any of these:

    - `aliases`: other names by which a config may ask for the rule.
    - `needs`: the kind or kinds of game that the rule requires. It refuses others.
    - `projected`: False to leave the function's result unprojected.
    - `check`: a function of the options and the rates that returns an error message, or None.
    """
    if function is None:
        return lambda function: rule(function, **properties)
    if not hasattr(function, "__name__"):
        raise InputError("a rule must be a function with a name; set its options in the config")
    needs = properties.pop("needs", None) or ()
    properties["needs"] = needs if isinstance(needs, tuple) else (needs,)
    new_rule = Rule(canonical_spelling(function.__name__), function, **properties)
    _check_definition(new_rule)
    return new_rule


def _check_definition(new_rule: Rule) -> None:
    """Raise `InputError` unless a rule's name, parameters and `needs` are well formed.

    The function must have a name, unlike a lambda, and take at least (game, z, alpha). No option
    may take the name of a key that every algorithm has.
    """
    has_name = re.fullmatch(r"\w+", new_rule.name)
    if not has_name or len(inspect.signature(new_rule.function).parameters) < 3:
        raise InputError("write a rule as `def name(game, z, alpha): ...`")
    if not set(new_rule.needs) <= set(typing.get_args(Need)):
        raise InputError(f"`needs` is one of {typing.get_args(Need)}")
    for key in COMMON_KEYS:
        if key in new_rule.option_parameters:
            raise InputError(f"every algorithm has `{key}` already; rename that option")
