"""A crontab's passwords, which go to secrets.env and never into a job file."""

import re
from collections.abc import Iterator, Mapping

from batchdeck.home.credentials import shows_credential
from batchdeck.jobfiles.importers.names import first_free
from batchdeck.model.credentials import looks_secret

# NAME=value before a command, where the shell expands nothing in the value.
_LITERAL_ASSIGNMENT = re.compile(
    r"""[ \t]*(?P<name>[A-Za-z_]\w*)=(?P<word>'[^']*'|"[^"$`\\]*"|[^\s'"$`\\;&|<>()~]*)(?=[ \t;])""", re.ASCII
)
# NAME=value anywhere in a text, unless the value is read from somewhere else.
_SETTING = re.compile(r"""\b(?P<name>[A-Za-z_][\w-]*)=["']?[^\s"'$`;&|]""", re.ASCII)
_URL = re.compile(r"""\w+://[^\s"'$`]+""")
# In a channel's URL, `auth` names a method, so `looks_secret` leaves these out.
_ALSO_SECRET = re.compile(r"_AUTH$", re.IGNORECASE)
_PASSWORD_IN_ODBC = re.compile(r";\s*pwd=[^;]", re.IGNORECASE)


def is_secret(name: str, value: str) -> bool:
    if not value:
        return False
    is_secret_url = "://" in value and shows_credential(value)
    return _is_secret_name(name) or is_secret_url or _sets_password(value)


def shows_password(command: str) -> bool:
    """Say whether a command seems to have a password written out in it."""
    return _sets_password(command) or any(shows_credential(url) for url in _URL.findall(command))


def _is_secret_name(name: str) -> bool:
    return looks_secret(name) or bool(_ALSO_SECRET.search(name))


def _sets_password(text: str) -> bool:
    """Say whether it holds a setting such as the last of `host=db password=x`."""
    if _PASSWORD_IN_ODBC.search(text):
        return True
    return any(_is_secret_name(setting["name"]) for setting in _SETTING.finditer(text))


def assignments_opening(command: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield each secret that is assigned at the start of a command, with its value."""
    position = 0
    while assignment := _LITERAL_ASSIGNMENT.match(command, position):
        value = assignment["word"]
        if value.startswith(("'", '"')):
            value = value[1:-1]
        if is_secret(assignment["name"], value):
            yield assignment, value
        position = assignment.end()


class Vault:
    """Finds each value a name in secrets.env: its variable's own, unless another value has that."""

    def __init__(self, stored: Mapping[str, str]) -> None:
        self._stored = stored
        self.added: dict[str, str] = {}

    def keep(self, variable: str, value: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", variable)
        if not re.match(r"(?!BATCHDECK_)[A-Za-z_]", stem):
            stem = f"CRON_{stem}"
        taken = {**self._stored, **self.added}
        name = first_free(stem, lambda other: taken.get(other, value) != value)
        if name not in taken:
            self.added[name] = value
        return name
