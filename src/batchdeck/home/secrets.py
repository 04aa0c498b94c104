"""Secrets come from secrets.env, else from the environment. They are read at the moment of use."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from batchdeck.home.paths import SETTINGS_FILE, Home
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Address

SECRETS_FILE = "secrets.env"


class _Entry(NamedTuple):
    name: str
    value: str
    line: int


class Repeat(NamedTuple):
    name: str
    line: int
    first_line: int

    @property
    def message(self) -> str:
        return f"{self.name} is already set on line {self.first_line}; keep one."


def _entries(home: Home) -> list[_Entry]:
    file = home.root / SECRETS_FILE
    if not file.exists():
        return []
    if file.stat().st_mode & 0o077:
        raise InvalidInput(f"{SECRETS_FILE}:1: others can read or write it; run `chmod 600 {SECRETS_FILE}`.")
    from dotenv.parser import parse_stream

    try:
        with file.open(encoding="utf-8-sig") as stream:
            bindings = list(parse_stream(stream))
    except UnicodeDecodeError:
        raise InvalidInput(f"{SECRETS_FILE}:1: it is not UTF-8 text; save it as UTF-8.") from None
    entries = []
    for binding in bindings:
        text = binding.original.string  # it begins with the blank lines above it
        line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise InvalidInput(f"{SECRETS_FILE}:{line}: this line cannot be read; write NAME=value.")
        if binding.key:
            entries.append(_Entry(binding.key, binding.value or "", line))
    return entries


def _repeats(entries: Iterable[_Entry]) -> Iterator[Repeat]:
    first_lines: dict[str, int] = {}
    for entry in entries:
        first_line = first_lines.setdefault(entry.name, entry.line)
        if first_line != entry.line:
            yield Repeat(entry.name, entry.line, first_line)


def stored_secrets(home: Home) -> dict[str, str]:
    return {entry.name: entry.value for entry in _entries(home)}


def repeated_secrets(home: Home) -> list[Repeat]:
    return list(_repeats(_entries(home)))


def read_secrets(home: Home, names: Iterable[str]) -> dict[str, str]:
    """Return their values. One that the file gives two values is refused, and holds up no other."""
    wanted = list(names)
    if not wanted:
        return {}
    entries = [entry for entry in _entries(home) if entry.name in wanted]
    for repeat in _repeats(entries):
        if len({entry.value for entry in entries if entry.name == repeat.name}) > 1:
            raise InvalidInput(f"{SECRETS_FILE}:{repeat.line}: {repeat.message}")
    known = dict(os.environ) | {entry.name: entry.value for entry in entries}
    for name in wanted:
        if name not in known:
            raise InvalidInput(
                f"The secret {name} is not set; add {name}=... to {SECRETS_FILE} in the home, "
                "or to the engine's environment."
            )
    return {name: known[name] for name in wanted}


def url_of(home: Home, address: Address) -> str:
    if address.secret:
        return read_secrets(home, [address.secret])[address.secret]
    return address.url or ""


def passwords_in(url: str) -> list[str]:
    """Return the passwords in a URL, both as written and as decoded."""
    # Drivers accept characters in a password, such as # and /, at which urlsplit would end the host.
    credentials = url.partition("://")[2].rpartition("@")[0]
    written = "" if url.startswith("sqlite") else credentials.partition(":")[2]
    found = [written, unquote(written)]
    for key, value in parse_qsl(urlsplit("?" + url.partition("?")[2]).query):
        if key.lower() in ("password", "passwd", "pwd") or "pwd=" in value.lower():
            found.append(value)
    return [password for password in dict.fromkeys(found) if password]


def database_url(home: Home) -> str | None:
    """Return the store's URL, or None for the home's own SQLite. This setting needs no deploy."""
    if home.demo_mark.exists():
        return None
    if url := os.environ.get("BATCHDECK_DATABASE"):
        return url
    setting = _database_setting(home)
    if isinstance(setting, dict):
        return url_of(home, Address(secret=str(setting.get("secret"))))
    return str(setting) if setting else None


def _database_setting(home: Home) -> object:
    """Return the value of `database` in the settings file. YAML is imported only if the word is there."""
    if not home.settings_file.is_file():
        return None
    text = home.settings_file.read_bytes()
    if b"database" not in text:
        return None
    import yaml

    try:
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        unquoted_lines = (line.lstrip(b"\xef\xbb\xbf\"'") for line in text.splitlines())
        if not any(line.startswith(b"database") for line in unquoted_lines):
            return None  # an unfinished edit elsewhere must not lock an operator out
        raise InvalidInput(
            f"{SETTINGS_FILE} names the database but is not valid YAML; `batchdeck check` says where."
        ) from None
    return document.get("database") if isinstance(document, dict) else None
