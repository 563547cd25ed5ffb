"""The searches for a cycle, and for a trapping region round it."""
