"""Sending one message to one Apprise URL."""

import logging

_TIMEOUT_SECONDS = 60


def is_channel_url(url: str) -> bool:
    import apprise

    return apprise.Apprise.instantiate(url) is not None


def send(url: str, title: str, body: str) -> str | None:
    """Send the message, and return why it was not delivered, or None if it was."""
    import apprise

    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Batchdeck"))
    if not sender.add(url):
        return "Apprise does not know this kind of URL."
    text = apprise.NotifyFormat.TEXT
    result = sender.notify(body, title, body_format=text, timeout=_TIMEOUT_SECONDS, log_level=logging.WARNING)
    if result:
        return None
    return " ".join(entry.message for entry in result.logs()) or "The service did not accept the message."
