"""The graph: its nodes, the record of each operation, and its flat form, the program."""
