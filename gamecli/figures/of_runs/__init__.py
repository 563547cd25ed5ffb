"""The figures of a run. A file here is a kind of its name, described by its `KIND`."""
