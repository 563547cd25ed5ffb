"""The loop over steps and starts."""

from gamecli.engine.dynamics import Dynamics, dynamics_of
from gamecli.engine.engines import Cancelled, Engine, EngineName, cheaper_engine
from gamecli.engine.recording import Paths, record_paths

__all__ = [
    "Cancelled",
    "Dynamics",
    "Engine",
    "EngineName",
    "Paths",
    "cheaper_engine",
    "dynamics_of",
    "record_paths",
]
