"""Tracing: the array-like values that formulas and rules compute with, which build a graph."""
