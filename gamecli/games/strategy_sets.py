"""Feasible sets of mixed strategies, and the ways to write a strategy, as graphs.

A strategy's *behaviour* is the probability of each action at its information set. Its *plan* is
each action's realisation weight: the product of the player's own probabilities on the way to it.
Payoffs are linear in each player's plan. On a plain simplex, a point is both.
"""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gamecli.numeric import EPSILON
from gamecli.programs.ir.edges import edge_sum, propagate
from gamecli.programs.ir.nodes import Node, make_node, rounding_helper
from gamecli.programs.ir.op import Op
from gamecli.programs.ir.operations import trees
from gamecli.programs.ir.treeplexes import NO_PARENT, Treeplex
from gamecli.programs.tracing.arrays import Array, as_array, entrywise
from gamecli.programs.tracing.functions import largest_entry, maximum, tie_tolerance, where

# Beside entries much larger than this, rounding would lose the 1 that a simplex's entries sum to.
_ORDINARY_MAGNITUDE = 2


class StrategySet(ABC):
    """A set of mixed strategies. By default a point is its own behaviour and its own plan."""

    @abstractmethod
    def simplices(self, part: slice) -> list[slice]:
        """Return the slices of z that lie on simplices, if the set holds this part of z."""

    @abstractmethod
    def sums(self, v: Array) -> Array:
        """Return, for each entry, the sum of v over its own simplex or information set."""

    @abstractmethod
    def maxima(self, v: Array) -> Array:
        """Return, for each entry, the largest of v in its own simplex or information set."""

    @abstractmethod
    def best_response(self, gradient: Array) -> Array:
        """Return the first pure strategy whose plan has the least inner product with a gradient."""

    def plan(self, point: Array) -> Array:
        """Return the realisation plan of a point of the set."""
        return point

    def from_plan(self, plan: Array) -> Array:
        """Return the point of the set that has this realisation plan."""
        return plan

    def behaviour(self, point: Array) -> Array:
        """Return the behaviour of a point of the set."""
        return point

    def from_behaviour(self, behaviour: Array) -> Array:
        """Return the point of the set that has this behaviour."""
        return behaviour

    def normalised(self, v: Array) -> Array:
        """Return the point that plays each set's actions in proportion to v's positive entries.

        A set that has none is played uniformly.
        """
        weights = as_array(maximum(v, 0))
        totals, uniform = self.sums(weights), 1 / self.sums(as_array(np.ones(len(v))))
        return self.from_behaviour(as_array(where(totals > 0, weights / totals, uniform)))

    def dilated_logits(self, logits: Array) -> Array:
        """Return the logits whose softmax is a step of the set's entropy. A simplex keeps them."""
        return logits


@dataclass(frozen=True)
class Simplex(StrategySet):
    """The probability simplex: the vectors whose entries are nonnegative and sum to 1."""

    def project(self, v: Array) -> Array:
        """Return the Euclidean projection of v onto the probability simplex.

        That is max(v - t, 0), for the threshold t that makes the entries sum to 1. A
        `rounding_helper` here only improves accuracy in floats, and proofs read it as 0.
        """
        # Shifting all entries alike leaves their projection as it is. Large entries are shifted
        # towards zero, or the 1 would be lost in rounding.
        top = largest_entry(v)
        v = v - rounding_helper(where(abs(top) > _ORDINARY_MAGNITUDE, top, 0), 0)
        threshold = make_node(Op.THRESHOLD, v.broadcast_node, shape=())
        # A point that is off only by rounding stays, so its zeros and tiny weights do too.
        threshold -= rounding_helper(where(abs(threshold) <= EPSILON, threshold, 0), 0)
        return as_array(maximum(v - threshold, 0))

    def linear_minimum(self, gradient: Array) -> Node:
        """Return the minimum of <gradient, v> over the simplex, which is the least entry."""
        return -largest_entry(-gradient)

    def simplices(self, part: slice) -> list[slice]:
        return [part]

    def sums(self, v: Array) -> Array:
        """Return the sum of v, repeated for each entry, since all of them are on one simplex."""
        return as_array(0 * v + v.sum())

    def maxima(self, v: Array) -> Array:
        """Return the largest entry of v, repeated for each entry."""
        return as_array(0 * v + largest_entry(v))

    def best_response(self, gradient: Array) -> Array:
        # Earlier actions have higher priorities, so the highest among the best is the first.
        priorities = np.arange(len(gradient), 0, -1)
        is_first_best = self.maxima(_is_best(self, -gradient) * priorities) == priorities
        return as_array(1 * is_first_best)


