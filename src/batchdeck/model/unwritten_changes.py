"""Changes to a job's definition that the texts which it was made of may not show."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from batchdeck.model.definitions import Job
from batchdeck.model.records import record
from batchdeck.model.text import first_few

_FILLED_IN = ("shell", "timezone")  # by the release or the settings, so an edit cannot vouch for them


@record
class UnwrittenChange:
    key: str
    before: str | None
    after: str | None
    nodes: tuple[str, ...] = ()  # empty if it is of the job, or of all its nodes

    @property
    def subject(self) -> str:
        if self.nodes:
            return f"{self.key} of {first_few(self.nodes)}"
        return self.key


def unwritten_changes(before: Job, after: Job, *, was_edited: bool) -> list[UnwrittenChange]:
    """Return every value that differs, or after an edit only those that are filled in from elsewhere."""
    changes = [UnwrittenChange(*change) for change in _differences(_own_values(before), _own_values(after))]
    changes += _changes_to_nodes(before, after)
    if was_edited:
        return [change for change in changes if change.key in _FILLED_IN and change.before and change.after]
    return changes


def _own_values(job: Job) -> dict[str, Any]:
    values = _fields_of(job)
    del values["nodes"]
    values["timezone"] = values.pop("zone")
    return values


def _changes_to_nodes(before: Job, after: Job) -> list[UnwrittenChange]:
    old = {node.name: _fields_of(node) for node in before.nodes}
    new = {node.name: _fields_of(node) for node in after.nodes}
    nodes_by_change: dict[tuple[str, str | None, str | None], list[str]] = {}
    for name in new | old:
        for change in _differences(old.get(name, {}), new.get(name, {})):
            nodes_by_change.setdefault(change, []).append(name)
    return [
        UnwrittenChange(*change, nodes=() if names == list(new) else tuple(names))
        for change, names in nodes_by_change.items()
    ]


def _fields_of(data: Any) -> dict[str, Any]:
    return {field.name: getattr(data, field.name) for field in fields(data)}


def _differences(before: object, after: object) -> list[tuple[str, str | None, str | None]]:
    if before == after:
        return []
    old, new = dict(_flattened(before)), dict(_flattened(after))
    return [(key, old.get(key), new.get(key)) for key in new | old if old.get(key) != new.get(key)]


def _flattened(value: object, *path: object) -> Iterator[tuple[str, str]]:
    """Yield each single value under its dotted key. Text stays unquoted, for the sake of masking."""
    if is_dataclass(value):
        value = _fields_of(value)
    if isinstance(value, list | tuple):
        value = dict(enumerate(value, start=1))
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _flattened(part, *path, key)
    elif value is not None:
        yield ".".join(map(str, path)), str(value)
