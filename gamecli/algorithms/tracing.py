"""Tracing: a rule runs once on symbols, and leaves one step of the algorithm as a graph."""

import functools
import math
import pickle
import random
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gamecli import limits
from gamecli.algorithms.algorithm import Algorithm, Schedule
from gamecli.algorithms.cost_tally import ACTIVE_TALLY, CostTally, Decisions
from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Inapplicable, Oracle, check_finite_sum
from gamecli.algorithms.plugin_errors import describe_plugin_error
from gamecli.algorithms.random_streams import COUNTERS_PER_STEP, STEP, counters_per_step
from gamecli.algorithms.registry import built_in
from gamecli.algorithms.rule import Rule
from gamecli.algorithms.update import Cost, SampleCount, Update
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.programs.ir.graph import substitute, walk
from gamecli.programs.ir.nodes import ZERO, Node, limit_new_nodes, symbol
from gamecli.programs.ir.shaped import broadcast_to
from gamecli.programs.tracing import loops
from gamecli.programs.tracing.arrays import Array
from gamecli.programs.tracing.functions import where
from gamecli.programs.tracing.pieces import (
    NodeVector,
    broadcast_to_pieces,
    node_vector,
    split_into_pieces,
)

# A plugin that drew from a global random generator is traced this many more times, since a choice
# among a few values may come out the same by chance.
_RETRACES_AFTER_A_DRAW = 40


def trace(game: Game, algorithm: Algorithm) -> Update:
    """Call the algorithm's rule on symbols, and return one step on this game as graphs.

    Anything that a rule reads besides its arguments, such as a global random generator, would be
    frozen into every step. So a plugin is traced again, and refused if its step comes out changed.
    """
    random_state = _global_random_state()
    update = _trace_once(game, algorithm, CostTally())
    has_plugin = any(rule.source for rule in algorithm.rules)
    if has_plugin:
        retraces = 1 if _global_random_state() == random_state else _RETRACES_AFTER_A_DRAW
        for _ in range(retraces):
            if _trace_once(game, algorithm, CostTally()).fingerprint != update.fingerprint:
                raise InputError(
                    f"{algorithm.rule.name} gives another step each time that it is called; draw "
                    "with game.normal(n) or game.uniform(), and keep what changes in `memory`"
                )
    return update


def count_hessian_products(game: Game, algorithm: Algorithm) -> float | None:
    """Return how many products of the game Hessian H with a vector one step takes.

    The result is None if a loop or an iterative solver decides the number, or if it cannot be
    counted.
    """
    tally = CostTally(hessian_products={})
    try:
        _trace_once(game, algorithm, tally)
    except InputError:  # Counting makes H an operator, and the rule uses it as only arrays allow.
        return None
    total = sum((tally.hessian_products or {}).values())
    return None if math.isnan(total) else total


def _global_random_state() -> bytes:
    """Return a snapshot of NumPy's and Python's global random generators, to detect a draw."""
    return pickle.dumps((np.random.get_state(), random.getstate()))


def _trace_once(game: Game, algorithm: Algorithm, tally: CostTally) -> Update:
    """Call the rule once on a symbolic iterate, and return its step.

    Each float setting is passed as a symbol, so that the step serves for all of its values. What
    the rule asks of the game is recorded in `tally`.
    """
    settings = {name: symbol(f"setting {name}") for name in algorithm.float_settings}
    oracle = Oracle(game, tally, settings.get("noise"))
    memory = Memory(oracle)
    z = game.joined(game.z)
    rates = _rate_vector(game, algorithm, settings, prefix="")
    token = ACTIVE_TALLY.set(tally)
    try:
        with limit_new_nodes():
            next_z = _apply_rule(algorithm, settings, "", oracle, z, rates, memory)
    except Inapplicable as error:
        raise Inapplicable(f"{algorithm.rule.name} {error}") from None
    finally:
        ACTIVE_TALLY.reset(token)
    # A run that stops stays at z. If it also rejects, the rule has returned where to go back to.
    next_z = where(tally.decisions.stop & ~tally.decisions.reject, z, next_z)
    return _assemble_update(algorithm.rule.name, oracle, settings, rates, next_z, memory)


