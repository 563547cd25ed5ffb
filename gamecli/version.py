"""The versions that stored results record."""

VERSION = "0.4.0"
# The version of a results folder's files. A change needs a migration: see docs/results.md.
FORMAT = 4
# The version of the numerical methods, which is part of every results folder's hash. Raise it when
# a change can alter a number or a label.
NUMERICS = 7
