"""Refutations, and lower bounds on a rule's rate, from the linear games on which it does worst.

A linear game has quadratic losses, so that xi = H z. If the rule's step is linear there too, the
spectral radius of that step says how fast a run converges or diverges.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from gamecli.certificates.maps import UpdateMap
from gamecli.certificates.on_classes.class_definitions import LossForm
from gamecli.certificates.on_classes.counterexamples import LinearRun
from gamecli.certificates.on_classes.quadratic import linear_part
from gamecli.challenges.cases import Case
from gamecli.challenges.findings import Finding, LowerBound, Refutation
from gamecli.challenges.linear_families import FamilyKind, HardGame, LinearFamily
from gamecli.challenges.searches.hardest_game import NEUTRAL_TOLERANCE, HardestGameSearch
from gamecli.challenges.searches.rounding import decimals_just_below
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing.pieces import symbols

# The number of a family's games that are offered to the exact check as counterexamples.
_MAX_REFUTING_GAMES = 6
# The number of a family's games that are offered to the exact check for a lower bound.
_MAX_BOUNDING_GAMES = 3
# The steps that a counterexample's config records, if its run neither grows nor decays.
_NEUTRAL_RUN_STEPS = 1000
# The fewest steps that a counterexample's config records, if its run grows.
_MIN_GROWING_RUN_STEPS = 20
# The most steps that a counterexample's config records, if its run grows.
_MAX_GROWING_RUN_STEPS = 10**6

# These are the families that are searched for each form of losses, the simplest first. For a linear
# method that treats its players alike, the first is as hard as any.
_FAMILIES = {
    LossForm.BILINEAR: [LinearFamily(FamilyKind.BILINEAR), LinearFamily(FamilyKind.BILINEAR, 2)],
    LossForm.SHARED: [LinearFamily(FamilyKind.SHARED), LinearFamily(FamilyKind.SHARED, 2)],
    LossForm.SADDLE: [
        LinearFamily(FamilyKind.ROTATION),
        LinearFamily(FamilyKind.MINMAX),
        LinearFamily(FamilyKind.MINMAX, 2),
    ],
    LossForm.ANY: [
        LinearFamily(FamilyKind.ROTATION),
        LinearFamily(FamilyKind.MINMAX),
        LinearFamily(FamilyKind.GENERAL),
        LinearFamily(FamilyKind.MINMAX, 2),
        LinearFamily(FamilyKind.GENERAL, 2),
    ],
}


def refutations_on_simplest_games(finding: Finding) -> Iterator[Refutation]:
    """Yield unchecked counterexamples from the class's simplest family of games xi = H z.

    Each is a run on which the rule seems not to converge. A family is a pattern for H, such as
    symmetric, and the simplest has the fewest free coefficients.
    """
    simplest, *_ = _FAMILIES[finding.case.game_class.loss_form]
    return _refutations_in(finding.case, [simplest])


def refutations_on_larger_games(finding: Finding) -> Iterator[Refutation]:
    """Yield unchecked counterexamples from all but the simplest family of games xi = H z.

    Each is a run on which the rule seems not to converge. A family is a pattern and a size for H.
    The larger families have more free coefficients, and are slower to search.
    """
    _, *larger = _FAMILIES[finding.case.game_class.loss_form]
    return _refutations_in(finding.case, larger)


def lower_bounds_on_simplest_games(finding: Finding) -> list[LowerBound]:
    """Return candidates, not yet checked, for lower bounds on a rule's linear rate on a class.

    They are on the class's simplest family of games xi = H z: that with the fewest free
    coefficients in H.
    """
    simplest, *_ = _FAMILIES[finding.case.game_class.loss_form]
    return _lower_bounds_in(finding, [simplest])


def lower_bounds_on_larger_games(finding: Finding) -> list[LowerBound]:
    """Return unchecked slow runs, each to show that a rule is no faster than some rate on a class.

    They are on games xi = H z, from all the class's families but the simplest. These families have
    more free coefficients in H, and are slower to search.
    """
    _, *larger = _FAMILIES[finding.case.game_class.loss_form]
    return _lower_bounds_in(finding, larger)


def lower_bounds_from_refutation(finding: Finding) -> list[LowerBound]:
    """Return unchecked lower bounds on the factor by which a counterexample grows at each step.

    They show that no faster rate holds on the class. The finding must have a counterexample. The
    bounds are just below the spectral radius of the run's step, the highest first, and there are
    none unless the run is on a game xi = H z.
    """
    assert finding.refutation
    witness = finding.refutation.witness
    growth = finding.refutation.growth
    if not (isinstance(witness, LinearRun) and growth):
        return []
    return [LowerBound(witness, factor) for factor in decimals_just_below(growth)]


def _refutations_in(case: Case, families: list[LinearFamily]) -> Iterator[Refutation]:
    """Yield unchecked runs on linear games of these families, on which the rule seems to fail.

    Games with short coefficients come first, since they make the most readable counterexamples. But
    if any game of a family diverges, only those with at least a third of the worst growth are
    offered, so that the failure is plain in a run. If none diverges, those on which the step's
    spectral radius is 1 are offered.
    """
    for family in families:
        games = _hardest_games(case, family)
        worst_radius = max((game.spectral_radius for game in games), default=0)
        if worst_radius > 1 + NEUTRAL_TOLERANCE:
            least_radius = 1 + (worst_radius - 1) / 3
        else:
            least_radius = 1 - NEUTRAL_TOLERANCE
        failing_games = [game for game in games if game.spectral_radius >= least_radius]
        for game in failing_games[:_MAX_REFUTING_GAMES]:
            iterations = _steps_to_show_failure(game.spectral_radius)
            for run in _runs_on(case, game):
                yield Refutation(run, iterations, growth=game.spectral_radius)


def _lower_bounds_in(finding: Finding, families: list[LinearFamily]) -> list[LowerBound]:
    """Return unchecked slow runs, each to show that a rule is no faster than some rate on a class.

    Each is a run on one of the slowest games xi = H z found in these families. Its rate, or
    `factor`, is just below the spectral radius of the rule's step there, and never above 1. Only
    factors above the one that the finding has already are returned, the highest first.
    """
    case = finding.case
    if not case.game_class.mu:
        return []  # With mu = 0 there is no linear rate to bound.
    known_factor = finding.lower_factor or 0
    bounds = []
    for family in families:
        slowest_first = sorted(_hardest_games(case, family), key=lambda game: -game.spectral_radius)
        for game in slowest_first[:_MAX_BOUNDING_GAMES]:
            factors = decimals_just_below(min(game.spectral_radius, 1))
            for run in _runs_on(case, game):
                bounds += [LowerBound(run, factor) for factor in factors if factor > known_factor]
    return sorted(bounds, key=lambda bound: -bound.factor)


def _hardest_games(case: Case, family: LinearFamily) -> list[HardGame]:
    """Return the games of a linear family on which a case's rule does worst, and cache them.

    A family is the games xi = H z with one pattern for H. The rule does worse where its step has a
    larger spectral radius.
    """
    if family not in case.hardest_games_cache:
        case.hardest_games_cache[family] = _search_family(case, family)
    return case.hardest_games_cache[family]


def _search_family(case: Case, family: LinearFamily) -> list[HardGame]:
    """Return games xi = H z of a family, in the case's class, on which its rule does nearly worst.

    The step's matrix is found as formulas in the coefficients of H, and its spectral radius is
    maximised in floats. The results are exact games near that maximum, those with the shortest
    coefficients first. There are none if the rule's step is not linear on these games.
    """
    coefficients = symbols("number", len(family.basis))
    free_parameters = {f"game.h{i}": coefficient for i, coefficient in enumerate(coefficients)}
    game = family.parametrised_game
    update = UpdateMap.of(case.step_on(game), game, free=free_parameters)
    rows = linear_part(update.next_state, update.state)
    if rows is None:
        return []
    matrix_program = flatten(coefficients, itertools.chain(*rows))
    search = HardestGameSearch(case.game_class, family, matrix_program)
    with np.errstate(all="ignore"):
        return search.exact_games_near(search.hardest_coefficients())


def _runs_on(case: Case, game: HardGame) -> Iterator[LinearRun]:
    """Yield a rule's run on a game xi = H z from each of two simple starts, for an exact check.

    The second start serves in case the first has no part along the step's slowest eigenvector.
    """
    definition = game.family.definition(game.coefficients)
    size = 2 * game.family.player_size
    for start in ([1] * size, [1, 2, -1, 3][:size]):
        yield LinearRun(
            game=definition, start=[str(x) for x in start], step=case.stored_step_on(definition)
        )


def _steps_to_show_failure(spectral_radius: float) -> int:
    """Return how many steps a linear run with this spectral radius needs, to be seen to fail.

    That is about enough to grow by e^4, or fiftyfold, within fixed limits and rounded to one
    significant digit. They are the steps that the counterexample's config records. The run then
    goes on unrecorded, and so grows far more. A run that does not grow gets a fixed number.
    """
    if spectral_radius < 1 + NEUTRAL_TOLERANCE:
        return _NEUTRAL_RUN_STEPS
    steps = np.clip(4 / math.log(spectral_radius), _MIN_GROWING_RUN_STEPS, _MAX_GROWING_RUN_STEPS)
    return int(float(f"{steps:.0e}"))
