"""The versions that stored results record."""

VERSION = "0.4.0"
# Of the files in a results folder. A change needs a migration: see docs/results.md.
FORMAT = 4
# Part of every folder's hash. Raise it when a change can alter a number or a label.
NUMERICS = 5
