"""The figures of a run. Each file here is the kind of that name, and defines it as `KIND`."""
