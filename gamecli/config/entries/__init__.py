"""The entries of a config that have a structure of their own, one in each file."""
