"""Sending one message to one Apprise URL."""

import logging
import threading


class _Complaints(logging.Handler):
    """Apprise says why a delivery failed only in its log."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.thread = threading.get_ident()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.messages.append(record.getMessage())


def is_channel_url(url: str) -> bool:
    import apprise

    return apprise.Apprise.instantiate(url) is not None


def send(url: str, title: str, body: str) -> str | None:
    """Returns why it could not be delivered, or None."""
    import apprise

    complaints, logger = _Complaints(), logging.getLogger("apprise")
    logger.addHandler(complaints)
    try:
        sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Batchdeck", async_mode=False))
        if not sender.add(url):
            return "Apprise does not know this kind of URL."
        if sender.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT):
            return None
        return " ".join(complaints.messages) or "The service did not accept the message."
    finally:
        logger.removeHandler(complaints)
