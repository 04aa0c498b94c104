"""The name of a file, which is a path or an fsspec URL."""

import posixpath
import re

from batchdeck.model.credentials import URL_PASSWORD, looks_secret
from batchdeck.model.errors import InvalidInput

FILE_VARIABLE = "BATCHDECK_FILE"  # the file that made an instance

_PASSWORD = re.compile(r"^(\w[\w+.-]*://[^/:\[]*):([^/]*)@")
# These stay text until they are used, since compiling them would slow every command's start.
_PASSWORD_THAT_ENDS_THE_HOST = r"\w+://[^/:\[]*:(?!\d*[/?#]|:)[^/?#@]*[/?#].*@"
_VARIABLE = r"\$\{\w+\}|\$[A-Z_]+"  # `$ecret1` is more likely a password
_QUERY_PAIR = r"""(?<=[?&])([\w-]+)=([^\s&'"]+)"""


def is_url(name: str) -> bool:
    return "://" in name


def password_in(name: str) -> str | None:
    """Return the password of a URL, as it is written."""
    found = _PASSWORD.match(name)
    return found[2] if found else None


def without_password(name: str) -> str:
    return _PASSWORD.sub(r"\1@", name)


def secret_in(name: str) -> str | None:
    """Return `PW` for `sftp://ada:${PW}@host/in`."""
    found = re.fullmatch(r"\$\{([^\W\d]\w*)\}", password_in(name) or "")
    return found[1] if found else None


def check_password_is_escaped(url: str) -> None:
    """Refuse a URL in which a library would take the start of the password for a port, and quote it."""
    if re.match(_PASSWORD_THAT_ENDS_THE_HOST, url):
        raise InvalidInput(
            "the URL's password holds a / ? or #; write ${NAME} in its place, and list NAME in `secrets`."
        )


def with_passwords_masked(text: str) -> str:
    """Return the text with stars for each password, or token in a query, that is written out in a URL."""
    if not is_url(text):
        return text
    text = re.sub(URL_PASSWORD, _masked_password, text)
    return re.sub(r"://\S+", lambda url: re.sub(_QUERY_PAIR, _masked_token, url[0]), text)


def _masked_password(found: re.Match[str]) -> str:
    if re.fullmatch(_VARIABLE, found[0].removeprefix(found[1])):
        return found[0]
    return f"{found[1]}***"


def _masked_token(pair: re.Match[str]) -> str:
    key, value = pair.groups()
    if looks_secret(key) and not re.match(_VARIABLE, value):
        return f"{key}=***"
    return pair[0]


def located(name: str, home: str) -> str:
    """Return a name that holds in any working directory, and that no program takes for an option."""
    if is_url(name):
        return name
    return posixpath.normpath(posixpath.join(home, name))
