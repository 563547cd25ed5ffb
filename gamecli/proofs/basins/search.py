"""Choosing a rate, and the searches to try for a basin. `basins.check_basin` has the last word."""

import itertools
import math
import time
from collections.abc import Iterable

import numpy as np

from gamecli import deadline
from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand, passes
from gamecli.certificates.on_games.basins import Basin, check_basin
from gamecli.certificates.on_games.rest import RestState
from gamecli.certificates.on_games.stretch.taylor import is_smooth
from gamecli.proofs.basins.baseline import Yardstick
from gamecli.proofs.basins.cones import ConeSearch
from gamecli.proofs.basins.sampling import FloatMap, greatest_norm, slower_rate, spectral_radius
from gamecli.proofs.basins.smooth import SmoothSearch
from gamecli.proofs.forms import factor_of, lyapunov_form

_LARGEST_STATE = 30
_SECONDS_TO_WIDEN = 8  # After this long, a smooth step's basin is widened no further.
# A slower rate buys a wider basin. Each of these is a part of the gap between the plain form's rate
# and 1. A basin keeps the usual part, and a smaller one only if that takes it to its target.
_USUAL_GAP = 0.253
_SMALLER_GAPS = (0.13, 0.06, 0.015)
_GLOBAL_GAPS = (0.98, 0.6, 0.3, 0.1, 0.02)
# A target is a multiple of the plain method's radius. That method does badly with a memory, so a
# rule with one has a higher target once it has met the first.
_TARGET, _TARGET_WITH_MEMORY = 0.8, 1.45
_FAR_SHORT = 0.6  # Under this multiple, a slower rate seldom reaches the target.
_AMPLE = 2  # At this multiple, a state of over `_SMALL_STATE` numbers is worth no more time.
_SMALL_STATE = 4


def find_basin(rest: RestState, reach: float) -> Basin:
    """Return a proved basin of a stable state, within `reach` unless it is everything.

    If time runs out, the result is the widest basin that was proved by then.
    """
    rest.check_rest()
    demand(len(rest.box) <= _LARGEST_STATE, f"its state has over {_LARGEST_STATE} numbers")
    with np.errstate(all="ignore"):
        branches = [FloatMap(formula, rest.update.state, rest) for formula in rest.branches]
        fastest = spectral_radius(np.array([branch.tangent for branch in branches]))
        demand(fastest < 1 - 1e-12, "one of its formulas at the point does not contract")
        if not rest.point.supports and (everywhere := _everywhere(rest, fastest)):
            return everywhere
        search = _Search(rest, branches, fastest, reach)
        with deadline.at_most(deadline.left()):
            search.run()
    if search.widest is None:
        deadline.check()
        raise NotShown("no quadratic form was shown to fall beside the point")
    return search.widest


def _everywhere(rest: RestState, fastest: float) -> Basin | None:
    """Return a basin that is all of space, if one is proved."""
    size = len(rest.box)
    step = FloatMap(Map.of(rest.step, rest.point.game).following, rest.update.state, rest)
    offsets = np.random.default_rng(0).standard_normal((size, 60)) * np.geomspace(0.01, 100, 60)
    samples = step.slopes(offsets)
    slowest = spectral_radius(samples)
    if slowest >= 1:
        return None
    for part in _GLOBAL_GAPS:
        rate = slower_rate(max(slowest, fastest), part)
        for form in (lyapunov_form(step.tangent, (slowest + rate) / 2), np.eye(size)):
            factor = factor_of(form)
            basin = Basin(factor.tolist(), rate, None, None)
            if greatest_norm(samples, factor) < rate and passes(check_basin, basin, rest):
                return basin
    return None


class _Search:
    """The search for a bounded basin. It keeps the widest so far, so it can be cut short."""

    def __init__(
        self, rest: RestState, branches: list[FloatMap], fastest: float, reach: float
    ) -> None:
        self._rest, self._reach = rest, reach
        self._stops_at = time.monotonic() + _SECONDS_TO_WIDEN
        self._yardstick = Yardstick(rest, branches[0])
        # Where the step is far from normal, a form that keeps up with its rate is very thin.
        self._plain_rate = fastest
        if not rest.point.game.is_projected:
            self._plain_rate = max(fastest, self._yardstick.rate())
        rate_for_cones = fastest if rest.update.memory else self._plain_rate
        self._cones = ConeSearch(rest, branches, rate_for_cones, reach)
        self.widest: Basin | None = None

    @property
    def _radius(self) -> float:
        return (self.widest.radius or 0) if self.widest else 0

    def run(self) -> None:
        """Prove a small basin quickly, and then wider ones."""
        self._keep(self._cones.first_basins())
        # Only cones can pass a kink.
        smooth = SmoothSearch.of(self._rest, self._reach)
        has_kinks = not is_smooth(self._rest.branches[0])
        if smooth is None or has_kinks:
            self._keep(self._cones.wide_basins(self._radius))
        if smooth is not None:
            self._widen(smooth, are_cones_tried=has_kinks)

    def _widen(self, smooth: SmoothSearch, are_cones_tried: bool) -> None:
        """Search at the usual rate, and then at slower ones if the basin is short of its target."""
        rest, first_radius = self._rest, self._radius
        plain_radius = self._yardstick.radius(self._reach) if rest.point.is_interior else 0
        enough = math.inf
        if plain_radius and len(rest.box) > _SMALL_STATE:
            enough = _AMPLE * plain_radius
        usual_rate = slower_rate(self._plain_rate, _USUAL_GAP, digits=3)
        self._keep_in_time(smooth.basins(usual_rate, first_radius, enough))

        # Cones can follow a step further than an expansion does.
        if not are_cones_tried and self._radius <= max(first_radius, _FAR_SHORT * plain_radius):
            self._keep_in_time(self._cones.wide_basins(self._radius))

        target = _TARGET * plain_radius
        if rest.update.memory and self._radius >= target:
            target = _TARGET_WITH_MEMORY * plain_radius
        for part in _SMALLER_GAPS:
            if self._radius < target <= self._reach:
                basins = smooth.basins(slower_rate(self._plain_rate, part), target, target)
                self._keep_in_time(itertools.islice(basins, 1))

    def _keep(self, ever_wider: Iterable[Basin]) -> None:
        for basin in ever_wider:
            self.widest = basin

    def _keep_in_time(self, ever_wider: Iterable[Basin]) -> None:
        """Keep the basins, but give up at the end of the time to widen if one is proved already."""
        if self.widest:
            deadline.shorten(self._stops_at - time.monotonic())
        self._keep(ever_wider)
