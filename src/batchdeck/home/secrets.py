"""Secrets come from secrets.env, else from the environment. They are read at the moment of use."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from batchdeck.home.paths import SETTINGS_FILE, Home
from batchdeck.home.secrets_file import SECRETS_FILE, read_secrets_file
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Address

_SHORTEST_SECRET = 6  # a shorter text would be found, and masked, in ordinary words


def read_secrets(home: Home, names: Iterable[str]) -> dict[str, str]:
    """Return their values. A flaw in the file matters only if it concerns one of these names."""
    wanted = list(names)
    if not wanted:
        return {}
    file = read_secrets_file(home)
    known = dict(os.environ) | file.values
    for name in wanted:
        if name in file.spoiled:
            raise InvalidInput(f"{file.spoiled[name]} Until then, the secret {name} cannot be used.")
        if name not in known:
            advice = f"add {name}=... to {SECRETS_FILE} in the home, or to the engine's environment."
            if file.flaws:
                advice += f" See also {file.flaws[0]}"
            raise InvalidInput(f"The secret {name} is not set; {advice}")
    return {name: known[name] for name in wanted}


def unusable_secrets(home: Home, names: Iterable[str]) -> list[str]:
    """Return those of the names that `read_secrets` would refuse."""
    file = read_secrets_file(home)
    known = os.environ.keys() | file.values.keys()
    return [name for name in names if name in file.spoiled or name not in known]


def secrets_at_hand(home: Home, names: Collection[str]) -> dict[str, str]:
    """Return the values of those that this machine has, for masking. A missing one is no error."""
    if not names:
        return {}
    known = dict(os.environ) | read_secrets_file(home).values
    return {name: known[name] for name in names if name in known}


def secrets_to_hide(home: Home) -> list[str]:
    """Return every value in the file, as a node can read more of them than its log is masked with."""
    return [value for value in read_secrets_file(home).texts if len(value) >= _SHORTEST_SECRET]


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


def locate_store(home: Home) -> Path | str:
    """Return the path of the home's SQLite file, or the URL of its database server."""
    url = database_url(home)
    if not url:
        return home.state / "batchdeck.db"
    if url.startswith("sqlite:///"):
        return home.resolve(url.removeprefix("sqlite:///"))
    return url


def database_url(home: Home) -> str | None:
    """Return the store's URL, or None for the home's own SQLite. This setting needs no deploy."""
    if home.scratch or home.demo_mark.exists():
        return None
    if url := os.environ.get("BATCHDECK_DATABASE"):
        return url
    setting = _database_setting(home)
    if not isinstance(setting, dict):
        return _text_of(setting)
    address = Address(_text_of(setting.get("url")), _text_of(setting.get("secret")))
    if not address.url and not address.secret:
        raise InvalidInput(f"{SETTINGS_FILE}: database: write a URL, or {{secret: NAME}}.")
    return url_of(home, address)


def _text_of(value: object) -> str | None:
    if not value or value in ("~", "null"):
        return None
    return str(value)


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
