"""The results of `compare` as a table, and as the files table.csv, table.md and table.tex."""

import json
from collections.abc import Iterable, Sequence

from gamecli.cost_names import SECONDS
from gamecli.json_types import JsonObject
from gamecli.results.folders import files
from gamecli.results.summary import Row
from gamecli.results.text import tables, wording
from gamecli.results.text.typeset_comparison import are_best, typeset_line

_DIGITS_OF_COUNTS = 12
_DIGITS_OF_SECONDS = 3


def compared_axes(compare_config: JsonObject) -> JsonObject:
    """Return the values of each setting that a comparison varies: `across`, and then `tune`."""
    return {**compare_config["across"], **compare_config["tune"]}


def comparison_table(
    rows: Sequence[Row], compare_config: JsonObject
) -> tuple[list[list[str]], str]:
    """Return a comparison's summary as a table of text, header first, and a note to go under it.

    `compare_config` is the config's `compare` entry, with its defaults filled in. Each row shows an
    algorithm's best settings, marked "(edge)" if one is at an end of the range that was tried. The
    column of the cost of reaching the `target` is blank if there is no target. The column of
    products with H is blank if no algorithm multiplies by H.
    """
    has_target = compare_config["target"] is not None
    has_products = any(row["products"] != 0 for row in rows)
    digits = wording.digits_for_axes(compared_axes(compare_config))
    digits_spent = _DIGITS_OF_SECONDS if compare_config["cost"] == SECONDS else _DIGITS_OF_COUNTS
    header = [
        *tables.LABEL_COLUMNS,
        compare_config["cost"],
        "products with H",
        f"final {compare_config['by']}",
    ]
    table = [header]
    for row in rows:
        settings = wording.format_settings(row["settings"], digits)
        if row["at_edge"]:
            settings += " (edge)"
        spent = _format_count(row["spent"], "not reached", digits_spent) if has_target else ""
        products = _format_count(row["products"], "varies") if has_products else ""
        final = "not finite" if row["final"] is None else f"{row['final']:.3g}"
        table.append([row["game"], row["algorithm"], settings, spent, products, final])
    return table, _comparison_note(rows, compare_config)


def _format_count(
    count: float | None, text_if_missing: str, digits: int = _DIGITS_OF_COUNTS
) -> str:
    """Return a count as text, to so many significant digits, or the given text if it is None."""
    return text_if_missing if count is None else f"{count:.{digits}g}"


def _comparison_note(rows: Sequence[Row], compare_config: JsonObject) -> str:
    """Return the sentences under a comparison's table: its budget, and how to read its numbers.

    The budget is for each run, and the target is the value that a run tries to reach. A row is
    `at_edge` if a tuned setting was best at an end of the range that was tried.
    """
    budget = f"The budget is {compare_config['budget']} {compare_config['cost']}"
    if compare_config["target"] is not None:
        budget += f", and the target {compare_config['target']:g}"
    sentences = [budget]
    run_count = max((row["runs"] for row in rows), default=0)
    if run_count > 1:
        sentences.append(f"Medians of {run_count} runs")
    if any(row["at_edge"] for row in rows):
        sentences.append("Edge: the best value is an end of its axis")
    return ". ".join(sentences) + "."


def comparison_csv_row(row: Row, tuned_settings: Iterable[str]) -> Row:
    """Return a row of a comparison flattened for a CSV, with a column for each tuned setting.

    A setting whose name is taken by another column gets the prefix `tune.`. A value that is a list
    or a mapping is written as JSON. The fitted rate of convergence, `rate`, is left out.
    """
    plain_columns = {key: value for key, value in row.items() if key not in ("settings", "rate")}
    for name in ("spent", "final"):
        if quartiles := plain_columns.pop(f"{name}_quartiles", None):
            plain_columns |= zip((f"{name}_q1", f"{name}_q3"), quartiles, strict=True)
    setting_columns = {}
    for name in tuned_settings:
        column = f"tune.{name}" if name in plain_columns else name
        value = row["settings"].get(name)
        setting_columns[column] = json.dumps(value) if isinstance(value, list | dict) else value
    return {"game": row["game"], "algorithm": row["algorithm"]} | setting_columns | plain_columns


def comparison_documents(
    rows: Sequence[Row], compare_config: JsonObject, sign: float
) -> dict[str, str]:
    """Return the text of a comparison's table as CSV, Markdown and LaTeX, by file name.

    `sign` is -1 if a higher measure is better, and else 1.
    """
    table, note = comparison_table(rows, compare_config)
    digits = wording.digits_for_axes(compared_axes(compare_config))
    has_math = bool(compare_config.get("math"))
    table[1:] = [
        typeset_line(line, row, digits, has_math, is_best)
        for line, row, is_best in zip(
            table[1:], rows, are_best(rows, compare_config, sign), strict=True
        )
    ]
    if any(row["runs"] > 1 for row in rows):
        note += " Brackets hold the quartiles, with a dash for one that is not finite."
    trimmed_table = tables.without_empty_columns(table)
    # In print, a column that only repeats the one game's name would waste the width.
    has_one_game = len({row["game"] for row in rows}) == 1
    printed_table = [line[1:] for line in trimmed_table] if has_one_game else trimmed_table
    csv_rows = (comparison_csv_row(row, compared_axes(compare_config)) for row in rows)
    return {
        "table.csv": "".join(files.csv_lines(csv_rows)),
        "table.md": tables.as_markdown(trimmed_table, note),
        "table.tex": tables.as_latex(printed_table, note),
    }
