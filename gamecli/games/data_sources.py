"""How a game's definition asks for an array of random numbers, or for one from a file."""

import json
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from gamecli.datafiles.spec import ArraySpec
from gamecli.documents import Entry
from gamecli.documents.types import ConfigModel, Count, Interval, Natural
from gamecli.games.definition import Unchecked
from gamecli.numeric import Floats
from gamecli.programs.ir.data import Data
from gamecli.programs.ir.nodes import Shape

# The words that a config may write for delimiters that are hard to type.
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


class Distribution(ConfigModel):
    """The keys of a random array in a config. One of `normal` and `uniform` gives its shape."""

    normal: Unchecked = None
    uniform: Unchecked = None
    range: Interval | None = None
    seed: Natural = 0

    @property
    def uniform_range(self) -> tuple[float, float] | None:
        """The range of uniform entries, by default (0, 1), or None if the entries are normal."""
        if self.normal is not None:
            return None
        return self.range or (0, 1)


def random_array(shape: Shape, uniform_range: tuple[float, float] | None, seed: int) -> Data:
    """Return a constant array of seeded random numbers, which are drawn only when first needed.

    The entries are uniform in `uniform_range`, or standard normal if that is None.
    """

    def draw() -> Floats:
        """Draw the array's entries from a fresh generator, so that they are always the same."""
        rng = np.random.default_rng(seed)
        if uniform_range is None:
            return rng.standard_normal(shape)
        low, high = uniform_range
        return rng.uniform(low, high, shape)

    digest = json.dumps([seed, uniform_range])
    return Data(digest, shape, draw)


def _parse_delimiter(text: str) -> str:
    """Return the one ASCII character that a config gives, or names, as a table's delimiter.

    Raise a ValueError for any other text, and for a quote or a line break.
    """
    delimiter = _NAMED_DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise ValueError('give one character in quotes, such as ";", or tab')
    return delimiter


class _FileOptions(ConfigModel):
    """The keys with which a config names a data file, and says how to read an array from it."""

    file: str
    key: str | None = None
    columns: list[str] | str | None = None
    header: bool | None = None
    skip: Natural | None = None
    comments: bool | None = None
    delimiter: Annotated[str, AfterValidator(_parse_delimiter)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    width: Count | None = None
    first_index: Annotated[Natural, Field(le=1)] | None = None


def read_file_choice(entry: Entry) -> ArraySpec:
    """Read a config mapping such as {file: a.csv, columns: [x, y]}, without opening the file.

    Return the hashable request by which a `DataStore` finds that array.
    """
    options = entry.read(_FileOptions)
    if options.columns == []:
        raise entry.error("give at least one column")
    keys = options.model_dump()
    if isinstance(options.columns, list):
        keys["columns"] = tuple(options.columns)
    return ArraySpec(**keys)
