"""An analysis as `verify --json` prints it, and as a certificate."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gamecli.certificates.basins import Basin
from gamecli.certificates.check import FORMAT
from gamecli.certificates.numbers import text_of
from gamecli.certificates.points import Point
from gamecli.datafiles import DataFiles
from gamecli.exact.balls import Ball
from gamecli.programs.nodes import lift
from gamecli.proofs.analysis import Analysis, Examined

_DIGITS = 45


def findings_of(found: Analysis) -> dict[str, Any]:
    labels, zeros = [cell.label for cell in found.cells], found.zeros
    sides = zip(*zeros.unresolved, strict=True)
    is_finite = "payoffs" in found.game.definition and zeros.is_complete
    return {
        "game": found.game.label,
        "region": found.region.tolist(),
        "structure": found.structure,
        "complete": zeros.is_complete,
        "unresolved": [[min(a for a, _ in side), max(b for _, b in side)] for side in sides]
        or None,
        "degenerate": False if is_finite else zeros.has_continuum,
        "over": found.over and {found.over.name.removeprefix("game."): list(found.over[1:])},
        "critical_points": [_point(own, labels) for own in found.points],
        "traps": {a: found.traps[a].as_json() if a in found.traps else None for a in labels},
    }


def _point(own: Examined, labels: list[str]) -> dict[str, Any]:
    ranges = {a: [interval.as_json() for interval in found] for a, found in own.ranges.items()}
    return {
        "point": own.point.coordinates,
        "exact": own.point.exact and [str(x) for x in own.point.exact],
        **own.properties,
        "stable": own.stable,
        "basins": {a: _basin(own.basins[a]) if a in own.basins else None for a in labels},
        "ranges": {a: ranges.get(a) for a in labels},
    }


def _basin(basin: Basin) -> dict[str, Any]:
    factor = np.array(basin.factor)
    form = np.round(factor.T @ factor, 14) + 0.0  # which is exact, as the factor has seven places
    own = {"radius": basin.radius, "rate": basin.rate, "form": form.tolist(), "level": basin.level}
    return own | {"global": basin.radius is None}


def certificate_of(analyses: list[Analysis], files: DataFiles) -> dict[str, Any]:
    return {"format": FORMAT, "games": [_certified(found, files) for found in analyses]}


def _certified(found: Analysis, files: DataFiles) -> dict[str, Any]:
    used = {*found.traps, *(a for own in found.points for a in (*own.basins, *own.ranges))}
    data = {
        name: {
            "shape": own.shape,
            "entries": [text_of(lift(x)) for x in own.exact().flat]
            if own.exact
            else own.array.ravel().tolist(),
        }
        for name, own in files.used.items()
    }
    return {
        "label": found.game.label,
        "game": found.game.as_written,
        "data": data,
        "steps": {a: step.as_json() for a, step in found.steps.items() if a in used},
        "critical_points": [_witnesses(own, found) for own in found.points],
        "traps": {label: trap.as_json() for label, trap in found.traps.items()},
    }


def _witnesses(own: Examined, found: Analysis) -> dict[str, Any]:
    def interval(proved: Any) -> dict[str, Any]:
        assert found.over
        pieces = [asdict(piece) for piece in proved.pieces]
        return {"over": found.over.name, "from": proved.low, "to": proved.high, "pieces": pieces}

    return {
        "point": digits_of(own.point),
        "is_exact": bool(own.point.exact),
        "basins": {label: asdict(basin) for label, basin in own.basins.items()},
        "ranges": {label: [*map(interval, found)] for label, found in own.ranges.items()},
    }


def digits_of(point: Point) -> list[str]:
    return [str(x) for x in point.exact] if point.exact else [*map(_decimal, point.balls)]


def _decimal(ball: Ball) -> str:
    return "0" if ball.contains(0) else str(ball.mid().str(_DIGITS, radius=False))
