"""Deciding all of a challenge's cases. They are stored one by one, and any process may do one."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from gamecli.algorithms import Plugin
from gamecli.certificates.check import as_json
from gamecli.certificates.needs import NotShown
from gamecli.certificates.on_classes.first_order import any_game
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.challenges.boundaries import Change, Side, changes_in, furthest_from
from gamecli.challenges.cases import TRACED_SIZE, Case, Shared
from gamecli.challenges.reports import Report, claim_of, report_of
from gamecli.challenges.routes import decide
from gamecli.commands import Command
from gamecli.config import load
from gamecli.config.load import Assignments
from gamecli.config.sources import Config
from gamecli.errors import InputError, MachineError
from gamecli.experiments.dispatch.backends import Task
from gamecli.experiments.dispatch.processes import processes
from gamecli.experiments.dispatch.resuming import compute_missing, load_json, save_json
from gamecli.progress import Monitor, Progress
from gamecli.results.folders.folder import Folder
from gamecli.results.folders.identity import hash_of, identity_of


@dataclass(frozen=True)
class Source:
    """What a challenge is loaded from."""

    config: Config
    assignments: Assignments = ()
    plugins: Sequence[Plugin] = ()


class Challenge:
    """A challenge's cases. Graphs cannot be pickled, so another process loads the source again."""

    def __init__(self, source: Source) -> None:
        self.source, self._shared = source, Shared()
        self.experiment = load(source.config, Command.CHALLENGE, source.assignments, source.plugins)
        self.identity = identity_of(self.experiment, fingerprints=self._plugin_fingerprints())

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded_again, (self.source, self.identity.hash)

    def report(self, number: int, monitor: Monitor) -> Report:
        return report_of(decide(self._case(number)), number)

    def edge(self, change: Change, side: Side, monitor: Monitor) -> dict[str, Any] | None:
        """Return the value nearest the other side where this verdict holds, and its claim."""
        low, high = (self._case(end.case) for end in change)
        found = furthest_from(side, change, low, high, self.experiment.axes[0])
        return {"value": found.value, "claim": claim_of(found.finding)} if found else None

    def _case(self, number: int) -> Case:
        return Case.of(self.experiment.cells[number], self._shared)

    def _plugin_fingerprints(self) -> list[Any]:
        """Return each plugin's bytecode and its step on a generic game, so that an edit is seen.

        The cells' game only stands in for a class, and is too simple to show every edit of a rule.
        """
        found: list[Any] = []
        cells = self.experiment.cells if self.experiment.plugins else []
        for cell in {(cell.label, cell.algorithm.structure): cell for cell in cells}.values():
            if not (rules := [rule for rule in cell.algorithm.rules if rule.source]):
                continue
            functions = (rule.function for rule in rules if rule.source == "python")
            found += [_described(getattr(function, "__code__", None)) for function in functions]
            for game in (cell.game, any_game(TRACED_SIZE, TRACED_SIZE)):
                with suppress(NotShown, ArithmeticError, InputError):
                    found.append(as_json(Case.of(cell, self._shared).step_on(game).graph()))
        return found


def _described(code: object) -> Any:
    """Return compiled code, or one of its constants, as plain data that any process agrees on."""
    if isinstance(code, CodeType):
        return [code.co_code.hex(), code.co_names, [*map(_described, code.co_consts)]]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)


def _loaded_again(source: Source, expected_hash: str) -> Challenge:
    if (challenge := Challenge(source)).identity.hash != expected_hash:
        raise MachineError("the config or a plugin has changed since the command began")
    return challenge


class Decided(NamedTuple):
    reports: list[Report]  # one for each case
    boundaries: list[dict[str, Any]] | None
    claims: list[Any]  # those of the cases, then those at the boundaries


def decide_all(challenge: Challenge, folder: Folder, jobs: int, progress: Progress) -> Decided:
    """Decide the cases that the folder lacks, and then narrow each change of verdict."""
    experiment, backend = challenge.experiment, processes(jobs, challenge)

    def results(unit: str, works: Iterable[Callable[[Monitor], Any]]) -> list[Any]:
        tasks = [
            (folder.chunk(hash_of([unit, i])[:24]), Task(work, 1)) for i, work in enumerate(works)
        ]
        if tasks:
            with progress(len(tasks), unit) as monitor:
                compute_missing(tasks, save_json, backend, monitor)
        return [load_json(path) for path, _ in tasks]

    numbers = range(len(experiment.cells))
    reports: list[Report] = results(
        "cases", (functools.partial(challenge.report, n) for n in numbers)
    )
    claims = [report["claim"] for report in reports]
    changes = changes_in([report["verdict"] for report in reports], experiment.axes)
    boundaries: dict[Change, dict[str, Any]] = {}
    sides = [(c, side) for c in changes or () for side in c if side.verdict != Conclusion.OPEN]
    edges = results("boundaries", (functools.partial(challenge.edge, *pair) for pair in sides))
    for (change, side), edge in zip(sides, edges, strict=True):
        report = reports[side.case]
        blank = {
            "class": report["verdict"]["class"],
            "algorithm": report["verdict"]["algorithm"],
            "setting": experiment.axes[0].name,
            "proved": None,
            "refuted": None,
        }
        boundaries.setdefault(change, blank)[side.verdict] = edge["value"] if edge else side.value
        claims.append(edge["claim"] if edge else report["claim"])
    return Decided(
        reports,
        None if changes is None else list(boundaries.values()),
        [claim for claim in claims if claim],
    )
