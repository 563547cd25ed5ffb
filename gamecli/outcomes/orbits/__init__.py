"""The search along a run's path for a cycle, a torus or a heteroclinic cycle."""
