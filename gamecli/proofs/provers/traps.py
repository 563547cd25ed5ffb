"""A ring round a cycle that a rule never leaves, and in which it never rests."""

from collections.abc import Iterator

import numpy as np

from gamecli.certificates.maps import Map
from gamecli.certificates.needs import NotShown, demand
from gamecli.certificates.numbers import shown
from gamecli.certificates.on_games.traps import Trap
from gamecli.proofs.provers import Json, Prover, Subject
from gamecli.proofs.traps.cycles import STARTS_OF_EACH_KIND, trap_round_a_cycle


def _search(subject: Subject) -> Trap:
    cell, experiment = subject.cell, subject.experiment
    demand(cell.game.size == 2, "traps are for games of two variables")
    demand(not cell.algorithm.average, "a mean may converge in a ring that the iterates go round")
    starts = next(experiment.starts.blocks(cell.game, experiment.seed, STARTS_OF_EACH_KIND))
    places = np.reshape([root.point for root in subject.zeros.roots], (-1, 2))
    update = Map.of(subject.step, cell.game)
    if trap := trap_round_a_cycle(cell, update, starts, places, subject.region):
        return trap
    raise NotShown("no cycle was found, or no ring round one was proved")


def _sentences(label: str, place: str, trap: Json, game: Json) -> Iterator[str]:
    ring = f"{trap['shape']} about ({', '.join(map(shown, trap['centre']))})"
    if trap["inner"]:
        ring += f", from {shown(trap['inner'])} to {shown(trap['outer'])}"
    if "bound" in trap:
        ring += f", for z + {shown(trap['shift'])} m with max abs(m) <= {shown(trap['bound'])}"
    yield f"trap for {label}: {ring}. A run in it stays, and does not converge."


PROVER = Prover("traps", False, _search, Trap.as_json, Trap.as_json, _sentences)
