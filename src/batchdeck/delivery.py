"""Sending a message to a channel, with no secret in what is sent or said. Never in a transaction."""

import re

from batchdeck.channels import send
from batchdeck.home.paths import Home
from batchdeck.home.secrets import passwords_in, stored_secrets, url_of
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.settings import Address
from batchdeck.nodes.masker import mask

# Shorter texts would be found, and masked, in ordinary words.
_SHORTEST_SECRET = 6
_SHORTEST_TOKEN = 8


def deliver(home: Home, address: Address, title: str, body: str) -> str | None:
    """Send the message, and return why it was not delivered, or None if it was."""
    try:
        url = url_of(home, address)
        # Logs are masked with the secrets that their node was given; a node can still read others.
        secrets = [value for value in stored_secrets(home).values() if len(value) >= _SHORTEST_SECRET]
    except BatchdeckError as error:
        return str(error)
    failure = send(url, mask(title, secrets), mask(body, secrets))
    if not failure:
        return failure
    tokens = _tokens_in(url) if address.secret else []
    return mask(failure, [url, *passwords_in(url), *tokens, *secrets])


def _tokens_in(url: str) -> list[str]:
    """Return the parts after the scheme that may be keys, as a service's error can quote one alone."""
    parts = re.split(r"[/?&=:@]", url)[3:]
    return [part for part in parts if len(part) >= _SHORTEST_TOKEN]
