"""The engines, which step many runs of an algorithm at once, and the state that they step."""

from gamecli.engine.assembly import dynamics_of
from gamecli.engine.dynamics import Dynamics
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