def _assemble_update(
    rule_name: str,
    oracle: Oracle,
    settings: dict[str, Node],
    rates: Array,
    next_z: Array,
    memory: Memory,
) -> Update:
    """Gather the next iterate, the memory and the costs of a rule just traced into an `Update`.

    `oracle` is the game as the rule saw it, and has the record of its queries. `settings` has a
    symbol for each float setting, and `rates` a step size for each entry of z. The graphs hold
    placeholders for the numbers of random draws and samples in a step. Those numbers are known once
    the rule has returned, and are filled in here.
    """
    game, tally = oracle.model, oracle.tally
    first_memory = _first_memory(memory)
    memory_symbols = list(first_memory)
    next_memory: list[Node] = []
    for slot in memory.slots.values():
        next_memory.extend(split_into_pieces(slot.current_value, slot.symbols))
    # These are the distinct parts of the points at which the step evaluates the game.
    probes = list(dict.fromkeys(piece for point in tally.probes for piece in point))
    next_pieces = game.split(next_z)
    outputs = [*next_pieces, *next_memory, *first_memory.values()]
    if tally.loop_count and loops.depends_on_loop_state(outputs):
        raise InputError(
            f"{rule_name} uses a value from inside a loop; return it in the pass's result"
        )
    sample_counts, placeholders = _sample_counts(game, tally)
    # A count of samples is dropped if nothing reads it, as in a game with nothing random.
    nodes = set(walk([*outputs, *tally.decisions, *tally.usage.costs.values()]))
    sample_counts = [count for count in sample_counts if count.symbol in nodes]
    first_counts = {count.symbol: count.first_value for count in sample_counts}
    first_memory = dict(
        zip(first_memory, substitute(first_memory.values(), first_counts), strict=True)
    )
    placeholders[COUNTERS_PER_STEP] = counters_per_step(tally.rule_draws)

    def finished_node(node: Node) -> Node:
        """Return a node with the step's numbers of random draws and samples filled in."""
        return substitute([node], placeholders)[0]

    def finished_vector(nodes: Iterable[Node], like: Iterable[Node]) -> NodeVector:
        """Fill in the numbers of draws and samples, and broadcast each node to match `like`."""
        return broadcast_to_pieces(substitute(nodes, placeholders), like)

    def finished_first_value(node: Node) -> Node:
        """Return `finished_node` of a value at step 0, with the first memory filled in too."""
        return finished_node(substitute([node], first_memory)[0])

    per_step, initial = tally.usage.costs, tally.initial_usage.costs
    return Update(
        game=game,
        memory=node_vector(memory_symbols),
        settings=settings,
        rates=game.split(rates),
        next_z=finished_vector(next_pieces, like=game.z),
        next_memory=finished_vector(next_memory, like=memory_symbols),
        first_memory=finished_vector(first_memory.values(), like=memory_symbols),
        probes=finished_vector(probes, like=probes),
        costs={
            name: Cost(
                finished_node(per_step.get(name, ZERO)),
                finished_first_value(initial.get(name, ZERO)),
            )
            for name in per_step | initial
        },
        sample_counts=tuple(
            SampleCount(symbol, finished_node(next_value), finished_first_value(first_value))
            for symbol, next_value, first_value in sample_counts
        ),
        decisions=Decisions(*substitute(tally.decisions, placeholders)),
        labels={
            name: finished_node(value) if isinstance(value, Node) else value
            for name, value in tally.labels.items()
        },
    )


def _sample_counts(game: Game, tally: CostTally) -> tuple[list[SampleCount], dict[Node, Node]]:
    """Return the counts of samples that a run must keep, and a formula in k for each other count.

    A count has such a formula, keyed by its symbol, if every step takes the same number of samples.
    """
    kept, formulas = [], {}
    for series, per_step in tally.usage.samples.items():
        count = series.count_symbol(game)
        first = tally.initial_usage.samples.get(series, ZERO)
        if per_step.is_constant and first.is_constant:
            formulas[count] = broadcast_to(first + STEP * per_step, count.shape)
        else:
            kept.append(SampleCount(count, count + per_step, first))
    return kept, formulas


def _first_memory(memory: Memory) -> dict[Node, Node]:
    """Map each symbol of a rule's memory to its value before the first step.

    A slot is one named value in the memory. Its initial value may be a formula in earlier slots,
    whose own initial values are then substituted, so that the result depends on no memory.
    """
    initial_values: dict[Node, Node] = {}
    for slot in memory.slots.values():
        pieces = substitute(split_into_pieces(slot.initial_value, slot.symbols), initial_values)
        initial_values.update(zip(slot.symbols, pieces, strict=True))
    return initial_values


def _rate_vector(game: Game, algorithm: Algorithm, settings: dict[str, Node], prefix: str) -> Array:
    """Return a vector like z that holds, for each entry, the step size of the player who owns it.

    A schedule appears as its formula in k. A constant rate appears as its symbol in `settings`,
    where this algorithm's names begin with `prefix`.
    """
    player_rates = [
        rate.node if isinstance(rate, Schedule) else settings[prefix + name]
        for name, rate in algorithm.rates.items()
    ]
    if not isinstance(algorithm.alpha, tuple):
        player_rates *= len(game.players)  # The players share the one rate.
    if len(player_rates) != len(game.players):
        raise InputError(
            f"found {len(player_rates)} rates in `per_player`; give {len(game.players)}, "
            f"one for each player of {game.label}"
        )
    piece_rates = []  # one for each of the game's variables (pieces), which may be arrays
    for rate, player_pieces in zip(player_rates, game.player_pieces, strict=True):
        piece_rates += [rate] * len(game.z[player_pieces])
    return game.joined(piece_rates)


