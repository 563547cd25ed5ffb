"""A comparison as a table, and tables as Markdown, LaTeX and HTML. Users' text stays text."""

import html
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from gamecli.results.folders import files
from gamecli.results.summary import Row
from gamecli.results.text import wording
from gamecli.results.text.latex import in_latex

Table: TypeAlias = Sequence[Sequence[str]]

_TEXT_COLUMNS = ("game", "algorithm", "settings")


def comparison(rows: Sequence[Row], asked: Mapping[str, Any]) -> tuple[list[list[str]], str]:
    """The rows, from the header on, and a note to go under them."""
    has_products = any(row["products"] != 0 for row in rows)
    digits = wording.digits_for(asked["tune"])

    def count(value: float | None, missing: str) -> str:
        return missing if value is None else f"{value:.12g}"

    table = [[*_TEXT_COLUMNS, "evaluations", "products with H", f"final {asked['by']}"]]
    table += [
        [
            row["game"],
            row["algorithm"],
            wording.settings(row["settings"], digits) + " (edge)" * row["at_edge"],
            count(row["evaluations"], "not reached") * (asked["target"] is not None),
            count(row["products"], "varies") * has_products,
            "not finite" if row["final"] is None else f"{row['final']:.3g}",
        ]
        for row in rows
    ]
    notes = [f"The budget is {asked['budget']} evaluations"]
    if asked["target"] is not None:
        notes[0] += f", and the target {asked['target']:g}"
    if (runs := max((row["runs"] for row in rows), default=0)) > 1:
        notes.append(f"Medians of {runs} runs")
    if any(row["at_edge"] for row in rows):
        notes.append("Edge: the best value is an end of its axis")
    return table, ". ".join(notes) + "."


def flat(row: Row, axes: Iterable[str]) -> Row:
    """The entry as a row of a CSV, with a column for each axis."""
    own = {key: value for key, value in row.items() if key not in ("settings", "rate")}
    values = {f"tune.{name}" if name in own else name: row["settings"].get(name) for name in axes}
    values = {
        name: json.dumps(v) if isinstance(v, list | dict) else v for name, v in values.items()
    }
    return {"game": row["game"], "algorithm": row["algorithm"]} | values | own


def documents(rows: Sequence[Row], asked: Mapping[str, Any]) -> dict[str, str]:
    table, note = comparison(rows, asked)
    return {
        "table.csv": "".join(files.csv_lines(flat(row, asked["tune"]) for row in rows)),
        "table.md": as_markdown(filled(table), note),
        "table.tex": as_latex(filled(table), note),
    }


def filled(table: Table) -> Table:
    """Without the columns that are empty below the header."""
    return (
        list(zip(*(own for own in zip(*table, strict=True) if any(own[1:])), strict=True)) or table
    )


def in_markdown(text: str) -> str:
    signs = r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_]))"
    return re.sub(signs, r"\\\1", html.escape(text, quote=False))


def as_markdown(table: Table, note: str) -> str:
    header, *rows = (f"| {' | '.join(map(in_markdown, row))} |" for row in table)
    rule = "".join("|---" + ":" * (name not in _TEXT_COLUMNS) for name in table[0]) + "|"
    return "\n".join([header, rule, *rows, "", note, ""])


def as_latex(table: Table, note: str) -> str:
    def cell(text: str, column: str) -> str:
        if column not in _TEXT_COLUMNS and (
            parts := re.fullmatch(r"(-?[\d.]+)(?:e([-+]\d+))?", text)
        ):
            return f"${parts[1]}" + (rf" \times 10^{{{int(parts[2])}}}$" if parts[2] else "$")
        return in_latex(text)

    texts = [map(in_latex, table[0]), *(map(cell, row, table[0]) for row in table[1:])]
    header, *rows = (" & ".join(row) + r" \\" for row in texts)
    alignment = "".join("l" if name in _TEXT_COLUMNS else "r" for name in table[0])
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([f"% {note}", *lines, r"\end{tabular}", ""])


def as_html(table: Table, note: str = "") -> str:
    rows = (
        "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in row)
        for i, row in enumerate(filled(table))
        for tag in ["td" if i else "th"]
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    # These classes keep Jupyter from reading dollars as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table><p>{html.escape(note)}</p>'
