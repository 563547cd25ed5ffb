"""A config's games, each checked against its region and its starts."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from gamecli import limits
from gamecli.algorithms.reading import read_rate
from gamecli.commands import Command
from gamecli.config.entries.games import with_parameters
from gamecli.config.entries.starts import Starts, check_ranges, default_starts, read_starts
from gamecli.config.labels import distinct_labels
from gamecli.config.request import Request
from gamecli.config.seeds import with_seeds
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.documents.types import Number, Steps
from gamecli.games import Game, read_game
from gamecli.programs.ir.nodes import ZERO


@dataclass(frozen=True)
class CheckedGames:
    request: Request
    files: DataStore
    games: list[Game]
    starts: Starts

    @staticmethod
    def of(request: Request, files: DataStore) -> "CheckedGames":
        games = [
            read_game(own, files, request.command == Command.VERIFY) for own in request.definitions
        ]
        labels = distinct_labels(
            [entry.fields().get("label") for entry in request.definitions],
            [game.label for game in games],
            [game.parameters for game in games],
        )
        games = [replace(game, label=label) for game, label in zip(games, labels, strict=True)]
        _check_defaults(request.fields, games)
        return CheckedGames(request, files, games, _starts_for(request, games))

    def rebuilt(self, game: Game, values: Mapping[str, Entry]) -> Game:
        """With other values of some parameters, which may change its size."""
        definition = with_parameters(self.request.definitions[self.games.index(game)], values)
        other = read_game(definition, self.files, self.request.command == Command.VERIFY)
        other = replace(other, label=game.label)
        _starts_for(self.request, [other, *self.games])
        if self.starts.count(other) != self.starts.count(game):
            problem = "a grid cannot follow a swept size; use random starts"
            raise self.request.fields["start"].error(problem)
        return other


def _starts_for(request: Request, games: list[Game]) -> Starts:
    fields, scalars = request.fields, request.scalars
    for game in games:
        check_ranges(request.place_of("region"), scalars.region, game)
        if scalars.scorecard and request.command == Command.SWEEP:
            with fields["scorecard"].blamed():
                limits.SCORED.check(game.size)
    if "start" not in fields:
        return default_starts(games)
    return read_starts(with_seeds(fields["start"]), games)


def _check_defaults(fields: Mapping[str, Entry], games: list[Game]) -> None:
    """A default is checked even when every entry overrides it."""
    names = ChainMap(*(cast(Any, game.constants) for game in games))
    if "alpha" in fields:
        read_rate(fields["alpha"], names)
    if "gamma" in fields:
        fields["gamma"].read(Number, names.new_child({"k": ZERO}))
    if "iterations" in fields:
        fields["iterations"].read(Steps)
