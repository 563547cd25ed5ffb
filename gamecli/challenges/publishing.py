"""A challenge's folder: its verdicts, certificate, proofs, counterexamples and figures."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from gamecli.algorithms import Algorithm, Plugin
from gamecli.certificates.check import FORMAT
from gamecli.certificates.numbers import written
from gamecli.challenges import writing
from gamecli.challenges.cases import Finding
from gamecli.challenges.deciding import challenge
from gamecli.config import Experiment, load
from gamecli.errors import InputError
from gamecli.progress import Progress
from gamecli.results import files, seals, tables, wording
from gamecli.results.folder import fingerprint

VERDICTS = "verdicts.json"
_OWN = (VERDICTS, "certificate.json", "table.md", "table.tex", "rates.png", "map.png")
_MOST_FIGURES = 12  # of counterexamples; each config draws its own


def publish(
    experiment: Experiment,
    directory: Path,
    progress: Progress,
    force: bool = False,
    plugins: Iterable[Plugin] = (),
    with_figures: bool = True,
) -> dict[str, Any]:
    """What `--json` prints."""
    digest = fingerprint(experiment)
    _check_folder(directory, digest, force)
    files.make_folder(directory)
    findings, boundaries = challenge(experiment, progress)
    _clear(directory)
    verdicts = [_entry(found, number, directory) for number, found in enumerate(findings, 1)]
    edges = [found for boundary in boundaries for _, found in boundary.edges.values()]
    claims = [found.claim for found in (*findings, *edges) if not found.reason or found.lower]
    seals.write_report(
        directory / "certificate.json", {"format": FORMAT, "games": [], "challenges": claims}
    )
    table, note = table_of(verdicts)
    _write(directory / "table.md", "<!-- %s -->", tables.as_markdown(table, note))
    _write(directory / "table.tex", "%% %s", tables.as_latex(table, note))
    found = {"verdicts": verdicts, "boundaries": [boundary.summary for boundary in boundaries]}
    seals.write_report(directory / VERDICTS, {"hash": digest, **found})
    if with_figures and experiment.axes:
        from gamecli.challenges.charts import draw_sweep  # matplotlib is slow to import

        draw_sweep(findings, boundaries, experiment.axes, directory)
    elif with_figures:
        for path in [own["config"] for own in verdicts if own["config"]][:_MOST_FIGURES]:
            _draw_run(Path(path), plugins)
    return {"directory": str(directory), **found}


def _check_folder(directory: Path, digest: str, force: bool) -> None:
    if force:
        return
    seals.refuse_others(directory / name for name in _OWN)
    is_other = (path := directory / VERDICTS).exists() and digest not in path.read_text(
        "utf-8", "replace"
    )
    if is_other or (not path.exists() and (directory / "certificate.json").exists()):
        raise InputError(
            f"{directory}: it holds another config's results; add --force, or choose another --out"
        )


def _clear(directory: Path) -> None:
    """Whatever an earlier challenge wrote there and nobody has edited."""
    earlier = [
        *directory.glob("proofs/*"),
        *directory.glob("counterexamples/*"),
        *map(directory.joinpath, _OWN[2:]),
    ]
    for path in earlier:
        if path.is_file() and seals.is_replaceable(path):
            path.unlink()


def _write(path: Path, comment: str, text: str) -> None:
    files.make_folder(path.parent)
    seals.write_document(path, f"{comment % f'{seals.SIGNATURE}, {seals.blank()}'}\n{text}")


def _entry(found: Finding, number: int, directory: Path) -> dict[str, Any]:
    cell, paths = found.case.cell, dict.fromkeys(("config", "proof"))
    stem = f"{number}-{files.slug(cell.label)}-{files.slug(cell.game.label)}"
    if found.refutation:
        _write(path := directory / "counterexamples" / f"{stem}.yaml", "# %s", _config(found))
        paths["config"] = str(path)
    if found.proof:
        _write(
            path := directory / "proofs" / f"{stem}.md",
            "<!-- %s -->",
            writing.written_out(found, writing.MARKDOWN),
        )
        _write(path.with_suffix(".tex"), "%% %s", writing.written_out(found, writing.LATEX))
        paths["proof"] = str(path)
    return found.summary | paths | {"reason": found.reason, "settings": dict(cell.settings)}


def _config(found: Finding) -> str:
    assert found.refutation
    witness, cell = found.refutation.witness, found.case.cell
    config = {
        "game": {"label": f"a {found.case.own.name} game", **witness["game"]},
        "algorithm": _plain(cell.algorithm),
        "start": [yaml.safe_load(str(x)) for x in witness["start"]],
        "iterations": found.refutation.iterations,
    }
    if len(witness["start"]) == 2 and witness["route"] in ("attracted", "exact orbit"):
        config["figures"] = ["series"]
    plugin = " Give `gamecli run` the rule's --plugin." * any(
        rule.source for rule in cell.algorithm.rules
    )
    text = yaml.safe_dump(
        config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )
    claim = f"From this start, xi is proved not to tend to 0: {found.refutation.failure}."
    return f"# {claim}{plugin}\n{text}"


def _plain(algorithm: Algorithm) -> dict[str, Any]:
    """With numbers in place of any formulas in the class's constants."""

    def exactly(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: exactly(own) for key, own in value.items() if own is not None}
        if isinstance(value, list):
            return [*map(exactly, value)]
        return written(value) if isinstance(value, float) else value

    inner = {name: _plain(algorithm.options[name]) for name in algorithm.rule.inner_options}
    return dict(exactly(replace(algorithm, derived={}).plain()) | inner)


def _draw_run(config: Path, plugins: Iterable[Plugin]) -> None:
    from gamecli import figures
    from gamecli.experiments import Resources, execute

    experiment = load(config, "run", plugins=plugins)
    with tempfile.TemporaryDirectory() as folder:
        results = execute(experiment, Path(folder), Resources())
        drawing = figures.plan_named(results, experiment.figures)[0]
        figures.draw(results, [replace(drawing, stem=config.stem)], config.parent)


def outcome_of(verdict: Mapping[str, Any]) -> str:
    return " ".join(
        filter(
            None,
            [
                verdict["verdict"],
                verdict["rate"] and f"at {verdict['rate']}",
                verdict["failure"] and f"({verdict['failure']})",
            ],
        )
    )


def table_of(verdicts: Sequence[Mapping[str, Any]]) -> tuple[tables.Table, str]:
    """A row for each algorithm and its settings, and a column for each class."""
    classes, rows = (
        list(dict.fromkeys(own["class"] for own in verdicts)),
        dict[tuple[str, str], dict[str, str]](),
    )
    for own in verdicts:
        rows.setdefault((own["algorithm"], wording.settings(own["settings"])), {})[own["class"]] = (
            outcome_of(own)
        )
    table = [[*names, *(row.get(name, "") for name in classes)] for names, row in rows.items()]
    return tables.filled(
        [["algorithm", "settings", *classes], *table]
    ), "A number is the proved rate."
