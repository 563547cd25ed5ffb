"""Reading a results folder. It needs no config, no plugin and no integration."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gamecli.commands import Command
from gamecli.config.entries.starts import Starts, read_starts
from gamecli.datafiles.store import DataStore, stored_data
from gamecli.documents import Entry
from gamecli.errors import InputError
from gamecli.games import Game, read_game
from gamecli.labels import Outcome
from gamecli.numeric import Floats
from gamecli.outcomes.table import PER_LANE
from gamecli.results.folders.swapping import settle
from gamecli.results.manifest import (
    ARRAYS,
    MANIFEST,
    ROWS,
    SUMMARY,
    read_manifest,
    reading,
    starts_name,
)
from gamecli.results.summary import Row, attached, is_detached, with_lists
from gamecli.results.text.listing import listing
from gamecli.results.text.tables import as_html

_LOADABLE = "give a folder that run, sweep or compare wrote"
_ROW_KEYS = {
    Command.RUN: {
        "game",
        "algorithm",
        "start",
        "final",
        "steps",
        "outcome",
        "limit",
        "period",
        "trend",
    },
    Command.SWEEP: {"game", "algorithm", "settings", "starts", "counts", "shares", "attractors"},
    Command.COMPARE: {
        "game",
        "algorithm",
        "settings",
        "evaluations",
        "final",
        "at_edge",
        "products",
        "runs",
    },
}


@dataclass(frozen=True)
class Outline:
    """What an experiment is about, known before it runs and after."""

    command: Command
    config: dict[str, Any]  # resolved
    files: DataStore

    @cached_property
    def games(self) -> dict[str, Game]:
        games = (read_game(Entry.of(game, MANIFEST), self.files) for game in self.config["game"])
        return {game.label: game for game in games}

    @cached_property
    def algorithms(self) -> dict[str, str]:
        """Each label's rule."""
        return {entry["label"]: entry["name"] for entry in self.config["algorithm"]}

    @cached_property
    def measures(self) -> list[str]:
        return [measure["name"] for measure in self.config.get("measures", ())]

    @cached_property
    def axes(self) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in self.config["sweep"].items()}

    @cached_property
    def start_plan(self) -> Starts:
        return read_starts(Entry.of(self.config["start"], MANIFEST), list(self.games.values()))


@dataclass(frozen=True)
class Trajectories:
    """The runs of one algorithm on one game. A run that ended early is padded with NaN."""

    rows: list[Row]
    points: Floats  # (runs, points, variables)
    steps: NDArray[np.int64]  # (runs, points): the index of each iterate
    evaluations: Floats  # (runs, points): gradient evaluations spent by then
    measures: dict[str, Floats]  # (runs, iterates), however thinly the points were recorded

    @cached_property
    def runs(self) -> list[Row]:
        """Their entries in the summary."""
        return [with_lists(row) for row in self.rows]


@dataclass(frozen=True)
class Curves:
    """At each count of evaluations, a run has its last iterate that cost no more."""

    evaluations: Floats
    steps: Floats  # (runs, counts)
    measures: dict[str, Floats]  # likewise
    bests: dict[str, Floats]  # the best of all the iterates so far


