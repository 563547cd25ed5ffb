"""What a figure's options pick out of an experiment. Each refuses what it cannot serve."""

import math
from collections.abc import Collection, Sequence

from gamecli.commands import Command
from gamecli.config.entries.figures import FigureOptions
from gamecli.config.sizes import orbits_kept
from gamecli.documents import canonical
from gamecli.errors import InputError, unknown
from gamecli.games import Game
from gamecli.programs.ir.nodes import Node
from gamecli.results import Outline

_MOST_LOSSES = 6
_MOST_VARIABLES, _MOST_OPERATIONS = 200, 100_000  # of a game that is evaluated all over a grid


def variables_of(game: Game, options: FigureOptions, counts: Sequence[int] = ()) -> list[int]:
    """Their entries, if any are given, of which there must be one of these counts."""
    entries = [game.variables.entry_of(name) for name in options.variables or ()]
    if len(set(entries)) < len(entries):
        raise InputError("give different variables")
    if entries and counts and len(entries) not in counts:
        wanted = " or ".join(map(str, counts))
        raise InputError(f"this figure takes {wanted} of `variables`, not {len(entries)}")
    return entries


def losses_drawn(game: Game) -> list[Node]:
    if game.losses is None:
        return []
    return list(game.whole_losses[: 1 if game.is_minmax else _MOST_LOSSES])


def chosen_among(kind: str, wanted: list[str] | None, labels: Collection[str]) -> list[str]:
    chosen = []
    for name in wanted or labels:
        alike = [label for label in labels if canonical(label) == canonical(name)]
        if not alike:
            raise InputError(unknown(kind, name, labels))
        chosen.append(name if name in alike else alike[0])
    return list(dict.fromkeys(chosen))


def keeps_orbits(outline: Outline) -> bool:
    cells = (
        len(outline.games) * len(outline.algorithms) * math.prod(map(len, outline.axes.values()))
    )
    return orbits_kept(cells, max(game.size for game in outline.games.values())) > 0


def quantities_of(outline: Outline, game: Game, options: FigureOptions) -> Sequence[str]:
    if options.quantity:
        of_points = ["losses", "norm", "distance"] * (outline.command == Command.RUN)
        known = dict.fromkeys([*outline.measures, *of_points])
        return chosen_among("quantity", options.quantity, known)
    if options.point and outline.command == Command.RUN:
        return ["distance"]
    return outline.measures or ["losses", "norm"][game.losses is None :]


def affords_background(game: Game) -> bool:
    """Return whether the game is cheap enough to be evaluated all over a grid."""
    return game.size <= _MOST_VARIABLES and game.cost_of(game.xi) <= _MOST_OPERATIONS
