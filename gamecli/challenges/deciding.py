"""Deciding all of a challenge's cases. They are stored one by one, and any process may do one."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from types import CodeType
from typing import NamedTuple, TypeAlias, TypedDict, TypeVar

from gamecli.algorithms import Plugin
from gamecli.algorithms.formal_steps import step_on_class
from gamecli.certificates.check import as_json
from gamecli.certificates.needs import NotShown
from gamecli.certificates.on_classes.first_order import placeholder_game
from gamecli.certificates.on_classes.theorems import Conclusion
from gamecli.challenges.boundaries import (
    SweepPoint,
    VerdictChange,
    bisect_from_side,
    verdict_changes,
)
from gamecli.challenges.cases import TRACED_PLAYER_SIZE, Case, TraceCache
from gamecli.challenges.design.designer import Designer, SearchResult
from gamecli.challenges.reports import CaseReport, case_report, certificate_claim
from gamecli.commands import Command
from gamecli.config import load
from gamecli.config.load import Assignments
from gamecli.config.sources import Config
from gamecli.errors import InputError, MachineError
from gamecli.experiments.dispatch.backends import Backend, Task
from gamecli.experiments.dispatch.processes import process_backend
from gamecli.experiments.dispatch.resuming import compute_missing, load_json, save_json
from gamecli.json_types import JsonObject
from gamecli.progress import Monitor, MonitorFactory
from gamecli.results.folders.folder import Folder
from gamecli.results.folders.identity import hash_of, identity_of

_Result = TypeVar("_Result")
_Reloader: TypeAlias = Callable[["ChallengeSource", str], "Challenge"]

# The number of hexadecimal digits in the name of a stored chunk of work.
_CHUNK_NAME_LENGTH = 24
_RANGE_KEYS = ("ranges", "ranges_reason", "ranges_proof")  # of a verdict


@dataclass(frozen=True)
class ChallengeSource:
    """The inputs from which a challenge is loaded: its config, `--set` overrides and plugins."""

    config: Config
    assignments: Assignments = ()
    plugins: Sequence[Plugin] = ()


class EdgeReport(TypedDict):
    """The stored result of a bisection from one side of a change of verdict."""

    value: float  # the furthest value on the axis at which that side's verdict was shown
    claim: JsonObject | None  # the certificate's claim at that value


class Challenge:
    """A loaded challenge, whose cases can be decided one by one in any process."""

    def __init__(self, source: ChallengeSource) -> None:
        """Load a challenge's config, and compute the hash that identifies its stored results."""
        self.source = source
        self._cache = TraceCache()
        self._designers: dict[int, Designer] = {}
        self.experiment = load(source.config, Command.CHALLENGE, source.assignments, source.plugins)
        self.identity = identity_of(self.experiment, fingerprints=self._plugin_fingerprints())

    def __reduce__(self) -> tuple[_Reloader, tuple[ChallengeSource, str]]:
        """Pickle the challenge as its source and its hash, for another process to load afresh.

        The loaded challenge holds expression graphs, which cannot be pickled.
        """
        return _reload_challenge, (self.source, self.identity.hash)

    def designer(self, case_index: int) -> Designer:
        """Return the search for the best settings of one case. The latest is kept for reuse."""
        if case_index not in self._designers:
            designer = Designer(self._case_at(case_index), self.experiment.asked)
            self._designers = {case_index: designer}
        return self._designers[case_index]

    def search_design(self, case_index: int, start_number: int, monitor: Monitor) -> SearchResult:
        """Search for a case's best settings from one start. The `monitor` is unused."""
        return self.designer(case_index).search_from(start_number)

    def decide_case(
        self, case_index: int, searched: list[SearchResult], monitor: Monitor
    ) -> CaseReport:
        """Seek a proof or a counterexample for one case, and return all that is stored of it.

        A case is one rule, at fixed settings, against one class of games. If some settings are
        designed, `searched` has the results of the searches. The progress `monitor` is unused, but
        every task is called with one.
        """
        case, asked = self._case_at(case_index), self.experiment.asked
        if self.case_that_proves_ranges(case_index) != case_index:
            asked = replace(asked, over=None)
        if not searched:
            return case_report(case, asked, case_index)
        designer = self.designer(case_index)
        numbers = designer.best_numbers(searched)
        designed_case = designer.space.case_at(case, numbers)
        return case_report(designed_case, asked, case_index, designer.space.as_settings(numbers))

    def case_that_proves_ranges(self, case_index: int) -> int:
        """Return the first of the cases that differ from this one only in the setting of `over`.

        Such cases share their ranges, unless their other settings are designed.
        """
        axes, asked = self.experiment.axes, self.experiment.asked
        stride = 1  # the distance between cases that are neighbours on an axis
        for axis in reversed(axes):  # The last axis varies fastest.
            if asked.over and not asked.design and axis.setting == asked.over.setting:
                return case_index - stride * (case_index // stride % len(axis.values))
            stride *= len(axis.values)
        return case_index

    def bisect_change(
        self, change: VerdictChange, side: SweepPoint, monitor: Monitor
    ) -> EdgeReport | None:
        """Bisect between two neighbouring values of the sweep whose verdicts differ.

        A verdict is proved, refuted or open. `change` has the two values, and `side` is the one
        whose verdict is to be extended. Return the value nearest to the other end at which that
        verdict is still shown, with its claim for the certificate. Return None if bisection gets no
        further than `side` itself. The progress `monitor` is unused, but every task is called with
        one.
        """
        low_case = self._case_at(change.low.case_index)
        high_case = self._case_at(change.high.case_index)
        edge = bisect_from_side(side, change, low_case, high_case, self.experiment.axes[0])
        if edge is None:
            return None
        return EdgeReport(value=edge.value, claim=certificate_claim(edge.finding))

    def _case_at(self, case_index: int) -> Case:
        """Return the rule, settings and class of the config's cell at this index, as a case."""
        return Case.of(self.experiment.cells[case_index], self._cache)

    def _plugin_fingerprints(self) -> list[object]:
        """Return plain data that changes when a plugin is edited, so that no stale result is used.

        It has the bytecode of each rule that was passed as a Python function, and the traced step
        of every algorithm that uses a plugin. The step is traced on the cell's game and also on a
        larger one, since the cell's only stands in for a class, and is too simple to show every
        edit. A step that cannot be traced is left out.
        """
        if not self.experiment.plugins:
            return []
        distinct_cells = {
            (cell.label, cell.algorithm.structure): cell for cell in self.experiment.cells
        }
        fingerprints: list[object] = []
        for cell in distinct_cells.values():
            plugin_rules = [rule for rule in cell.algorithm.rules if rule.source]
            if not plugin_rules:
                continue
            for rule in plugin_rules:
                if rule.source == "python":  # Any other source is the hash of the plugin's file.
                    code = getattr(rule.function, "__code__", None)
                    fingerprints.append(_code_fingerprint(code))
            for game in (cell.game, placeholder_game(TRACED_PLAYER_SIZE, TRACED_PLAYER_SIZE)):
                with suppress(NotShown, ArithmeticError, InputError):
                    step = Case.of(cell, self._cache).step_on(game)
                    fingerprints.append(as_json(step.as_graph()))
            for is_constrained, has_noise in itertools.product((False, True), repeat=2):
                with suppress(NotShown, ArithmeticError, InputError):
                    step = step_on_class(is_constrained, cell.algorithm, has_noise)
                    fingerprints.append(as_json(step.as_graph()))
        return fingerprints


def _code_fingerprint(code: object) -> object:
    """Return a Python code object, or one of its constants, as plain data for hashing.

    Every process must get the same data. So a code object, whose repr holds its address, becomes
    its bytecode, names and constants; and a frozenset, whose order depends on the hash seed, is
    sorted.
    """
    if isinstance(code, CodeType):
        constants = [_code_fingerprint(constant) for constant in code.co_consts]
        return [code.co_code.hex(), code.co_names, constants]
    if isinstance(code, frozenset):
        return sorted(map(repr, code))
    return repr(code)


def _reload_challenge(source: ChallengeSource, expected_hash: str) -> Challenge:
    """Load a challenge again in a worker process, as the way to unpickle it.

    Raise `MachineError` if it no longer has the hash that it had in the process that sent it.
    """
    challenge = Challenge(source)
    if challenge.identity.hash != expected_hash:
        raise MachineError("the config or a plugin has changed since the command began")
    return challenge


class ChallengeResults(NamedTuple):
    """A decided challenge as plain data: its cases' reports, its boundaries and its claims."""

    reports: list[CaseReport]  # one for each case
    # One for each change of verdict, or None if verdicts change but not along one axis of numbers.
    boundaries: list[JsonObject] | None
    claims: list[JsonObject]  # for the certificate: the cases', then those at the boundaries


def decide_all(
    challenge: Challenge, folder: Folder, jobs: int, progress: MonitorFactory
) -> ChallengeResults:
    """Decide every case of a challenge, and then narrow each change of verdict along its sweep.

    A case is one rule against one class of games. The work is shared among `jobs` processes. Each
    result is stored in the folder once it is ready, and what the folder already has is not done
    again. Any design's searches come first. A change of verdict is bisected from each side that is
    not open, and its boundary says how far that side was "proved" or "refuted".
    """
    experiment = challenge.experiment
    backend = process_backend(jobs, challenge)
    case_indices = range(len(experiment.cells))
    designed = case_indices if experiment.asked.design else ()
    starts = [(i, start) for i in designed for start in range(challenge.designer(i).start_count)]
    search_work = [functools.partial(challenge.search_design, *start) for start in starts]
    searched: list[list[SearchResult]] = [[] for _ in case_indices]
    all_results = _run_resumably("starts", search_work, folder, backend, progress)
    for (i, _), result in zip(starts, all_results, strict=True):
        searched[i].append(result)
    case_work = [functools.partial(challenge.decide_case, i, searched[i]) for i in case_indices]
    reports = _run_resumably("cases", case_work, folder, backend, progress)
    for i, report in enumerate(reports):
        source = reports[challenge.case_that_proves_ranges(i)]["verdict"]
        report["verdict"] |= {key: source[key] for key in _RANGE_KEYS}
    claims = [report["claim"] for report in reports]

    changes = verdict_changes([report["verdict"] for report in reports], experiment.axes)
    if changes and starts:
        changes = None  # Neighbours differ in their designed settings too, so none is bisected.
    decided_sides = [
        (change, side)
        for change in changes or ()
        for side in (change.low, change.high)
        if side.verdict != Conclusion.OPEN
    ]
    edge_work = [
        functools.partial(challenge.bisect_change, change, side) for change, side in decided_sides
    ]
    edges = _run_resumably("boundaries", edge_work, folder, backend, progress)

    boundaries: dict[VerdictChange, JsonObject] = {}
    for (change, side), edge in zip(decided_sides, edges, strict=True):
        report = reports[side.case_index]
        if edge is None:  # The bisection got no further than the sweep's own value.
            edge = EdgeReport(value=side.value, claim=report["claim"])
        if change not in boundaries:
            boundaries[change] = {
                "class": report["verdict"]["class"],
                "algorithm": report["verdict"]["algorithm"],
                "setting": experiment.axes[0].name,
                "proved": None,
                "refuted": None,
            }
        boundaries[change][side.verdict] = edge["value"]
        claims.append(edge["claim"])
    return ChallengeResults(
        reports=reports,
        boundaries=None if changes is None else list(boundaries.values()),
        claims=[claim for claim in claims if claim],
    )


def _run_resumably(
    stage: str,
    functions: Iterable[Callable[[Monitor], _Result]],
    folder: Folder,
    backend: Backend,
    progress: MonitorFactory,
) -> list[_Result]:
    """Return each function's result in order, calling only those whose results the folder lacks.

    The backend makes the calls, and each result is stored as a JSON file as soon as it is ready. A
    file is named by the `stage`, such as "cases", and the function's position, so the order must be
    the same when the command resumes. The stage is also the unit that the progress bar shows.
    """
    tasks = []
    for i, function in enumerate(functions):
        path = folder.chunk_path(hash_of([stage, i])[:_CHUNK_NAME_LENGTH])
        tasks.append((path, Task(function, 1)))
    if tasks:
        with progress(len(tasks), stage) as monitor:
            compute_missing(tasks, save_json, backend, monitor)
    return [load_json(path) for path, _ in tasks]
