"""Tracing: a rule runs once on symbols, and leaves one step of the algorithm as a graph."""

import functools
import math
import pickle
import random
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gamecli import limits
from gamecli.algorithms.algorithm import Algorithm, Schedule
from gamecli.algorithms.cost_tally import TRACING, CostTally, Spent, Verdicts
from gamecli.algorithms.memory import Memory
from gamecli.algorithms.oracle import Inapplicable, Oracle
from gamecli.algorithms.random_streams import STEP, STREAM
from gamecli.algorithms.registry import built_in
from gamecli.algorithms.rule import Rule
from gamecli.errors import InputError
from gamecli.games import Game
from gamecli.programs.ir.graph import depends_on, substitute, walk
from gamecli.programs.ir.nodes import FALSE, Node, TracingError, bounded, symbol
from gamecli.programs.ir.op import Op
from gamecli.programs.passes.flattening import flatten
from gamecli.programs.tracing import loops
from gamecli.programs.tracing.arrays import Array, as_array
from gamecli.programs.tracing.functions import where
from gamecli.programs.tracing.pieces import Vector, fitted, in_pieces, vector

_TRACES_AFTER_A_DRAW = 40


@dataclass(frozen=True, eq=False)
class Update:
    """One step, in terms of `game.z`, `memory`, `settings`, the parameters, k and a stream.

    Its vectors are in pieces, as the game's are.
    """

    game: Game
    memory: Vector  # symbols
    settings: dict[str, Node]  # a symbol for each of the algorithm's `numbers`
    rates: Vector
    next_z: Vector
    next_memory: Vector
    first_memory: Vector  # in terms of the start
    probes: Vector  # the pieces of the points where it evaluates the game
    spent: Spent
    first_spent: Spent
    verdicts: Verdicts
    labels: dict[str, Any]  # the intermediates that the rule named

    @property
    def formulas(self) -> list[Node]:
        return [*self.next_z, *self.next_memory, *self.first_memory, *self.verdicts]

    @property
    def identity(self) -> list[Any]:
        """Equal for equal steps, in any process."""
        labels = [as_array(value).node for value in self.labels.values()]
        nodes = [*self.formulas, self.spent.varying, *labels]
        return [*(node.rank for node in nodes), str(self.spent.fixed), *self.labels]

    def ignores(self, setting: str) -> bool:
        """Whether it is a number of this step's that nothing reads."""
        own = [node for name, node in self.settings.items() if setting in name.split(".")]
        return bool(own) and set(own).isdisjoint(walk(self.formulas))

    @property
    def rejects(self) -> bool:
        return self.verdicts.reject is not FALSE

    @property
    def steers_record(self) -> bool:
        return self.rejects or self.verdicts.stop is not FALSE

    @cached_property
    def cost(self) -> int:
        """Roughly the arithmetic operations in one step."""
        inputs = [*self.game.z, *self.memory, *self.settings.values(), *self.game.parameter_symbols]
        return flatten([*inputs, STEP, STREAM], [*self.next_z, *self.next_memory]).cost

    @cached_property
    def is_random(self) -> bool:
        return depends_on([*self.next_z, *self.next_memory, *self.verdicts], STREAM)

    @property
    def uses_draws(self) -> bool:
        """Whether anything is random, if only the first memory."""
        return depends_on(self.formulas, STREAM)

    @cached_property
    def reads_step_number(self) -> bool:
        """Whether k enters the step in any way but as the counter of a random draw."""
        outputs = [*self.next_z, *self.next_memory, *self.verdicts]
        draws = {node for node in walk(outputs) if node.op in (Op.UNIFORM, Op.SHUFFLED)}
        return any(node is STEP for node in walk(set(outputs) - draws, known=draws))

    @cached_property
    def is_autonomous(self) -> bool:
        """Whether every step is the same map: no schedule, and nothing random."""
        return not depends_on([*self.next_z, *self.next_memory, *self.verdicts], STEP)


def trace(game: Game, algorithm: Algorithm) -> Update:
    """A plugin is traced again, since whatever else it reads would be frozen into every step."""
    generators = _generators()
    update = _trace(game, algorithm, CostTally())
    if any(rule.source for rule in algorithm.rules):
        # A choice among a few values may come out the same by chance.
        for _ in range(1 if _generators() == generators else _TRACES_AFTER_A_DRAW):
            if _trace(game, algorithm, CostTally()).identity != update.identity:
                raise InputError(
                    f"{algorithm.rule.name} gives another step each time that it is called; draw "
                    "with game.normal(n) or game.uniform(), and keep what changes in `memory`"
                )
    return update


def products_a_step(game: Game, algorithm: Algorithm) -> float | None:
    """With H. None where a loop or an iterative solver decides how many."""
    try:
        _trace(game, algorithm, ledger := CostTally(products={}))
    except InputError:  # it uses H in a way that only an array allows
        return None
    total = sum((ledger.products or {}).values())
    return None if math.isnan(total) else total


def _generators() -> bytes:
    return pickle.dumps((np.random.get_state(), random.getstate()))


