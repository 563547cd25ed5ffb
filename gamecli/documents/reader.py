"""YAML to entries. It is read event by event, so a limit stops it before any blow-up."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from gamecli import limits
from gamecli.documents.entry import Entry
from gamecli.errors import InputError, shorten

_NOTHING = ("", "~", "null", "Null", "NULL")
# What a line that YAML cannot read may hold, and the remedy.
_NEAR_MISSES = {
    "```": "a Markdown fence; remove this line",
    r"\t": "a tab; indent with spaces",
    "\u00a0": "a non-breaking space; retype it as a plain one",
    "[“”‘’]": 'smart quotes; retype them as straight ones (")',
    r"^\s*\w+:[^\s]": "put a space after the colon",
    r"^\s*\w+\s*=": "write `key: value`, not `key = value`",
}


def read_file(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES.most + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it ({error.strerror}); check the path") from None
    if len(data) > limits.FILE_BYTES.most:
        raise InputError(f"{path}: {limits.FILE_BYTES.excess()}")
    return _read(data, lambda line: f"{path}:{line}")


def read_text(text: str, place: str) -> Entry:
    """YAML from the command line."""
    return _read(text.encode(errors="surrogatepass"), lambda line: place)


def _read(data: bytes, place: Callable[[int], str]) -> Entry:
    try:
        text = yaml.reader.Reader(data).buffer.removesuffix("\0")
    except yaml.reader.ReaderError as error:
        line = data[: error.position].count(b"\n") + 1
        raise InputError(
            f"{place(line)}: this is not text ({error.reason}); save the file as UTF-8"
        ) from None
    try:
        return _Builder(yaml.parse(text, Loader=yaml.CBaseLoader), place).document()
    except yaml.MarkedYAMLError as error:
        lines = text.splitlines()
        numbers = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        for number in [*numbers, numbers[0] - 1]:
            for pattern, remedy in _NEAR_MISSES.items():
                if 0 <= number < len(lines) and re.search(pattern, lines[number]):
                    raise InputError(f"{place(number + 1)}: {remedy}") from None
        raise InputError(
            f"{place(min(numbers[0] + 1, len(lines)))}: not valid YAML ({error.problem}); "
            "check the indentation and brackets, and put quotes round a formula"
        ) from None


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], place: Callable[[int], str]) -> None:
        self.events, self.place = events, place
        self.anchors: dict[str | None, tuple[Entry, int, int]] = {}
        self.values = 0  # so far, with aliases expanded
        self.deepest = 0

    def document(self) -> Entry:
        entries = [
            self.entry(event, depth=0, in_flow=False)
            for event in self.events
            if isinstance(event, yaml.NodeEvent)
        ]
        entries = [entry for entry in entries if entry.value is not None]
        if len(entries) > 1:
            raise entries[1].error("a second YAML document starts here; remove the `---`")
        return entries[0] if entries else Entry(None, self.place(1))

    def entry(self, event: yaml.NodeEvent, depth: int, in_flow: bool) -> Entry:
        here = Entry(None, self.place(event.start_mark.line + 1 if event.start_mark else 1))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise here.error(f"no anchor &{event.anchor} comes before this; define it first")
            entry, size, height = self.anchors[event.anchor]
            self.count(here, size, depth + height)
            return entry
        if getattr(event, "tag", None):
            raise here.error("a config takes no YAML tags; remove the one that starts with `!`")
        before, outer_deepest, self.deepest = self.values, self.deepest, depth
        self.count(here, 1, depth)
        if isinstance(event, yaml.ScalarEvent):
            entry = self.scalar(here, event, in_flow)
        else:
            children = self.children(depth + 1, bool(getattr(event, "flow_style", False)))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            entry = replace(here, value=children if is_list else self.mapping(children))
        self.anchors[event.anchor] = (entry, self.values - before, self.deepest - depth)
        self.deepest = max(self.deepest, outer_deepest)
        return entry

    def count(self, here: Entry, size: int, depth: int) -> None:
        self.values += size
        self.deepest = max(self.deepest, depth)
        if self.values > limits.YAML_VALUES.most:
            raise here.error(limits.YAML_VALUES.excess())
        if depth > limits.YAML_DEPTH.most:
            raise here.error(limits.YAML_DEPTH.excess())

    def children(self, depth: int, in_flow: bool) -> list[Entry]:
        children = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            children.append(self.entry(event, depth, in_flow))
        return children

    def scalar(self, here: Entry, event: yaml.ScalarEvent, in_flow: bool) -> Entry:
        text, quoted = event.value, bool(event.style)
        if in_flow and not quoted and text.count("(") > text.count(")"):
            raise here.error(
                f"{shorten(text)!r} ends inside a bracket: between [ ] or {{ }} a comma ends "
                'a value, so put quotes round the formula, as in "max(x, y)"'
            )
        return here if text in _NOTHING and not quoted else Entry(text, here.place)

    def mapping(self, children: list[Entry]) -> dict[str, Entry]:
        own: dict[str, Entry] = {}
        merged: dict[str, Entry] = {}
        for key_entry, entry in zip(children[::2], children[1::2], strict=True):
            key = key_entry.text()
            if key == "<<":
                for source in entry.items():
                    merged = source.mapping() | merged
            elif key in own:
                raise key_entry.error(
                    f"{key}: this key is also given at {own[key].place}; keep one"
                )
            elif key[:1].isdigit() and entry.value is None:
                raise key_entry.error("a decimal comma; write a point, as in 0.01")
            elif key.startswith("\u00a0"):
                raise key_entry.error(_NEAR_MISSES["\u00a0"])
            else:
                own[key] = replace(entry, place=key_entry.place)
        return merged | own
