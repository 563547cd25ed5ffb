"""The searches for a game's critical points, and for their stability under a rule."""
