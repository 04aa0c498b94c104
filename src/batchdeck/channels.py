"""Sending one message to one Apprise URL."""

import hashlib
import logging
from functools import partial
from typing import Any

from batchdeck.model.messages import Message, Receipt, Tone

_TIMEOUT_SECONDS = 60
_ROOM_AROUND_TITLE = 16  # Apprise keeps this much free where the title counts towards the body's limit
_ALERT_TRACKERS = ("NotifyOpsgenie", "NotifyJira")
_LOWEST_PRIORITY = 5


def is_channel_url(url: str) -> bool:
    import apprise

    return apprise.Apprise.instantiate(url) is not None


def send(url: str, message: Message, reached: frozenset[str] = frozenset()) -> Receipt:
    """Send the message to those of the URL's recipients that an earlier attempt has not `reached`."""
    import apprise

    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Batchdeck"))
    if not sender.add(url):
        return Receipt("Apprise does not know this kind of URL.", reached)
    service: Any = sender[0]
    if type(service).__name__ in _ALERT_TRACKERS:
        if service.action not in ("map", "new"):
            return Receipt(f"With action={service.action} no alert is opened; take it out of the URL.")
        _open_an_alert(service, message.tone)
    recipients = _Recipients(url, reached)
    service.mark_delivered = recipients.add
    # The body begins with the title, so a service that has no field for one needs it no second time.
    title = message.title[: max(service.title_maxlen, 0)]
    if service.overflow_mode == apprise.OverflowMode.SPLIT:  # the URL asks for it all, in pieces
        body = message.body(lambda _: True)
    else:
        body = message.body(partial(_fits, service, title))
        service.is_delivered = recipients.has
    result = sender.notify(
        body,
        title,
        notify_type=apprise.NotifyType(_notify_type(service, message.tone)),
        body_format=apprise.NotifyFormat.TEXT,
        timeout=_TIMEOUT_SECONDS,
        log_level=logging.WARNING,
    )
    failure = None
    if not result:
        said = dict.fromkeys(entry.message for entry in result.logs())
        failure = " ".join(said) or "The service did not accept the message."
    return Receipt(failure, frozenset(recipients.reached))


def _open_an_alert(service: Any, tone: Tone) -> None:
    """Have Opsgenie or Jira open an alert. For good news they would send nothing, and report success."""
    service.action = "new"
    if tone == Tone.SUCCESS:
        service.priority = _LOWEST_PRIORITY


def _notify_type(service: Any, tone: Tone) -> str:
    """Return Apprise's word for the tone.

    A pager with `action=map` takes a success as the order to close an incident, and shows no text. Unless
    its URL names that incident, it would close none, or another job's. It is sent information instead.
    """
    would_close = tone == Tone.SUCCESS and getattr(service, "action", None) == "map"
    if would_close and not getattr(service, "dedup", None):
        return "info"
    return tone.value


def _fits(service: Any, title: str, body: str) -> bool:
    """Say whether the service takes the body, as it will be after escaping. Some limits count bytes."""
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    if 0 < service.body_max_line_count <= body.count("\n"):
        return False
    room: int = service.body_maxlen
    if service.overflow_amalgamate_title and title:
        room -= len(title.encode()) + _ROOM_AROUND_TITLE
    body_format = service.resolve_format(NotifyFormat.TEXT)
    converted = convert_between(NotifyFormat.TEXT, body_format, body)  # type: ignore[no-untyped-call]
    escaped = service.dialect_convert(converted, body_format)
    return len(escaped.encode()) <= room


class _Recipients:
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
