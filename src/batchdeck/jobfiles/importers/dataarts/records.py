"""The JSON of an export. It is loose: numbers and booleans may be strings, and an empty list may be {}."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from batchdeck.model.errors import InvalidInput

T = TypeVar("T")


class Record:
    """A JSON object whose fields are read as what they should be, or refused by name.

    It remembers what was read, so that a field which no code knows of cannot go unnoticed.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self._read: set[str] = set()
        self._parts: dict[str, list[Record]] = {}

    def text(self, key: str) -> str:
        """Return a field as text, which is empty if the field is."""
        self._read.add(key)
        return _as_text(self.fields.get(key))

    def word(self, key: str) -> str:
        """Return a field as text without the blanks around it."""
        return self.text(key).strip()

    def flag(self, key: str) -> bool:
        """Return a field that is true or false. The default is false."""
        return self.choice(key, {"FALSE": False, "0": False, "TRUE": True, "1": True})

    def number(self, key: str) -> int | None:
        """Return a field that is a whole number, if it is set."""
        text = self.word(key)
        if not text:
            return None
        found = re.fullmatch(r"([0-9]{1,7})(\.0+)?", text)
        if not found:
            raise InvalidInput(f'{key} is "{text}", not a whole number.')
        return int(found[1])

    def choice(self, key: str, meanings: Mapping[str, T]) -> T:
        """Return the meaning of a field's word. The first of `meanings` is the default."""
        word = self.word(key).upper() or next(iter(meanings))
        if word not in meanings:
            raise InvalidInput(f'{key} is "{self.text(key)}", not one of {", ".join(meanings)}.')
        return meanings[word]

    def words(self, key: str) -> list[str]:
        """Return the distinct names in a list, or in one text with commas."""
        names = [name.strip() for item in self._items(key) for name in _as_text(item).split(",")]
        return list(dict.fromkeys(name for name in names if name))

    def record(self, key: str) -> "Record":
        """Return an object that is part of this one."""
        parts = self.records(key)
        if len(parts) > 1:
            raise InvalidInput(f"{key} is a list, not one JSON object.")
        return next(iter(parts), Record({}))

    def records(self, key: str) -> list["Record"]:
        """Return a list of objects that are part of this one."""
        if key not in self._parts:
            self._parts[key] = self.separate_records(key)
        return self._parts[key]

    def separate_records(self, key: str) -> list["Record"]:
        """Return a list of objects whose unread fields are the caller's concern, not this record's."""
        items = self._items(key)
        if not all(isinstance(item, dict) for item in items):
            raise InvalidInput(f"{key} holds something other than JSON objects.")
        return [Record(item) for item in items]

    def skip(self, *keys: str) -> None:
        """Count fields as read, because another field has put them out of use."""
        self._read.update(keys)
        for key in keys:
            self._parts.pop(key, None)

    def unread(self) -> Iterator[tuple[str, str]]:
        """Yield the path and the text of each field that is set and was never read, in its parts too."""
        for key, value in self.fields.items():
            text = _as_text(value).strip()
            if text and key not in self._read:
                yield key, text
        for key, parts in self._parts.items():
            for part in parts:
                for path, text in part.unread():
                    yield f"{key}.{path}", text

    def _items(self, key: str) -> list[Any]:
        self._read.add(key)
        value = self.fields.get(key) or []
        if isinstance(value, list):
            return value
        return [value]


def named_values(pairs: list[Record]) -> dict[str, str]:
    """Return a list of `name` and `value` objects as a mapping, and refuse one that has no plain value."""
    values: dict[str, str] = {}
    for pair in pairs:
        name = pair.word("name")
        value = pair.text("value")
        if pair.flag("value_is_sensitive"):
            raise InvalidInput(f"the export hides the value of {name}. Put it in secrets.env and `secrets`.")
        if values.setdefault(name, value) != value:
            raise InvalidInput(f"{name} is given twice, with different values.")
    return values


def pairs_in(text: str, separators: str, key: str) -> dict[str, str]:
    """Return the names and values in a field's text, which is a JSON object or lines of `name=value`."""
    pairs: dict[str, str] = {}
    try:
        if text.lstrip().startswith("{"):
            return {name: _as_text(value) for name, value in json.loads(text).items()}
        for line in filter(str.strip, text.splitlines()):
            name, value = map(str.strip, re.split(f"[{separators}]", line, maxsplit=1))
            if pairs.setdefault(name, value) != value:
                raise InvalidInput(f"its {key} give {name} twice, with different values.")
    except ValueError:
        raise InvalidInput(f"its {key} are neither name=value lines nor a JSON object.") from None
    return pairs


def _as_text(value: Any) -> str:
    if value in (None, [], {}):
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
