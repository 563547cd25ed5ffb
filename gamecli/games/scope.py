"""The names that a game's formulas may use, and the reading of values in terms of them."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field

from gamecli import limits
from gamecli.datafiles.choice import Choice
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.documents.types import Count, Interval, Natural, Record
from gamecli.errors import InputError
from gamecli.formulas import Formula, as_float, identifier, read_formula
from gamecli.formulas.domain import from_whole
from gamecli.numeric import Floats
from gamecli.programs.ir.data import Data
from gamecli.programs.ir.graph import substitute, walk
from gamecli.programs.ir.nodes import Node, Shape, lift
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.flattening import value_of
from gamecli.programs.tracing.arrays import Array, as_array, show, wrap

_PATH = re.compile(
    r".*[^\s)\]]\.(?!T$)[A-Za-z]\w*|.*\.(npy|npz|mat|csv|tsv|txt|nfg|mtx|xlsx|gz|bz2|xz)"
)
_DECIMAL = re.compile(r"[-+]?(?=.{1,15}$)\d*\.?\d+")  # a float prints as it was typed


class Random(Record):
    normal: Any = None
    uniform: Any = None
    range: Interval | None = None
    seed: Natural = 0


def _one_character(delimiter: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise ValueError('give one character in quotes, such as ";", or tab')
    return delimiter


class _File(Record):
    file: str
    key: str | None = None
    columns: list[str] | str | None = None
    header: bool | None = None
    skip: Natural | None = None
    comments: bool | None = None
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    width: Count | None = None
    first_index: Annotated[Natural, Field(le=1)] | None = None


def named(entry: Entry | None) -> dict[str, Entry]:
    """A mapping's entries, under its keys as formulas see them."""
    found: dict[str, tuple[str, Entry]] = {}
    for key, own in entry.mapping().items() if entry else ():
        with own.blamed():
            name = identifier(key)
        if name in found:
            raise own.error(f"{key!r} and {found[name][0]!r} are one name in formulas; rename one")
        found[name] = key, own
    return {name: own for name, (_, own) in found.items()}


