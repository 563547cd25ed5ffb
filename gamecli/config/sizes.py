"""How much an experiment may run and record."""

import itertools
from collections.abc import Iterator

from gamecli import limits
from gamecli.commands import Command
from gamecli.config.cells import Cell
from gamecli.config.entries.starts import Starts
from gamecli.games import Game
from gamecli.programs.ir.graph import walk

_RECORDED_BY_DEFAULT = 2**23  # numbers
_RECORDED_WHOLE = 32  # variables
_MOST_ORBITS = 20


def check_size(command: Command, games: list[Game], cells_per_game: int, starts: Starts) -> None:
    runs = cells_per_game * sum(starts.count(game) for game in games)
    limits.CELLS.check(cells_per_game * len(games), "use fewer values on its axes")
    if command == Command.SWEEP:
        limits.SWEEP_RUNS.check(runs, "use fewer starts or cells")
        drawn = sum(starts.count(game) * game.size for game in games) * starts.is_random
        limits.DRAWN.check(drawn, "use fewer starts")
    if command == Command.CHALLENGE:
        limits.CASES.check(cells_per_game * len(games), "use fewer values on its axes")
    if command == Command.RUN:
        limits.RUNS.check(runs, "use `gamecli sweep`, which keeps outcomes only")


def orbits_kept(cells: int, size: int) -> int:
    """The attractors in each cell of a sweep whose points are stored, for figures."""
    return min(_MOST_ORBITS, limits.ORBITS.most // (cells * size))


def check_exponents(cells: list[Cell], wanted: bool | int) -> None:
    for cell in {cell.update: cell for cell in cells}.values():
        if cell.update and (count := cell.exponents(wanted)):
            remedy = "ask for the largest few, as in `lyapunov: 2`"
            limits.EXPONENTS.check(count, remedy)
            each = len(walk(cell.update.formulas)) + count * len(
                [*cell.game.z, *cell.update.memory]
            )
            limits.OPERATIONS.check(3 * count * each, remedy)


def usual_stride(cells: list[Cell], starts: Starts) -> int:
    """Return the default `record_every`: 1 for a few variables, or else the least that fits."""
    wide = (cell for cell in cells if cell.game.size > _RECORDED_WHOLE)
    numbers = sum(cell.iterations * cell.game.size * starts.count(cell.game) for cell in wide)
    strides: Iterator[int] = (n * 10**p for p in itertools.count() for n in (1, 2, 5))
    return next(stride for stride in strides if numbers <= stride * _RECORDED_BY_DEFAULT)


def check_record(cells: list[Cell], starts: Starts, every: int, measures: int) -> None:
    numbers = sum(
        ((cell.iterations // every + 2) * cell.game.size + cell.iterations * measures)
        * starts.count(cell.game)
        for cell in cells
    )
    limits.RECORDED.check(numbers, "raise `record_every`, or use `gamecli sweep`")
