"""Which of a URL's recipients have a message, and which can never get it."""

import hashlib
import logging
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl

_DROPPED = re.compile(r"Dropp(?:ed|ing) invalid (?!Reply)")
_REFUSED = re.compile(r"SMTP recipient (\S+) was refused")
_MAIL_FAILED = re.compile(r'Sending email to "(.+)" failed')


class Recipients:
    """Who has a message. Apprise's plug-ins ask and tell, but Apprise forgets at the end of each call."""

    def __init__(self, url: str, reached: frozenset[str]) -> None:
        self._url = url
        self.reached = set(reached)

    def has(self, key: object, per_message: bool = False) -> bool:
        return self._digest(key) in self.reached

    def add(self, key: object, per_message: bool = False) -> None:
        if not per_message:  # that is an icon or the like, and not the message
            self.reached.add(self._digest(key))

    def _digest(self, key: object) -> str:
        """Return a name that may be stored. A key can be a token, or a mere position in this very URL."""
        return hashlib.sha256(f"{self._url} {key!r}".encode(errors="replace")).hexdigest()[:16]


@contextmanager
def dropped_addresses() -> Iterator[list[str]]:
    """Collect what Apprise says of invalid addresses while this thread has it read a URL."""
    complaints: list[str] = []
    thread = threading.get_ident()

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and _DROPPED.match(record.getMessage()):
                complaints.append(record.getMessage())

    listener = Listener()
    logger = logging.getLogger("apprise")
    logger.addHandler(listener)
    try:
        yield complaints
    finally:
        logger.removeHandler(listener)


def overlooked_mail_addresses(url: str) -> Iterator[str]:
    """Yield a complaint for each address without an @. In a list, Apprise passes over those in silence."""
    for key, value in parse_qsl(url.partition("?")[2]):
        if key.lower() in ("to", "cc", "bcc") and "@" in value:
            without_names = re.sub(r'"[^"]*"', "", value)
            for address in re.split(r"[,;]", without_names):
                if address.strip() and "@" not in address:
                    yield f"{address.strip()} is not a mail address."


def spare_mail_copies(service: Any, recipients: Recipients) -> None:
    """Have a retry write to each `cc` and `bcc` by itself, so that those who have the mail are left out."""
    if recipients.reached:
        copies = (service.cc | service.bcc) - {address for _, address in service.targets}
        service.targets += [(False, address) for address in sorted(copies)]
        service.cc = set()
        service.bcc = set()


def note_mail_copies(service: Any, recipients: Recipients, log: Iterable[str]) -> None:
    """Add those who got a mail along with others. Apprise calls it failed if the server refused any one.

    It names the refused addresses only if the server took the mail for the rest.
    """
    copies = service.cc | service.bcc
    accepted = set()
    if any(recipients.has(address) for _, address in service.targets):
        accepted |= copies
    refused = set()
    for line in log:
        refusal = _REFUSED.match(line)
        failure = _MAIL_FAILED.match(line)
        if refusal:
            refused.add(refusal[1])
        elif failure and refused:
            accepted |= {failure[1], *copies} - refused
            refused = set()
    for address in accepted:
        recipients.add(address)
