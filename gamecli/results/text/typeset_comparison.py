"""A comparison's table as a paper shows it: with spreads, the best in bold, and mathematics."""

import json
import math
from collections.abc import Sequence

from gamecli.config.labels import format_setting
from gamecli.json_types import JsonObject
from gamecli.results.summary import Row
from gamecli.results.text.latex import escape_latex, greek_letter, latex_with_formulas
from gamecli.results.text.tables import Typeset, latex_of_number

_LARGEST_COUNT = 1e12


def are_best(rows: Sequence[Row], compare_config: JsonObject, sign: float) -> list[bool]:
    """Return whether each row is the best of several for its game and its values of `across`.

    Rows are ranked as settings are in tuning: by the cost to the target, and then by the final
    measure times `sign`.
    """
    races, scores = [], []
    for row in rows:
        across = [row["settings"].get(name) for name in compare_config["across"]]
        races.append(json.dumps([row["game"], across]))
        spent = math.inf if row["spent"] is None else row["spent"]
        scores.append((spent, math.inf if row["final"] is None else sign * row["final"]))
    verdicts = []
    for race, score in zip(races, scores, strict=True):
        rivals = [other for own, other in zip(races, scores, strict=True) if own == race]
        verdicts.append(len(rivals) > 1 and score == min(rivals) and math.isfinite(min(score)))
    return verdicts


def typeset_line(
    line: list[str], row: Row, digits: dict[str, int], has_math: bool, is_best: bool
) -> list[str]:
    """Return a line of the plain table with its settings and its two results typeset.

    In the best row, the result that decided the race is bold. `digits` has those of each setting,
    and `has_math` lets labels hold formulas.
    """
    game, algorithm, settings, spent, products, final = line
    if has_math:
        game, algorithm = (Typeset(x, latex_with_formulas(x)) for x in (game, algorithm))
    has_reached = row["spent"] is not None
    if has_reached:
        spent = _with_spread(spent, row, "spent_quartiles", is_best)
    if row["final"] is not None:
        final = _with_spread(final, row, "final_quartiles", is_best and not has_reached)
    settings = Typeset(settings, _settings_in_latex(row, digits))
    return [game, algorithm, settings, spent, products, final]


def _with_spread(median: str, row: Row, key: str, is_bold: bool) -> Typeset:
    """Return a median, followed by the row's quartiles under `key` if there were several runs.

    A quartile that is not finite is a dash. In LaTeX, a power of ten that all three have is shared.
    """
    if row["runs"] == 1:
        return Typeset(median, f"${latex_of_number(median)}$", is_bold)
    low, high = ("-" if end is None else _format_quartile(end) for end in row[key])
    numbers, factor = [median, low, high], ""
    exponent, *other_exponents = (number.partition("e")[2] for number in numbers)
    if exponent and other_exponents == [exponent, exponent]:
        numbers = [number.partition("e")[0] for number in numbers]
        factor = rf" \times 10^{{{int(exponent)}}}"
    latex = r"{}\ [{}, {}]".format(*(latex_of_number(number) or "-" for number in numbers))
    text = f"{median} [{low}, {high}]"
    return Typeset(text, f"$({latex}){factor}$" if factor else f"${latex}$", is_bold)


def _format_quartile(value: float) -> str:
    """Return a quartile to three digits, or whole if it is a count."""
    is_count = value.is_integer() and abs(value) < _LARGEST_COUNT
    return f"{value:.0f}" if is_count else f"{value:.3g}"


def _settings_in_latex(row: Row, digits: dict[str, int]) -> str:
    """Return a row's settings in LaTeX, with Greek names and numbers as mathematics."""
    parts = []
    for name, value in row["settings"].items():
        text = format_setting(value, digits[name])
        letter, number = greek_letter(name.removeprefix("game.")), latex_of_number(text)
        left = letter or rf"\mbox{{{escape_latex(name)}}}"
        right = number or rf"\mbox{{{escape_latex(text)}}}"
        parts.append(f"${left} = {right}$")
    return ", ".join(parts) + (" (edge)" if row["at_edge"] else "")
