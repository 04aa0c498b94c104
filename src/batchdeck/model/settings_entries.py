"""The settings as entries that change independently, such as the time zone or one connection."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, NamedTuple

from batchdeck.model.settings import Retention, Settings

_MAPPINGS = ("resource_groups", "connections", "channels")
_NAMED_LISTS = ("alerts", "baselines")


class Key(NamedTuple):
    field: str
    name: str = ""  # within the field, if that has several entries

    def __str__(self) -> str:
        return f"{self.field}.{self.name}" if self.name else self.field


PASS_ENV = Key("pass_env")


def entries_of(settings: Settings) -> dict[Key, Any]:
    entries: dict[Key, Any] = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if field.name in _MAPPINGS:
            parts = value
        elif field.name in _NAMED_LISTS:
            parts = {part.name: part for part in value}
        elif isinstance(value, Retention):
            parts = vars(value)
        else:
            parts = {"": value}
        entries |= {Key(field.name, name): part for name, part in parts.items()}
    return entries


def settings_of(entries: Mapping[Key, Any]) -> Settings:
    values: dict[str, Any] = {}
    for field in fields(Settings):
        parts = {key.name: part for key, part in entries.items() if key.field == field.name}
        if field.name in _MAPPINGS:
            values[field.name] = parts
        elif field.name in _NAMED_LISTS:
            values[field.name] = tuple(parts.values())
        elif field.name == "retention":
            values[field.name] = Retention(**parts)
        else:
            values[field.name] = parts[""]
    return Settings(**values)


def changed_keys(before: Settings, after: Settings) -> list[Key]:
    old, new = entries_of(before), entries_of(after)
    return [key for key in old | new if old.get(key) != new.get(key)]


def moved_to_secrets(before: Settings, after: Settings) -> list[str]:
    """Return the channels that look alike in both only because the earlier URL is forgotten."""
    return [
        name
        for name, address in after.channels.items()
        if before.channels.get(name) == address and before.channels[name].was_url and not address.was_url
    ]


def as_deployed_anew(settings: Settings) -> Settings:
    """Return earlier settings for a new deploy, in which a secret stands for itself."""
    channels = {name: replace(address, was_url=False) for name, address in settings.channels.items()}
    return replace(settings, channels=channels)


def with_entries_from(settings: Settings, earlier: Settings, keys: list[Key]) -> Settings:
    """Return the settings with these entries as they were earlier, which for some is absent."""
    present, wanted = entries_of(settings), entries_of(earlier)
    entries = {}
    for key in wanted | present:  # in the earlier order
        source = wanted if key in keys else present
        if key in source:
            entries[key] = source[key]
    return settings_of(entries)
