"""The games, algorithms, axes and starts of an experiment, read from its resolved config."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from gamecli.commands import Command
from gamecli.config.entries.starts import Starts, read_starts
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.games import Game, read_game
from gamecli.json_types import JsonObject
from gamecli.results.manifest import MANIFEST

# A setting's value on an axis. The setting decides whether it is a number, a text, a list or a
# mapping.
AxisValue: TypeAlias = Any


@dataclass(frozen=True)
class Outline:
    """What an experiment is about, which is known both before it runs and from its results."""

    command: Command
    config: JsonObject  # resolved, with nothing left to defaults
    files: DataStore  # the arrays that the games read

    @cached_property
    def games(self) -> dict[str, Game]:
        """The games by their labels, built from the formulas in the config."""
        games = (read_game(Entry.of(game, MANIFEST), self.files) for game in self.config["game"])
        return {game.label: game for game in games}

    @cached_property
    def algorithms(self) -> dict[str, str]:
        """The name of each algorithm's rule, by the algorithm's label."""
        return {entry["label"]: entry["name"] for entry in self.config["algorithm"]}

    @cached_property
    def measures(self) -> list[str]:
        """The names of the config's measures, in order."""
        return [measure["name"] for measure in self.config.get("measures", ())]

    @cached_property
    def axes(self) -> dict[str, list[AxisValue]]:
        """The values of each setting that the sweep varies, by the setting's name."""
        return {name: list(values) for name, values in self.config["sweep"].items()}

    @cached_property
    def start_plan(self) -> Starts:
        """The config's recipe for starting points, such as a list, a grid or a distribution."""
        return read_starts(Entry.of(self.config["start"], MANIFEST), list(self.games.values()))
