"""The loop over steps and starts."""

from gamecli.engine.dynamics import Dynamics, dynamics_of
from gamecli.engine.engines import EngineName, cheaper_engine, engine_for
from gamecli.engine.interface import Engine
from gamecli.engine.recording import Recorder
from gamecli.engine.state import State

__all__ = [
    "Dynamics",
    "Engine",
    "EngineName",
    "Recorder",
    "State",
    "cheaper_engine",
    "dynamics_of",
    "engine_for",
]
