"""The kinds of value that configs hold, as pydantic types."""

import math
import unicodedata
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)

from gamecli import limits
from gamecli.documents.entry import canonical
from gamecli.formulas import identifier, parse_number


class Record(BaseModel):
    """A frozen mapping with fixed keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True
    )


def _number(value: Any, info: ValidationInfo) -> float:
    if not isinstance(value, str | float | int):
        raise ValueError("expected a number here, such as 0.01")
    return parse_number(str(value), info.context)


def _unchanged(number: float) -> Any:
    return number


def _whole(value: Any, info: ValidationInfo) -> int:
    if str(value).isdecimal() and len(str(value)) < 100:
        return int(value)
    if not (number := _number(value, info)).is_integer():
        raise ValueError("expected a whole number here")
    return int(number)


def _bound(value: Any, info: ValidationInfo) -> float:
    text = str(value).lower()
    if text.lstrip("+-.") in ("inf", "infinity", "∞"):
        return -math.inf if text.startswith("-") else math.inf
    return _number(value, info)


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("expected a pair, [low, high]; decimals take a point")
    return value


def _increasing(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError("the low end must be below the high end; write [low, high]")
    return pair


def _finite_width(pair: tuple[float, float]) -> tuple[float, float]:
    if math.isinf(pair[1] - pair[0]):
        raise ValueError("this range is wider than float64 can hold; narrow it")
    return pair


def _printable(text: str) -> str:
    if not 0 < len(text) <= 200 or any(unicodedata.category(c) in ("Cc", "Cs") for c in text):
        raise ValueError("give 1 to 200 printable characters, on one line")
    return unicodedata.normalize("NFC", text)


def at_most(limit: limits.Limit) -> AfterValidator:
    def check(size: int) -> int:
        limit.check(size)
        return size

    return AfterValidator(check)


# YAML editors take 1e-3 for text, and a number may be a formula such as 1/3.
_NUMERIC = WithJsonSchema({"type": ["number", "string"]})
ANY_CASE = BeforeValidator(lambda value: canonical(value) if isinstance(value, str) else value)
# One item may be written without the brackets of a list.
one_or_more = BeforeValidator(lambda value: value if isinstance(value, list) else [value])

# pydantic's own check of a float would forget the exact number behind it.
Number = Annotated[float, PlainValidator(_number), PlainSerializer(_unchanged), _NUMERIC]
Positive = Annotated[Number, Field(gt=0), _NUMERIC]
NonNegative = Annotated[Number, Field(ge=0), _NUMERIC]
Whole = Annotated[int, BeforeValidator(_whole), _NUMERIC]
Natural = Annotated[Whole, Field(ge=0), _NUMERIC]
Count = Annotated[Whole, Field(ge=1), _NUMERIC]
Steps = Annotated[Natural, at_most(limits.STEPS)]
FormulaText = Annotated[str, _NUMERIC]
Name = Annotated[str, AfterValidator(identifier)]
Label = Annotated[str, AfterValidator(_printable)]
Pair = Annotated[tuple[Number, Number], BeforeValidator(_pair)]
Interval = Annotated[Pair, AfterValidator(_increasing), AfterValidator(_finite_width)]
Bound = Annotated[float, PlainValidator(_bound), PlainSerializer(_unchanged), _NUMERIC]
