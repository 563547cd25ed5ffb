"""A challenge's folder: its verdicts, certificate, proofs, counterexamples and figures."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from gamecli.algorithms import Algorithm, Plugin
from gamecli.certificates.check import FORMAT, as_json
from gamecli.certificates.counterexamples import AttractingCycle, ExactOrbit
from gamecli.certificates.numbers import shown, written
from gamecli.challenges import markup
from gamecli.challenges.boundaries import boundaries_of
from gamecli.challenges.cases import Case, Finding, Shared
from gamecli.challenges.routes import decide
from gamecli.challenges.writing import written_out
from gamecli.config import ChallengeExperiment, load
from gamecli.config.labels import ALL_DIGITS
from gamecli.errors import InputError
from gamecli.progress import Progress
from gamecli.results import files, seals, tables, wording
from gamecli.results.folder import fingerprint

VERDICTS = "verdicts.json"
_OWN = (VERDICTS, "certificate.json", "table.md", "table.tex", "rates.png", "map.png")
_MOST_FIGURES = 12  # of counterexamples; each config draws its own


def publish(
    experiment: ChallengeExperiment,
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
    findings, shared = [], Shared()
    with progress(len(experiment.cells), "cases") as monitor:
        for cell in experiment.cells:
            findings.append(decide(Case.of(cell, shared)))
            monitor.advance(1)
        monitor.announce("narrowing the boundaries")
        boundaries = boundaries_of(findings, experiment.axes)
    _clear(directory)
    verdicts = [_entry(found, number, directory) for number, found in enumerate(findings, 1)]
    edges = [edge.finding for boundary in boundaries or () for edge in boundary.edges.values()]
    theorems = (found.theorem for found in (*findings, *edges))
    claims = [as_json(theorem) for theorem in theorems if theorem.claims_anything]
    seals.write_report(
        directory / "certificate.json", {"format": FORMAT, "games": [], "challenges": claims}
    )
    table, note = table_of(verdicts)
    _write(directory / "table.md", "<!-- %s -->", tables.as_markdown(table, note))
    _write(directory / "table.tex", "%% %s", tables.as_latex(table, note))
    summaries = None if boundaries is None else [boundary.summary for boundary in boundaries]
    found = {"verdicts": verdicts, "boundaries": summaries}
    seals.write_report(directory / VERDICTS, {"hash": digest, **found})
    if with_figures and experiment.axes:
        from gamecli.challenges.charts import draw_sweep  # matplotlib is slow to import

        draw_sweep(findings, boundaries or [], experiment.axes, directory)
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
        pieces, path = list(written_out(found.case, found.proof)), directory / "proofs" / stem
        _write(path.with_name(f"{stem}.tex"), "%% %s", markup.as_latex(pieces))
        _write(path := path.with_name(f"{stem}.md"), "<!-- %s -->", markup.as_markdown(pieces))
        paths["proof"] = str(path)
    return found.summary | paths | {"reason": found.reason, "settings": dict(cell.settings)}


def _config(found: Finding) -> str:
    assert found.refutation
    witness, cell = found.refutation.witness, found.case.cell
    config = {
        "game": {"label": f"a {found.case.game_class.name} game", **witness.game},
        "algorithm": _plain(cell.algorithm),
        "start": [yaml.safe_load(str(x)) for x in witness.start],
        "iterations": found.refutation.iterations,
    }
    if len(witness.start) == 2 and isinstance(witness, AttractingCycle | ExactOrbit):
        config["figures"] = ["series"]
    plugin = " Give `gamecli run` the rule's --plugin." * any(
        rule.source for rule in cell.algorithm.rules
    )
    text = yaml.safe_dump(
        config, sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )
    claim = f"From this start, xi is proved not to tend to 0: {found.failure}."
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
    """Return a verdict with its rate or its failure."""
    if verdict["rate"]:
        return f"{verdict['verdict']} at {shown(verdict['rate'])}"
    return (
        f"{verdict['verdict']} ({verdict['failure']})" if verdict["failure"] else verdict["verdict"]
    )


def settings_of(verdict: Mapping[str, Any]) -> str:
    """Return a verdict's values on the axes in full, since it is about no nearby value."""
    settings = verdict["settings"]
    return wording.settings(settings, dict.fromkeys(settings, ALL_DIGITS))


def table_of(verdicts: Sequence[Mapping[str, Any]]) -> tuple[tables.Table, str]:
    """Return a table of the algorithms and their settings against the classes, and its note."""
    classes = list(dict.fromkeys(verdict["class"] for verdict in verdicts))
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for verdict in verdicts:
        row = rows.setdefault((verdict["algorithm"], settings_of(verdict)), {})
        row[verdict["class"]] = outcome_of(verdict)
    table = [[*names, *(row.get(name, "") for name in classes)] for names, row in rows.items()]
    header = ["algorithm", "settings", *classes]
    return tables.filled([header, *table]), "A number is the proved rate."
