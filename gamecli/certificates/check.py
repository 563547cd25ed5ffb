"""Reading a certificate, and checking each of its claims."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from gamecli import deadline
from gamecli.certificates import statements
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import Number
from gamecli.certificates.on_classes.theorems import Theorem
from gamecli.certificates.on_games.basins import Basin, check_basin
from gamecli.certificates.on_games.continuation import Continuation
from gamecli.certificates.on_games.intervals import Piece
from gamecli.certificates.on_games.points import Point
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.on_games.traps import Trap, check_trap
from gamecli.certificates.statements import Glossary, Recogniser, Statement, Term
from gamecli.certificates.steps import Graph, Options, Step
from gamecli.certificates.stored_games import GameDefinition, StoredArray, read_stored_game
from gamecli.games import Game

FORMAT = 1
_SECONDS_A_CLAIM = 600

Record = TypeVar("Record")


@dataclass(frozen=True)
class StoredRule(Graph):
    """A rule's step on one game, with its settings."""

    settings: dict[str, Number]
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class StoredRange:
    over: str
    low: Annotated[float, Field(alias="from")]
    high: Annotated[float, Field(alias="to")]
    pieces: list[Piece]


@dataclass(frozen=True)
class StoredPoint:
    """A critical point, with witnesses under the labels of their rules."""

    point: list[Number]
    is_exact: bool
    basins: dict[str, Basin]
    ranges: dict[str, list[StoredRange]]


@dataclass(frozen=True)
class StoredGame:
    """All that `verify` proved of one game."""

    game: GameDefinition
    steps: dict[str, StoredRule]
    critical_points: list[StoredPoint]
    traps: dict[str, dict[str, Any]]  # as `Trap.as_json` writes them
    data: dict[str, StoredArray] = field(default_factory=dict)


class Verdict(NamedTuple):
    claim: str
    holds: bool
    fault: str | None = None  # why it fails
    definitions: tuple[str, ...] = ()  # of the games, rules and classes that the claim mentions


# A claim is read into its statement, and a check that raises `NotShown` unless that is proved.
Claim: TypeAlias = tuple[Statement, Callable[[], object]]


def verdicts(certificate: Any, recognise: Recogniser = lambda *_: None) -> Iterator[Verdict]:
    """Yield a verdict for each claim. Whatever cannot be read is a claim that fails."""
    glossary = Glossary(recognise)
    try:
        demand(certificate["format"] == FORMAT, "its format is unknown; upgrade gamecli")
        for entry in certificate["games"]:
            yield from map(_verdict, _GameClaims(_read(StoredGame, entry), glossary).readers())
        for entry in certificate.get("challenges", ()):
            theorem = _read(Theorem, entry)
            if theorem.claims_anything:
                yield _verdict(partial(_theorem_claim, theorem, glossary))
    except Exception as error:  # the file may hold anything
        yield Verdict("the certificate", False, _fault(error))


def as_json(record: object) -> Any:
    """Return a record as a certificate stores it."""
    return _adapter(type(record)).dump_python(record, mode="json", by_alias=True)


def _read(kind: type[Record], stored: Any) -> Record:
    record: Record = _adapter(kind).validate_python(stored)
    return record


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def _verdict(read: Callable[[], Claim]) -> Verdict:
    statement = Statement("a claim that cannot be stated")
    fault: str | None = "it takes too long"
    try:
        with deadline.at_most(_SECONDS_A_CLAIM):
            statement, check = read()
            check()
            fault = None
    except Exception as error:  # a witness may hold anything
        fault = _fault(error)
    definitions = dict.fromkeys(term.definition for term in statement.terms if term.definition)
    return Verdict(statement.text, fault is None, fault, tuple(definitions))


def _fault(error: Exception) -> str:
    """Say on one line what went wrong, since the message may quote the file."""
    if isinstance(error, NotShown):
        message = str(error)
    elif isinstance(error, ValidationError):
        first = error.errors()[0]
        message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    elif isinstance(error, KeyError):
        message = f"{error} is missing"
    else:
        message = f"{type(error).__name__}: {error}"
    return message if message.isprintable() else repr(message)


def _theorem_claim(theorem: Theorem, glossary: Glossary) -> Claim:
    return statements.of_theorem(theorem, glossary), theorem.check


@dataclass
class _GameClaims:
    """Reads the claims about one game."""

    stored: StoredGame
    glossary: Glossary
    _rules: dict[str, tuple[Step, Term]] = field(default_factory=dict)
    _points: dict[tuple[Number, ...], Point] = field(default_factory=dict)

    @cached_property
    def game(self) -> Game:
        return read_stored_game(self.stored.game, self.stored.data)

    @cached_property
    def game_term(self) -> Term:
        return self.glossary.game(self.game, self.stored.data)

    def readers(self) -> Iterator[Callable[[], Claim]]:
        for stored in self.stored.critical_points:
            place = statements.place_of(stored.point, stored.is_exact)
            yield partial(self._point, stored, place)
            for label, basin in stored.basins.items():
                yield partial(self._basin, stored, place, label, basin)
            for label, ranges in stored.ranges.items():
                for interval in ranges:
                    yield partial(self._range, stored, place, label, interval)
        for label, trap in self.stored.traps.items():
            yield partial(self._trap, label, trap)

    def _rule(self, label: str) -> tuple[Step, Term]:
        if label not in self._rules:
            stored = self.stored.steps[label]
            step = Step.read(stored, stored.settings)
            options = stored.options or {"name": label}
            self._rules[label] = step, self.glossary.rule(options, step, self.game)
        return self._rules[label]

    def _point(self, stored: StoredPoint, place: str) -> Claim:
        return statements.of_point(place, self.game_term), partial(self._certified, stored)

    def _basin(self, stored: StoredPoint, place: str, label: str, basin: Basin) -> Claim:
        step, rule = self._rule(label)
        has_constraints = self.game.constraint is not None
        statement = statements.of_basin(basin, place, rule, self.game_term, has_constraints)
        return statement, lambda: check_basin(basin, RestState(self._certified(stored), step))

    def _range(self, stored: StoredPoint, place: str, label: str, interval: StoredRange) -> Claim:
        step, rule = self._rule(label)
        low, high = interval.low, interval.high
        continuation = Continuation(self._certified(stored), step, interval.over)
        statement = statements.of_range(continuation, low, high, place, rule, self.game_term)
        return statement, partial(continuation.check_range, interval.pieces, low, high)

    def _trap(self, label: str, stored: dict[str, Any]) -> Claim:
        (step, rule), trap = self._rule(label), Trap.from_json(stored)
        statement = statements.of_trap(trap, self.glossary.ring(trap), rule, self.game_term)
        return statement, lambda: check_trap(Map.of(step, self.game), trap, deadline.left())

    def _certified(self, stored: StoredPoint) -> Point:
        if (key := tuple(stored.point)) not in self._points:
            self._points[key] = Point.certified(self.game, stored.point)
        point = self._points[key]
        demand(point.exact or not stored.is_exact, "the point is not exactly a critical point")
        return point
