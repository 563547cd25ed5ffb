"""YAML as a tree of text that remembers its lines, and its validation by pydantic."""

from gamecli.documents.entry import Entry, canonical_spelling
from gamecli.documents.reader import read_file, read_text

__all__ = ["Entry", "canonical_spelling", "read_file", "read_text"]