@dataclass(frozen=True)
class Results(Outline):
    directory: Path
    manifest: dict[str, Any]
    rows: list[Row]  # the summary, with any long points as arrays
    stamp: tuple[int, ...]  # of the arrays' file, when the summary was read

    def __repr__(self) -> str:
        return f"<Results: {len(self.rows)} {ROWS[self.command]} in {self.directory}>"

    def _repr_html_(self) -> str:
        return as_html(*listing(self))

    @cached_property
    def summary(self) -> list[Row]:
        """`runs`, `cells` or `rows`, as --json prints them."""
        return [with_lists(row) for row in self.rows]

    def starts(self, game: str | None = None, seed: int | None = None) -> Floats:
        """The starts that were run on a game, one a row. The default is the first game."""
        seed = self.config["seed"] if seed is None else seed
        label = game or next(iter(self.games))
        if self.command == Command.RUN:
            numbers = next((rows for (g, _), rows in self.pairs.items() if g == label), [])
            return np.reshape(
                [self.rows[i]["start"] for i in numbers], (-1, self.games[label].size)
            )
        if (
            self.start_plan.is_stored
            and self.command == Command.SWEEP
            and self.manifest["format"] > 1
        ):
            name = starts_name(list(self.games).index(label), seed, self.config["seed"])
            with self._arrays() as arrays:
                return np.asarray(arrays[name])
        return self.start_plan.all(self.games[label], seed)

    @cached_property
    def pairs(self) -> dict[tuple[str, str], list[int]]:
        """The summary's entries for each game and algorithm."""
        pairs: dict[tuple[str, str], list[int]] = {}
        for i, row in enumerate(self.rows):
            pairs.setdefault((row["game"], row["algorithm"]), []).append(i)
        return pairs

    def trajectories(self, algorithm: str | None = None, game: str | None = None) -> Trajectories:
        """A run's arrays, by label. The defaults are the first algorithm and the first game."""
        number, rows = self._pair(Command.RUN, algorithm, game)
        with self._arrays() as arrays:
            points, last = arrays[f"points_{number}"], arrays[f"steps_{number}"]
            evaluations = np.broadcast_to(arrays[f"evaluations_{number}"], points.shape[:2])
            measures = arrays[f"measures_{number}"].transpose(2, 0, 1) if self.measures else ()
        named = dict(zip(self.measures, measures, strict=True))
        steps = np.minimum(np.arange(points.shape[1]) * self.config["record_every"], last[:, None])
        return Trajectories([self.rows[i] for i in rows], points, steps, evaluations, named)

    def curves(self, algorithm: str | None = None, game: str | None = None) -> Curves:
        """A comparison's reported runs, by label, with the same defaults."""
        number = self._pair(Command.COMPARE, algorithm, game)[0]
        with self._arrays() as arrays:
            measures, bests = (
                dict(zip(self.measures, arrays[f"{name}_{number}"].transpose(2, 0, 1), strict=True))
                for name in ("measures", "bests")
            )
            return Curves(arrays["evaluations"], arrays[f"steps_{number}"], measures, bests)

    def _pair(self, command: str, algorithm: str | None, game: str | None) -> tuple[int, list[int]]:
        for number, ((g, a), rows) in enumerate(self.pairs.items()):
            if self.command == command and game in (None, g) and algorithm in (None, a):
                return number, rows
        raise InputError(
            f"{self.directory} holds no such {'trajectories' if command == 'run' else 'curves'}"
        )

    def outcomes(self, cell: int = 0) -> dict[str, NDArray[Any]]:
        """A sweep's `outcome`, `detail`, `step` and `attractor` for each start of one cell."""
        if self.command != Command.SWEEP:
            raise InputError(f"{self.directory} holds no sweep; see its `summary`")
        arrays = self._sweep_arrays
        begin, end = arrays["offsets"][:-1][cell], arrays["offsets"][1:][cell]
        return {name: arrays[name][begin:end] for name in PER_LANE}

    def orbits(self, cell: int) -> list[Floats]:
        """Points on the attractors of a sweep's cell, where they were kept."""
        return [points for place, points in self.orbits_by_place(cell) if place >= 0]

    def orbits_by_place(self, cell: int) -> list[tuple[int, Floats]]:
        """Each with its place in `attractors`, or -1 for an undecided run's last points."""
        arrays, size = self._sweep_arrays, self.games[self.rows[cell]["game"]].size
        own = np.flatnonzero(arrays["orbit_cells"] == cell)
        if "orbit_attractors" in arrays:
            places = arrays["orbit_attractors"][own].tolist()
        else:  # before format 3, they are of the first cycles
            attractors = enumerate(self.rows[cell]["attractors"])
            places = [i for i, found in attractors if found["outcome"] == "cycle"]
        return list(zip(places, arrays["orbits"][own, :, :size], strict=False))

    def check(self) -> None:
        """Raises InputError if the folder no longer holds these results."""
        with reading(path := self.directory / ARRAYS[self.command]):
            if _stamp(path.stat()) != self.stamp or not read_manifest(self.directory)["complete"]:
                raise _replaced(self.directory)

    @cached_property
    def _sweep_arrays(self) -> dict[str, NDArray[Any]]:
        names = ("offsets", *PER_LANE, "orbits", "orbit_cells")
        names += ("orbit_attractors",) * (self.manifest["format"] >= 3)
        with self._arrays() as arrays:
            found = {name: arrays[name] for name in names}
            if np.diff(found["offsets"]).tolist() != [cell["starts"] for cell in self.rows]:
                raise ValueError("it does not match the summary")
        return found

    def _arrays(self) -> AbstractContextManager["_Members"]:
        return _opened(self.directory / ARRAYS[self.command], self.stamp)


