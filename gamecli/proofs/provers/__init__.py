"""What `verify` tries to prove of a rule. Each module here defines a `PROVER`."""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from gamecli.certificates.steps import Step
from gamecli.config import Cell, VerifyExperiment
from gamecli.numeric import Floats
from gamecli.proofs.points.critical import CriticalPoint
from gamecli.proofs.points.zeros import Zeros

Witness = TypeVar("Witness")
Json = Mapping[str, Any]


@dataclass(frozen=True)
class Subject:
    """One rule on one game; for a prover of points, at one of them."""

    experiment: VerifyExperiment
    cell: Cell
    step: Step
    region: Floats
    zeros: Zeros
    point: CriticalPoint | None = None
    is_stable: bool | None = None

    @property
    def critical_point(self) -> CriticalPoint:
        assert self.point, "only a prover of points may ask for one"
        return self.point


@dataclass(frozen=True)
class Prover(Generic[Witness]):
    """One kind of statement. Its `search` returns a checked witness, or raises `NotShown`."""

    key: str  # in the findings and in the certificate, where `certificates/check.py` reads it
    is_of_points: bool
    search: Callable[[Subject], Witness]
    reported: Callable[[Witness], Any]  # its JSON in the findings
    for_certificate: Callable[[Witness], Any]  # and in the certificate
    # From the rule's label, the point in words, what was reported, and all the game's findings.
    sentences: Callable[[str, str, Any, Json], Iterator[str]]
    # It raises `NotShown` for a witness that is kept for figures, but leaves the question open.
    check_is_conclusive: Callable[[Witness], None] = lambda witness: None


@functools.cache
def provers(of_points: bool) -> list[Prover[Any]]:
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    found = (importlib.import_module(module.name).PROVER for module in modules)
    return [prover for prover in found if prover.is_of_points == of_points]
