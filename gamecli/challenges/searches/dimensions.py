"""Whether a plugin takes the same step in every dimension.

A theorem is about the step that was traced on a few variables, but a rule is Python, and may read
how many there are. No finite test rules that out, so a written theorem states it as a hypothesis.
This module looks hard for a size that breaks it: on a game made of many copies of a game of 1 + 1
variables, the rule must move each copy as it would move that copy alone.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from gamecli.algorithms import STEP, Algorithm, trace
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import node_of
from gamecli.certificates.on_classes.classes import Losses
from gamecli.challenges.cases import Case
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.formulas import as_float
from gamecli.games import Game, read_game
from gamecli.numeric import Floats
from gamecli.programs.backends.numpy_printer import evaluate
from gamecli.programs.ir.program import Program

# The variables of each player. The games of `bilinear` have only the equal pairs.
_EQUAL_SIZES = [(n, n) for n in (2, 3, 4, 5, 6, 7, 50, 500, 600_000)]
_UNEQUAL_SIZES = [(1, 2), (3, 2), (3, 4), (5, 4), (4, 7), (1, 12), (16, 1), (40, 60)]
_ALWAYS_RUNS_ON = 32  # variables; on more, a rule may pass a limit
_TOLERANCE = 1e-7
_TINY_STEP = 1e-3  # A setting under this times 1/L moves a run too little for floats to compare.


def check_same_in_every_dimension(case: Case) -> None:
    """Demand that no size is found at which a plugin steps otherwise. Built-in rules never do."""
    if any(rule.source for rule in case.algorithm.rules):
        compare_sizes(case)


def compare_sizes(case: Case) -> None:
    """Demand that the rule, at the case's settings, moves copies of a game as it moves one."""
    is_bilinear = case.game_class.losses is Losses.bilinear
    settings = [as_float(node_of(x)) for x in case.settings.values()]
    L = float(case.game_class.L)
    scales = {L, *(1 / abs(x) for x in settings if 0 < abs(x) * L < _TINY_STEP)}
    rng = np.random.default_rng(0)
    for first, second in _EQUAL_SIZES if is_bilinear else sorted(_EQUAL_SIZES + _UNEQUAL_SIZES):
        try:
            one, many = _stepper(case, 1, 1), _stepper(case, first, second)
        except InputError:
            if first + second > _ALWAYS_RUNS_ON:
                continue  # A run would be refused there too, as when it loops over the entries.
            raise NotShown(f"it cannot run on {first} + {second} variables, or on 1 + 1") from None
        # Large entries reach any clipping, and small ones are compared on their own scale.
        starts = rng.standard_normal((2, max(first, second)))
        starts *= 10 ** rng.uniform(-3, 6, starts.shape[1])
        whole = np.r_[starts[0, :first], starts[1, :second]][:, None]
        # The oldest memory has had its effect after a step for each number that one copy keeps.
        steps = 3 + one.memory_size
        for scale in scales:
            ends = many.after(steps, [scale, *settings], whole)[:, 0]
            alone = one.after(steps, [scale, *settings], starts)
            sizes = np.maximum(abs(starts), abs(alone)).max(axis=0)
            if is_bilinear:  # An iterative solver is accurate only beside the largest entry.
                sizes[:] = sizes.max()
            errors = abs(ends - np.r_[alone[0, :first], alone[1, :second]])
            allowed = _TOLERANCE * np.r_[sizes[:first], sizes[:second]]
            demand(
                ((errors <= allowed) | ~np.isfinite(allowed)).all(),
                f"it depends on the number of variables, as on {first} + {second} of them",
            )


@functools.cache
def _copies(first: int, second: int, is_bilinear: bool) -> Game:
    """Return a game in which each entry of x meets at most the same entry of y."""
    formulas: dict[str, object] = {"losses": ["0.35*scale*x @ x", "0.2*scale*y @ y"]}
    if is_bilinear:
        formulas = {"minmax": "0.7*scale*x @ y"}
    game = {"players": ["x", "y"], "shapes": {"x": first, "y": second}, "parameters": {"scale": 1}}
    return read_game(Entry.of(game | formulas, "game"))


@dataclass(frozen=True)
class _Stepper:
    """A rule on one game. Its programs take the game's scale, the settings and k after a state."""

    size: int
    first_state: Program
    next_state: Program
    memory_size: int

    @staticmethod
    def of(game: Game, algorithm: Algorithm) -> "_Stepper":
        update = trace(game, algorithm)
        constants = [*game.parameter_symbols, *update.settings.values(), STEP]
        first = game.lowering.program([*game.z, *constants], [*game.z, *update.first_memory])
        state = [*game.z, *update.memory]
        step = game.lowering.program([*state, *constants], [*update.next_z, *update.next_memory])
        memory_size = sum(math.prod(piece.shape) for piece in update.memory)
        return _Stepper(game.size, first, step, memory_size)

    def after(self, steps: int, constants: list[float], starts: Floats) -> Floats:
        """Return the iterates after some steps, from starts that are columns."""

        def at_step(k: int, state: Floats) -> Floats:
            return np.vstack([state, np.outer([*constants, k], np.ones(state.shape[1]))])

        with np.errstate(all="ignore"):
            state = evaluate(self.first_state, at_step(0, starts))
            for k in range(steps):
                state = evaluate(self.next_state, at_step(k, state))
        return state[: self.size]


def _stepper(case: Case, first: int, second: int) -> _Stepper:
    """Trace the rule on copies, once for all the cases in which it has the same structure."""
    is_bilinear = case.game_class.losses is Losses.bilinear
    key, known = (case.algorithm.structure, first, second, is_bilinear), case.shared.steppers
    if key not in known:
        known[key] = _Stepper.of(_copies(first, second, is_bilinear), case.algorithm)
    stepper: _Stepper = known[key]
    return stepper
