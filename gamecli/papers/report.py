"""The reproduction as one page that works offline."""

from collections.abc import Iterable
from pathlib import Path

import jinja2

from gamecli.json_types import JsonObject
from gamecli.papers import verdicts
from gamecli.papers.reproduction import (
    GUPTA_PARTS,
    LETCHER_PARTS,
    SWEEP_PARTS,
    THEOREM_PARTS,
    Exhibit,
    Reproduction,
)
from gamecli.results.folders import seals
from gamecli.results.text import wording
from gamecli.version import VERSION


def write(
    reproduction: Reproduction, exhibits: dict[str, Exhibit], claims: list[JsonObject]
) -> None:
    """Write the reproduction's HTML page, with its experiments, theorems and verdicts on claims.

    `exhibits` has the stored experiments by name. The page links to their files by relative paths.
    """
    page = reproduction.page
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["link"] = lambda path: path.relative_to(page.parent).as_posix()

    def exhibits_among(parts: Iterable[str]) -> dict[str, Exhibit]:
        """Return the stored experiments that have these names, leaving out any that is missing."""
        return {part: exhibits[part] for part in parts if part in exhibits}

    html = environment.get_template("report.html").render(
        letcher=exhibits_among(LETCHER_PARTS),
        gupta=exhibits_among(GUPTA_PARTS),
        sweeps=exhibits_among(SWEEP_PARTS),
        theorems={part: reproduction.theorems(part) for part in THEOREM_PARTS},
        claims=claims,
        tally=verdicts.tally(claims),
        caveat=verdicts.CAVEAT,
        wording=wording,
        signature=f"{seals.SIGNATURE}, {seals.placeholder_seal()}",
        version=VERSION,
    )
    seals.write_document(page, html)
