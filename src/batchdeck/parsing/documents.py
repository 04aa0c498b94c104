"""YAML as text, lists and maps that remember their lines. No scalar is given a type here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from batchdeck.parsing.problems import Problem

LARGEST_FILE = 8 << 20
DEEPEST = 50
MOST_VALUES = 1_000_000
_TOO_DEEP = f"this is nested more than {DEEPEST} levels deep; flatten it."


class Map(dict[str, Any]):
    def __init__(self) -> None:
        self.lines: dict[Any, int] = {}


class Items(list[Any]):
    def __init__(self) -> None:
        self.lines: dict[Any, int] = {}


class Blank(str):
    """An unquoted nothing, `~` or `null`: an absent setting, but still text as a parameter's value."""


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


@dataclass
class Document:
    path: str
    text: str = ""
    data: Any = None  # None when the file could not be read
    problems: list[Problem] = field(default_factory=list)

    def problem(self, location: Sequence[str | int], message: str) -> Problem:
        line, value = 1, self.data
        for step in location:
            if isinstance(value, (Map, Items)) and step in value.lines:
                line, value = value.lines[step], value[step]  # type: ignore[index]
        return Problem(self.path, line, message)


def read_text(file: Path) -> str:
    try:
        if not file.is_file():
            raise Unreadable(1, "there is no such file.")
        if file.stat().st_size > LARGEST_FILE:
            raise Unreadable(1, "the file is larger than 8 MB; split it.")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "the file is not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        raise Unreadable(1, f"the file cannot be read: {error.strerror}.") from None


def read_document(file: Path, path: str) -> Document:
    document = Document(path)
    try:
        document.text = read_text(file)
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
    unclosed = error.context_mark and re.search("quoted|simple key|flow", error.context or "")
    mark = error.context_mark if unclosed else error.problem_mark
    number = min(mark.line, len(lines) - 1) if mark else 0
    text = lines[number]
    if starred := re.search(r"[:-]\s+([*@][^#}\n]*?)\s*(?:#|}|, |$)", text):
        advice = f'a value that starts with {starred[1][0]} needs quotes; write "{starred[1]}".'
    elif "nesting depth" in (error.problem or ""):
        advice = _TOO_DEEP
    elif unquoted := re.search(r"[{\[].*?[\s,\[]([^\s,'\"]*\$[{\[][^}\]]*[}\]][^\s,}\]]*)", text):
        advice = f'inside {{ }} or [ ], a value with brackets needs quotes; write "{unquoted[1]}".'
    elif any("\xa0" in line for line in lines[number : number + 2]):
        advice = "there is a no-break space here, as web pages leave them; type an ordinary space."
    elif "\t" in text[: len(text) - len(text.lstrip())]:
        advice = "YAML does not indent with tabs; use spaces."
    else:
        fix = "check the indentation, and put quotes around a value that holds : # { } [ ] or ,"
        advice = f"this is not valid YAML ({error.problem}); {fix}"
    return Problem(document.path, number + 1, advice)


class _Builder:
    """Works on the parser's events, so that the limits hold before anything large is built."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._events: Iterator[Any] = yaml.parse(document.text, yaml.CBaseLoader)
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, number of values, height
        self._values = 0

    def build(self) -> Any:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value, _ = self._value(event, 1)
                if not (isinstance(value, Blank)):
                    found.append(value)
                if len(found) > 1:
                    raise Unreadable(
                        _line(event), "a second document starts here; give each job its own file."
                    )
        return found[0] if found else Map()

    def _value(self, event: Any, depth: int) -> tuple[Any, int]:
        before, height = self._values, 0
        value: Any
        self._values += 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Unreadable(
                    _line(event), f"no anchor &{event.anchor} ends before this; quote it if it is text."
                )
            value, size, height = self._anchors[event.anchor]
            self._values += size - 1
        elif event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise Unreadable(_line(event), "a value that starts with ! needs quotes around it.")
        if depth + max(height - 1, 0) > DEEPEST + isinstance(event, yaml.ScalarEvent):
            raise Unreadable(_line(event), _TOO_DEEP)
        if self._values > MOST_VALUES:
            raise Unreadable(_line(event), f"aliases expand to more than {MOST_VALUES:,} values; use fewer.")
        if isinstance(event, yaml.ScalarEvent):
            if "\0" in event.value:
                raise Unreadable(_line(event), "a value cannot hold a NUL character; remove it.")
            is_blank = not event.style and event.value in ("", "~", "null")
            value = Blank(event.value) if is_blank else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value, height = self._items(depth)
        elif isinstance(event, yaml.MappingStartEvent):
            value, height = self._map(depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before, height
        return value, height

    def _children(self, depth: int) -> Iterator[tuple[int, Any, int]]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield _line(event), *self._value(event, depth + 1)

    def _items(self, depth: int) -> tuple[Items, int]:
        items, tallest = Items(), 0
        for line, value, height in self._children(depth):
            items.lines[len(items)] = line
            items.append(value)
            tallest = max(tallest, height)
        return items, tallest + 1

    def _map(self, depth: int) -> tuple[Map, int]:
        own, merged, tallest = Map(), [], 0
        children = self._children(depth)
        for (line, key, _), (_, value, height) in zip(children, children, strict=True):
            tallest = max(tallest, height)
            if not isinstance(key, str):
                raise Unreadable(line, "a key must be text; put quotes around a value that holds { or [.")
            if key == "<<":
                merged += value if isinstance(value, Items) else [value]
                if not all(isinstance(source, Map) for source in merged):
                    raise Unreadable(line, "<< merges maps only; write <<: *anchor.")
            elif key in own:
                message = f'the key "{key}" is a duplicate of the one on line {own.lines[key]}; keep one.'
                self._document.problems.append(Problem(self._document.path, line, message))
            else:
                own[str(key)], own.lines[key] = value, line
        for source in merged:
            for key in source:
                if key not in own:
                    own[key], own.lines[key] = source[key], source.lines[key]
        return own, tallest + 1


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
