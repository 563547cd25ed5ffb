"""The names that a claim's formulas may use.

They come from the catalogue's games and from the updates that `run` executes. A file, a claim, a
check and a `let` may each set `game`, `algorithm`, `branch` and `runs` for what is inside them.
"""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gamecli.commands import Command
from gamecli.config import Cell, load
from gamecli.documents import Entry
from gamecli.formulas import parse
from gamecli.games import Game, catalogue_game
from gamecli.papers.measurements import Measurements, measure
from gamecli.programs.ir.graph import substitute
from gamecli.programs.ir.nodes import FALSE, TRUE, Node, lift, symbol
from gamecli.programs.passes.derivatives import jacobian
from gamecli.programs.passes.lowering import lowered
from gamecli.programs.tracing.pieces import vector

SCOPE_KEYS = ("game", "algorithm", "branch", "runs", "let", "symbols", "on", "at")
_FREE_SETTINGS = ("alpha", "gamma")  # the others keep their defaults


@functools.cache
def cell_of(game: str, algorithm: str) -> Cell:
    return load({"game": game, "algorithm": algorithm}, Command.VERIFY).cells[0]


@dataclass(frozen=True)
class Scope(Mapping[str, Node]):
    """x, y, the parameters, L1, xi1, H11 and so on; with an algorithm also F1, G1, m1 and alpha."""

    settings: Mapping[str, Entry] = field(default_factory=dict)
    definitions: Mapping[str, Entry] = field(default_factory=dict)

    def within(self, fields: Mapping[str, Entry]) -> "Scope":
        own = {key: entry for key, entry in fields.items() if key in SCOPE_KEYS}
        definitions = own["let"].mapping() if "let" in own else {}
        settings = {key: e for key, e in {**self.settings, **own}.items() if e.value is not None}
        return Scope(settings, {**self.definitions, **definitions})

    def text(self, key: str) -> str:
        return self.settings[key].text()

    @property
    def game(self) -> Game:
        """The one that was run, if any was."""
        return self.measurements.game if self.measurements else catalogue_game(self.text("game"))

    @cached_property
    def measurements(self) -> Measurements | None:
        return measure(self.settings["runs"]) if "runs" in self.settings else None

    def formula(self, entry: Entry, text: str | None = None) -> Node:
        """A formula, at the point `at` if there is one."""
        with entry.blamed():
            return self._moved(parse(text or entry.text(), self), self.settings.get("at"))

    def point(self, entry: Entry | None) -> dict[Node, Node]:
        pairs = entry.mapping().items() if entry else ()
        return {self[name]: parse(value.text(), self) for name, value in pairs}

    def name_of(self, node: Node) -> str:
        return next(name for name, known in self._built_in.items() if known is node)

    def _moved(self, node: Node, point: Entry | None) -> Node:
        return substitute([node], self.point(point))[0]

    @cached_property
    def _built_in(self) -> dict[str, Node]:
        names = {e.text(): symbol(f"free {e.text()}") for e in self.settings["symbols"].items()}
        if "game" in self.settings:
            names |= self._of_game()
        if "algorithm" in self.settings:
            names |= self._of_algorithm(names)
        if "branch" in self.settings:
            taken = {
                parse(self.definitions[name].text(), names): TRUE if way.read(bool) else FALSE
                for name, way in self.settings["branch"].mapping().items()
            }
            names = dict(zip(names, substitute(names.values(), taken), strict=True))
        return names | (self.measurements.numbers if self.measurements else {})

    def _of_game(self) -> dict[str, Node]:
        game = self.game
        names = dict(zip(game.variables.shapes, game.z, strict=True))
        names |= zip(game.parameters, game.parameter_symbols, strict=True)
        for i in (0, 1):
            names |= {f"L{i + 1}": game.formulas[i], f"xi{i + 1}": game.xi[i]}
            names |= {f"H{i + 1}{j + 1}": game.hessian[i, j] for j in (0, 1)}
        return names

    def _of_algorithm(self, names: Mapping[str, Node]) -> dict[str, Node]:
        """Words after the rule's name, as in `sos p`, are intermediates to be left free."""
        name, *free = self.text("algorithm").split()
        cell = cell_of(self.text("game"), name)
        update = cell.update
        assert update
        places = {
            update.settings[key]: names[key] if key in _FREE_SETTINGS else lift(default)
            for key, default in cell.algorithm.numbers.items()
        }
        places |= {update.labels[label]: names[label] for label in free}
        F = vector(lowered(substitute(update.next_z, places)))
        found = {f"m{i + 1}": m for i, m in enumerate(update.memory)}
        for i, G in enumerate((update.game.z - F) / names["alpha"]):
            found |= {f"F{i + 1}": F[i], f"G{i + 1}": G}
        return found

    def __getitem__(self, name: str) -> Node:
        if name not in self.definitions:
            return self._built_in[name]
        entry = self.definitions[name]
        fields = (
            entry.fields(["of", "by", *SCOPE_KEYS])
            if isinstance(entry.value, dict)
            else {"of": entry}
        )
        inner = self.within(fields) if fields.keys() - {"of", "by", "at"} else self
        with entry.blamed():
            node = parse(fields["of"].text(), inner)
        for variable in fields["by"].items() if "by" in fields else ():
            node = jacobian([node], [self[variable.text()]])[0][0]
        return self._moved(node, fields.get("at"))

    def __contains__(self, name: object) -> bool:
        return name in self.definitions or name in self._built_in

    def __iter__(self) -> Iterator[str]:
        return iter({**self._built_in, **self.definitions})

    def __len__(self) -> int:
        return len({**self._built_in, **self.definitions})
