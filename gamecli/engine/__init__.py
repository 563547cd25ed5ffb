"""The loop over steps and starts."""

from gamecli.engine.dynamics import Dynamics, dynamics_of
from gamecli.engine.engines import Engine, EngineName, cheaper_engine
from gamecli.engine.recording import record_paths

__all__ = [
    "Dynamics",
    "Engine",
    "EngineName",
    "cheaper_engine",
    "dynamics_of",
    "record_paths",
]
