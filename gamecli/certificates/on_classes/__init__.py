"""The checks of claims about a class of games: theorems and counterexamples."""
