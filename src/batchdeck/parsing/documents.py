"""YAML as text, lists and maps that remember their lines. No scalar is given a type here."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from batchdeck.parsing.problems import Problem

LARGEST_FILE = 8 << 20
DEEPEST = 50
MOST_VALUES = 1_000_000
_TOO_DEEP = f"this is nested more than {DEEPEST} levels deep; flatten it."
_STARTS_WITH_INDICATOR = re.compile(r"[:-]\s+([*@][^#}\n]*?)\s*(?:#|}|, |$)")  # as in `cron: * * * * *`
_BRACKETS_INSIDE_BRACKETS = re.compile(r"[{\[].*?[\s,\[]([^\s,'\"]*\$[{\[][^}\]]*[}\]][^\s,}\]]*)")
_LITERAL = re.compile(r"-?[0-9.]+|true|false", re.IGNORECASE)


class Map(dict[str, Any]):
    """A map, with the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[Any, int] = {}


class _Extended(Map):
    """A map that also holds borrowed values. It is a copy, as an alias may stand for the written one."""

    def __init__(self, written: object) -> None:
        super().__init__()
        if isinstance(written, Map):
            _add_missing_keys(self, written)


class Items(list[Any]):
    """A list, with the line of each index."""

    def __init__(self) -> None:
        self.lines: dict[Any, int] = {}


class Blank(str):
    """An unquoted nothing, `~` or `null`: an absent setting, but still text as a parameter's value."""


class Quoted(str):
    """Text in quotes that would be a number or a truth value without them."""


def is_null(value: object) -> bool:
    """Say whether it is `null` or `~`, which resets an inherited value."""
    return isinstance(value, Blank) and value != ""


def is_absent(value: object) -> bool:
    """Say whether a key has nothing after it, which is as if it were not written."""
    return isinstance(value, Blank) and value == ""


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line = line
        self.message = message


@dataclass
class Document:
    path: str
    text: str = ""
    data: Any = None  # None when the file could not be read
    problems: list[Problem] = field(default_factory=list)
    lenders: dict[tuple[str | int, ...], "Document"] = field(default_factory=dict)  # of borrowed values

    def borrow(self, keys: tuple[str, ...], value: Any, lender: "Document") -> None:
        """Add a value that another document has at the same keys: at the top, or in a map there."""
        self.lenders[keys] = lender
        if len(keys) == 1:
            self.data[keys[0]] = value
            return
        section, name = keys
        if not isinstance(self.data.get(section), _Extended):
            self.data[section] = _Extended(self.data.get(section))
        self.data[section][name] = value

    def writer_of(self, location: Sequence[str | int]) -> "Document":
        """Return the document in which the value at this location is written."""
        return self.lenders.get(tuple(location[:1])) or self.lenders.get(tuple(location[:2])) or self

    def problem(self, location: Sequence[str | int], message: str) -> Problem:
        """Place the message at the last key or index of the location that the file has."""
        writer = self.writer_of(location)
        if writer is not self:
            return replace(writer.problem(location, message), heir=self.path)
        line, value = 1, self.data
        for step in location:
            if isinstance(value, (Map, Items)) and step in value.lines:
                line, value = value.lines[step], value[step]  # type: ignore[index]
        return Problem(self.path, line, message)

    def contradiction(self, location: Sequence[str | int], message: str) -> Problem:
        """Place a message about keys that do not go together, and name the files of the other keys in it."""
        problem = self.problem(location, message)
        for key in self.data:
            if key in location[:1] or not re.search(rf"\b{re.escape(key)}\b", message):
                continue
            other = self.problem([key], "")
            place = f"{other.path}:{other.line}"
            if other.path == problem.heir:
                problem = replace(problem, heir=place)
            elif other.path != problem.path:
                problem = replace(problem, message=f"{problem.message} `{key}` comes from {place}.")
        return problem


def read_bytes(file: Path) -> bytes:
    """Return the content of a file that someone wrote, or raise Unreadable."""
    try:
        if not file.is_file():
            raise Unreadable(1, "there is no such file.")
        with open(file, "rb", buffering=0) as stream:
            if os.fstat(stream.fileno()).st_size > LARGEST_FILE:
                raise Unreadable(1, "the file is larger than 8 MB; split it.")
            return stream.read()
    except OSError as error:
        raise Unreadable(1, f"the file cannot be read: {error.strerror}.") from None


def decoded(content: bytes) -> str:
    """Return a file's text with plain line ends and no byte order mark, or raise Unreadable."""
    try:
        text = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "the file is not UTF-8 text; save it as UTF-8.") from None
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _read_text(file: Path) -> str:
    return decoded(read_bytes(file))


def read_document(file: Path, path: str, read_text: Callable[[Path], str] = _read_text) -> Document:
    """Return the file as a document, with whatever kept it from being read among its problems."""
    try:
        return parse_document(read_text(file), path)
    except Unreadable as error:
        return Document(path, problems=[Problem(path, error.line, error.message)])


def parse_document(text: str, path: str) -> Document:
    document = Document(path, text)
    try:
        document.data = _Builder(document).build()
    except Unreadable as error:
        document.problems.append(Problem(path, error.line, error.message))
    except yaml.MarkedYAMLError as error:
        document.problems.append(_explain(error, document))
    except yaml.reader.ReaderError as error:
        line = document.text.encode().count(b"\n", 0, error.position) + 1
        document.problems.append(Problem(path, line, "there is a control character here; remove it."))
    return document


