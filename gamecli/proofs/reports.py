"""An analysis as `verify --json` prints it, and as a certificate."""

from typing import Any

from gamecli.algorithms.naming import options_of
from gamecli.certificates.check import FORMAT, StoredRule, as_json
from gamecli.certificates.numbers import text_of
from gamecli.certificates.on_games.points import Point
from gamecli.certificates.stored_games import StoredArray
from gamecli.datafiles.store import DataStore
from gamecli.exact.balls import Ball
from gamecli.programs.ir.data import Data
from gamecli.programs.ir.nodes import lift
from gamecli.proofs.analysis import Analysis, Examined, Proved
from gamecli.proofs.provers import provers

_DIGITS = 45


def findings_of(found: Analysis) -> dict[str, Any]:
    labels, zeros = [cell.label for cell in found.cells], found.zeros
    sides = zip(*zeros.unresolved, strict=True)
    is_finite = "payoffs" in found.game.definition and zeros.is_complete
    return {
        "game": found.game.label,
        "region": [list(side) for side in found.region],
        "constrained": found.game.constraint is not None,
        "structure": found.structure,
        "complete": zeros.is_complete,
        "unresolved": [[min(a for a, _ in side), max(b for _, b in side)] for side in sides],
        "degenerate": False if is_finite else zeros.has_continuum,
        "over": found.over and {_name_of(found.over.name, found): list(found.over[1:])},
        "critical_points": [_point(examined, labels) for examined in found.points],
        **_reported(found.proved, labels, of_points=False),
        "reasons": dict(found.reasons),
    }


def _name_of(varied: str, found: Analysis) -> str:
    """Return a game's parameter by its own name, unless a rule has a setting of that name too."""
    bare = varied.removeprefix("game.")
    return varied if any(bare in cell.algorithm.numbers for cell in found.cells) else bare


def _point(examined: Examined, labels: list[str]) -> dict[str, Any]:
    return {
        "point": examined.point.coordinates,
        "exact": examined.point.exact and [str(x) for x in examined.point.exact],
        **examined.properties,
        "stable": examined.stable,
        **_reported(examined.proved, labels, of_points=True),
        "reasons": dict(examined.reasons),
    }


def _reported(proved: Proved, labels: list[str], of_points: bool) -> dict[str, Any]:
    """Return each prover's answer for each rule, which is None where it has none."""
    answers: dict[str, Any] = {}
    for prover in provers(of_points):
        answers[prover.key] = dict.fromkeys(labels)
        for label, witness in proved[prover.key].items():
            answers[prover.key][label] = prover.reported(witness)
    return answers


def _witnesses(proved: Proved, of_points: bool) -> dict[str, Any]:
    return {
        prover.key: {label: prover.for_certificate(x) for label, x in proved[prover.key].items()}
        for prover in provers(of_points)
    }


def certificate_of(analyses: list[Analysis], files: DataStore) -> dict[str, Any]:
    return {"format": FORMAT, "games": [_for_certificate(found, files) for found in analyses]}


def _for_certificate(found: Analysis, files: DataStore) -> dict[str, Any]:
    everything = [found.proved, *(examined.proved for examined in found.points)]
    used = {label for proved in everything for witnesses in proved.values() for label in witnesses}
    rules = {}
    for cell in found.cells:
        if cell.label in used:
            step = found.steps[cell.label]
            stored = StoredRule(
                **vars(step.graph()),
                settings=dict(step.settings),
                options=options_of(cell.algorithm),
            )
            rules[cell.label] = as_json(stored)
    return {
        "label": found.game.label,
        "game": found.game.as_written,
        "data": {name: as_json(_stored_array(data)) for name, data in files.used.items()},
        "steps": rules,
        "critical_points": [*map(_certified_point, found.points)],
        **_witnesses(found.proved, of_points=False),
    }


def _stored_array(data: Data) -> StoredArray:
    if data.exact:
        return StoredArray(list(data.shape), [text_of(lift(x)) for x in data.exact().flat])
    return StoredArray(list(data.shape), [*map(float, data.array.flat)])


def _certified_point(examined: Examined) -> dict[str, Any]:
    place = {"point": digits_of(examined.point), "is_exact": bool(examined.point.exact)}
    return place | _witnesses(examined.proved, of_points=True)


def digits_of(point: Point) -> list[str]:
    return [str(x) for x in point.exact] if point.exact else [*map(_decimal, point.balls)]


def _decimal(ball: Ball) -> str:
    return "0" if ball.contains(0) else str(ball.mid().str(_DIGITS, radius=False))
