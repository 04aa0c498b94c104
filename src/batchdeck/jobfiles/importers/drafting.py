"""What all importers need to draft job files: safe names, and YAML that a person would have written."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import yaml

LONGEST_NAME_BYTES = 120  # leaves room for a number within a name's 128 letters


class Names:
    """Hands out names that are valid, safe as file names, and unique whatever the letter case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}

    def claim(self, wish: str, fallback: str) -> str:
        name = stem = safe_name(wish) or fallback
        numbers = count(2)
        while name.casefold() in self._taken:
            name = f"{stem}_{next(numbers)}"
        self._taken.add(name.casefold())
        return name


def safe_name(text: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", text).lstrip("._-")
    return name.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore").rstrip("._-")


def job_yaml(fields: Mapping[str, Any]) -> str:
    """A job file that leaves out each key whose value is None or an empty collection."""
    return yaml.dump(_pruned(fields), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def _pruned(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _pruned(item) for key, item in value.items() if item not in (None, [], {})}
    if isinstance(value, list):
        return [_pruned(item) for item in value]
    return value.replace("\0", "") if isinstance(value, str) else value  # no job file may hold a NUL


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        if re.search("[\x85\u2028\u2029]", text):  # YAML reads these as line breaks unless escaped
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
