"""The searches for the ranges of a setting in which a rest point is stable."""
