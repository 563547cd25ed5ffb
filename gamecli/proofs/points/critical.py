"""A game's critical points, and what kind each is."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from flint import arb, arb_mat

from gamecli.certificates.on_games.points import Point, exact_xi, residual_of
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, exact
from gamecli.exact.matrices import is_positive
from gamecli.exact.ranges import Range
from gamecli.exact.rewriting import knowing, unguarded
from gamecli.games import Game
from gamecli.games.constraints import Ball as Disc
from gamecli.games.constraints import Interval, Simplex
from gamecli.games.curvature import Curvature, Verdicts
from gamecli.programs.ir.graph import combined, substitute, walk
from gamecli.programs.ir.nodes import ZERO, symbol
from gamecli.programs.passes.derivatives import partials_of
from gamecli.programs.tracing.pieces import vector
from gamecli.proofs.forms import attracts
from gamecli.proofs.points.equilibria import equilibria, has_continuum, payoffs_of
from gamecli.proofs.points.roots import find_zeros
from gamecli.proofs.points.simplices import zeros_on_simplices
from gamecli.proofs.points.zeros import Root, Zeros, exact_region

SENSES = ("S", "H", "H_d")


@functools.lru_cache(maxsize=1)
def _xi_and_hessian(game: Game) -> Enclosure:
    """And last the losses, which may jump where xi is smooth."""
    xi, formulas = exact_xi(game), substitute(game.formulas, game.exact_parameters())
    hessian = partials_of(xi, game.z)
    return Enclosure(game.z, [*hessian, *xi, *formulas])


def critical_points(game: Game, region: Sequence[Range], seconds: float) -> Zeros:
    """The zeros of xi in the region. Under constraints, those of z - P(z - xi)."""
    field = exact_xi(game)
    if not game.is_projected:
        return find_zeros(field, list(game.z), region, seconds)
    if payoffs := payoffs_of(game):
        corners = equilibria(*payoffs)
        zeros = Zeros(
            [], [[(0.0, 1.0)] * game.size] * has_continuum(corners), has_continuum(corners)
        )
        for x, y in corners:
            zeros.add(Root([*map(exact, x + y)], x + y), exact_region(region))
        return zeros
    if game.constraint and game.constraint.is_simplices:
        return zeros_on_simplices(game, field, region, seconds)
    residual = residual_of(game, game.project_entries)
    hull = game.constraint.hull if game.constraint else region
    overlap = [(max(a, c), min(b, d)) for (a, b), (c, d) in zip(region, hull, strict=True)]
    if any(low > high for low, high in overlap):
        return Zeros()
    return find_zeros(residual, list(game.z), overlap, seconds)


class Face(NamedTuple):
    """How one player can move without pressing on a constraint."""

    along: list[Any]  # directions in which the constraints are neither met nor left
    perhaps: list[Any]  # and those that leave one which may bear no force
    bend: Ball  # what a ball's boundary adds to the curvature


@dataclass(frozen=True)
class CriticalPoint(Point):
    @staticmethod
    def of(game: Game, root: Root) -> "CriticalPoint":
        return CriticalPoint(game, root.balls, root.exact)

    @property
    def coordinates(self) -> list[float]:
        return Root(list(self.balls), self.exact).point

    @cached_property
    def faces(self) -> list[Face] | None:
        """For each player. None under penalties, and on the boundary of an l1 ball."""
        faces = [self._face(range(own.start, own.stop)) for own in self.game.players]
        return None if self.game.penalties or None in faces else cast(list[Face], faces)

    def _face(self, own: range) -> Face | None:
        axes = np.eye(self.game.size).astype(object)
        along, perhaps, bend = [axes[i] for i in own if self.is_inside(i)], [], arb(0)
        for part, kind in self.parts:
            if not (entries := [i for i in part if i in own and not self.is_inside(i)]):
                continue
            if isinstance(kind, Interval):
                perhaps += [axes[i] for i in entries if not (self.xi[i] > 0 or self.xi[i] < 0)]
            elif isinstance(kind, Simplex):
                first, *others = dict(self.supports)[part]
                along += [axes[i] - axes[first] for i in others]
                unused = (i for i in part if i != first and i not in others)
                perhaps += [axes[i] - axes[first] for i in unused if not self.is_slack(i)]
            else:
                z, pivot = self.nearby, max(entries, key=lambda i: abs(float(self.nearby[i])))
                bend = -self.xi[pivot] / z[pivot]
                if not (isinstance(kind, Disc) and bend > 0 and len(entries) == len(own)):
                    return None
                along += [axes[i] * z[pivot] - axes[pivot] * z[i] for i in entries if i != pivot]
        return Face(along, perhaps, bend)

    @cached_property
    def directions(self) -> matrices.Matrix | None:
        """Columns, along any sum of which a run can start on one side of the point or the other."""
        axes = np.eye(self.game.size)
        columns = [axes[i] for i in range(self.game.size) if self.is_inside(i)]
        columns += [axes[i] - axes[used[0]] for _, used in self.supports for i in used[1:]]
        balls = (part for part, own in self.parts if isinstance(own, Disc))
        columns += [axes[i] for part in balls for i in part if not self.is_inside(i)]
        return arb_mat(np.transpose(columns).tolist()) if columns else None

    @cached_property
    def hessian(self) -> matrices.Matrix | None:
        """None on a kink or a jump."""
        values = _xi_and_hessian(self.game)(self.nearby)
        if values.open or not values.is_finite:
            return None
        return matrices.square(values.outputs[: self.game.size**2])

    def spectrum(self) -> list[list[float]] | None:
        """H's eigenvalues as [real, imaginary]. These alone are floats, not proofs."""
        if self.hessian is None or not np.isfinite(H := matrices.midpoints(self.hessian)).all():
            return None
        values = np.sort_complex(np.linalg.eigvals(np.where(abs(H) < 1e-30 * abs(H).max(), 0, H)))
        return [[value.real + 0.0, value.imag + 0.0] for value in values.tolist()]

    def kind(self) -> str | None:
        if self.hessian is None or not self.is_interior:
            return None
        return str(matrices.curvature(self.hessian).kind()) or None

    def saddle_senses(self) -> dict[str, bool | None]:
        """Whether S, H and H_d each have an eigenvalue with a negative real part."""
        if (H := self.hessian) is None or not self.is_interior:
            return dict.fromkeys(SENSES)
        own = _truth(min(self._by_player(Curvature.own, with_doubts=False)))
        senses = {"S": is_positive(H), "H": attracts([-H], discrete=False), "H_d": own}
        return {
            name: None if positive is None else not positive for name, positive in senses.items()
        }

    def is_nash(self) -> bool | None:
        if self.hessian is None or not self.faces or self.game.losses is None:
            return None
        if any(map(self._is_flat_for, range(len(self.faces)))):
            return False
        if min(self._by_player(Curvature.own, with_doubts=True)) > 0:
            return True
        return False if min(self._by_player(Curvature.own, with_doubts=False)) < 0 else None

    def is_minimax(self) -> bool | None:
        if self.hessian is None or not self.faces or not self.game.is_minmax:
            return None
        if self._is_flat_for(1):
            return False
        is_shared = self.game.constraint and self.game.constraint.radius and not self.is_interior
        if is_shared or any(face.perhaps for face in self.faces):
            return None
        curvature, (x, y) = self._on_faces(with_doubts=False)
        return _truth(curvature.minimax(x, y))

    def _by_player(self, test: Any, with_doubts: bool) -> list[Verdicts]:
        curvature, players = self._on_faces(with_doubts)
        return [test(curvature, rows) for rows in players]

    def _on_faces(self, with_doubts: bool) -> tuple[Curvature, list[list[int]]]:
        """H along the faces, and each player's directions among those."""
        assert self.faces and self.hessian is not None
        own = [face.along + face.perhaps * with_doubts for face in self.faces]
        H = arb_mat(self.hessian)
        for face, player in zip(self.faces, self.game.players, strict=True):
            for i in range(player.start, player.stop):
                H[i, i] += face.bend
        rows = arb_mat([list(row) for rows in own for row in rows] or [[0] * self.game.size])
        ends = itertools.pairwise(itertools.accumulate(map(len, own), initial=0))
        return matrices.curvature(rows * H * rows.transpose()), [
            list(range(*pair)) for pair in ends
        ]

    def _is_flat_for(self, player: int) -> bool:
        """Whether its loss is constant along a feasible line, so that no minimum is strict."""
        assert self.faces
        face, z, own = self.faces[player], self.game.z, self.game.players[player]
        xi, length = vector(map(unguarded, exact_xi(self.game))), symbol("length")
        if face.bend > 0:
            return False
        if face.along and set(z[own]).isdisjoint(walk(xi[own])):
            return True  # it is linear in the player's own variables
        for way in map(vector, face.along + face.perhaps) if self.exact else ():
            line = {x: self.values[x] + length * d for x, d in zip(z, way, strict=True)}
            if combined(knowing([(way * xi).sum()], line)[0]) is ZERO:
                return True
        return False


def _truth(verdict: Verdicts) -> bool | None:
    return bool(verdict > 0) if verdict else None
