"""Outcomes in words, for terminals and figures alike."""

import decimal
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gamecli.config.labels import digits_to_tell_apart, show
from gamecli.labels import LOOKS, Outcome
from gamecli.numeric import Floats

_SETTING_DIGITS = 4  # at least

TRUTHS = {True: "yes", False: "no", None: "?"}


def point(coordinates: Sequence[float] | Floats, digits: int = 6, scale: float = 0) -> str:
    """A point, briefly. Coordinates far below `scale` are shown as 0."""
    some = coordinates if len(coordinates) <= 6 else coordinates[:4]
    shown = [f"{0 if abs(x) < 1e-9 * scale else x + 0:.{digits}g}" for x in some]
    return "(" + ", ".join(shown) + ", ..." * (len(some) < len(coordinates)) + ")"


def fate(run: Mapping[str, Any]) -> str:
    """One run's outcome, short enough for a panel's title."""
    if run["outcome"] == "cycle":
        return f"cycle, period {run['period']:.4g}" if run["period"] < 1e4 else "cycle"
    if run["outcome"] == "converged":
        caveat = " by its own rule" if "proposals" in run else ", not critical"
        return "converged" + caveat * (not run["critical"])
    return (
        f"undecided, {run['trend']}"
        if run["trend"] in ("growing", "shrinking")
        else str(run["outcome"])
    )


def exponents(found: Mapping[str, Any]) -> str:
    """Return the largest few exponents. The first has its error, which covers its rounding here."""
    if not (values := found.get("exponents")):
        return ""
    shown = ["-inf" if value is None else f"{value:.4g}" for value in values[:4]]
    if values[0] is not None:
        error = found["exponent_errors"][0] + abs(float(shown[0]) - values[0])
        shown[0] += f" ± {_rounded_up(error):.1g}"
    return f"exponent{'s' * (len(values) > 1)} " + ", ".join(shown) + ", ..." * (len(values) > 4)


def _rounded_up(number: float) -> float:
    """Return the least number of one significant digit that is no less than this positive one."""
    return float(decimal.Context(prec=1, rounding=decimal.ROUND_UP).create_decimal(str(number)))


def fates(runs: Sequence[Mapping[str, Any]]) -> str:
    if len(runs) == 1:
        return fate(runs[0])
    counts = Counter(run["outcome"] for run in runs)
    return ", ".join(f"{outcome} ({count})" for outcome, count in counts.most_common())


def share(part: float) -> str:
    """A percentage that never rounds to none or all unless it is."""
    rarer = 100 * min(part, 1 - part)
    digits = 1 - math.floor(math.log10(rarer)) if 0 < rarer < 1 else 1
    return f"{100 * part:.{digits}f}".rstrip("0").rstrip(".") + "%"


def digits_for(axes: Mapping[str, Sequence[Any]]) -> dict[str, int]:
    """Return the digits that `settings` needs, to show each axis's values as different."""
    choices = ({name: value} for name, values in axes.items() for value in values)
    return digits_to_tell_apart(choices, _SETTING_DIGITS)


def settings(values: Mapping[str, Any], digits: Mapping[str, int]) -> str:
    """Return a cell's values on the axes, each to the significant digits that it is given."""
    return ", ".join(f"{name}={show(value, digits[name])}" for name, value in values.items())


SCORES = ("solved", "elsewhere", *(own.name for own in LOOKS if own is not Outcome.converged))


def scores_shown(cells: Sequence[Mapping[str, Any]]) -> list[str]:
    """The rarer outcomes only if they occur."""
    rare = {outcome.name for outcome, look in LOOKS.items() if look.is_rare}
    return [n for n in SCORES if n not in rare or any(cell["counts"].get(n) for cell in cells)]


def scores(cells: Sequence[Mapping[str, Any]]) -> dict[str, float] | None:
    """A scorecard's shares over some cells, or None where the algorithm does not apply."""
    if not (total := sum(cell["starts"] for cell in cells)):
        return None
    counts = sum((Counter(cell["counts"]) for cell in cells), Counter[str]())
    counts["solved"] = sum(cell["solved"] for cell in cells)
    slowly = sum(cell.get("slowly", 0) for cell in cells)
    counts["elsewhere"] = counts["converged"] + slowly - counts["solved"]
    counts["undecided"] -= slowly
    return {name: counts[name] / total for name in SCORES}