def _trace(game: Game, algorithm: Algorithm, ledger: CostTally) -> Update:
    settings = {name: symbol(f"setting {name}") for name in algorithm.numbers}
    oracle = Oracle(game, ledger, settings.get("noise"))
    memory, z, rates = Memory(oracle), game.joined(game.z), _rates(game, algorithm, settings, "")
    token = TRACING.set(ledger)
    try:
        with bounded():
            next_z = _step(algorithm, settings, "", oracle, z, rates, memory)
    except Inapplicable as error:
        raise Inapplicable(f"{algorithm.rule.name} {error}") from None
    finally:
        TRACING.reset(token)

    def finished(nodes: Iterable[Node], pieces: Iterable[Node]) -> Vector:
        return fitted(substitute(nodes, ledger.chance.totals()), pieces)

    next_z = where(ledger.verdicts.stop & ~ledger.verdicts.reject, z, next_z)
    first: dict[Node, Node] = {}
    for slot in memory.slots.values():
        own = substitute(in_pieces(slot.first, slot.pieces), first)
        first.update(zip(slot.pieces, own, strict=True))
    kept = [piece for slot in memory.slots.values() for piece in in_pieces(slot.kept, slot.pieces)]
    probes = list(dict.fromkeys(piece for point in ledger.probes for piece in point))
    if ledger.loops and loops.depends_on_loop_state([*game.split(next_z), *kept, *first.values()]):
        raise InputError(
            f"{algorithm.rule.name} uses a value from inside a loop; return it in the pass's result"
        )
    spent, first_spent = (
        Spent(own.fixed, substitute([own.varying], ledger.chance.totals())[0])
        for own in (ledger.spent, ledger.first_spent)
    )
    labels = {
        name: substitute([v], ledger.chance.totals())[0] if isinstance(v, Node) else v
        for name, v in ledger.labels.items()
    }
    return Update(
        game=game,
        memory=vector(first),
        settings=settings,
        rates=game.split(rates),
        next_z=finished(game.split(next_z), game.z),
        next_memory=finished(kept, first),
        first_memory=finished(first.values(), first),
        probes=finished(probes, probes),
        spent=spent,
        first_spent=first_spent,
        verdicts=Verdicts(*substitute(ledger.verdicts, ledger.chance.totals())),
        labels=labels,
    )


def _rates(game: Game, algorithm: Algorithm, settings: dict[str, Node], prefix: str) -> Any:
    rates = [
        rate.node if isinstance(rate, Schedule) else settings[prefix + name]
        for name, rate in algorithm.rates.items()
    ]
    if not isinstance(algorithm.alpha, tuple):
        rates *= len(game.players)
    if len(rates) != len(game.players):
        raise InputError(
            f"found {len(rates)} rates in `per_player`; give {len(game.players)}, "
            f"one for each player of {game.label}"
        )
    owners = zip(rates, game.owned, strict=True)
    return game.joined(rate for rate, pieces in owners for _ in game.z[pieces])


def _step(
    algorithm: Algorithm,
    settings: dict[str, Node],
    prefix: str,
    game: Oracle,
    z: Array,
    alpha: Array,
    memory: Memory,
) -> Any:
    rule = algorithm.rule
    _check_needs(rule, game.model)
    game.ledger.inner_steps += bool(prefix)
    limits.REPEATS.check(game.ledger.inner_steps, "nest fewer rules")
    if algorithm.alpha is not None:
        alpha = _rates(game.model, algorithm, settings, prefix)
    game = replace(game, rates=alpha)
    keywords: dict[str, Any] = {"memory": memory} if rule.has_memory else {}
    for name, value in algorithm.options.items():
        if isinstance(value, Algorithm):
            value = functools.partial(_step, value, settings, f"{prefix}{name}.")
        value = value.node if isinstance(value, Schedule) else value
        keywords[rule.keywords[name].name] = settings.get(prefix + name, value)
    verdicts = game.ledger.verdicts
    try:
        result = game.point(rule.function(game, z.copy(), alpha.copy(), **keywords))
    except Exception as error:
        if rule.source is None or isinstance(error, InputError):
            raise
        raise InputError(plugin_fault(error, rule.function.__code__.co_filename)) from None
    if prefix and game.ledger.verdicts is not verdicts:
        raise InputError(f"{rule.name} stops by itself, so it cannot be inside another rule")
    return game.project(result) if rule.projected else result


def _check_needs(rule: Rule, game: Game) -> None:
    if "no constraints" in rule.needs and game.is_projected:
        raise Inapplicable("needs a game with no constraints or penalties")
    if "no penalties" in rule.needs and game.penalties:
        barred = {"no penalties", "no constraints", "simplex"}
        proximal = [other.name for other in built_in().rules if barred.isdisjoint(other.needs)]
        raise Inapplicable(
            f"needs a game with no penalties, or {rule.name} would rest away from the solution "
            f"(these take them: {', '.join(proximal)})"
        )
    if "minmax" in rule.needs and not game.is_minmax:
        raise Inapplicable("needs a two-player game given as `minmax`")
    if "two players" in rule.needs and len(game.players) != 2:
        raise Inapplicable("needs a game of two players")
    if "simplex" in rule.needs and game.simplices != list(game.players):
        raise Inapplicable("needs a game with each player on one simplex")


def plugin_fault(error: Exception, filename: str) -> str:
    """One line that places an exception in a plugin's file."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == filename]
    place = f"{filename}:{lines[-1]}" if lines else filename
    if isinstance(error, TracingError | InputError):
        return f"{place}: {error}"
    if isinstance(error, AttributeError) and isinstance(error.obj, Oracle):
        methods = (name for name, own in vars(Oracle).items() if callable(own) and name[0] != "_")
        return f"{place}: `game` has no `{error.name}`; it has players, k, {', '.join(methods)}"
    if "ufunc" in str(error) or isinstance(error.__cause__, TracingError):
        return f"{place}: NumPy cannot trace this; use where, sqrt, exp, norm or solve from gamecli"
    return f"{place}: {type(error).__name__}: {error}"
