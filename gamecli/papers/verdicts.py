"""Reading the claims, and reaching a verdict on each. docs/papers.md describes their form."""

import fnmatch
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gamecli.commands import Command
from gamecli.documents import Entry, read_file
from gamecli.errors import InputError, unknown
from gamecli.experiments.dispatch.resuming import stored_or_computed
from gamecli.papers.checks import Fields, Finding, findings
from gamecli.papers.scope import SCOPE_KEYS, Scope
from gamecli.progress import Progress, silent
from gamecli.results.folders import files
from gamecli.results.folders.folder import Folder, hold_folder
from gamecli.results.folders.identity import Identity, hash_of
from gamecli.results.manifest import FINDINGS

CLAIMS = Path(__file__).with_name("claims")
CAVEAT = (
    "The claims come from machine transcriptions of the papers, so a misprint may be the "
    "transcription's. Proofs are about exact real arithmetic."
)
_PROOFS = ("check", "counterexample", "correction")
_KEYS = ("printed", "record", "found", "theorem", "each", *_PROOFS, *SCOPE_KEYS)
_WEAKEST_FIRST = ("numerical", "interval", "exact")
_NOTES_SHOWN = 3


@dataclass(frozen=True)
class Claim:
    id: str
    fields: Fields
    scope: Scope

    def text(self, key: str) -> str | None:
        """A field, with {game} and {algorithm} filled in."""
        if key not in self.fields:
            return None
        names = {k: self.scope.text(k) for k in ("game", "algorithm") if k in self.scope.settings}
        return self.fields[key].text().format(**names)


def read_claims(folder: Path = CLAIMS) -> Iterator[Claim]:
    for path in sorted(folder.glob("*.yaml")):
        top = read_file(path).fields(["claims", "shared", "formulas", *SCOPE_KEYS])
        for name, entry in top["claims"].mapping().items():
            fields = entry.fields(_KEYS)
            each = (
                {k: v.items() for k, v in fields["each"].fields(SCOPE_KEYS).items()}
                if "each" in fields
                else {}
            )
            for values in itertools.product(*each.values()):
                own: dict[str, Entry] = fields | dict(zip(each, values, strict=True))
                names = {
                    key: value.text().replace("_", "-")
                    for key, value in zip(each, values, strict=True)
                }
                scope = Scope().within(top).within(own)
                if "formulas" in top and "game" in scope.settings:
                    own["premise"] = top["formulas"].mapping()[scope.text("game")]
                yield Claim(name.format(**names), own, scope)


def select(patterns: Sequence[str]) -> list[Claim]:
    """A pattern is a glob on ids. With no wildcard it is an id, or the start of ids, or a part."""
    claims = list(read_claims())
    ids, chosen = [claim.id for claim in claims], set()
    for pattern in (p.strip().lower() for patterns in patterns for p in patterns.split(",")):
        globs = [pattern, f"{pattern.rstrip('-')}-*", f"*{pattern}*"]
        if not (found := next(filter(None, (fnmatch.filter(ids, glob) for glob in globs)), None)):
            raise InputError(f"--only: {unknown('claim', pattern, ids)}")
        chosen.update(found)
    return [claim for claim in claims if claim.id in chosen or not patterns]


def verify(claims: Sequence[Claim], progress: Progress = silent) -> list[dict[str, Any]]:
    found = []
    with progress(len(claims), "claims") as monitor:
        for claim in claims:
            found.append(verdict_on(claim))
            monitor.advance(1)
    return found


def verify_into(
    directory: Path, patterns: Sequence[str], force: bool, progress: Progress
) -> list[dict[str, Any]]:
    """Check the selected claims that the folder lacks, and return all their verdicts."""
    claims, options = select(patterns), {"only": list(patterns)}
    identity = Identity(Command.VERIFY, hash_of(["claims", options]), config={}, options=options)
    with hold_folder(identity, directory, force) as folder:
        if not folder.is_complete:
            found = _verify_in_chunks(claims, folder, progress)
            with folder.staging() as stage:
                files.write_json(stage / FINDINGS, {"claims": found}, indent=1)
        return list(folder.read_json(FINDINGS)["claims"])


def _verify_in_chunks(
    claims: Sequence[Claim], folder: Folder, progress: Progress
) -> list[dict[str, Any]]:
    found = []
    with progress(len(claims), "claims") as monitor:
        for claim in claims:
            path = folder.chunk(hash_of(claim.id)[:24])
            count = monitor.skip if path.exists() else monitor.advance
            found.append(stored_or_computed(path, functools.partial(verdict_on, claim)))
            count(1)
    return found


def verdict_on(claim: Claim) -> dict[str, Any]:
    """The verdict comes from the checks alone. The record is only compared with it."""
    check, against, correction, premise = (
        list(findings(claim.fields[key], claim.scope)) if key in claim.fields else []
        for key in (*_PROOFS, "premise")
    )
    refuting = [f for f in check if f.holds is False]
    unproved = [f for f in [*premise, *against, *correction] if not f.holds]
    measured = claim.scope.measurements
    found, witness = claim.text("found"), None
    if check and all(f.holds for f in check) and not (against or unproved):
        verdict, used = "holds", check
        found = found or (None if measured else _notes(check))
    elif (refuting or (against and not check)) and not unproved:
        verdict, used = "erratum", [*refuting[:1], *against, *correction]
        witness = _notes(refuting[:1] or against)
        found = found if correction else None
    else:
        verdict, used = "unchecked", []
        if open_ := unproved or [f for f in check if f.holds is None] or against:
            found = f"could not prove: {open_[0].note}"
    recorded = claim.text("record") or "holds"
    return {
        "id": claim.id,
        "verdict": verdict,
        "method": next((m for m in _WEAKEST_FIRST if any(f.method == m for f in used)), None),
        "printed": claim.text("printed"),
        "found": " ".join(filter(None, [found, measured and f"Measured: {measured.description}."]))
        or None,
        "witness": witness,
        "theorem": claim.text("theorem") if verdict == "erratum" else None,
        "recorded": recorded,
    }


def _notes(used: list[Finding]) -> str:
    notes = list(dict.fromkeys(finding.note for finding in used))
    more = len(notes) - _NOTES_SHOWN
    return "; ".join(notes[:_NOTES_SHOWN]) + f"; and {more} more" * (more > 0)


def tally(claims: Sequence[dict[str, Any]]) -> str:
    counts = Counter(claim["verdict"] for claim in claims)
    return (
        f"Claims: {counts['holds']} hold, {counts['erratum']} with errata, "
        f"{counts['unchecked']} unchecked."
    )
