"""The compiler that turns formulas and update rules into programs that take one step.

`tracing` records Python code as an expression graph, which `ir` defines. `passes` differentiates,
lowers and flattens the graph, and `backends` evaluates it with NumPy or as machine code.
"""
