"""Seeds for the random arrays of a game or a start that were given none."""

import zlib
from dataclasses import replace

from gamecli.documents import Entry, canonical_spelling

# The keys of a game's definition, or of a start, under which a random array may stand.
_KEYS_WITH_RANDOM_ARRAYS = {"data", "payoffs", "at"}
# Generated seeds begin here, beyond the seeds that people give to starts, and those of `draws`.
_FIRST_SEED = 2**33


def with_seeds(definition: Entry) -> Entry:
    """Return a game's definition or a `start` entry, with a seed added to each unseeded array.

    This concerns random arrays such as `{normal: [3, 3]}`. Stored results then record the seeds.
    """
    if not isinstance(definition.value, dict):
        return definition
    fields = definition.fields()
    for key in fields.keys() & _KEYS_WITH_RANDOM_ARRAYS:
        fields[key] = _with_seeds_within(fields[key], key)
    return replace(definition, value=fields)


def _with_seeds_within(entry: Entry, path: str) -> Entry:
    """Return a config entry with a seed added to each random array, at any depth, that has none.

    `path` is the entry's dotted path, such as "data.A". A seed is a checksum of the array's path,
    so that adding or removing other entries does not affect it.
    """
    if isinstance(entry.value, list):
        items = [_with_seeds_within(item, f"{path}.{i}") for i, item in enumerate(entry.items())]
        return replace(entry, value=items)
    if not isinstance(entry.value, dict):
        return entry
    children = entry.mapping()
    children_with_values = {
        key: child for key, child in children.items() if child.value is not None
    }
    keys = {canonical_spelling(key) for key in children_with_values}
    # The keys of `data` and `at` themselves are the user's names, which may be any words.
    is_random_array = path not in ("data", "at") and ("normal" in keys or "uniform" in keys)
    if is_random_array and "seed" not in keys:
        seed = Entry.of(_FIRST_SEED + zlib.crc32(path.encode()), entry.location)
        return replace(entry, value=children_with_values | {"seed": seed})
    seeded = {key: _with_seeds_within(child, f"{path}.{key}") for key, child in children.items()}
    return replace(entry, value=seeded)
