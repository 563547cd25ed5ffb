"""Passes over a finished graph: differentiation, lowering to scalars, and flattening."""
