"""The thresholds of the detectors, in one record, `TOLERANCES`.

Nearly all are relative to the run itself, so the detectors hold at any scale and in any dimension.
The sizes of samples and of blocks of work stay beside the code that uses them. A change here can
alter a label, so it raises `NUMERICS`.
"""

from typing import NamedTuple


class RestTolerances(NamedTuple):
    """Whether a run has stopped, and how well its limit is known."""

    # While steps are left, an entry rests if its motion is this fraction of all its travel.
    converged_early: float = 1e-13
    # In the last round, this fraction is enough.
    converged_at_last: float = 1e-6
    # The motion must still fall by this factor from one window to the next.
    shrinkage: float = 4
    # Under a schedule, this factor is enough once the motion is within `converged_early`.
    shrinkage_under_schedule: float = 2
    # No earlier motion in the round may be over this fraction of the travel.
    calm: float = 1e-3
    # Motion under this fraction of the iterate's size or travel may be rounding.
    faint: float = 1e-6
    # Motion of this many times the rounding is no motion, if it does not grow.
    jitter: float = 8
    # Memory drifts if its motion keeps this fraction of its size from window to window.
    no_decay: float = 1 - 1e-9
    # Drifting memory wakes a run if it would move it by this fraction of its size.
    waking: float = 0.01
    # A limit is uncertain by this multiple of the last motion.
    blur_of_motion: float = 10
    # It is also uncertain by this fraction of its size.
    blur_of_size: float = 1e-11
    # It is also uncertain by this fraction of the way travelled.
    blur_of_travel: float = 1e-9
    # A step of this many times the rounding would have been taken.
    clear_pull: float = 100
    # Rounding cannot swallow a projected step of this fraction of the limit's size.
    least_probe: float = 1e-6
    # A limit is tried this far to each side for a kink, even if it is exact.
    least_blur: float = 1e-100
    # xi has jumped if it changes this many times more in the first half of a move than the second.
    jump: float = 1000
    # A cycle's mean is critical only if it is known to this fraction of the cycle's size.
    sharp_mean: float = 1e-4


class NudgeTolerances(NamedTuple):
    """Whether a point or a cycle repels a nudged run, and whether a rule answers a push."""

    # A nudge is this fraction of the way from the limit to an earlier iterate.
    size: float = 1e-6
    # A faint nudge is this fraction of that way.
    faint_size: float = 1e-10
    # Any nudge is at least this fraction of the limit's size, so that rounding keeps it.
    least_size: float = 1e-13
    # A copy has left when it is this many nudges away.
    leaving: float = 100
    # A faint nudge leads as far as a larger one if it covers this fraction of the distance.
    as_far: float = 0.01
    # A motion grows only if it gains this many times the rounding.
    clear_of_noise: float = 100
    # It must also gain this fraction of the nudge.
    least_growth: float = 1e-9
    # An iterate is exact until an error in the start has grown by this factor.
    most_gain: float = 1e6
    # Nor is it exact once that error has shrunk to this fraction.
    least_gain: float = 1e-4
    # A run that lands exactly does so within this many steps.
    most_exact_steps: int = 256
    # On a cycle whose period is not whole, some variables may repeat within this many steps.
    longest_repeat: int = 16
    # A push is this fraction of the run's size.
    push: float = 1e-3
    # A rule answers a push if it moves the run by this fraction of it.
    least_answer: float = 1e-6
    # The answer must also be this many times the run's last motion.
    answer_in_motions: float = 10


class CycleTolerances(NamedTuple):
    """Whether a path has closed. Distances are parts of the orbit's size."""

    # While steps are left, a range that moves less than this is searched for a cycle.
    steady_early: float = 0.002
    # In the last round, a range may move this much.
    steady_at_last: float = 0.05
    # A coordinate whose range grows by this factor has not settled.
    swelling: float = 1.5
    # An orbit is this many times as large as the rounding.
    above_noise: float = 100
    # An orbit covers this much of what the run lately did.
    whole_orbit: float = 0.25
    # Two equal points may differ by this many roundings of the iterate.
    roundings: float = 16
    # A sequence repeats if it agrees this well with itself.
    closed: float = 1e-9
    # A sequence that agrees this well with itself may be about to repeat.
    nearly_closed: float = 1e-6
    # In the last round, a sequence also repeats if it converges with this little to go.
    settling: float = 1e-3
    # A sequence converges if its mismatch falls by this factor over its later half.
    closing_in: float = 3
    # A period is not the least if a fraction of it repeats within this many times the way to go.
    distinct: float = 10
    # A path of longer steps than this is not interpolated.
    small_step: float = 0.3
    # A path of shorter steps than this needs no test but that of its returns.
    fine_step: float = 0.02
    # Past this many steps, an exact repeat over several laps has one lap for its period.
    long_lock: int = 256
    # An orbit's averages are uncertain by at least this much.
    least_blur: float = 1e-6
    # Kinks add at most this much to that uncertainty.
    most_blur_of_kinks: float = 0.02
    # A mean's error is this many times the difference between two estimates of it.
    mean_error: float = 10


