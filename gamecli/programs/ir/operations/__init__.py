"""All that gamecli knows of each operation, in one record. Every reader of a graph looks here."""

from gamecli.programs.ir.operations import arithmetic, functions, logic, structure
from gamecli.programs.ir.operations.record import Operation, Sign

__all__ = ["FUNCTIONS", "OPERATIONS", "Operation", "Sign"]

OPERATIONS: dict[str, Operation] = {
    operation.name: operation
    for module in (arithmetic, functions, logic, structure)
    for operation in module.OPERATIONS
}
# Those that a formula may call by name.
FUNCTIONS = tuple(operation.name for operation in functions.OPERATIONS if operation.is_public)
