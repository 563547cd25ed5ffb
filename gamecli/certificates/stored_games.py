"""Games as a certificate stores them: as they were typed, with the numbers of their data files."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gamecli.certificates.numbers import Number, node_of
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.formulas import as_float
from gamecli.games import Game, read_game
from gamecli.programs.ir.data import Data
from gamecli.programs.tracing.pieces import vector

GameDefinition: TypeAlias = dict[str, Any]  # the keys of a config's game


@dataclass(frozen=True)
class StoredArray:
    shape: list[int]
    entries: list[Number]

    def as_data(self) -> Data:
        nodes = vector(map(node_of, self.entries))
        numbers = np.reshape([*map(as_float, nodes)], self.shape)
        digest = hashlib.sha256(json.dumps([self.shape, self.entries]).encode()).hexdigest()
        return Data(digest, numbers.shape, lambda: numbers, lambda: nodes.reshape(numbers.shape))


def read_stored_game(definition: GameDefinition, data: Mapping[str, StoredArray]) -> Game:
    """Read a game in scalars. `data` stands in for its files, so none is opened."""
    files = DataStore({name: array.as_data() for name, array in data.items()}, is_stored=True)
    return read_game(Entry.of(definition, "game"), files, in_scalars=True)


def game_from(definition: GameDefinition) -> Game:
    """Read a game that has no data files. Recent ones are remembered."""
    return _game_from(json.dumps(definition))


@functools.lru_cache(maxsize=32)
def _game_from(text: str) -> Game:
    return read_stored_game(json.loads(text), {})
