"""The figures of a sweep. Each file here is the kind of that name, and defines it as `KIND`."""
