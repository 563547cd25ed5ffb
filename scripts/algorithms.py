"""The table of docs/algorithms.md, from the rules' docstrings."""

import re
from pathlib import Path

from gamecli.algorithms import Rule, built_in

PAGE = Path(__file__).resolve().parents[1] / "docs" / "algorithms.md"
HEADER = "| Name | Rule | Options | Needs | Source |\n|---|---|---|---|---|\n"


def row(rule: Rule) -> str:
    names = " or ".join(f"`{name}`" for name in (rule.name, *rule.aliases))
    options = ", ".join(f"`{name}` ({default})" for name, default in rule.defaults.items())
    cells = [
        names,
        f"{rule.summary}. {rule.equations}",
        options,
        ", ".join(rule.needs),
        rule.citation,
    ]
    return f"| {' | '.join(cells)} |\n"


def page() -> str:
    table = HEADER + "".join(map(row, built_in().rules))
    return re.sub(re.escape(HEADER) + r"(\|.*\n)*", lambda _: table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
