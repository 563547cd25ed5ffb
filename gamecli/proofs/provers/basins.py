"""A ball of starts from which a rule converges to a stable point, and how fast."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import fraction_of, shown
from gamecli.certificates.on_games.basins import Basin
from gamecli.certificates.on_games.rest import RestState
from gamecli.proofs.basins.search import find_basin
from gamecli.proofs.provers import Json, Prover, Subject


class FoundBasin(NamedTuple):
    basin: Basin
    is_averaged: bool  # whether runs report the mean of the iterates that the basin speaks of

    @property
    def radius(self) -> float | None:
        return self.basin.radius


def _search(subject: Subject) -> FoundBasin:
    demand(subject.is_stable is not False, "the point is not stable")
    demand(subject.is_stable, "the point is not shown to be stable")
    rest = RestState(subject.critical_point, subject.step)
    basin = find_basin(rest, np.ptp(subject.region, axis=1).max())
    return FoundBasin(basin, subject.cell.algorithm.average)


def _reported(found: FoundBasin) -> Json:
    basin = found.basin
    factor = np.array([[*map(fraction_of, row)] for row in basin.factor])
    form = (factor.T @ factor).astype(float)  # The certificate has the factor, which is exact.
    return {
        "radius": basin.radius,
        "rate": None if found.is_averaged else basin.rate,
        "iterate_rate": basin.rate,
        "form": form.tolist(),
        "level": basin.level,
        "global": basin.radius is None,
    }


def _sentences(label: str, place: str, basin: Json, game: Json) -> Iterator[str]:
    starts = "every feasible start" if game["constrained"] else "every start"
    if not basin["global"]:
        starts += f" within {shown(basin['radius'])} of it"
    error = f"its error after k steps is O({shown(basin['iterate_rate'])}^k)"
    if basin["rate"] is None:
        error = "the error of its running mean after k steps is O(1/k)"
    yield f"{label} converges to {place} from {starts}, and {error}."


PROVER = Prover("basins", True, _search, _reported, lambda found: asdict(found.basin), _sentences)
