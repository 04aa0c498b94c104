"""Sending a message to a channel, with no secret in what is sent or said. Never in a transaction."""

import re

from batchdeck.channels import send
from batchdeck.home.paths import Home
from batchdeck.home.secrets import passwords_in, stored_secrets, url_of
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.settings import Address
from batchdeck.nodes.masker import mask


def deliver(home: Home, address: Address, title: str, body: str) -> str | None:
    """Returns why it was not delivered, or None."""
    try:
        url = url_of(home, address)
        # Logs are masked with the secrets that their node was given; a node can still read others.
        secrets = [value for value in stored_secrets(home).values() if len(value) >= 6]
    except BatchdeckError as error:
        return str(error)
    failure = send(url, mask(title, secrets), mask(body, secrets))
    tokens = [part for part in re.split(r"[/?&=:@]", url)[3:] if len(part) >= 8] if address.secret else []
    return failure and mask(failure, [url, *passwords_in(url), *tokens, *secrets])