@dataclass(frozen=True)
class Scope:
    files: DataStore
    values: Mapping[Node, Node]  # of the parameters' symbols
    names: dict[str, Formula] = field(default_factory=dict)
    # Parameters that decided a shape or a constant, so that another value needs another game.
    built_in: set[Node] = field(default_factory=set)
    inlined: dict[Node, Node] = field(default_factory=dict)  # those that formulas hold as numbers

    def copy(self) -> "Scope":
        return replace(self, names=dict(self.names))

    def declare(self, name: str, value: Any, entry: Entry) -> None:
        if name in self.names:
            raise entry.error(f"{name!r} is declared twice in this game; rename one")
        self.names[name] = value if isinstance(value, Formula) else Formula(value)

    def fixed(self, node: Node) -> Node:
        """With the parameters' values in it."""
        self.built_in.update(own for own in walk([node]) if own in self.values)
        return substitute([node], self.values)[0]

    def flat(self, values: Iterable[Any]) -> list[Node]:
        """Return each value as one node with at most one axis."""
        flat = [v.ravel().whole if isinstance(v, Array) else v for v in values]
        norms = {node: self.fixed(node) for node in walk(flat) if node.op == Op.SPECTRAL_NORM}
        if not all(node.is_constant for node in norms.values()):
            raise InputError("spectral_norm takes a constant matrix, with no variable or sample")
        return substitute(flat, norms | self.inlined)

    def inline_parameters(self) -> None:
        self.built_in.update(self.values)
        self.inlined.update(self.values)

    def formula(self, entry: Entry) -> Formula:
        with entry.blamed():
            return read_formula(entry.text(), self.names, self.fixed, self.files.is_stored)

    def value(self, entry: Entry) -> Formula:
        """A formula, a list of values, random numbers or a file."""
        with entry.blamed():
            if isinstance(entry.value, list):
                return self._list(entry)
            if isinstance(entry.value, dict):
                data = self._file(entry) if "file" in entry.fields() else self.drawn(entry)
            elif _PATH.fullmatch(entry.text()):
                data = self.files[Choice(entry.text())]
            else:
                return self.formula(entry)
            return Formula(wrap(data.node, data.shape) if data.shape else lift(data.array.item()))

    def constant(self, entry: Entry, shape: Shape | None = None) -> Any:
        """A value's numbers: a float or an array, broadcast to the shape if one is given."""
        array = as_array(self.value(entry).value)
        with entry.blamed():
            if shape is not None and array.shape not in ((), shape):
                raise InputError(f"this has the shape {show(array.shape)}, not {show(shape)}")
            if not (node := self.fixed(array.whole)).is_constant:
                raise InputError("this must be a constant, so it cannot use the variables")
            if not array.shape:
                return as_float(node)
            numbers: Floats = np.broadcast_to(value_of(node), array.shape)
            if not np.isfinite(numbers).all():
                raise InputError("an entry of this is not finite")
            return numbers

    def shape(self, entry: Entry) -> Shape:
        """A length, or a list of lengths."""
        lengths = [self.constant(item, ()) for item in entry.items()]
        if not all(length >= 1 and length.is_integer() for length in lengths):
            raise entry.error("a shape is a whole length from 1, or a list of those")
        shape = tuple(map(int, lengths))
        with entry.blamed():
            limits.AXES.check(len(shape))
            limits.ENTRIES.check(int(np.prod(shape, dtype=object)))
        return shape

    def random(self, entry: Entry) -> tuple[Random, Shape]:
        asked, fields = entry.read(Random), entry.fields()
        if (asked.normal is None) == (asked.uniform is None):
            raise entry.error("give one of `normal: shape`, `uniform: shape` and `file: path`")
        if asked.range and asked.normal is not None:
            raise fields["range"].error("`range` goes with `uniform`; scale the result instead")
        return asked, self.shape(fields["uniform" if asked.normal is None else "normal"])

    def drawn(self, entry: Entry, seed: int | None = None) -> Data:
        asked, shape = self.random(entry)
        ends = asked.range or (0, 1) if asked.normal is None else None
        seed = asked.seed if seed is None else seed

        def draw() -> Floats:
            rng = np.random.default_rng(seed)
            return rng.uniform(ends[0], ends[1], shape) if ends else rng.standard_normal(shape)

        return Data(json.dumps([seed, ends]), shape, draw)

    def _file(self, entry: Entry) -> Data:
        asked = entry.read(_File)
        columns = tuple(asked.columns) if isinstance(asked.columns, list) else asked.columns
        if columns == ():
            raise entry.error("give at least one column")
        return self.files[Choice(**asked.model_dump())._replace(columns=columns)]

    def _list(self, entry: Entry) -> Formula:
        items = entry.items()
        if items and all(isinstance(i.value, str) and _DECIMAL.fullmatch(i.value) for i in items):
            return Formula(as_array([float(item.text()) for item in items]))
        formulas = [self.value(item) for item in items]
        shapes = [as_array(formula.value).shape for formula in formulas]
        if not items:
            raise entry.error("this list is empty; give its numbers")
        for item, shape in zip(items, shapes, strict=True):
            if shape != shapes[0]:
                raise item.error(
                    f"this has the shape {show(shape)}, and the first {show(shapes[0])}"
                )
        return from_whole(as_array([formula.value for formula in formulas]), *formulas)


@dataclass(frozen=True)
class Constants(Mapping[str, Formula]):
    """The names of a scope that depend on no variable, at given values of the parameters."""

    scope: Scope
    parameters: Mapping[Node, Node]

    def __getitem__(self, name: str) -> Formula:
        array = as_array(self.scope.names[name].value)
        if not (node := substitute([array.node], self.parameters)[0]).is_constant:
            raise KeyError(name)
        return Formula(wrap(node, array.shape))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.scope.names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
