"""A command-line lab for learning dynamics in differentiable games."""
