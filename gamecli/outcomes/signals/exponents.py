"""Lyapunov exponents with their errors, and whether they are shown to be positive or zero."""

from dataclasses import dataclass

import numpy as np

from gamecli.engine import Engine, State
from gamecli.engine.tangents import Tangents
from gamecli.numeric import Floats, Mask
from gamecli.outcomes.tolerances import TOLERANCES

_EXPONENTS = TOLERANCES.exponents

BLOCKS = 16
DIRECTIONS = 2  # they tell chaos, a torus and a cycle apart
_CHORD_STEPS = 37
_LONGER_FOR_CHAOS = 8


@dataclass(frozen=True)
class Growth:
    """Of each direction, in consecutive blocks of steps."""

    logarithms: Floats  # (BLOCKS, directions, lanes)
    steps: Floats  # in each lane's blocks
    warm_up: int  # the steps before them
    memory_drifts: Mask  # whether an entry of each lane's memory grows without bound
    dimensions: int  # of the iterate and the memory

    @property
    def spectra(self) -> Floats:
        """(lanes, exponents and their errors, directions), largest first.

        An error is the standard error of the blocks, unless they follow a trend. Then it is their
        whole range, plus the bias of directions that are still turning. A trend as large as the
        blocks' deviation may go unseen, so no error is less than the bias that goes with that one.
        """
        rates = self.logarithms / self.steps
        spread, deviation = np.ptp(rates, axis=0), rates.std(axis=0, ddof=1)
        errors = np.where(
            self._follows_trend,
            spread + self._turning_bias(spread),
            np.maximum(deviation / np.sqrt(BLOCKS), self._turning_bias(deviation)),
        )
        both = np.array([rates.mean(axis=0), np.maximum(errors, _EXPONENTS.least_error)])
        order = np.argsort(-both[:1], axis=1, kind="stable")
        return np.take_along_axis(both, order, axis=1).transpose(2, 0, 1)

    def _turning_bias(self, trend: Floats) -> Floats:
        """Return the gap between two exponents that would leave a trend of this size in the blocks.

        Among n dimensions a direction begins with 1/n of its square along the fastest. So it turns
        more slowly, and the gap may be wider, but it loses at most a factor of sqrt(n) in all.
        """
        steps, size = BLOCKS * self.steps, self.dimensions
        gap = np.sqrt(trend / steps)
        return np.asarray(np.maximum(gap, np.minimum(gap * size**0.5, np.log(size) / (2 * steps))))

    @property
    def reported_spectra(self) -> Floats:
        """The spectra, with NaN where memory drifts.

        Exponents depend on the coordinates of a state that has no bound. A weight that falls by a
        factor each step has a negative exponent, but the logarithm that stands for it has 0.
        """
        return np.where(self.memory_drifts[:, None, None], np.nan, self.spectra)

    @property
    def is_changing(self) -> Mask:
        """Whether a trend changes a direction's growth over all the blocks by a factor of e."""
        is_large = BLOCKS * np.ptp(self.logarithms, axis=0) > 1
        return np.asarray((self._follows_trend & is_large).any(axis=0))

    @property
    def _follows_trend(self) -> Mask:
        """Whether neighbouring blocks are far more alike than others, for each direction."""
        differences = (np.diff(self.logarithms, axis=0) ** 2).mean(axis=0)
        return np.asarray(differences < _EXPONENTS.trend * self.logarithms.var(axis=0, ddof=1))

    @property
    def is_positive(self) -> Mask:
        """The first direction grows far, evenly, and to the end."""
        first = self.logarithms[:, 0]
        error = first.std(axis=0, ddof=1) * np.sqrt(BLOCKS)
        least = np.maximum(_EXPONENTS.clear_growth, _EXPONENTS.standard_errors * error)
        is_clear = first.sum(axis=0) >= least
        return np.asarray(is_clear & (first[-BLOCKS // 8 :].sum(axis=0) > 0))

    @property
    def may_be_positive(self) -> Mask:
        return np.asarray(self.logarithms[:, 0].sum(axis=0) > self._neutral)

    @property
    def zeros(self) -> Floats:
        """How many directions neither grow nor shrink faster than a power of time."""
        furthest = abs(np.cumsum(self.logarithms, axis=0)).max(axis=0)
        return np.asarray((furthest <= self._neutral).sum(axis=0))

    @property
    def _neutral(self) -> Floats:
        time = BLOCKS * self.steps / self.warm_up
        return np.asarray(_EXPONENTS.slack + _EXPONENTS.shear * np.log(time))


def steps_to_measure(iterations: int, ages: Floats, periods: Floats, rests: Mask) -> Floats:
    """Return `iterations`, doubled until it is enough for runs of these ages and periods.

    A period is NaN for a run that does not cycle. Doubling lets many runs be measured together.
    """
    wanders = np.isnan(periods) & ~rests
    fewest = np.where(wanders, _EXPONENTS.wandering_steps, _EXPONENTS.fewest_steps)
    needed = np.maximum(fewest, _EXPONENTS.part_of_run * ages)
    needed = np.fmax(needed, _EXPONENTS.fewest_laps * periods)
    least = max(iterations, 1)
    return np.asarray(least * 2 ** np.ceil(np.log2(np.maximum(needed / least, 1))))


def growth_over(engine: Engine, state: State, count: int, steps: int) -> Growth | None:
    """Of directions in no special position. None for a step that has no Jacobian here."""
    tangents = Tangents.of(engine, state, _directions(state, count))
    return _blocks(tangents, steps) if tangents else None


def growth_until_clear(engine: Engine, state: State, least: int, most: int) -> Growth | None:
    """Over ever more steps, until the first direction is seen to grow, to shrink, or to do neither.

    That direction is a chord of the orbit. So it stays in any subspace that the run stays in, and
    a cycle is not called chaotic for being unstable in a way that the run can never feel.
    """
    directions, later = _directions(state, DIRECTIONS), state.copy()
    engine.advance(later, _CHORD_STEPS)
    chord = later.moving - state.moving
    directions[0] = chord / abs(chord).max(axis=0)
    if not (tangents := Tangents.of(engine, state, directions)):
        return None
    whole, lanes = _blocks(tangents, least), np.arange(len(state))
    while True:
        own = Growth(
            whole.logarithms[..., lanes],
            whole.steps[lanes],
            whole.warm_up,
            whole.memory_drifts[lanes],
            whole.dimensions,
        )
        goes_on = ~own.is_positive & (own.logarithms[:, 0].sum(axis=0) > -_EXPONENTS.clear_growth)
        following_steps = 2 * BLOCKS * own.steps[0]
        goes_on &= following_steps <= most * np.where(own.may_be_positive, _LONGER_FOR_CHAOS, 1)
        if not goes_on.any():
            return whole
        tangents, lanes, block = tangents.take(goes_on), lanes[goes_on], 2 * int(own.steps[0])
        earlier = own.logarithms[::2, :, goes_on] + own.logarithms[1::2, :, goes_on]
        following = [tangents.stretch(block) for _ in earlier]
        whole.logarithms[..., lanes], whole.steps[lanes] = [*earlier, *following], block


def _directions(state: State, count: int) -> Floats:
    size = len(state.moving)
    directions = np.random.default_rng(0).standard_normal((min(count, size), size, 1))
    return np.repeat(directions, len(state), axis=2)


def _blocks(tangents: Tangents, steps: int) -> Growth:
    block = max(1, -(-steps // BLOCKS))
    tangents.stretch(2 * block)  # the directions turn to those that grow most
    memory = tangents.state.memory  # a view, which changes with the steps
    first, squares, logarithms = memory.copy(), np.zeros_like(memory), []
    for _ in range(BLOCKS):
        before = memory.copy()
        logarithms.append(tangents.stretch(block))
        squares += (memory - before) ** 2
    drift = (memory - first) / BLOCKS
    variance = np.maximum(squares / BLOCKS - drift**2, 0)
    drifts = abs(drift) > _EXPONENTS.drift_errors * np.sqrt(variance / BLOCKS)
    drifts &= abs(memory) > (1 + _EXPONENTS.least_drift) * abs(first)
    steps_a_block = np.full(len(tangents.state), float(block))
    memory_drifts, size = np.asarray(drifts.any(axis=0)), len(tangents.state.moving)
    return Growth(np.array(logarithms), steps_a_block, 2 * block, memory_drifts, size)
