"""A game's variables, and where each lies in z."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gamecli.errors import InputError, shorten, unknown
from gamecli.formulas import identifier
from gamecli.programs.ir.nodes import Node, Shape, symbol


@dataclass(frozen=True)
class Variables:
    shapes: Mapping[str, Shape]  # in the players' order

    @cached_property
    def parts(self) -> dict[str, slice]:
        ends = itertools.accumulate(map(math.prod, self.shapes.values()), initial=0)
        slices = itertools.starmap(slice, itertools.pairwise(ends))
        return dict(zip(self.shapes, slices, strict=True))

    @cached_property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    @cached_property
    def symbols(self) -> dict[str, Node]:
        """Each variable's symbol. An array's is flat, as it lies in z."""
        return {
            name: symbol(f"z{self.parts[name].start}", (math.prod(shape),) if shape else ())
            for name, shape in self.shapes.items()
        }

    def name_of(self, entry: int) -> str:
        """Such as x, or W[0, 2]."""
        name, part = next((name, part) for name, part in self.parts.items() if entry < part.stop)
        place = np.unravel_index(entry - part.start, self.shapes[name]) if self.shapes[name] else ()
        return name + f"[{', '.join(map(str, place))}]" * bool(place)

    def entry_of(self, text: str) -> int:
        match = re.fullmatch(r"([^\[]*)(?:\[([\d\s,]*)\])?", text.strip())
        if not match or (name := identifier(match[1])) not in self.shapes:
            raise InputError(unknown("variable", text, self.shapes))
        place, shape = [int(i) for i in re.findall(r"\d+", match[2] or "")], self.shapes[name]
        if len(place) != len(shape) or any(i >= n for i, n in zip(place, shape, strict=True)):
            example = self.name_of(self.parts[name].start)
            raise InputError(f"{shorten(text)!r} is not one entry of {name}, such as {example}")
        return int(self.parts[name].start + (np.ravel_multi_index(place, shape) if shape else 0))
