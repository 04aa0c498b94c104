"""Recognising a credential, by the name that it goes under or by its place in a URL."""

import re
from urllib.parse import parse_qsl

from batchdeck.home.secrets import passwords_in

_SECRET_NAME = re.compile(
    r"PASSW(OR)?D|PASSPHRASE|SECRET|TOKEN|CREDENTIAL|WEBHOOK|AUTHORIZATION|SIGNATURE"
    r"|(?<!BY)(?<!COM)PASS(_|$)|_PWD?$|(^|_|API|ACCESS)KEY$|^SIG$",
    re.IGNORECASE,
)
_ONLY_ABOUT_A_SECRET = re.compile(r"(FILE|PATH|DIR|_TTL|_LENGTH)$", re.IGNORECASE)


def looks_secret(name: str) -> bool:
    """Say whether a variable, header or query key of this name usually holds a credential."""
    plain = re.sub(r"\W", "_", name)
    return bool(_SECRET_NAME.search(plain)) and not _ONLY_ABOUT_A_SECRET.search(plain)


def shows_credential(url: str) -> bool:
    """Say whether a URL of any kind has a password, or a token in its query."""
    query = parse_qsl(url.partition("?")[2])
    return bool(passwords_in(url.partition("?")[0])) or any(looks_secret(key) for key, _ in query)
