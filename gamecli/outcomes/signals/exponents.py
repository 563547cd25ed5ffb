"""Lyapunov exponents with their errors, and whether they are shown to be positive or zero."""

from dataclasses import dataclass

import numpy as np

from gamecli.engine import Engine, State
from gamecli.engine.tangents import Tangents
from gamecli.numeric import Floats, Indices, Mask
from gamecli.outcomes.tolerances import TOLERANCES

# Growth is measured in this many consecutive blocks of steps, whose scatter gives its error.
BLOCKS = 16
# This many exponents tell chaos, a torus and a cycle apart.
EXPONENTS_TO_CLASSIFY = 2
# The first tangent direction is a chord of the orbit over this many steps.
_CHORD_STEPS = 37
# A run that may be chaotic is measured for up to this many times as long as others.
_EXTRA_TIME_FOR_CHAOS = 8


@dataclass(frozen=True)
class Growth:
    """How much some orthonormalised tangent directions grew, in consecutive blocks of steps."""

    log_growth: Floats  # (BLOCKS, directions, lanes): the logarithm of each block's factor
    steps_per_block: Floats  # for each lane
    warm_up_steps: int  # taken before the first block
    memory_drifts: Mask  # whether an entry of each lane's memory grows without bound
    dimensions: int  # of the iterate and the memory together

    def take(self, lanes: Indices) -> "Growth":
        """Return a copy of the measurements of these runs."""
        return Growth(
            self.log_growth[..., lanes],
            self.steps_per_block[lanes],
            self.warm_up_steps,
            self.memory_drifts[lanes],
            self.dimensions,
        )

    @property
    def spectra(self) -> Floats:
        """The Lyapunov exponents, largest first, and their errors, as (runs, 2, exponents).

        Each block of steps gives an estimate, and the error is normally the standard error of
        these. If they follow a trend, it is their whole range, plus the bias of tangent directions
        that have not yet converged. A trend as large as the blocks' standard deviation may go
        unseen, so no error is less than the bias of such a trend.
        """
        block_exponents = self.log_growth / self.steps_per_block
        block_range = np.ptp(block_exponents, axis=0)
        deviation = block_exponents.std(axis=0, ddof=1)
        errors = np.where(
            self._follows_trend,
            block_range + self._turning_bias(block_range),
            np.maximum(deviation / np.sqrt(BLOCKS), self._turning_bias(deviation)),
        )
        errors = np.maximum(errors, TOLERANCES.exponents.least_error)
        exponents_and_errors = np.array([block_exponents.mean(axis=0), errors])
        largest_first = np.argsort(-exponents_and_errors[:1], axis=1, kind="stable")
        return np.take_along_axis(exponents_and_errors, largest_first, axis=1).transpose(2, 0, 1)

    def _turning_bias(self, trend: Floats) -> Floats:
        """Return the bias of a Lyapunov exponent whose tangent direction has not yet converged.

        `trend` is how much the estimate changed among the blocks of steps, T steps in all. If two
        exponents differ by a small gap, a direction turns slowly towards the faster, and the
        estimate changes by about gap^2 T. So the bias is about gap = sqrt(trend / T). Among n
        dimensions a direction begins with 1/n of its square along the fastest. It then turns more
        slowly, and the gap may be sqrt(n) times wider, but its length loses at most a factor of
        sqrt(n) in all.
        """
        total_steps = BLOCKS * self.steps_per_block
        gap = np.sqrt(trend / total_steps)
        wider_gap = gap * self.dimensions**0.5
        greatest_loss = np.log(self.dimensions) / (2 * total_steps)
        return np.asarray(np.maximum(gap, np.minimum(wider_gap, greatest_loss)))

    @property
    def reported_spectra(self) -> Floats:
        """The Lyapunov exponents and their errors, with NaN for each run whose memory drifts.

        If the rule's memory grows without bound, the exponents depend on the coordinates, and so
        would mislead. For example, a weight that falls by a factor each step has a negative
        exponent, but a rule that stores the weight's logarithm shows the exponent 0.
        """
        return np.where(self.memory_drifts[:, None, None], np.nan, self.spectra)

    @property
    def is_changing(self) -> Mask:
        """The runs whose Lyapunov exponents have not settled, but follow a large trend in time.

        Growth is measured in consecutive blocks of steps. A trend among them is large if it could
        change a tangent direction's growth over all the blocks by a factor e.
        """
        is_large = BLOCKS * np.ptp(self.log_growth, axis=0) > 1
        return np.asarray((self._follows_trend & is_large).any(axis=0))

    @property
    def _follows_trend(self) -> Mask:
        """Whether each tangent direction's growth rate has a trend in time, as (directions, runs).

        Growth is measured in consecutive blocks of steps. By von Neumann's test, there is a trend
        if the mean square difference of neighbouring blocks is far less than the variance of them
        all.
        """
        mean_square_difference = (np.diff(self.log_growth, axis=0) ** 2).mean(axis=0)
        variance = self.log_growth.var(axis=0, ddof=1)
        return np.asarray(mean_square_difference < TOLERANCES.exponents.trend_ratio * variance)

    @property
    def is_positive(self) -> Mask:
        """The runs whose largest Lyapunov exponent is shown to be positive.

        The first tangent direction must grow by a huge factor, and by several standard errors of
        its total. It must also still grow over the last eighth of the blocks of steps that were
        measured.
        """
        tolerances = TOLERANCES.exponents
        first_direction = self.log_growth[:, 0]
        error_of_total = first_direction.std(axis=0, ddof=1) * np.sqrt(BLOCKS)
        least_total = np.maximum(
            tolerances.clear_log_growth, tolerances.standard_errors * error_of_total
        )
        grows_clearly = first_direction.sum(axis=0) >= least_total
        grows_to_the_end = first_direction[-BLOCKS // 8 :].sum(axis=0) > 0
        return np.asarray(grows_clearly & grows_to_the_end)

    @property
    def may_be_positive(self) -> Mask:
        """The runs whose largest Lyapunov exponent may be positive, so that chaos is not ruled out.

        Their first tangent direction grew by more than an exponent of zero allows.
        """
        return np.asarray(self.log_growth[:, 0].sum(axis=0) > self._neutral_log_growth)

    @property
    def zero_exponent_count(self) -> Indices:
        """The number of each run's Lyapunov exponents that are zero.

        An exponent is zero if its direction never grows or shrinks faster than a power of time.
        """
        largest_excursion = abs(np.cumsum(self.log_growth, axis=0)).max(axis=0)
        return np.asarray((largest_excursion <= self._neutral_log_growth).sum(axis=0))

    @property
    def _neutral_log_growth(self) -> Floats:
        """The logarithm of the most that a direction with an exponent of zero may grow by.

        Shear makes such a tangent direction grow as a power of time. Time is measured in units of
        the warm-up, the steps that were taken before the measurement began.
        """
        tolerances = TOLERANCES.exponents
        time = BLOCKS * self.steps_per_block / self.warm_up_steps
        return np.asarray(tolerances.neutral_log_slack + tolerances.neutral_power * np.log(time))


def steps_to_measure(
    iterations: int, steps_taken: Floats, periods: Floats, is_at_rest: Mask
) -> Floats:
    """Return for how many steps to measure each run's Lyapunov exponents.

    A run needs the greatest of a fixed minimum, a fraction of its `steps_taken`, and several laps
    of any cycle. The minimum is higher for a run that neither rests nor cycles. The need is rounded
    up to `iterations` times a power of two, so that many runs share a length and can be measured
    together. A period is NaN for a run that does not cycle.
    """
    tolerances = TOLERANCES.exponents
    wanders = np.isnan(periods) & ~is_at_rest
    needed = np.where(wanders, tolerances.wandering_steps, tolerances.fewest_steps)
    needed = np.maximum(needed, tolerances.fraction_of_run * steps_taken)
    needed = np.fmax(needed, tolerances.fewest_laps * periods)
    base_steps = max(iterations, 1)
    doublings = np.ceil(np.log2(np.maximum(needed / base_steps, 1)))
    return np.asarray(base_steps * 2**doublings)


def measure_growth(engine: Engine, state: State, count: int, steps: int) -> Growth | None:
    """Measure the growth of `count` random tangent directions, over about this many steps.

    The state is left alone. The result is None if the rule's step cannot be differentiated.
    """
    tangents = Tangents.of(engine, state, _random_directions(state, count))
    if tangents is None:
        return None
    return _measure_in_blocks(tangents, steps)


def measure_growth_until_clear(
    engine: Engine, state: State, least_steps: int, max_steps: int
) -> Growth | None:
    """Measure the growth of two tangent directions, until the first clearly grows or shrinks.

    After `least_steps`, the measurement of each unclear run is doubled in length for as long as it
    stays within `max_steps`, or a multiple of `max_steps` if the run may be chaotic. The state is
    left alone. The result is None if the rule's step cannot be differentiated.
    """
    tangents = Tangents.of(engine, state, _directions_from_chord(engine, state))
    if tangents is None:
        return None
    growth = _measure_in_blocks(tangents, least_steps)
    lanes = np.arange(len(state))
    while True:
        ongoing = growth.take(lanes)
        goes_on = _needs_longer_measurement(ongoing, max_steps)
        if not goes_on.any():
            return growth
        tangents = tangents.take(goes_on)
        lanes = lanes[goes_on]

        # The blocks so far are merged in pairs, and as many new ones of that length follow.
        block_steps = 2 * int(ongoing.steps_per_block[0])
        merged_blocks = ongoing.log_growth[::2, :, goes_on] + ongoing.log_growth[1::2, :, goes_on]
        new_blocks = [tangents.measure_growth(block_steps) for _ in merged_blocks]
        growth.log_growth[..., lanes] = [*merged_blocks, *new_blocks]
        growth.steps_per_block[lanes] = block_steps


def _needs_longer_measurement(growth: Growth, max_steps: int) -> Mask:
    """Return which runs need their largest Lyapunov exponent measured for twice as long.

    They are those whose exponent is of unclear sign, if the doubled length is within `max_steps`. A
    run that may be chaotic is allowed several times that. All the runs must have been measured for
    equally long.
    """
    # The first tangent direction is the one that grows at the largest exponent.
    total_log_growth = growth.log_growth[:, 0].sum(axis=0)
    is_unclear = ~growth.is_positive & (total_log_growth > -TOLERANCES.exponents.clear_log_growth)
    doubled_steps = 2 * BLOCKS * growth.steps_per_block[0]
    allowed_steps = max_steps * np.where(growth.may_be_positive, _EXTRA_TIME_FOR_CHAOS, 1)
    return np.asarray(is_unclear & (doubled_steps <= allowed_steps))


def _random_directions(state: State, count: int) -> Floats:
    """Return up to `count` random tangent directions, the same for every run and on every call.

    The result is (directions, entries of the iterate and the memory, runs).
    """
    dimensions = len(state.iterate_and_memory)
    directions = np.random.default_rng(0).standard_normal((min(count, dimensions), dimensions, 1))
    return np.repeat(directions, len(state), axis=2)


def _directions_from_chord(engine: Engine, state: State) -> Floats:
    """Return tangent directions for each run: first a chord of its orbit, and then a random one.

    The chord is the run's move over its next few steps, so it lies in any subspace that the run
    stays in. So a cycle is not called chaotic for being unstable in a direction out of that
    subspace.
    """
    directions = _random_directions(state, EXPONENTS_TO_CLASSIFY)
    later = state.copy()
    engine.advance(later, _CHORD_STEPS)
    chord = later.iterate_and_memory - state.iterate_and_memory
    directions[0] = chord / abs(chord).max(axis=0)
    return directions


def _measure_in_blocks(tangents: Tangents, steps: int) -> Growth:
    """Advance tangent directions in place, and return their growth in each of `BLOCKS` blocks.

    The blocks cover at least `steps` steps. Two more come first, unmeasured, in which the
    directions turn to those that grow most. The rule's memory is watched too: an entry drifts if
    its mean change in a block is several standard errors, and it has grown in size.
    """
    tolerances = TOLERANCES.exponents
    block_steps = max(1, -(-steps // BLOCKS))  # rounded up
    warm_up_steps = 2 * block_steps
    tangents.measure_growth(warm_up_steps)

    memory = tangents.state.memory  # a view, which changes with the steps
    first_memory = memory.copy()
    squared_changes = np.zeros_like(memory)
    log_growth = []
    for _ in range(BLOCKS):
        memory_before = memory.copy()
        log_growth.append(tangents.measure_growth(block_steps))
        squared_changes += (memory - memory_before) ** 2

    mean_change = (memory - first_memory) / BLOCKS
    variance = np.maximum(squared_changes / BLOCKS - mean_change**2, 0)
    drifts = abs(mean_change) > tolerances.drift_in_standard_errors * np.sqrt(variance / BLOCKS)
    drifts &= abs(memory) > (1 + tolerances.least_drift) * abs(first_memory)
    return Growth(
        log_growth=np.array(log_growth),
        steps_per_block=np.full(len(tangents.state), float(block_steps)),
        warm_up_steps=warm_up_steps,
        memory_drifts=np.asarray(drifts.any(axis=0)),
        dimensions=len(tangents.state.iterate_and_memory),
    )
