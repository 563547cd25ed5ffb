"""A game's critical points, and what kind each is."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import arb, arb_mat

from gamecli.formulas import guarded
from gamecli.games import Game
from gamecli.games.constraints import Ball as Disc
from gamecli.games.constraints import Interval, Simplex
from gamecli.games.curvature import Curvature, Verdicts
from gamecli.programs.derivatives import jacobian
from gamecli.programs.graph import substitute
from gamecli.programs.nodes import ZERO, Node, constant, lift, split
from gamecli.programs.vectors import vector
from gamecli.proofs import matrices
from gamecli.proofs.balls import Ball, Enclosure, as_typed
from gamecli.proofs.matrices import is_positive
from gamecli.proofs.ranges import Range
from gamecli.proofs.rewriting import difference, exact_form, knowing, unguarded
from gamecli.proofs.roots import Root, Zeros, find_zeros
from gamecli.proofs.simplices import zeros_on_simplices

SENSES = ("S", "H", "H_d")


@functools.lru_cache(maxsize=1)  # every critical point of a game asks for the same graphs
def exact_xi(game: Game) -> list[Node]:
    return exact_form(substitute(game.xi, game.exact_parameters()))


@functools.lru_cache(maxsize=1)
def _xi_and_hessian(game: Game) -> Enclosure:
    """And last the losses, which may jump where xi is smooth."""
    xi, formulas = exact_xi(game), substitute(game.formulas, game.exact_parameters())
    hessian = [entry for row in jacobian(xi, game.z) for entry in row]
    return Enclosure(game.z, [*hessian, *xi, *formulas])


def critical_points(game: Game, region: Sequence[Range], seconds: float) -> Zeros:
    """The zeros of xi in the region. Under constraints, those of z - P(z - xi)."""
    field = exact_xi(game)
    if not game.is_projected:
        return find_zeros(field, list(game.z), region, seconds)
    if game.constraint and game.constraint.is_simplices:
        return zeros_on_simplices(game, field, region, seconds)
    moved = game.project(game.z - vector(map(unguarded, field)), 1)
    residual = substitute(
        guarded(map(difference, moved, game.z), game.domain), game.exact_parameters()
    )
    hull = game.constraint.hull if game.constraint else region
    overlap = [(max(a, c), min(b, d)) for (a, b), (c, d) in zip(region, hull, strict=True)]
    if any(low > high for low, high in overlap):
        return Zeros()
    return find_zeros(residual, list(game.z), overlap, seconds)


@dataclass(frozen=True)
class CriticalPoint:
    game: Game
    root: Root

    @cached_property
    def nearby(self) -> list[Ball]:
        """A box with the point in its interior."""
        return [ball + arb(0, 2.0**-160 * (abs(float(ball)) or 1e-9)) for ball in self.root.balls]

    @cached_property
    def held(self) -> dict[int, Node] | None:
        """The variables that a bound holds against a force, with their values.

        None where the constraints are active in any other way.
        """
        game, held = self.game, {}
        if game.penalties:
            return None
        if game.constraint and game.constraint.is_box:
            xi = Enclosure(game.z, exact_xi(game))(self.nearby).outputs
            for i, (low, high) in enumerate(game.constraint.hull):
                if xi[i] > 0 or xi[i] < 0:
                    held[i] = lift(low if xi[i] > 0 else high)
                elif not (as_typed(low) < self.nearby[i] < as_typed(high)):
                    return None
            return held
        if game.constraint and (radius := game.constraint.radius):
            return held if sum(x * x for x in self.nearby) < as_typed(radius) ** 2 else None
        return None if game.constraint else held

    @cached_property
    def directions(self) -> matrices.Matrix | None:
        """Columns, along any sum of which a run can start on one side of the point or the other."""
        axes, constraint = np.eye(self.game.size), self.game.constraint
        hull = constraint.hull if constraint else []
        columns = [] if constraint else list(axes)
        for part, own in constraint.parts if constraint else ():
            entries = range(part.start, part.stop)
            if isinstance(own, Simplex):
                used = [i for i in entries if self.nearby[i] > 0]
                columns += [axes[i] - axes[used[0]] for i in used[1:]]
            elif isinstance(own, Interval):
                columns += [
                    axes[i]
                    for i in entries
                    if as_typed(hull[i][0]) < self.nearby[i] < as_typed(hull[i][1])
                ]
            elif isinstance(own, Disc) or sum(abs(x) for x in self.nearby[part]) < as_typed(
                own.radius
            ):
                columns += list(axes[part])
        return arb_mat(np.transpose(columns).tolist()) if columns else None

    @cached_property
    def facts(self) -> dict[Node, Node]:
        """Nodes whose exact values at the point are known."""
        if self.root.exact:
            return dict(zip(self.game.z, map(constant, self.root.exact), strict=True))
        if self.held is None:
            return {}
        facts = {self.game.z[i]: bound for i, bound in self.held.items()}
        field = [e for i, e in enumerate(exact_xi(self.game)) if i not in self.held]
        for _ in range(3):  # knowing one to be zero can change the form of the others
            field = [*field, *knowing(field, facts)][-2 * self.game.size :]
            cores = (split(part)[1] for entry in field for part in (entry, unguarded(entry)))
            facts |= {core: ZERO for core in cores if core.op != "constant"}
        return facts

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

    @cached_property
    def curvature(self) -> Curvature | None:
        """None on a kink, and where the constraints are active in an unknown way."""
        if self.hessian is None or self.held is None:
            return None
        return matrices.curvature(self.hessian)

    def kind(self) -> str | None:
        return str(self.curvature.kind()) or None if self.curvature and not self.held else None

    def saddle_senses(self) -> dict[str, bool | None]:
        """Whether S, H and H_d each have an eigenvalue with a negative real part."""
        if (H := self.hessian) is None or not self.curvature or self.held:
            return dict.fromkeys(SENSES)
        own = _truth(min(self.curvature.own(rows) for rows in self._free()))
        senses = {"S": is_positive(H), "H": matrices.attracts([-H], discrete=False), "H_d": own}
        return {
            name: None if positive is None else not positive for name, positive in senses.items()
        }

    def is_nash(self) -> bool | None:
        if not self.curvature or self.game.losses is None:
            return None
        if any(map(self._is_flat_for, self._free())):
            return False
        return _truth(min(self.curvature.own(rows) for rows in self._free()))

    def is_minimax(self) -> bool | None:
        if not self.curvature or not self.game.is_minmax:
            return None
        x, y = self._free()
        return False if self._is_flat_for(y) else _truth(self.curvature.minimax(x, y))

    def _free(self) -> list[list[int]]:
        indices = range(self.game.size)
        return [
            [i for i in indices[player] if i not in (self.held or {})]
            for player in self.game.players
        ]

    def _is_flat_for(self, rows: list[int]) -> bool:
        """Whether a loss is constant along one of these variables, so no minimum is strict."""
        for i in rows if self.root.exact else ():
            others = {z: value for z, value in self.facts.items() if z is not self.game.z[i]}
            if knowing([unguarded(exact_xi(self.game)[i])], others)[0] is ZERO:
                return True
        return False


def _truth(verdict: Verdicts) -> bool | None:
    return bool(verdict > 0) if verdict else None
