"""What each evaluation of a game draws afresh: a batch of rows, and random arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from gamecli.documents import Entry
from gamecli.documents.types import ANY_CASE, Name, Record, one_or_more
from gamecli.errors import unknown
from gamecli.formulas import Formula
from gamecli.games.scope import Scope, named
from gamecli.programs.ir import nodes
from gamecli.programs.ir.data import arange
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import Node, make, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.tracing.arrays import Array, as_array, entrywise, show, wrap


class Batch(Record):
    size: Any
    of: Annotated[list[Name], one_or_more]
    """The data whose rows are taken together."""
    order: Annotated[Literal["random", "shuffle", "cyclic"], ANY_CASE] = "random"


@dataclass(frozen=True)
class Rows:
    symbol: Node  # their numbers
    among: int
    order: str

    def numbers(self, sample: Node, stream: Node, uniform: Callable[[int], Any]) -> Any:
        size = self.symbol.shape[0]
        if self.order == "random":
            return _floor(uniform(size) * self.among)
        if self.order == "cyclic":
            return self.in_turn(sample)
        places = self._places(sample)
        return Array(
            make(Op.SHUFFLED, stream, places.whole, value=self.among, shape=(size,)), (size,)
        )

    def in_turn(self, sample: Node) -> Any:
        places = self._places(sample)
        return places - self.among * _floor((places + 0.5) / self.among)

    def _places(self, sample: Node) -> Any:
        (size,) = self.symbol.shape
        return sample * size + Array(arange(size), (size,))


@dataclass(frozen=True)
class Draw:
    name: str
    symbol: Node
    range: tuple[float, float] | None  # None for standard normal numbers


@dataclass(frozen=True)
class Sampling:
    rows: Rows | None
    draws: tuple[Draw, ...]

    def on_first(self, formula: Formula, whole: Scope) -> Formula:
        """A formula of a sample, at the first rows and the scope's fixed draws."""
        places = {draw.symbol: whole.names[draw.name].node for draw in self.draws}
        if self.rows:
            places[self.rows.symbol] = self.rows.in_turn(nodes.ZERO).whole
        value, *conditions = substitute([formula.node, *formula.domain.values()], places)
        domain = dict(zip(formula.domain, conditions, strict=True))
        return Formula(wrap(value, formula.value.shape), domain)


def _floor(x: Any) -> Any:
    return entrywise(lambda node: nodes.call("floor", node), x)


def declare_samples(
    whole: Scope, batch: Entry | None, draws: Entry | None
) -> tuple[Scope, Sampling]:
    """A scope of one sample's symbols. `whole` keeps all the rows, and gets one fixed draw."""
    sampled, found = whole.copy(), []
    for number, (name, entry) in enumerate(named(draws).items()):
        asked, shape = whole.random(entry)
        if "seed" in entry.fields():
            raise entry.error("draws follow the config's `seed`; for fixed numbers use `data`")
        ends = asked.range or (0, 1) if asked.normal is None else None
        found.append(Draw(name, symbol(f"draw {number}", shape), ends))
        sampled.declare(name, wrap(found[-1].symbol, shape), entry)
        whole.declare(name, wrap(whole.drawn(entry, 2**32 + number).node, shape), entry)
    return sampled, Sampling(_declare_rows(sampled, batch) if batch else None, tuple(found))


def _declare_rows(scope: Scope, entry: Entry) -> Rows:
    batch, fields = entry.read(Batch), entry.fields()
    rows = symbol("rows", scope.shape(fields["size"]))
    data = {name: as_array(own.value) for name, own in scope.names.items()}
    data = {name: own for name, own in data.items() if own.shape and own.node.is_constant}
    if len(rows.shape) != 1 or not batch.of:
        raise entry.error("give one `size`, and the data that it takes rows `of`")
    for name in dict.fromkeys(batch.of):
        if name not in data:
            raise fields["of"].error(unknown("array in `data`", name, data))
        if len(data[name]) != len(data[batch.of[0]]):
            shapes = " and ".join(f"{n} is {show(data[n].shape)}" for n in (batch.of[0], name))
            raise fields["of"].error(f"these need equally many rows, but {shapes}")
        shape = (*rows.shape, *data[name].shape[1:])
        del scope.names[name]
        scope.declare(name, Array(make(Op.TAKE, data[name].whole, rows, shape=shape), shape), entry)
    return Rows(rows, len(data[batch.of[0]]), batch.order)
