"""The thresholds of the detectors, in one record, `TOLERANCES`.

Nearly all are relative to the run itself, so the detectors hold at any scale and in any dimension.
The sizes of samples and of blocks of work stay beside the code that uses them. A change here can
alter a label, so it raises `NUMERICS`.
"""

from typing import NamedTuple


class RestTolerances(NamedTuple):
    """Thresholds for whether a run has stopped, and for how well its limit is known.

    An entry's motion is its range over half a round, and its travel is its range over the run.
    """

    # While steps are left, an entry rests if its motion is this fraction of all its travel.
    converged_early: float = 1e-13
    # In the last round, this fraction is enough.
    converged_at_last: float = 1e-6
    # The motion must still fall by this factor from one window to the next.
    shrink_factor: float = 4
    # Under a schedule, this factor is enough once the motion is within `converged_early`.
    shrink_factor_under_schedule: float = 2
    # No earlier motion in the round may be over this fraction of the travel.
    calm_fraction: float = 1e-3
    # Motion under this fraction of the iterate's size or travel may be rounding.
    faint_fraction: float = 1e-6
    # Motion of this many times the rounding is no motion, if it does not grow.
    jitter_in_roundings: float = 8
    # Memory drifts if its motion keeps this fraction of its size from window to window.
    undecayed_fraction: float = 1 - 1e-9
    # Drifting memory wakes a run if it would move it by this fraction of its size.
    waking_fraction: float = 0.01
    # A limit is uncertain by this multiple of the last motion.
    uncertainty_per_motion: float = 10
    # It is also uncertain by this fraction of its size.
    uncertainty_per_size: float = 1e-11
    # It is also uncertain by this fraction of the way travelled.
    uncertainty_per_travel: float = 1e-9
    # A step of this many times the rounding would have been taken.
    clear_step_in_roundings: float = 100
    # Rounding cannot swallow a projected step of this fraction of the limit's size.
    least_projected_step: float = 1e-6
    # A limit is tried this far to each side for a kink, even if it is exact.
    least_kink_offset: float = 1e-100
    # xi has jumped if it changes this many times more in the first half of a move than the second.
    jump_ratio: float = 1000
    # A cycle's mean is critical only if it is known to this fraction of the cycle's size.
    critical_mean_uncertainty: float = 1e-4


class PerturbationTolerances(NamedTuple):
    """Thresholds for whether a perturbed run is repelled, and whether a rule responds to a push."""

    # A perturbation is this fraction of the way from the limit to an earlier iterate.
    fraction: float = 1e-6
    # A faint perturbation is this fraction of that way.
    faint_fraction: float = 1e-10
    # A perturbation is at least this fraction of the limit's size, so that rounding keeps it.
    least_relative_size: float = 1e-13
    # A perturbed copy has escaped when it is this many perturbations away.
    escape_factor: float = 100
    # A faint perturbation leads as far as a larger one if it covers this fraction of the distance.
    comparable_reach: float = 0.01
    # A motion grows only if it gains this many times the rounding.
    growth_in_roundings: float = 100
    # It must also gain this fraction of the perturbation.
    least_growth: float = 1e-9
    # An iterate is exact until an error in the start has grown by this factor.
    greatest_error_gain: float = 1e6
    # Nor is it exact once that error has shrunk to this fraction.
    least_error_gain: float = 1e-4
    # A run that lands exactly does so within this many steps.
    max_exact_steps: int = 256
    # On a cycle whose period is not whole, some variables may repeat within this many steps.
    longest_partial_repeat: int = 16
    # A push is this fraction of the run's size.
    push_fraction: float = 1e-3
    # A rule responds to a push if it moves the run by this fraction of it.
    least_response: float = 1e-6
    # The response must also be this many times the run's last motion.
    response_in_motions: float = 10


