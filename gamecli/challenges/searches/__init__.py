"""The searches for a proof or a counterexample, which `challenges/routes.py` tries in order."""
