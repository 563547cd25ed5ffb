"""The type of the JSON that results and certificates store."""

from typing import Any, TypeAlias

# Its keys are documented where it is written: in docs/results.md for results.
JsonObject: TypeAlias = dict[str, Any]
