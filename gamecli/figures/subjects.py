"""What a figure's options pick out of a game. Each refuses a choice that the game cannot serve."""

from collections.abc import Sequence

from gamecli.config.figures import FigureOptions
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.programs.arrays import as_array, show
from gamecli.programs.nodes import Node

_MOST_LOSSES = _MOST_SIMPLICES = 6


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


def clouds_of(game: Game, options: FigureOptions) -> dict[str, list[Node]]:
    """For each formula of a `samples` figure, the coordinates of its points in turn."""
    if options.of is None:
        raise InputError("say what the samples are, as in `of: fake`")
    clouds = {}
    for text in filter(None, (options.beside, options.of)):
        value = game.level.scope.formula(Entry(text, "")).value
        if len(value.shape) != 2 or value.shape[1] != 2:
            raise InputError(f"samples are rows of two numbers, but {text} is {show(value.shape)}")
        clouds[text] = game.level.precise([value])
    return clouds


def simplices_of(game: Game, options: FigureOptions) -> list[list[int]]:
    """The entries of each. Three variables with no constraint are drawn by their shares."""
    own = [list(range(part.start, part.stop)) for part in game.simplices[:_MOST_SIMPLICES]]
    own = (
        [variables_of(game, options)]
        if options.variables
        else own or [[0, 1, 2]] * (game.size == 3)
    )
    if not (drawn := [entries for entries in own if len(entries) >= 3]):
        raise InputError(
            f"{game.label} has no simplex of three strategies or more; name three `variables`, "
            "or choose trajectories"
        )
    return drawn


def section_of(game: Game, options: FigureOptions) -> tuple[Node, list[int]]:
    """The formula whose rise makes the section, and the variables to draw."""
    if game.size < 2:
        raise InputError(f"{game.label} has one variable, so it has no section; choose series")
    text = options.section or game.variables.name_of(0)
    value = game.level.scope.formula(Entry(text, "")).value
    if shape := as_array(value).shape:
        raise InputError(f"a section is a scalar formula, but {text} is {show(shape)}")
    usual = [1, game.size - 1][: game.size - 1]
    return game.level.precise([value])[0], variables_of(game, options, (1, 2)) or usual
