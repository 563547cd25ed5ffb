"""The reproduction as one page that works offline."""

from pathlib import Path
from typing import Any

import jinja2

from gamecli.papers import verdicts
from gamecli.papers.reproduction import GUPTA, LETCHER, SWEEPS, THEOREMS, Exhibit, Reproduction
from gamecli.results.folders import seals
from gamecli.results.text import wording
from gamecli.version import VERSION


def write(
    reproduction: Reproduction, exhibits: dict[str, Exhibit], claims: list[dict[str, Any]]
) -> None:
    page = reproduction.page
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["link"] = lambda path: path.relative_to(page.parent).as_posix()
    text = environment.get_template("report.html").render(
        **{
            name: {part: exhibits[part] for part in parts if part in exhibits}
            for name, parts in (("letcher", LETCHER), ("gupta", GUPTA), ("sweeps", SWEEPS))
        },
        theorems={part: reproduction.theorems(part) for part in THEOREMS},
        claims=claims,
        tally=verdicts.tally(claims),
        caveat=verdicts.CAVEAT,
        wording=wording,
        signature=f"{seals.SIGNATURE}, {seals.blank()}",
        version=VERSION,
    )
    seals.write_document(page, text)
