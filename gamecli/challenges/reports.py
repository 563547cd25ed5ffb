"""All that is stored of one case: its verdict, its claim, and its proof or counterexample."""

from dataclasses import replace
from typing import Any, TypedDict

import yaml

from gamecli.algorithms import Algorithm
from gamecli.certificates.check import as_json
from gamecli.certificates.numbers import written
from gamecli.certificates.on_classes.counterexamples import AttractingCycle, ExactOrbit
from gamecli.challenges.cases import Finding
from gamecli.challenges.written_proofs import markup
from gamecli.challenges.written_proofs.theorems import written_out
from gamecli.results.folders import files


class Report(TypedDict):
    verdict: dict[str, Any]  # as --json prints it, but with paths from the results' folder
    claim: Any  # for the certificate; None if nothing was shown
    files: dict[str, str]  # the text at each path


def report_of(found: Finding, number: int) -> Report:
    """Return the report of the case at this place, counted from 0."""
    cell, paths, texts = found.case.cell, dict.fromkeys(("config", "proof")), {}
    stem = f"{number + 1}-{files.slug(cell.label)}-{files.slug(cell.game.label)}"
    if found.refutation:
        paths["config"] = name = f"counterexamples/{stem}.yaml"
        texts[name] = _config(found)
    if found.proof:
        pieces = list(written_out(found.case, found.proof))
        paths["proof"] = name = f"proofs/{stem}.md"
        texts[name] = markup.as_markdown(pieces)
        texts[f"proofs/{stem}.tex"] = markup.as_latex(pieces)
    verdict = found.summary | paths | {"reason": found.reason, "settings": dict(cell.settings)}
    return Report(verdict=verdict, claim=claim_of(found), files=texts)


def claim_of(found: Finding) -> Any:
    """Return the finding's entry in a certificate, or None if it claims nothing."""
    return as_json(found.theorem) if found.theorem.claims_anything else None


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
