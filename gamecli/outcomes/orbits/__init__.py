"""The searches along a run's path for a cycle, a torus, a chaotic set or a ring of saddles."""