class ReturnTolerances(NamedTuple):
    """Whether the returns to a section have settled. Distances are parts of the orbit's size."""

    # A crossing counts within this distance of the fastest step.
    near_part: float = 1 / 8
    # That distance is widened by this many such steps.
    near_steps: float = 1.5
    # A crossing is new once the path has been this fraction of its reach away from the section.
    away: float = 1 / 2
    # While steps are left, returns may scatter this much if they do not drift.
    small_jitter: float = 1e-4
    # In the last round, they may scatter this much.
    large_jitter: float = 0.03
    # Kinks move a return by no more than this many errors of interpolation.
    kinks: float = 300
    # A chattering orbit may pass the section this often before it closes.
    most_passes: int = 4
    # While steps are left, a scatter must last this many laps.
    laps_early: int = 8
    # It must also last this many steps.
    steps_early: int = 2048
    # In the last round, this many laps are enough.
    laps_at_last: int = 6
    # A longer path shows nothing new once there are this many returns.
    enough: int = 64
    # Scattered returns may drift by this many standard errors.
    drift_errors: float = 12
    # They may never drift by more than this many standard deviations.
    drift_deviations: float = 3


class CurveTolerances(NamedTuple):
    """Whether long steps fill a closed curve. Distances are parts of the orbit's size."""

    # In the last round, points this near to an arc lie on it.
    on_it_at_last: float = 1e-7
    # Points this near to an arc are worth a longer path.
    near_it: float = 1e-3
    # Equal leaps in time may span gaps along the arc that differ by this factor.
    uneven: float = 2
    # Neighbours that fill an arc leave no gap wider than this fraction of it.
    widest_gap: float = 1 / 4
    # A coordinate that moves less than this is not magnified.
    still: float = 1e-6


class RecurrenceTolerances(NamedTuple):
    """Whether the pieces of the last round cover the same ground, or stall."""

    # Each piece covers this much of a coordinate's whole range.
    covers: float = 0.5
    # A range drifts if it changes by this fraction, the same way in every piece.
    drift: float = 1e-4
    # Motion of this fraction of a coordinate's travel is negligible.
    negligible: float = 1e-6
    # Shrinking motion under this fraction of the travel is dying away.
    dying: float = 0.05
    # A run's pace is measured over this many steps.
    stall_steps: int = 16
    # In those steps, a stalled run moves this fraction of its travel.
    stall: float = 1e-3
    # A stalled run also moves at under this fraction of its usual pace.
    below_pace: float = 0.1
    # In those steps, a run of fine steps moves this fraction of its size.
    fine: float = 0.3


class ExponentTolerances(NamedTuple):
    """Whether a Lyapunov exponent is positive, is zero, or can be reported."""

    # Rounding leaves this error, even where all the blocks agree.
    least_error: float = 1e-12
    # No shear and no change of scale along an orbit explains a growth with this logarithm.
    clear_growth: float = 40
    # A positive exponent is this many standard errors above zero.
    standard_errors: float = 6
    # With an exponent of zero, growth stays under a multiple of this power of time.
    shear: float = 1.2
    # That multiple has this logarithm.
    slack: float = 4
    # Exponents are measured over at least this many steps.
    fewest_steps: int = 256
    # A run that neither rests nor cycles needs this many.
    wandering_steps: int = 2048
    # A cycle needs this many laps.
    fewest_laps: int = 16
    # Any run needs this fraction of the steps that it has taken.
    part_of_run: float = 1 / 16
    # Blocks follow a trend if von Neumann's ratio, near 2 for independent ones, is under this.
    trend: float = 0.7
    # Memory drifts if its mean change in a block is this many standard errors.
    drift_errors: float = 4
    # Drifting memory also grows by this fraction of its size, which rounding does not explain.
    least_drift: float = 1e-9


class TorusTolerances(NamedTuple):
    """Whether a path fills a surface at an even pace."""

    # Averages along a path of many laps lie on a line to this fraction of the size.
    even_averages: float = 1e-6
    # A path of fewer laps than this is allowed more.
    many_laps: int = 300
    # The averages drift by at most this fraction of the size in a lap.
    drift_a_lap: float = 1e-6
    # Neighbours on a surface miss any arc by this fraction of their spread.
    thickness: float = 0.02