def _is_best(strategies: StrategySet, values: Array) -> Array:
    """Return whether each value is the largest of its simplex, so that rounding decides no tie."""
    best = strategies.maxima(values)
    return as_array(values >= best - entrywise(tie_tolerance, strategies.maxima(abs(values))))


@dataclass(frozen=True)
class TreeStrategies(StrategySet):
    """A player's strategies in a game tree, as behaviours, or if `is_sequence_form` as plans.

    It also serves for a product of simplices, which is a treeplex whose sets have no parents.
    """

    treeplex: Treeplex
    is_sequence_form: bool = False

    def _vector(self, node: Node) -> Array:
        """Return a node as an array with an entry for each action."""
        return Array(node, (self.treeplex.size,))

    def project(self, v: Array) -> Array:
        """Return the Euclidean projection of v onto the set."""
        treeplex = self.treeplex if self.is_sequence_form else self.treeplex.flattened
        op = Op.ONTO_SIMPLICES if treeplex.is_flat else Op.ONTO_TREEPLEX
        return self._vector(make_node(op, v.broadcast_node, value=treeplex, shape=v.shape))

    def linear_minimum(self, gradient: Array) -> Node:
        """Return the minimum of <gradient, x> over the plans x."""
        values = trees.back_up(Op.BEST_VALUES, self.treeplex, (-gradient).node)
        is_root = self.treeplex.parents == NO_PARENT
        least: Node = -Array(values, is_root.shape) @ is_root.astype(float)
        return least

    def simplices(self, part: slice) -> list[slice]:
        if self.is_sequence_form:
            return []
        starts = (part.start + self.treeplex.starts).tolist()
        return [slice(begin, end) for begin, end in itertools.pairwise([*starts, part.stop])]

    def sums(self, v: Array) -> Array:
        return self._vector(trees.set_sums(self.treeplex, v.node))

    def maxima(self, v: Array) -> Array:
        return self._vector(trees.set_maxima(self.treeplex, v.node))

    def best_response(self, gradient: Array) -> Array:
        is_best = _is_best(self, self._with_later_values(Op.BEST_VALUES, -gradient))
        return self.from_behaviour(
            self._vector(trees.first_in_each_set(self.treeplex, is_best.node))
        )

    def plan(self, point: Array) -> Array:
        return point if self.is_sequence_form else self._plan_of(point)

    def from_plan(self, plan: Array) -> Array:
        return plan if self.is_sequence_form else self._behaviour_of(plan)

    def behaviour(self, point: Array) -> Array:
        return self._behaviour_of(point) if self.is_sequence_form else point

    def from_behaviour(self, behaviour: Array) -> Array:
        return self._plan_of(behaviour) if self.is_sequence_form else behaviour

    def dilated_logits(self, logits: Array) -> Array:
        return self._with_later_values(Op.SOFT_VALUES, logits) if self.is_sequence_form else logits

    def counterfactual_losses(self, gradient: Array, behaviour: Array) -> Array:
        """Return each action's counterfactual loss, from the gradient in the plan.

        That is its own entry, plus the counterfactual losses of the player's next actions, weighted
        by their probabilities.
        """
        return self._vector(propagate(self.treeplex.forest.reversed, gradient.node, behaviour.node))

    def _plan_of(self, behaviour: Array) -> Array:
        """Return the realisation plan of a behaviour."""
        treeplex = self.treeplex
        if treeplex.is_flat:
            return behaviour
        is_root = treeplex.parents[treeplex.set_of_action] == NO_PARENT
        at_roots = as_array(behaviour * is_root.astype(float))
        return self._vector(propagate(treeplex.forest, at_roots.node, behaviour.node))

    def _behaviour_of(self, plan: Array) -> Array:
        """Return the behaviour of a realisation plan, which is uniform where that has no weight."""
        if self.treeplex.is_flat:
            return plan
        totals, uniform = self.sums(plan), 1 / self.treeplex.sizes[self.treeplex.set_of_action]
        return as_array(where(totals > 0, plan / totals, uniform))

    def _with_later_values(self, op: Op, scores: Array) -> Array:
        """Return each action's score, plus the backed-up values of the sets that follow it."""
        values = trees.back_up(op, self.treeplex, scores.node)
        return as_array(scores + self._vector(edge_sum(self.treeplex.to_parents, values)))
