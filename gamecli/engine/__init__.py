"""The loop over steps and starts."""

from gamecli.engine.dynamics import Dynamics, dynamics_of
from gamecli.engine.engines import ENGINES, EngineName, cheaper_engine
from gamecli.engine.interface import Engine
from gamecli.engine.recording import record_paths
from gamecli.engine.state import State

__all__ = [
    "ENGINES",
    "Dynamics",
    "Engine",
    "EngineName",
    "State",
    "cheaper_engine",
    "dynamics_of",
    "record_paths",
]
