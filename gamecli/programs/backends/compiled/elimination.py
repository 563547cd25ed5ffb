"""Gaussian elimination, compiled once for both engines, so that they give the same bits."""

import math

import numba

from gamecli.numeric import PIVOT_TOLERANCE, Floats


@numba.njit("void(float64[:, ::1], float64[:, ::1])", nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
def eliminate(system: Floats, a: Floats) -> None:
    """Solves each column of `system`, the rows [A | b] end to end, into its first entries.

    `a` is room for one lane, column by column, with the largest entry of each column last.
    """
    size = len(a) - 1
    for lane in range(system.shape[1]):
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


def eliminate_in_kernel(system: int, room: int, size: int, width: int) -> None:
    """The same, from the addresses that a kernel has."""
    eliminate(
        numba.carray(system, (size * (size + 1), width)), numba.carray(room, (size + 1, size + 1))
    )
