"""A game's variables, and where each lies in the vector z of all their entries."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gamecli.errors import InputError, shorten, unknown_name_message
from gamecli.formulas import normalised_identifier
from gamecli.programs.ir.nodes import Node, Shape, symbol

# This matches a name with optional indices, such as x or W[0, 2].
_ENTRY_NAME = re.compile(r"(?P<name>[^\[]*)(?:\[(?P<indices>[\d\s,]*)\])?")


@dataclass(frozen=True)
class Variables:
    """A game's named scalars and arrays, which lie end to end in z, each flattened by rows."""

    shapes: Mapping[str, Shape]  # in the players' order

    @cached_property
    def parts(self) -> dict[str, slice]:
        """The slice of z that each variable takes, by the variable's name."""
        parts = {}
        start = 0
        for name, shape in self.shapes.items():
            stop = start + math.prod(shape)
            parts[name] = slice(start, stop)
            start = stop
        return parts

    @cached_property
    def size(self) -> int:
        """The number of entries in all the variables, which is the length of z."""
        return sum(map(math.prod, self.shapes.values()))

    @cached_property
    def symbols(self) -> dict[str, Node]:
        """The symbol that stands for each variable in graphs. An array's is flat, as it is in z."""
        symbols = {}
        for name, shape in self.shapes.items():
            flat_shape = (math.prod(shape),) if shape else ()
            symbols[name] = symbol(f"z{self.parts[name].start}", flat_shape)
        return symbols

    def name_of(self, entry: int) -> str:
        """Return the name of the entry of z with this index, such as "x" or "W[0, 2]"."""
        name = next(name for name, part in self.parts.items() if entry < part.stop)
        if not self.shapes[name]:
            return name
        indices = np.unravel_index(entry - self.parts[name].start, self.shapes[name])
        return f"{name}[{', '.join(map(str, indices))}]"

    def entry_of(self, text: str) -> int:
        """Return the index in z of the entry that a user names, such as "x" or "W[0, 2]".

        Raise an InputError unless the text names exactly one entry of a variable.
        """
        match = _ENTRY_NAME.fullmatch(text.strip())
        if not match or normalised_identifier(match["name"]) not in self.shapes:
            raise InputError(unknown_name_message("variable", text, self.shapes))
        name = normalised_identifier(match["name"])
        shape = self.shapes[name]
        start = self.parts[name].start
        indices = [int(digits) for digits in re.findall(r"\d+", match["indices"] or "")]
        is_one_entry = len(indices) == len(shape) and all(
            index < length for index, length in zip(indices, shape, strict=True)
        )
        if not is_one_entry:
            example = self.name_of(start)
            raise InputError(f"{shorten(text)!r} is not one entry of {name}, such as {example}")
        offset = np.ravel_multi_index(indices, shape) if shape else 0
        return int(start + offset)
