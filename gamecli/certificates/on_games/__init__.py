"""The checks of claims about one game: critical points, basins, stable ranges and traps."""
