"""The figures of a sweep. A file here is a kind of its name, described by its `KIND`."""
