"""Telling whether a channel's URL may be written in the settings, which are stored and backed up."""

from typing import Any

from batchdeck.home.credentials import shows_credential


def holds_credential(url: str) -> bool:
    """Say whether any part of the URL is private. Apprise knows which parts of each service's URL are."""
    import apprise

    if shows_credential(url):
        return True
    service: Any = apprise.Apprise.instantiate(url)
    return service is not None and service.url(privacy=True) != service.url(privacy=False)
