"""A critical point, the face that it lies on, and whether a rule rests there."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, cast

from flint import arb, arb_mat

from gamecli.certificates.maps import Map, moves_from_start
from gamecli.certificates.needs import demand
from gamecli.certificates.numbers import Number, fraction_of
from gamecli.certificates.steps import Step
from gamecli.exact import matrices
from gamecli.exact.balls import Ball, Enclosure, as_typed, exact, settled
from gamecli.exact.domains import Domains, Region
from gamecli.exact.rational import folded, is_identically_zero, vanishes_at
from gamecli.exact.rewriting import difference, exact_form, knowing, unguarded, without_logarithms
from gamecli.formulas import guarded
from gamecli.games import Game
from gamecli.games.constraints import Interval, L1Ball, Set, Simplex
from gamecli.programs.ir.graph import rewrite, substitute, walk
from gamecli.programs.ir.nodes import ONE, ZERO, Node, constant, lift, require, split, symbol
from gamecli.programs.ir.op import Fault, Op, Question
from gamecli.programs.ir.operations import Sign
from gamecli.programs.ir.signs import Signs
from gamecli.programs.passes.derivatives import forward, partials_of
from gamecli.programs.passes.lowering import lowered
from gamecli.programs.tracing.arrays import as_array
from gamecli.programs.tracing.functions import join, largest, maximum
from gamecli.programs.tracing.pieces import Vector, vector

_TINY = 2.0**-120  # the point is within this of its digits, as a part of its size or of 1
_NOT_CRITICAL = "the point is not shown to be critical"
_MOST_UNUSED = 3  # strategies that a projection may bring into use; each doubles its length


@functools.lru_cache(maxsize=1)  # every critical point of a game asks for the same graphs
def exact_xi(game: Game) -> list[Node]:
    return exact_form(substitute(game.xi, game.exact_parameters()))


def residual_of(game: Game, projection: Any) -> list[Node]:
    """Return P(z - xi) - z, which is 0 just at the critical points."""
    moved = projection(game.z - vector(map(unguarded, exact_xi(game))), 1)
    residual = guarded(map(difference, exact_form(moved), game.z), game.domain)
    return exact_form(substitute(residual, game.exact_parameters()))


@dataclass(frozen=True)
class Point:
    game: Game
    balls: Sequence[Ball]  # the weight of a strategy that is out of use is exactly 0
    exact: tuple[Fraction, ...] | None

    @staticmethod
    def certified(game: Game, digits: Sequence[Number]) -> "Point":
        """Return the critical point at these coordinates or, by Krawczyk's test, beside them."""
        demand(len(digits) == game.size, "the point has the wrong size")
        centre = tuple(map(fraction_of, digits))
        given = Point(game, [*map(exact, centre)], centre)
        residual, size = residual_of(game, given.project), game.size
        if given._is_zero_of(residual):
            return given
        offsets = arb_mat([[arb(0, _TINY * max(abs(float(x)), 1))] for x in centre])
        box = [x + offset for x, offset in zip(given.balls, offsets.entries(), strict=True)]
        slopes = partials_of(residual, game.z)
        on_box = Enclosure(game.z, [*slopes, *residual])(box)
        demand(on_box.is_finite and not on_box.open, _NOT_CRITICAL)
        at_centre = arb_mat(size, 1, Enclosure(game.z, residual)(given.balls).outputs)
        jacobian = matrices.square(on_box.outputs[:-size])
        demand(matrices.has_one_zero(at_centre, jacobian, offsets), _NOT_CRITICAL)
        unused = [i for part, used in given.supports for i in part if i not in used]
        point = Point(game, [arb(0) if i in unused else x for i, x in enumerate(box)], None)
        demand(all(map(point.is_slack, unused)), _NOT_CRITICAL)
        return point

    def _is_zero_of(self, residual: list[Node]) -> bool:
        """Return whether the residual is defined at this rational point, and exactly zero."""
        z = list(self.game.z)
        xi = exact_xi(self.game)
        (domain,) = folded(knowing([Domains().of(xi)], self.values))
        if not Region([], domain).is_everything():
            return False
        # Expanding drops guards, and those of the projection say that this face is the right one.
        at_point = settled(folded(knowing(settled(residual, z, self.balls), self.values)), [], [])
        return all(node.op != Op.REQUIRE for node in walk(at_point)) and vanishes_at(at_point, {})

    @property
    def values(self) -> dict[Node, Node]:
        return dict(zip(self.game.z, map(constant, self.exact or ()), strict=False))

    @cached_property
    def nearby(self) -> list[Ball]:
        """A box with the point in its interior."""
        return [ball + arb(0, 2.0**-160 * (abs(float(ball)) or 1e-9)) for ball in self.balls]

    @cached_property
    def xi(self) -> list[Ball]:
        return Enclosure(self.game.z, exact_xi(self.game))(self.nearby).outputs

    @property
    def parts(self) -> list[tuple[range, Set]]:
        own = self.game.constraint.parts if self.game.constraint else ()
        return [(range(part.start, part.stop), kind) for part, kind in own]

    @cached_property
    def supports(self) -> list[tuple[range, list[int]]]:
        """Each simplex, with its strategies in use."""
        simplices = (part for part, kind in self.parts if isinstance(kind, Simplex))
        return [(part, [i for i in part if not self.balls[i].is_zero()]) for part in simplices]

    def is_slack(self, unused: int) -> bool:
        """Return whether a strategy is strictly worse than those in use."""
        return any(
            unused in part and self.xi[unused] > self.xi[used[0]] for part, used in self.supports
        )

    def is_inside(self, entry: int) -> bool:
        """Return whether no constraint is active on an entry of the point."""
        part, kind = next(((p, k) for p, k in self.parts if entry in p), (range(0), None))
        near = self.nearby[part.start : part.stop]
        if isinstance(kind, Interval) and self.game.constraint:
            low, high = map(as_typed, self.game.constraint.hull[entry])
            return bool(low < self.nearby[entry] < high)
        if kind is None or isinstance(kind, Simplex | Interval):
            return kind is None
        order = 1 if isinstance(kind, L1Ball) else 2
        return bool(
            sum(abs(x) if order == 1 else x * x for x in near) < as_typed(kind.radius) ** order
        )

    @cached_property
    def is_interior(self) -> bool:
        return not self.game.penalties and all(map(self.is_inside, range(self.game.size)))

    @cached_property
    def facts(self) -> dict[Node, Node]:
        """Nodes whose exact values at the point are known."""
        if self.exact or self.game.penalties:
            return self.values
        free, facts = [i for i in range(self.game.size) if self.is_inside(i)], {}
        hull = self.game.constraint.hull if self.game.constraint else []
        for i in (i for part, own in self.parts if isinstance(own, Interval) for i in part):
            if self.xi[i] > 0 or self.xi[i] < 0:
                facts[self.game.z[i]] = lift(hull[i][0 if self.xi[i] > 0 else 1])
        field = [exact_xi(self.game)[i] for i in free]
        for _ in range(3):  # knowing one to be zero can change the form of the others
            field = [*field, *knowing(field, facts)][-2 * self.game.size :]
            cores = (split(part)[1] for entry in field for part in (entry, unguarded(entry)))
            facts |= {core: ZERO for core in cores if core.op != Op.CONSTANT}
        return facts

    def project(self, v: Vector, rates: Any) -> Any:
        """Return the game's projection, written so that it branches only where the face changes."""
        if self.game.penalties or not self.supports:
            return self.game.project_entries(v, rates)
        used = {part.start: own for part, own in self.supports}
        parts = (
            self._onto_face(v, part, used[part.start])
            if used.get(part.start)
            else kind.project(as_array(v[part.start : part.stop]))
            for part, kind in self.parts
        )
        return vector(lowered([join(*parts).whole]))

    def _onto_face(self, v: Vector, part: range, used: list[int]) -> Any:
        """Project onto the point's face of a simplex.

        The result is undefined where the true projection would leave that face.
        """
        loose = [i for i in part if i not in used and not self.is_slack(i)]
        if len(loose) > _MOST_UNUSED:
            return Simplex().project(as_array(v[part.start : part.stop]))
        extras = (c for n in range(len(loose) + 1) for c in itertools.combinations(loose, n))
        shift = largest(
            vector((v[[*used, *more]].sum() - 1) / (len(used) + len(more)) for more in extras)
        )
        return [
            require(v[i] - shift, v[i] > shift, Fault.DOMAIN)
            if i in used
            else maximum(v[i] - shift, 0)
            if i in loose
            else require(ZERO, v[i] < shift, Fault.DOMAIN)
            for i in part
        ]

    def is_rest_of(self, step: Step) -> bool:
        """Return whether the step, if it is defined there, keeps the point and its first memory.

        This says nothing of the branches that are taken beside the point.
        """
        if self.rests_by_optimality(step):
            return True
        if not self.exact:
            return False
        update = Map.of(step, self.game, self.project)
        moves = moves_from_start(update.state, update.following, update.first_memory)
        return vanishes_at(settled(moves, list(self.game.z), self.balls), self.values)

    def rests_by_optimality(self, step: Step, signs: Mapping[Node, Sign] = {}) -> bool:
        """Return whether the optimality conditions alone show that the step fixes the point.

        The step may have free symbols, and `signs` may give their signs.
        """
        z, size = list(self.game.z), self.game.size
        parts = (self.game.variables.parts[name] for name in self.game.penalties)
        penalised = {i for part in parts for i in range(part.start, part.stop)}
        is_free = [self.is_inside(i) and i not in penalised for i in range(size)]
        xi = [ZERO if is_free[i] else symbol(f"xi {i}") for i in range(size)]
        on_face: dict[Node, Node] = {}
        for part, used in self.supports:
            on_face |= {z[i]: ZERO for i in part if i not in used}
            on_face[z[used[0]]] = ONE - sum(z[i] for i in used[1:])
            for i in used:
                xi[i] = symbol(f"xi {used[0]}")

        def stays_put(nodes: Sequence[Node], at: Sequence[Node]) -> bool:
            gaps = [difference(a, b) for a, b in zip(nodes, at, strict=True) if a is not b]
            gaps = [gap for gap in gaps if gap is not ZERO]
            return not gaps or is_identically_zero(substitute(without_logarithms(gaps), on_face))

        def is_projected_back(part: range, args: Sequence[Node]) -> bool:
            """Return whether a projection is of z - r xi, with r >= 0 as its prox's rate too."""
            pushed = [i for i in part if xi[i] is not ZERO]
            rate = -forward([args[pushed[0]]], {xi[pushed[0]]: ONE})[0] if pushed else ZERO
            prox_rates = [args[size + i] for i in part if i in penalised]
            return (
                bool(Signs(signs)[rate])
                and stays_put([args[i] for i in part], [z[i] - rate * xi[i] for i in part])
                and stays_put(prox_rates, [rate] * len(prox_rates))
            )

        known: dict[Any, tuple[Node, bool]] = {}  # holding the node keeps its arguments' ids

        def answered(node: Node) -> Node:
            kind, entry, by = node.value if node.op == Op.ASK else (None, 0, ())
            if kind == Question.XI and not by and stays_put(node.args, z):
                return xi[entry]
            if kind == Question.PROJECTION and not by:
                parts = (p for p, k in self.parts if entry in p and not isinstance(k, Interval))
                part = next(parts, range(entry, entry + 1))
                if (key := (part, *map(id, node.args))) not in known:
                    known[key] = node, is_projected_back(part, node.args)
                if known[key][1]:
                    return cast(Node, z[entry])
            return node

        moves = rewrite(moves_from_start(step.state, *step.with_settings()), answered)
        return is_identically_zero(substitute(without_logarithms(knowing(moves, {})), on_face))
