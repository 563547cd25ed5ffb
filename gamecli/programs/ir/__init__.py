"""The intermediate representation: expression graphs, their operations, and flat programs."""