class RingTolerances(NamedTuple):
    """Whether a run goes round saddles, staying ever longer. Distances are parts of its size."""

    # This first part of the path sets no scale.
    transient: float = 1 / 50
    # In a stay, the speed is under this fraction of the greatest.
    slow: float = 1e-3
    # In the deepest stay it is under this fraction. A true cycle past saddles is not so slow.
    deep: float = 1e-8
    # At least this distance lies between two stays.
    journey: float = 0.2
    # Stays within this distance are at one saddle.
    same_saddle: float = 0.05
    # A saddle's place is uncertain by this distance.
    blur: float = 0.002
    # A step from a saddle moves no further than this.
    at_rest: float = 1e-4
    # A saddle must not push away a point at this fraction of the way to where the run came from.
    near_part: float = 1e-6
    # The run has jumped in if a step stretches that short way this many times more than the whole.
    jump: float = 2
    # Laps lengthen by this factor.
    longer: float = 1.2
    # From this many laps on, they are compared in thirds and not one by one.
    many_laps: int = 4
    # A later third adds this much of what the one before it added.
    keeps_lengthening: float = 0.55
    # A run that switches among rings needs this many stays.
    many_stays: int = 100
    # Each fifth of those stays is longer than the one before by this factor.
    longer_on_average: float = 1.03


class DivergenceTolerances(NamedTuple):
    """Whether a run has grown without bound."""

    # A run has grown once it passes this multiple of its start's size, taken as at least 1.
    growth: float = 1e6
    # Past this size an iterate is not modest, wherever it started.
    modest: float = 1e12
    # An escaping run keeps this fraction of its motion from window to window.
    still_speeding: float = 0.99
    # In the last round, it also reaches this many times as far as before.
    still_spreading: float = 1.5


class TrendTolerances(NamedTuple):
    """Where an undecided run is heading, from the pieces of its last round."""

    # Laps grow or shrink if their size changes by this factor over all the pieces.
    change: float = 1.001
    # Over the pieces taken in pairs, the factor is this.
    change_in_pairs: float = 1.2
    # Under noise, the factor is this.
    change_under_noise: float = 2
    # The greatest change from piece to piece is at most this many times the least.
    uneven: float = 3
    # Pieces hold whole laps if their centres differ by under this fraction of their size.
    off_centre: float = 0.25
    # Pieces lie along a line if they turn by under this many radians.
    turn: float = 1e-4
    # A quantity holds steady if it keeps this fraction of its size.
    keeps_pace: float = 0.9
    # A path nears a limit if it slows to this fraction of its pace. A logarithm slows to 0.71.
    slowing_to_a_limit: float = 0.65
    # The projected xi falls if each piece leaves under this fraction of it.
    fall: float = 1 - 1e-12
    # A run nears a solution if xi and its motion are this fraction of what they were.
    near: float = 0.01
    # An endless drift is still feasible at this many times its last move.
    far_ahead: float = 1e12


class CatchmentTolerances(NamedTuple):
    """How near to an attractor a lane must come to stop early."""

    # Round an orbit, the radius is this fraction of each row's range.
    orbit_radius: float = 0.01
    # Round a point, it is this fraction of the way that each row travelled.
    point_radius: float = 0.001
    # A row's range counts as at least this fraction of the way that it travelled.
    least_range: float = 1e-3
    # A row whose range is under this fraction of that way is treated as a point's.
    still: float = 1e-6
    # The radius is under this fraction of the way to a cycle's middle, where more may attract.
    clear_of_middle: float = 0.1
    # At most this share of the probes may stay undecided.
    undecided_probes: float = 0.1
    # Chaos keeps volume if its exponents sum to under this fraction of the largest.
    keeps_volume: float = 0.05


class AttractorTolerances(NamedTuple):
    """Whether two runs have reached the same attractor."""

    # Two chaotic clouds are one if they are this many neighbours' distances apart, or less.
    same_cloud: float = 4


class Tolerances(NamedTuple):
    """The thresholds, grouped by the question that they settle."""

    rest: RestTolerances = RestTolerances()
    nudge: NudgeTolerances = NudgeTolerances()
    cycle: CycleTolerances = CycleTolerances()
    returns: ReturnTolerances = ReturnTolerances()
    curve: CurveTolerances = CurveTolerances()
    recurrence: RecurrenceTolerances = RecurrenceTolerances()
    exponents: ExponentTolerances = ExponentTolerances()
    torus: TorusTolerances = TorusTolerances()
    ring: RingTolerances = RingTolerances()
    divergence: DivergenceTolerances = DivergenceTolerances()
    trend: TrendTolerances = TrendTolerances()
    catchment: CatchmentTolerances = CatchmentTolerances()
    attractor: AttractorTolerances = AttractorTolerances()


TOLERANCES = Tolerances()