class CycleTolerances(NamedTuple):
    """Thresholds for whether a path has closed. Distances are fractions of the orbit's size."""

    # While steps are left, a range that moves less than this is searched for a cycle.
    range_shift_early: float = 0.002
    # In the last round, a range may move this much.
    range_shift_at_last: float = 0.05
    # A coordinate whose range grows by this factor has not settled.
    range_growth: float = 1.5
    # An orbit is at least this many times as large as the rounding.
    least_size_in_roundings: float = 100
    # An orbit's extent is at least this fraction of the run's latest motion.
    least_extent: float = 0.25
    # Two equal points may differ by this many roundings of the iterate.
    equal_within_roundings: float = 16
    # A sequence repeats if it agrees this well with itself.
    repeat_mismatch: float = 1e-9
    # A sequence that agrees this well with itself may be about to repeat.
    near_repeat_mismatch: float = 1e-6
    # In the last round, a sequence also repeats if it converges with this little to go.
    remaining_distance: float = 1e-3
    # A sequence converges if its mismatch falls by this factor over its later half.
    mismatch_fall: float = 3
    # A period is not the least if a fraction of it repeats within this many times the way to go.
    divisor_margin: float = 10
    # A path of longer steps than this is not interpolated.
    longest_interpolated_step: float = 0.3
    # A path of shorter steps than this needs no test but that of its returns.
    fine_step: float = 0.02
    # Past this many steps, an exact repeat over several laps has one lap for its period.
    long_exact_period: int = 256
    # The period of a curve, or of a long repeat, is read from this many laps if a path can have
    # them.
    laps_for_a_period: int = 12
    # An orbit's averages are uncertain by at least this much.
    least_uncertainty: float = 1e-6
    # Kinks add at most this much to that uncertainty.
    max_kink_uncertainty: float = 0.02
    # A mean's error is this many times the difference between two estimates of it.
    mean_error_factor: float = 10


class ReturnTolerances(NamedTuple):
    """Thresholds for the returns to a Poincaré section, in fractions of the orbit's size."""

    # A crossing of the section counts within this distance of the fastest step.
    near_distance: float = 1 / 8
    # That distance is widened by this many such steps.
    near_steps: float = 1.5
    # A crossing is new once the path has been this fraction of its reach away from the section.
    away_fraction: float = 1 / 2
    # While steps are left, returns may scatter this much if they do not drift.
    scatter_early: float = 1e-4
    # In the last round, they may scatter this much.
    scatter_at_last: float = 0.03
    # Or they may scatter by this many errors of interpolation.
    wide_scatter_in_interpolation_errors: float = 4
    # They may never scatter more than this.
    widest_scatter: float = 0.06
    # Kinks move a return by no more than this many errors of interpolation.
    scatter_in_interpolation_errors: float = 300
    # A chattering orbit may pass the section this often before it closes.
    max_passes: int = 4
    # While steps are left, a scatter must last this many laps.
    laps_early: int = 8
    # It must also last this many steps.
    steps_early: int = 2048
    # In the last round, this many laps are enough.
    laps_at_last: int = 6
    # A longer path shows nothing new once there are this many returns.
    enough_returns: int = 64
    # Scattered returns may drift by this many standard errors.
    drift_in_standard_errors: float = 12
    # They may never drift by more than this many standard deviations.
    drift_in_deviations: float = 3


class CurveTolerances(NamedTuple):
    """Thresholds for whether long steps fill a closed curve, in fractions of the orbit's size."""

    # In the last round, points this near to an arc lie on it.
    arc_distance_at_last: float = 1e-7
    # Points this near to an arc are worth a longer path.
    promising_arc_distance: float = 1e-3
    # Equal leaps in time may span gaps along the arc that differ by this factor.
    gap_ratio: float = 2
    # Neighbours that fill an arc leave no gap wider than this fraction of it.
    widest_gap: float = 1 / 4
    # A coordinate that moves less than this is not magnified.
    least_coordinate_range: float = 1e-6