def _explain(error: yaml.MarkedYAMLError, document: Document) -> Problem:
    lines = document.text.split("\n")
    mark = error.problem_mark
    if error.context_mark and re.search("quoted|simple key|flow", error.context or ""):
        mark = error.context_mark  # something was left open, and the mistake is where it began
    index = min(mark.line, len(lines) - 1) if mark else 0
    return Problem(document.path, index + 1, _advice_for(error, lines, index))


def _advice_for(error: yaml.MarkedYAMLError, lines: list[str], index: int) -> str:
    """Guess from the line what its writer got wrong, since the parser's own words seldom help."""
    line = lines[index]
    if found := _STARTS_WITH_INDICATOR.search(line):
        value = found[1]
        return f'a value that starts with {value[0]} needs quotes; write "{value}".'
    if "nesting depth" in (error.problem or ""):
        return _TOO_DEEP
    if found := _BRACKETS_INSIDE_BRACKETS.search(line):
        return f'inside {{ }} or [ ], a value with brackets needs quotes; write "{found[1]}".'
    if any("\xa0" in nearby for nearby in lines[max(index - 1, 0) : index + 2]):
        return "there is a no-break space here, as web pages leave them; type an ordinary space."
    indentation = line.removesuffix(line.lstrip())
    if "\t" in indentation:
        return "YAML does not indent with tabs; use spaces."
    fix = "check the indentation, and put quotes around a value that holds : # { } [ ] or ,"
    return f"this is not valid YAML ({error.problem}); {fix}"


class _Anchor(NamedTuple):
    value: Any
    size: int  # how many values it holds, itself included
    height: int


class _Builder:
    """Works on the parser's events, so that the limits hold before anything large is built.

    A value's depth counts from 1 at the top of the file. Its height is the number of levels of lists and
    maps in it, which an alias brings along to wherever it is used.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._events: Iterator[Any] = yaml.parse(document.text, yaml.CBaseLoader)
        self._anchors: dict[str, _Anchor] = {}
        self._value_count = 0

    def build(self) -> Any:
        top = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            value, _ = self._value(event, depth=1)
            if isinstance(value, Blank):
                continue
            if top is not None:
                raise Unreadable(_line(event), "a second document starts here; give each job its own file.")
            top = value
        return Map() if top is None else top

    def _value(self, event: Any, depth: int) -> tuple[Any, int]:
        """Return the value that starts with this event, and its height."""
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(event, depth)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise Unreadable(_line(event), "a value that starts with ! needs quotes around it.")
        count_before = self._value_count
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._count(event, size=1, level=depth - 1)  # a scalar opens no level of its own
            value, height = _scalar(event), 0
        elif isinstance(event, yaml.SequenceStartEvent):
            self._count(event, size=1, level=depth)
            value, height = self._items(depth)
        else:
            self._count(event, size=1, level=depth)
            value, height = self._map(depth)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(value, self._value_count - count_before, height)
        return value, height

    def _aliased(self, event: Any, depth: int) -> tuple[Any, int]:
        if event.anchor not in self._anchors:
            message = f"no anchor &{event.anchor} ends before this; quote it if it is text."
            raise Unreadable(_line(event), message)
        anchor = self._anchors[event.anchor]
        self._count(event, size=anchor.size, level=depth + max(anchor.height - 1, 0))
        return anchor.value, anchor.height

    def _count(self, event: Any, size: int, level: int) -> None:
        """Count `size` more values that reach down to `level`, and refuse a file that exceeds a limit."""
        self._value_count += size
        if level > DEEPEST:
            raise Unreadable(_line(event), _TOO_DEEP)
        if self._value_count > MOST_VALUES:
            raise Unreadable(_line(event), f"aliases expand to more than {MOST_VALUES:,} values; use fewer.")

    def _children(self, depth: int) -> Iterator[tuple[int, Any, int]]:
        """Yield the line, value and height of each child, up to the end of the open list or map."""
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield _line(event), *self._value(event, depth + 1)

    def _items(self, depth: int) -> tuple[Items, int]:
        items = Items()
        tallest = 0
        for line, value, height in self._children(depth):
            items.lines[len(items)] = line
            items.append(value)
            tallest = max(tallest, height)
        return items, tallest + 1

    def _map(self, depth: int) -> tuple[Map, int]:
        entries = Map()
        merged: list[Map] = []
        tallest = 0
        children = self._children(depth)
        for line, key, _ in children:  # keys and values take turns
            _, value, height = next(children)
            tallest = max(tallest, height)
            if not isinstance(key, str):
                raise Unreadable(line, "a key must be text; put quotes around a value that holds { or [.")
            if key == "<<":
                merged += _maps_to_merge(value, line)
            elif key in entries:
                message = f'the key "{key}" is a duplicate of the one on line {entries.lines[key]}; keep one.'
                self._document.problems.append(Problem(self._document.path, line, message))
            else:
                entries[str(key)] = value
                entries.lines[key] = line
        for source in merged:
            _add_missing_keys(entries, source)
        return entries, tallest + 1


def _scalar(event: yaml.ScalarEvent) -> str:
    if "\0" in event.value:
        raise Unreadable(_line(event), "a value cannot hold a NUL character; remove it.")
    if not event.style and event.value in ("", "~", "null"):
        return Blank(event.value)
    if event.style and _LITERAL.fullmatch(event.value):
        return Quoted(event.value)
    return event.value


def _maps_to_merge(value: Any, line: int) -> list[Map]:
    sources = value if isinstance(value, Items) else [value]
    if not all(isinstance(source, Map) for source in sources):
        raise Unreadable(line, "<< merges maps only; write <<: *anchor.")
    return sources


def _add_missing_keys(entries: Map, source: Map) -> None:
    for key, value in source.items():
        if key not in entries:
            entries[key] = value
            entries.lines[key] = source.lines[key]


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
