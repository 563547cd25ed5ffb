"""Update rules, and the tracing that turns a rule and a game into one step."""

from gamecli.algorithms.algorithm import Algorithm, Rate, Schedule
from gamecli.algorithms.oracle import Inapplicable
from gamecli.algorithms.plugins import Plugin, with_plugins
from gamecli.algorithms.random_streams import STEP, STREAM
from gamecli.algorithms.registry import Registry, built_in
from gamecli.algorithms.rule import Rule
from gamecli.algorithms.tracing import count_hessian_products, trace
from gamecli.algorithms.update import Update

__all__ = [
    "STEP",
    "STREAM",
    "Algorithm",
    "Inapplicable",
    "Plugin",
    "Rate",
    "Registry",
    "Rule",
    "Schedule",
    "Update",
    "built_in",
    "count_hessian_products",
    "trace",
    "with_plugins",
]
