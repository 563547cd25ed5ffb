"""The classes of games that a rule is challenged on."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from gamecli.certificates.numbers import fraction_of
from gamecli.exact.fields import rational

PARAMETERS = {
    "bilinear": ("mu", "L"),
    "strongly_convex": ("mu", "L"),
    "strongly_monotone": ("mu", "L"),
    "monotone": ("L",),
    "cocoercive": ("L",),
    "weak_minty": ("rho", "L"),
    "coercive": (),
}


@dataclass(frozen=True)
class Class:
    name: str
    mu: Fraction = Fraction(0)
    L: Fraction = Fraction(1)
    rho: Fraction = Fraction(0)

    def __post_init__(self) -> None:
        if not (self.L > 0 and self.rho >= 0 and 0 <= self.mu <= self.L):
            raise ValueError("a class needs L above 0, mu from 0 to L, and rho from 0")
        if self.name.startswith("strongly") and not self.mu:
            raise ValueError("mu must be above 0; for 0, use `monotone` or `cocoercive`")

    @staticmethod
    def of(stored: Mapping[str, Any]) -> "Class":
        name = stored["name"]
        return Class(name, **{key: fraction_of(stored[key]) for key in PARAMETERS[name]})

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name} | {key: str(getattr(self, key)) for key in PARAMETERS[self.name]}

    def demands(self, H: Any) -> list[Any]:
        """xi = H z is in the class if these are semidefinite, and its losses have the right form.

        H is of fractions, or a stack of matrices of floats.
        """
        number = rational if H.dtype == object else float
        mu, L, rho = map(number, (self.mu, self.L, self.rho))
        one = np.eye(H.shape[-1], dtype=H.dtype)
        S, square = (H + H.swapaxes(-1, -2)) / 2, H.swapaxes(-1, -2) @ H
        own = {"bilinear": square - mu * mu * one, "cocoercive": S - square / L}
        return [L * L * one - square, own.get(self.name, S - mu * one + rho * square)]

    def inequalities(self, a: Any, b: Any, is_to_zero: bool) -> dict[str, tuple[Any, Any]]:
        """Those between two points, each given as (z, xi/L) in some basis; b may be z*.

        Each is a quadratic form, and a multiple of (f(a) - f(b))/L, whose sum is 0 or more.
        """
        mu, rho = rational(self.mu / self.L), rational(self.rho * self.L)
        dz, dg = a[0] - b[0], a[1] - b[1]
        zz, gg, zg = _product(dz, dz), _product(dg, dg), _product(dz, dg)
        if self.name == "strongly_convex":
            curved = (gg + mu * zz - 2 * mu * zg) / 2
            return {
                "interpolation": (-(1 - mu) * _product(b[1], dz) - curved, 1 - mu),
                "reverse interpolation": ((1 - mu) * _product(a[1], dz) - curved, mu - 1),
            }
        if self.name == "cocoercive":
            return {"cocoercivity": (zg - gg, 0)}
        own = {"Lipschitz": (zz - gg, 0)}
        if self.name == "weak_minty":
            return own | ({"weak Minty": (zg + rho * gg, 0)} if is_to_zero else {})
        return own | {"monotonicity": (zg - mu * zz, 0)}


def _product(u: Any, v: Any) -> Any:
    return (np.outer(u, v) + np.outer(v, u)) / 2