def _apply_rule(
    algorithm: Algorithm,
    settings: dict[str, Node],
    prefix: str,
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
) -> Array:
    """Call the algorithm's rule at z, and return the next iterate, projected if the rule asks.

    `settings` has a symbol for each float setting, and this algorithm's names there begin with
    `prefix`: "" for the outermost algorithm, and "base." or the like for an inner one. `alpha` is
    the caller's step size, which is used only if the algorithm has none of its own. The rule must
    suit the game, and an inner rule may not accept, reject or stop. An exception from a user's rule
    becomes an `InputError` that names its line.
    """
    rule = algorithm.rule
    is_inner = bool(prefix)
    _check_needs(rule, game.model)
    if is_inner:
        game.tally.inner_rule_calls += 1
    limits.UNROLLED_STEPS.check(game.tally.inner_rule_calls, "nest fewer rules")
    if algorithm.alpha is not None:
        alpha = _rate_vector(game.model, algorithm, settings, prefix)
    game = replace(game, rates=alpha)
    keywords = _keyword_arguments(algorithm, settings, prefix, memory)
    earlier_decisions = game.tally.decisions
    try:
        next_z = game.point(rule.function(game, z.copy(), alpha.copy(), **keywords))
    except Exception as error:
        is_built_in = rule.source is None
        if is_built_in or isinstance(error, InputError):
            raise
        filename = rule.function.__code__.co_filename
        raise InputError(describe_plugin_error(error, filename)) from None
    if is_inner and game.tally.decisions is not earlier_decisions:
        raise InputError(f"{rule.name} stops by itself, so it cannot be inside another rule")
    return game.project(next_z) if rule.projected else next_z


def _keyword_arguments(
    algorithm: Algorithm, settings: dict[str, Node], prefix: str, memory: Memory
) -> dict[str, object]:
    """Return the keyword arguments for a rule's function: its options, and the memory if it asks.

    A float option is passed as its symbol in `settings`, under `prefix` and its name; a schedule
    as its formula in k; and an inner algorithm as a function of (game, z, alpha, memory) that
    takes one step. Any other option is passed as the Python value that it is.
    """
    rule = algorithm.rule
    keywords: dict[str, object] = {"memory": memory} if rule.has_memory else {}
    for name, value in algorithm.options.items():
        parameter = rule.option_parameters[name].name
        if prefix + name in settings:
            keywords[parameter] = settings[prefix + name]
        elif isinstance(value, Schedule):
            keywords[parameter] = value.node
        elif isinstance(value, Algorithm):
            inner_prefix = f"{prefix}{name}."
            keywords[parameter] = functools.partial(_apply_rule, value, settings, inner_prefix)
        else:
            keywords[parameter] = value
    return keywords


def _check_needs(rule: Rule, game: Game) -> None:
    """Raise `Inapplicable` unless the game is of every kind that the rule says it needs."""
    if "no constraints" in rule.needs and game.is_projected:
        raise Inapplicable("needs a game with no constraints or penalties")
    if "no penalties" in rule.needs and game.penalties:
        excluding_needs = {"no penalties", "no constraints", "simplex", "simplices", "strategies"}
        alternatives = [
            other.name for other in built_in().rules if excluding_needs.isdisjoint(other.needs)
        ]
        raise Inapplicable(
            f"needs a game with no penalties, or {rule.name} would rest away from the solution "
            f"(these take them: {', '.join(alternatives)})"
        )
    if "minmax" in rule.needs and not game.is_minmax:
        raise Inapplicable("needs a two-player game given as `minmax`")
    if "two players" in rule.needs and len(game.players) != 2:
        raise Inapplicable("needs a game of two players")
    if "simplex" in rule.needs and not game.has_one_simplex_per_player:
        raise Inapplicable("needs a game with each player on one simplex")
    is_of_strategies = game.constraint and game.constraint.is_of_strategies
    if not is_of_strategies and not {"simplices", "strategies"}.isdisjoint(rule.needs):
        raise Inapplicable("needs a game with each variable on a simplex, or a tree")
    if "simplices" in rule.needs and not game.simplices:
        raise Inapplicable("needs simplices, which a tree has in `form: behaviour`")
    if "clients" in rule.needs and not (game.batch and game.batch.clients):
        raise Inapplicable("needs a game with `clients` in its `batch`")
    if "finite sum" in rule.needs or "clients" in rule.needs:
        check_finite_sum(game)