class RecurrenceTolerances(NamedTuple):
    """Thresholds for whether the pieces of the last round cover the same ground, or stall."""

    # Each piece covers this much of a coordinate's whole range.
    least_coverage: float = 0.5
    # A range drifts if it changes by this fraction, the same way in every piece.
    range_drift: float = 1e-4
    # Motion of this fraction of a coordinate's travel is negligible.
    negligible_motion: float = 1e-6
    # Shrinking motion under this fraction of the travel is dying away.
    dying_motion: float = 0.05
    # A run's pace is measured over this many steps.
    pace_steps: int = 16
    # In those steps, a stalled run moves this fraction of its travel.
    stalled_motion: float = 1e-3
    # A stalled run also moves at under this fraction of its usual pace.
    stalled_pace: float = 0.1
    # A chaotic run whose memory drifts keeps this fraction of its early pace.
    kept_pace: float = 0.6
    # In `pace_steps`, a run of fine steps moves this fraction of its size.
    fine_motion: float = 0.3


class ExponentTolerances(NamedTuple):
    """Thresholds for whether a Lyapunov exponent is positive, is zero, or can be reported."""

    # Rounding leaves this error, even where all the blocks agree.
    least_error: float = 1e-12
    # No shear and no change of scale along an orbit explains a growth with this logarithm.
    clear_log_growth: float = 40
    # A positive exponent is this many standard errors above zero.
    standard_errors: float = 6
    # With an exponent of zero, growth stays under a multiple of this power of time.
    neutral_power: float = 1.2
    # That multiple has this logarithm.
    neutral_log_slack: float = 4
    # Exponents are measured over at least this many steps.
    fewest_steps: int = 256
    # A run that neither rests nor cycles needs this many.
    wandering_steps: int = 2048
    # A cycle needs this many laps.
    fewest_laps: int = 16
    # Any run needs this fraction of the steps that it has taken.
    fraction_of_run: float = 1 / 16
    # Blocks follow a trend if von Neumann's ratio, near 2 for independent ones, is under this.
    trend_ratio: float = 0.7
    # Memory drifts if its mean change in a block is this many standard errors.
    drift_in_standard_errors: float = 4
    # Drifting memory also grows by this fraction of its size, which rounding does not explain.
    least_drift: float = 1e-9


class TorusTolerances(NamedTuple):
    """Thresholds for whether a path fills a surface at an even pace."""

    # Averages along a path of many laps lie on a line to this fraction of the size.
    nonlinearity: float = 1e-6
    # A path of fewer laps than this is allowed more.
    many_laps: int = 300
    # The averages drift by at most this fraction of the size in a lap.
    drift_per_lap: float = 1e-6
    # Neighbours on a surface miss any arc by this fraction of their spread.
    least_thickness: float = 0.02


class HeteroclinicTolerances(NamedTuple):
    """Thresholds for a run's stays at saddles. Distances are fractions of the path's size."""

    # This first fraction of the path sets no scale.
    transient_fraction: float = 1 / 50
    # In a stay, the speed is under this fraction of the greatest.
    stay_speed: float = 1e-3
    # In the deepest stay it is under this fraction. A true cycle past saddles is not so slow.
    deepest_stay_speed: float = 1e-8
    # At least this distance lies between two stays.
    distance_between_stays: float = 0.2
    # Stays within this distance are at one saddle.
    same_saddle_distance: float = 0.05
    # A saddle's position is uncertain by this distance.
    saddle_uncertainty: float = 0.002
    # A step from a saddle moves no further than this.
    rest_distance: float = 1e-4
    # A saddle must not push away a point at this fraction of the way to where the run came from.
    near_fraction: float = 1e-6
    # The run has jumped in if a step stretches that short way this many times more than the whole.
    jump_ratio: float = 2
    # Laps lengthen by this factor.
    lap_growth: float = 1.2
    # From this many laps on, they are compared in thirds and not one by one.
    many_laps: int = 4
    # A later third adds this much of what the one before it added.
    sustained_growth: float = 0.55
    # A run that switches among rings needs this many stays.
    many_stays: int = 100
    # Each fifth of those stays is longer than the one before by this factor.
    average_growth: float = 1.03


