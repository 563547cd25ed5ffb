"""Games as a certificate stores them: as they were typed, with the numbers of their data files."""

import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gamecli.certificates.numbers import Number, node_of
from gamecli.datafiles.store import DataStore
from gamecli.documents import Entry
from gamecli.formulas import as_float
from gamecli.games import Game, read_game
from gamecli.json_types import JsonObject
from gamecli.programs.ir.data import Data
from gamecli.programs.tracing.pieces import node_vector

# A game with the keys that it has in a config, such as `players` and `losses`.
GameDefinition: TypeAlias = JsonObject


@dataclass(frozen=True)
class StoredArray:
    """The contents of one of a game's data files, as a certificate stores them."""

    shape: list[int]
    entries: list[Number]  # in row-major order

    def as_data(self) -> Data:
        """Return the array as a constant for formulas, with both its floats and its exact entries.

        A digest of the shape and the entries identifies the constant.
        """
        exact_entries = node_vector(map(node_of, self.entries))
        floats = np.reshape([as_float(entry) for entry in exact_entries], self.shape)
        digest = hashlib.sha256(json.dumps([self.shape, self.entries]).encode()).hexdigest()
        return Data(
            digest, floats.shape, lambda: floats, lambda: exact_entries.reshape(floats.shape)
        )


def read_stored_game(definition: GameDefinition, data: Mapping[str, StoredArray]) -> Game:
    """Build a game from its stored definition, with every formula in scalars, as proofs need.

    `data` has the contents of each data file that the game names, so no file is opened.
    """
    files = DataStore({name: array.as_data() for name, array in data.items()}, is_stored=True)
    return read_game(Entry.of(definition, "game"), files, in_scalars=True)


def game_from(definition: GameDefinition) -> Game:
    """Build a game that has no data files from its definition. Recent games are cached."""
    return _game_from_json_text(json.dumps(definition))


@functools.lru_cache(maxsize=32)
def _game_from_json_text(text: str) -> Game:
    """Build a game with no data files from JSON text, which unlike a dict can be a cache's key."""
    return read_stored_game(json.loads(text), {})
