"""The shape of one player's decisions in a game tree, and the passes over it that are not linear.

The player's *actions* are the entries of a vector. They are cut into consecutive information
*sets*, and each set follows one earlier action, its parent, or none. A *realisation plan* gives
each action a weight, so that a set's weights sum to its parent's, or to 1. Those plans form the
*treeplex*. One in which no set has a parent is a product of simplices.
"""

import hashlib
import itertools
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gamecli.numeric import Floats, Indices
from gamecli.programs.ir.edges import Edges, Forest

NO_PARENT = -1


class Level(NamedTuple):
    """The information sets that follow the same number of the player's own actions."""

    sets: Indices
    parents: Indices  # the action that each of them follows
    actions: Indices  # theirs, set by set
    first_places: Indices  # where each set begins in `actions`
    set_places: Indices  # for each of `actions`, the place of its set in `sets`


@dataclass(frozen=True)
class Treeplex:
    """A player's information sets. Make one with `of`."""

    digest: str  # a hash of the two arrays. It goes into the digest of a node.
    sizes: Indices = field(compare=False, repr=False)  # each set's number of actions
    parents: Indices = field(compare=False, repr=False)  # each set's parent, or NO_PARENT

    @staticmethod
    def of(sizes: Indices, parents: Indices | None = None) -> "Treeplex":
        """Return the treeplex of sets with these counts of actions and, if given, parents."""
        if parents is None:
            parents = np.full(len(sizes), NO_PARENT)
        both = np.array([sizes, parents], np.int64)
        return Treeplex(hashlib.sha256(both.tobytes()).hexdigest(), *both)

    @cached_property
    def flattened(self) -> "Treeplex":
        """The product of simplices that has the same sets."""
        return Treeplex.of(self.sizes)

    @cached_property
    def starts(self) -> Indices:
        """The index of each information set's first action."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def set_of_action(self) -> Indices:
        """Each action's set."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def size(self) -> int:
        """The number of actions."""
        return len(self.set_of_action)

    @cached_property
    def is_flat(self) -> bool:
        """Whether no set has a parent."""
        return bool((self.parents == NO_PARENT).all())

    @cached_property
    def _depths(self) -> Indices:
        """The number of the player's own actions that come before each set."""
        has_parent = self.parents != NO_PARENT
        depths: Indices = has_parent.astype(np.int64)
        # Each set points to an ancestor, `depths` above it. Each round doubles that distance.
        ancestors = np.where(has_parent, self.set_of_action[self.parents], np.arange(len(depths)))
        while depths[ancestors].any():
            depths, ancestors = depths + depths[ancestors], ancestors[ancestors]
        return depths

    @cached_property
    def sets_by_depth(self) -> Indices:
        """The sets, in an order in which each comes after the set of its parent."""
        return np.argsort(self._depths, kind="stable")

    @cached_property
    def levels(self) -> list[Level]:
        """The sets of each depth, from the roots down."""
        actions = np.argsort(self._depths[self.set_of_action], kind="stable")
        levels, actions_done = [], 0
        for begin, end in itertools.pairwise([0, *np.cumsum(np.bincount(self._depths))]):
            sets = self.sets_by_depth[begin:end]
            sizes = self.sizes[sets]
            set_places = np.repeat(np.arange(len(sets)), sizes)
            own_actions = actions[actions_done : actions_done + len(set_places)]
            first_places = np.cumsum(sizes) - sizes
            levels.append(Level(sets, self.parents[sets], own_actions, first_places, set_places))
            actions_done += len(set_places)
        return levels

    @cached_property
    def to_actions(self) -> Edges:
        """The edges from each set to its actions."""
        return Edges.picking(f"sets of {self.digest}", self.set_of_action, len(self.sizes))

    @cached_property
    def to_parents(self) -> Edges:
        """The edges from each set to the action that it follows, if any."""
        (sets,) = np.nonzero(self.parents != NO_PARENT)
        name = f"parents in {self.digest}"
        return Edges(name, sets, self.parents[sets], len(self.sizes), self.size)

    @cached_property
    def forest(self) -> Forest:
        """The forest of the actions, in which each is a child of its set's parent."""
        below_roots = [level.actions for level in self.levels[1:]]
        children = np.concatenate([np.empty(0, np.int64), *below_roots])
        level_ends = tuple(itertools.accumulate(map(len, below_roots)))
        parents = self.parents[self.set_of_action[children]]
        return Forest(self.digest, children, parents, level_ends, self.size)

    def back_up_on_arrays(self, scores: Floats, is_soft: bool) -> Floats:
        """Return each set's value, as (sets, lanes), from the actions' scores, as (actions, lanes).

        An action's total is its score plus the values of the sets that follow it. A set's value is
        the largest total of its actions, or if `is_soft` the logarithm of their exponentials' sum.
        """
        totals = scores.copy()
        values = np.empty((len(self.sizes), scores.shape[1]))
        for depth, level in reversed(list(enumerate(self.levels))):
            own = totals[level.actions]
            best = np.maximum.reduceat(own, level.first_places)
            if is_soft:
                shares = np.exp(own - best[level.set_places])
                best += np.log(np.add.reduceat(shares, level.first_places))
            values[level.sets] = best
            if depth:
                np.add.at(totals, level.parents[::-1], best[::-1])
        return values