class DivergenceTolerances(NamedTuple):
    """Thresholds for whether a run has grown without bound."""

    # A run has grown once it passes this multiple of its start's size, taken as at least 1.
    growth_factor: float = 1e6
    # Past this size an iterate is not of ordinary size, wherever it started.
    ordinary_size: float = 1e12
    # An escaping run keeps this fraction of its motion from window to window.
    kept_pace: float = 0.99
    # In the last round, it also reaches this many times as far as before.
    reach_growth: float = 1.5


class TrendTolerances(NamedTuple):
    """Thresholds for where an undecided run is heading, from the pieces of its last round."""

    # Laps grow or shrink if their size changes by this factor over all the pieces.
    size_change: float = 1.001
    # Over the pieces taken in pairs, the factor is this.
    size_change_in_pairs: float = 1.2
    # Under noise, the factor is this.
    size_change_under_noise: float = 2
    # The greatest change from piece to piece is at most this many times the least.
    change_ratio: float = 3
    # Pieces hold whole laps if their centres differ by under this fraction of their size.
    centre_shift: float = 0.25
    # Pieces lie along a line if they turn by under this many radians.
    turning_angle: float = 1e-4
    # A quantity holds steady if it keeps this fraction of its size.
    steady_fraction: float = 0.9
    # A path nears a limit if it slows to this fraction of its pace. A logarithm slows to 0.71.
    slowing_to_a_limit: float = 0.65
    # The projected xi falls if each piece leaves under this fraction of it.
    residual_fall: float = 1 - 1e-12
    # A run nears a solution if xi and its motion are this fraction of what they were.
    nearing_fraction: float = 0.01
    # An endless drift is still feasible at this many times its last move.
    extrapolation_factor: float = 1e12


class CatchmentTolerances(NamedTuple):
    """Thresholds for how near to an attractor a lane must come to stop early."""

    # Round an orbit, the radius is this fraction of each row's range.
    orbit_radius: float = 0.01
    # Round a point, it is this fraction of the way that each row travelled.
    point_radius: float = 0.001
    # A row's range counts as at least this fraction of the way that it travelled.
    least_range: float = 1e-3
    # A row whose range is under this fraction of that way is treated as a point's.
    still_range: float = 1e-6
    # The radius is under this fraction of the way to a cycle's middle, where more may attract.
    fraction_of_hole: float = 0.1
    # At most this share of the probes may stay undecided.
    undecided_share: float = 0.1
    # Chaos keeps volume if its exponents sum to under this fraction of the largest.
    conservative_exponent_sum: float = 0.05


class AttractorTolerances(NamedTuple):
    """Thresholds for whether two runs have reached the same attractor."""

    # Two chaotic clouds are one if they are this many neighbours' distances apart, or less.
    cloud_distance_ratio: float = 4


class Tolerances(NamedTuple):
    """The thresholds, grouped by the question that they settle."""

    rest: RestTolerances = RestTolerances()
    perturbation: PerturbationTolerances = PerturbationTolerances()
    cycle: CycleTolerances = CycleTolerances()
    returns: ReturnTolerances = ReturnTolerances()
    curve: CurveTolerances = CurveTolerances()
    recurrence: RecurrenceTolerances = RecurrenceTolerances()
    exponents: ExponentTolerances = ExponentTolerances()
    torus: TorusTolerances = TorusTolerances()
    heteroclinic: HeteroclinicTolerances = HeteroclinicTolerances()
    divergence: DivergenceTolerances = DivergenceTolerances()
    trend: TrendTolerances = TrendTolerances()
    catchment: CatchmentTolerances = CatchmentTolerances()
    attractor: AttractorTolerances = AttractorTolerances()


TOLERANCES = Tolerances()
