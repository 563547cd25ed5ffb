"""Proving that a rule converges on a class of games, or finding a game on which it does not."""
