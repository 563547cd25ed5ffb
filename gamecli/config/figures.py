"""The options of one figure: an entry of `figures`, or the flags of `gamecli plot`."""

from gamecli.documents.types import Record


class FigureOptions(Record):
    kind: str | None = None
