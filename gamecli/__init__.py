"""A command-line lab for learning dynamics in differentiable games.

For notebooks: `run`, `sweep`, `compare`, `verify`, `challenge`, `load` and `figure`. For plugins:
`rule`, and the functions that a rule computes with. They load on first use, for a quick `--help`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gamecli.errors import InputError, MachineError
from gamecli.version import VERSION as __version__

if TYPE_CHECKING:
    from gamecli.algorithms.cost_tally import grad
    from gamecli.algorithms.rule import rule
    from gamecli.api import challenge, compare, figure, load, run, sweep, verify
    from gamecli.programs.tracing.functions import (
        clip,
        cos,
        exp,
        join,
        log,
        maximum,
        minimum,
        sign,
        sin,
        solve,
        sqrt,
        tanh,
        where,
    )
    from gamecli.programs.tracing.norms import norm

__all__ = [
    "InputError",
    "MachineError",
    "__version__",
    "challenge",
    "clip",
    "compare",
    "cos",
    "exp",
    "figure",
    "grad",
    "join",
    "load",
    "log",
    "maximum",
    "minimum",
    "norm",
    "rule",
    "run",
    "sign",
    "sin",
    "solve",
    "sqrt",
    "sweep",
    "tanh",
    "verify",
    "where",
]

_HOMES = {
    "rule": "algorithms.rule",
    "grad": "algorithms.cost_tally",
    "norm": "programs.tracing.norms",
}
_HOMES |= dict.fromkeys(("challenge", "compare", "figure", "load", "run", "sweep", "verify"), "api")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'gamecli' has no attribute {name!r}")
    return getattr(
        importlib.import_module(f"gamecli.{_HOMES.get(name, 'programs.tracing.functions')}"), name
    )