@contextmanager
def _opened(path: Path, stamp: tuple[int, ...]) -> Iterator["_Members"]:
    with reading(path), path.open("rb") as file:
        if _stamp(os.fstat(file.fileno())) != stamp:
            raise _replaced(path.parent)
        with zipfile.ZipFile(file) as archive:
            yield _Members(archive)


def _replaced(directory: Path) -> InputError:
    return InputError(f"{directory}: these results have been replaced; load them again")


@dataclass(frozen=True)
class _Members:
    archive: zipfile.ZipFile

    def __getitem__(self, name: str) -> NDArray[Any]:
        """Read to its end, since only then is its checksum tested."""
        with self.archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member)
            if member.read(1):
                raise ValueError("its header is damaged")
        return array


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _no_results(directory: Path) -> InputError:
    problem = "this is a file" if directory.exists() else "there is no such folder"
    problem = f"it has no {MANIFEST}" if directory.is_dir() else problem
    remedy = _LOADABLE
    if inside := sorted(directory.glob(f"*/{SUMMARY}")):
        remedy += f", such as {inside[0].parent}"
    return InputError(f"{directory}: {problem}; {remedy}")


def load(directory: str | Path) -> Results:
    """The finished results of a run, a sweep or a comparison."""
    settle(directory := Path(directory))
    if not (directory / MANIFEST).exists():
        raise _no_results(directory)
    manifest = read_manifest(directory)
    if (command := manifest["command"]) not in ROWS:
        raise InputError(f"{directory}: `gamecli {command}` wrote it; {_LOADABLE}")
    if not manifest["complete"]:
        raise InputError(f"{directory}: these results are unfinished; run the same command again")
    with reading(directory / SUMMARY):
        summary = json.loads((directory / SUMMARY).read_bytes())[ROWS[command]]
        if not all(row.keys() >= _ROW_KEYS[command] for row in summary):
            raise KeyError
        if command == Command.RUN and not {row["outcome"] for row in summary} <= {
            *Outcome.__members__
        }:
            raise KeyError
    with reading(arrays := directory / ARRAYS[command]):
        stamp = _stamp(arrays.stat())

    def member(name: str) -> Floats:
        with _opened(arrays, stamp) as members:
            return members[name]

    with reading(directory / MANIFEST):
        files = stored_data(manifest["data"], member)
    results = Results(
        Command(command), manifest["config"], files, directory, manifest, summary, stamp
    )
    if any(read_manifest(directory)[key] != manifest[key] for key in ("complete", "files")):
        raise _replaced(directory)
    if any(map(is_detached, summary)):
        with results._arrays() as stored:
            numbers = stored["coordinates"]
            results = replace(results, rows=[attached(row, numbers) for row in summary])
    with reading(directory / MANIFEST):
        _ = results.games, results.axes, results.start_plan, results.config["record_every"]
        if not all(g in results.games and a in results.algorithms for g, a in results.pairs):
            raise KeyError
    return results
