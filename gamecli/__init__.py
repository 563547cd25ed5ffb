"""A command-line lab for learning dynamics in differentiable games.

Notebooks use `run`, `sweep`, `compare`, `verify`, `challenge`, `load` and `figure`. Plugins use
`rule`, and the functions that a rule computes with. Each of these is imported on first use, so that
`--help` is quick.
"""

import importlib
from typing import TYPE_CHECKING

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

_API_NAMES = ("challenge", "compare", "figure", "load", "run", "sweep", "verify")
_MODULE_OF_NAME = {
    "rule": "gamecli.algorithms.rule",
    "grad": "gamecli.algorithms.cost_tally",
    "norm": "gamecli.programs.tracing.norms",
    **dict.fromkeys(_API_NAMES, "gamecli.api"),
}
_MODULE_OF_OTHER_NAMES = "gamecli.programs.tracing.functions"


def __getattr__(name: str) -> object:
    """Return one of the package's public names, importing its module on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'gamecli' has no attribute {name!r}")
    module = importlib.import_module(_MODULE_OF_NAME.get(name, _MODULE_OF_OTHER_NAMES))
    return getattr(module, name)
