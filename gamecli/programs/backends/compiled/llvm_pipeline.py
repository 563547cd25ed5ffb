"""A step cut into short sections, which work on different vectors at the same time.

A step is a long chain, each link waiting for the last, and a processor cannot look far enough ahead
to fill the waits with the next vector's work. It can overlap a few short chains. The arithmetic is
the same however it is cut, so no result depends on the cuts.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir

from gamecli.programs.backends.compiled.llvm_vectors import Vectors
from gamecli.programs.ir.program import Program

_SECTION_CYCLES, _USUAL_CYCLES = 28, 3
_CYCLES = {"fdiv": 13, "call": 4, "bitcast": 0, "fneg": 0, "select": 1, "and_": 1, "xor": 1}


@dataclass(eq=False)
class _Call:
    """Of a builder's method, to be made later. An input has no method."""

    method: str = ""
    args: tuple[Any, ...] = ()  # of which some are calls
    begins: int = 0  # in cycles, on a processor that could do any number of things at once
    ends: int = 0

    @property
    def needs(self) -> list["_Call"]:
        return [x for x in _leaves(self.args) if isinstance(x, _Call)]


class _Tape:
    """It stands in for a builder, and notes each different call once."""

    def __init__(self, module: Any) -> None:
        self.module, self.calls = module, dict[tuple[Any, ...], _Call]()

    def __getattr__(self, method: str) -> Callable[..., _Call]:
        def note(*args: Any) -> _Call:
            key = (method, *(x if isinstance(x, _Call) else _name(x) for x in _leaves(args)))
            call = self.calls.setdefault(key, _Call(method, args))
            call.begins = max((need.ends for need in call.needs), default=0)
            call.ends = call.begins + _CYCLES.get(method, _USUAL_CYCLES)
            return call

        return note


class Pipeline:
    """Each vector has `slots` of memory: its inputs, then what one section hands to a later one."""

    def __init__(self, ops: Vectors, program: Program, outputs: Sequence[int]) -> None:
        self.ops, self.inputs = ops, [_Call() for _ in range(program.inputs)]
        tape = _Tape(ops.builder.module)
        values = Vectors(ops.context, tape, ops.width).values(program, self.inputs)
        self.outputs = [values[i] for i in outputs]
        self.results = _Call(args=tuple(self.outputs))
        self.sections = _cut(list(tape.calls.values()), self.results)
        self.slot, self.slots = _allot(self.sections, self.inputs, self.results)
        self.types: dict[_Call, Any] = dict.fromkeys(self.inputs, ops.vector)

    def emit(self, section: int, place: Callable[[int], Any]) -> list[Any]:
        """`place` gives a slot's address. The last section gives the outputs."""
        ops, builder, made = self.ops, self.ops.builder, dict[_Call, Any]()

        def value(x: Any) -> Any:
            if isinstance(x, list):
                return [*map(value, x)]
            if not isinstance(x, _Call):
                return x
            if x not in made:
                made[x] = ops.unpacked(builder.load(place(self.slot[x])), self.types[x])
            return made[x]

        for call in self.sections[section]:
            made[call] = getattr(builder, call.method)(*map(value, call.args))
        for call in self.sections[section]:  # last, since they may take a slot that it read
            if call in self.slot:
                self.types[call] = made[call].type
                builder.store(ops.packed(made[call]), place(self.slot[call]))
        return [*map(value, self.outputs)] if section == len(self.sections) - 1 else []


def _leaves(args: Sequence[Any]) -> list[Any]:
    return [x for arg in args for x in (arg if isinstance(arg, list) else [arg])]


def _name(x: Any) -> str:
    return str(x.name if isinstance(x, ir.Function) else x)


def _cut(calls: list[_Call], results: _Call) -> list[list[_Call]]:
    """By when each call can begin, but later where that hands over no more values."""
    users: dict[_Call, list[_Call]] = {}
    for call in (results, *reversed(calls)):
        for need in call.needs if call is results or call in users else ():
            users.setdefault(need, []).append(call)
    calls = [call for call in calls if call in users]
    length = max((call.begins for call in calls), default=0) + 1
    count = length // _SECTION_CYCLES + 1
    section = {call: call.begins * count // length for call in calls} | {results: count - 1}
    chain = {results: 0}  # the cycles from a call to the end of its section

    def chain_in(number: int, call: _Call) -> int:
        later = (chain[user] for user in users[call] if section[user] == number)
        return call.ends - call.begins + max(later, default=0)

    for call in reversed(calls):
        latest = min(section[user] for user in users[call])
        kept_for_it = {
            need
            for need in call.needs
            if need.method and all(section[user] < latest for user in users[need])
        }
        if (
            call.method != "fdiv"
            and len(kept_for_it) <= 1
            and chain_in(latest, call) <= _SECTION_CYCLES
        ):
            section[call] = latest
        chain[call] = chain_in(section[call], call)
    return [[call for call in calls if section[call] == i] for i in range(count)]


def _allot(
    sections: list[list[_Call]], inputs: list[_Call], results: _Call
) -> tuple[dict[_Call, int], int]:
    """A slot for each value that outlives its section, and their number. A slot is used again."""
    last_read = {need: i for i, own in enumerate(sections) for call in own for need in call.needs}
    last_read |= dict.fromkeys(results.needs, len(sections) - 1)
    slot, unused = {call: i for i, call in enumerate(inputs)}, itertools.count(len(inputs))
    free: list[list[int]] = [[] for _ in sections]  # from each section on
    for i, own in enumerate(sections):
        free[i] += free[i - 1] if i else []
        for call in own:
            if last_read[call] > i:
                slot[call] = free[i].pop() if free[i] else next(unused)
                free[last_read[call]].append(slot[call])
    return slot, next(unused)
