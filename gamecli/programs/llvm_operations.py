"""Each operation of a program as LLVM vector instructions. They mirror `numeric.py`."""

import math
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types

from gamecli.programs import draws
from gamecli.programs.linear import PIVOT_TOLERANCE

_DOUBLE, _WORD, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_INSTRUCTIONS = {
    "add": "fadd",
    "sub": "fsub",
    "mul": "fmul",
    "div": "fdiv",
    "and": "and_",
    "or": "or_",
    "not": "not_",
    "where": "select",
}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}


class Operations:
    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.context, self.builder, self.width = context, builder, width
        self.vector = ir.VectorType(_DOUBLE, width)

    def emit(self, op: str, args: list[Any], value: Any = None) -> Any:
        builder, emit = self.builder, self.emit
        args = [self.splat(arg) if isinstance(arg, float) else arg for arg in args]
        if op in _INSTRUCTIONS:
            return getattr(builder, _INSTRUCTIONS[op])(*args)
        if op in _COMPARISONS:
            return builder.fcmp_ordered(_COMPARISONS[op], *args)
        match op, args:
            case "constant", []:
                return self.splat(value, ir.IntType(1) if isinstance(value, bool) else _DOUBLE)
            case "sqrt" | "abs", [x]:
                name = f"llvm.{'fabs' if op == 'abs' else op}.v{self.width}f64"
                return builder.call(self.declare(name, self.vector, 1), [x])
            case "sign", [x]:
                not_positive = emit("where", [emit("lt", [x, 0.0]), -1.0, emit("add", [x, 0.0])])
                return emit("where", [emit("lt", [0.0, x]), 1.0, not_positive])
            case "finite", [x]:
                return emit("lt", [emit("abs", [x]), math.inf])
            case "least", [a, b]:
                return emit("where", [emit("lt", [a, b]), a, b])
            case "greatest", [a, b]:
                return emit("where", [emit("lt", [b, a]), a, b])
            case "require", [x, condition]:
                return emit("where", [condition, x, math.nan])
            case "sigmoid" | "softplus", [x]:
                small = emit("exp", [emit("mul", [emit("abs", [x]), -1.0])])
                if op == "softplus":
                    return emit("add", [emit("greatest", [x, 0.0]), emit("log1p", [small])])
                numerator = emit("where", [emit("lt", [x, 0.0]), small, 1.0])
                return emit("div", [numerator, emit("add", [1.0, small])])
            case "uniform", [stream, counter]:
                return self.uniform(stream, counter)
            case "solve", _:
                return self.solve(args, value)
            case "item", [solution]:
                return solution[value]
        return self.library_call(op, args)

    def splat(self, value: float, element: Any = _DOUBLE) -> Any:
        return ir.Constant(ir.VectorType(element, self.width), [element(value)] * self.width)

    def declare(self, name: str, kind: Any, arity: int) -> Any:
        signature = ir.FunctionType(kind, [kind] * arity)
        return cgutils.insert_pure_function(self.builder.module, signature, name)

    def library_call(self, name: str, args: list[Any]) -> Any:
        """A function of the C maths library, lane by lane."""
        function, result = self.declare(name, _DOUBLE, len(args)), self.splat(0.0)
        for lane in map(_LANE, range(self.width)):
            value = self.builder.call(
                function, [self.builder.extract_element(a, lane) for a in args]
            )
            result = self.builder.insert_element(result, value, lane)
        return result

    def uniform(self, stream: Any, counter: Any) -> Any:
        builder, words = self.builder, ir.VectorType(_WORD, self.width)
        offset = builder.mul(builder.fptosi(counter, words), self.splat(draws.INCREMENT, _WORD))
        x = builder.add(builder.fptosi(stream, words), offset)
        for shift, multiplier in draws.ROUNDS:
            x = builder.xor(x, builder.lshr(x, self.splat(shift, _WORD)))
            x = builder.mul(x, self.splat(multiplier, _WORD))
        whole = builder.sitofp(builder.lshr(x, self.splat(64 - draws.BITS, _WORD)), self.vector)
        return self.emit("mul", [self.emit("add", [whole, 0.5]), 2.0**-draws.BITS])

    def solve(self, entries: list[Any], size: int) -> list[Any]:
        builder, pointer = self.builder, types.CPointer(types.float64)
        system = cgutils.alloca_once(builder, self.vector, size=len(entries))
        scratch = cgutils.alloca_once(builder, _DOUBLE, size=(size + 1) ** 2)
        for i, entry in enumerate(entries):
            builder.store(entry, builder.gep(system, [_LANE(i)]))
        self.context.compile_internal(
            builder,
            _solve_in_place,
            types.void(pointer, pointer, types.int64, types.int64),
            [builder.bitcast(system, scratch.type), scratch, _WORD(size), _WORD(self.width)],
        )
        return [builder.load(builder.gep(system, [_LANE(i)])) for i in range(size)]


def _solve_in_place(system_data: Any, scratch: Any, size: int, width: int) -> None:
    """`numeric._solve`, operation for operation. The unknowns replace the first entries."""
    system = numba.carray(system_data, (size * (size + 1), width))
    # Column by column, with the largest entry of each column last.
    a = numba.carray(scratch, (size + 1, size + 1))
    for lane in range(width):
        for j in range(size + 1):
            a[j, size] = 0.0
            for i in range(size):
                a[j, i] = system[i * (size + 1) + j, lane]
                a[j, size] = max(a[j, size], abs(a[j, i]))
        for k in range(size):
            best = k
            for i in range(k + 1, size):
                if abs(a[k, i]) > abs(a[k, best]):
                    best = i
            pivot = a[k, best] if abs(a[k, best]) > PIVOT_TOLERANCE * a[k, size] else math.nan
            a[k, best] = a[k, k]
            for j in range(k + 1, size + 1):
                top = a[j, best] / pivot
                a[j, best] = a[j, k]
                a[j, k] = top
                for i in range(k + 1, size):
                    a[j, i] -= a[k, i] * top
        for k in range(size - 1, -1, -1):
            system[k, lane] = a[size, k]
            for i in range(k):
                a[size, i] -= a[k, i] * a[size, k]
