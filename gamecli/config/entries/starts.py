"""Where runs begin. Starts come in blocks, so a sweep never holds all of them."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from gamecli.documents import Entry
from gamecli.documents.types import Count, Interval, Number, Positive, Record
from gamecli.errors import unknown
from gamecli.games import Game, feasible
from gamecli.numeric import Floats, Indices


def _as_rows(value: Any) -> Any:
    """One row may be written without the outer brackets."""
    is_row = isinstance(value, list) and not any(isinstance(item, list) for item in value)
    return [value] if is_row else value


# One pair for all the variables, or one for each.
Ranges = Annotated[
    list[Interval], BeforeValidator(_as_rows, json_schema_input_type=Interval | list[Interval])
]


def per_variable(ranges: list[tuple[float, float]], size: int) -> Floats:
    """A (low, high) row for each variable."""
    return np.broadcast_to(np.array(ranges), (size, 2))


def check_ranges(entry: Entry, ranges: list[tuple[float, float]], game: Game) -> None:
    if len(ranges) not in (1, game.size):
        raise entry.error(
            f"found {len(ranges)} ranges; give 1, or {game.size} for the variables of {game.label}"
        )


def block_length(game: Game) -> int:
    """Starts that take a few megabytes."""
    return max(1, 2**19 // game.size)


class Starts(Record):
    is_random: ClassVar[bool] = False

    @property
    def is_stored(self) -> bool:
        """Whether a sweep keeps them, since another NumPy might draw others."""
        return self.is_random or isinstance(self, At)

    def count(self, game: Game) -> int:
        """How many starts the game gets."""
        raise NotImplementedError

    def _take(self, game: Game, numbers: range, rng: np.random.Generator) -> Floats:
        raise NotImplementedError

    def blocks(self, game: Game, seed: int, length: int) -> Iterator[Floats]:
        """The starts in order, one a row, at most `length` at a time."""
        rng, numbers = np.random.default_rng(seed), range(self.count(game))
        for begin in numbers[::length]:
            yield self._take(game, numbers[begin : begin + length], rng)

    def all(self, game: Game, seed: int) -> Floats:
        return next(self.blocks(game, seed, self.count(game)))

    def some(self, game: Game, seed: int, numbers: Indices) -> Floats:
        """The starts of these numbers, which are in order."""
        found, length = [np.empty((0, game.size))], block_length(game)
        for i, block in enumerate(self.blocks(game, seed, length) if len(numbers) else ()):
            found.append(block[numbers[numbers // length == i] % length])
        return np.vstack(found)

    def plain(self) -> Any:
        return self.model_dump(mode="json")


class Points(Starts):
    points: list[list[Number]]

    def count(self, game: Game) -> int:
        return len(self.points)

    def _take(self, game: Game, numbers: range, rng: np.random.Generator) -> Floats:
        return np.array(self.points[numbers.start : numbers.stop])

    def plain(self) -> Any:
        return self.points


class Normal(Starts):
    is_random: ClassVar[bool] = True
    normal: Count
    """How many starts."""
    std: Annotated[Positive, Field(le=1e300)] = 1.0

    def count(self, game: Game) -> int:
        return self.normal

    def _take(self, game: Game, numbers: range, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((len(numbers), game.size)) * self.std


class Uniform(Starts):
    is_random: ClassVar[bool] = True
    uniform: Count
    """How many starts."""
    range: Ranges

    def count(self, game: Game) -> int:
        return self.uniform

    def _take(self, game: Game, numbers: Any, rng: np.random.Generator) -> Floats:
        low, high = per_variable(self.range, game.size).T
        return rng.uniform(low, high, (len(numbers), game.size))


class Dirichlet(Starts):
    is_random: ClassVar[bool] = True
    dirichlet: Count
    """How many starts: uniform on each simplex, and standard normal in any other variable."""

    def count(self, game: Game) -> int:
        return self.dirichlet

    def _take(self, game: Game, numbers: Any, rng: np.random.Generator) -> Floats:
        if not game.simplices:
            return rng.standard_normal((len(numbers), game.size))
        starts = rng.standard_exponential((len(numbers), game.size))
        is_free = np.ones(game.size, bool)
        for part in game.simplices:
            starts[:, part] /= starts[:, part].sum(axis=1, keepdims=True)
            is_free[part] = False
        if is_free.any():  # from the same draws, so that a start does not depend on its block
            from scipy.special import ndtri_exp  # importing it takes a while

            starts[:, is_free] = ndtri_exp(-starts[:, is_free])
        return starts


class At(Starts):
    at: dict[str, Any]
    """A formula, a list or a data entry for each variable."""

    def count(self, game: Game) -> int:
        return 1

    def _take(self, game: Game, numbers: range, rng: np.random.Generator) -> Floats:
        return _point_at(Entry.of(self.at, "start"), game)[None]


def _point_at(entry: Entry, game: Game) -> Floats:
    given, point = feasible.per_variable(entry, game.variables), np.empty(game.size)
    for name, shape in game.variables.shapes.items():
        if name not in given:
            raise entry.error(f"give a value for {name} too")
        point[game.variables.parts[name]] = np.ravel(game.scope.constant(given[name], shape))
    return point


class Grid(Starts):
    grid: Count
    """How many values of each variable, ends included."""
    range: Ranges

    def count(self, game: Game) -> int:
        return int(self.grid ** min(game.size, 200))  # which is past every limit

    def ticks(self, size: int) -> list[Floats]:
        return [np.linspace(low, high, self.grid) for low, high in per_variable(self.range, size)]

    def _take(self, game: Game, numbers: Any, rng: np.random.Generator) -> Floats:
        rest, columns = np.arange(numbers.start, numbers.stop), []
        for ticks in reversed(self.ticks(game.size)):
            rest, place = np.divmod(rest, self.grid)
            columns.append(ticks[place])
        return np.stack(columns[::-1], axis=1)


KINDS: dict[str, type[Starts]] = {
    "normal": Normal,
    "uniform": Uniform,
    "grid": Grid,
    "dirichlet": Dirichlet,
    "at": At,
}
Point = Annotated[list[Number], Field(min_length=1)]


def default_starts(games: list[Game]) -> Starts:
    return Dirichlet(dirichlet=1) if _have_simplices(games) else Normal(normal=1)


def _have_simplices(games: list[Game]) -> bool:
    return any(game.simplices for game in games)


def read_starts(entry: Entry, games: list[Game]) -> Starts:
    if isinstance(entry.value, dict):
        return _read_kind(entry, games)
    if not isinstance(entry.value, list) or not entry.value:
        raise entry.error("give a point, as in [0.5, -0.3], a list of points, or {normal: 100}")
    rows = entry.items() if isinstance(entry.value[0].value, list) else [entry]
    points = [row.read(Point) for row in rows]
    for row, point in zip(rows, points, strict=True):
        for game in games:
            if len(point) != game.size:
                raise row.error(
                    f"found {len(point)} numbers; give {game.size}, one for each variable of "
                    f"{game.label}" + " (decimals take a point)" * (len(point) > game.size)
                )
    return Points.model_construct(points=points)


def _read_kind(entry: Entry, games: list[Game]) -> Starts:
    fields = entry.fields()
    kinds = [key for key in fields if key in KINDS]
    if len(kinds) > 1:
        raise fields[kinds[1]].error(f"this cannot go with `{kinds[0]}`; keep one")
    if not kinds:
        raise entry.error(unknown("kind of start", next(iter(fields), ""), KINDS))
    starts = entry.read(KINDS[kinds[0]])
    if isinstance(starts, Dirichlet) and not _have_simplices(games):
        raise entry.error("`dirichlet` is for games on simplices; use `normal` or `uniform`")
    for game in games if isinstance(starts, At) else ():
        _point_at(fields["at"], game)
    if isinstance(starts, Uniform | Grid):
        for game in games:
            check_ranges(fields["range"], starts.range, game)
    return starts
