"""The searches for a basin of attraction that can be certified."""
