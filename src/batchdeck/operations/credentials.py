"""Taking out the credentials that a channel's URL could hold in version 0.1.0, or that a file holds."""

import re
from collections.abc import Iterator
from dataclasses import replace

import yaml

from batchdeck.jobfiles.channel_urls import holds_credential
from batchdeck.model.settings import Address, Settings
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx

_URL = re.compile(r"""[\w+]+://[^\s"']+""")


def _secret_for(name: str) -> str:
    """Return the name of the secret that is to hold the URL of this channel or connection."""
    return re.sub(r"[^A-Z0-9]", "_", name.upper()) + "_URL"


def without_credentials(settings: Settings, present: Settings) -> Settings:
    """Return the settings with a secret in place of each channel URL that holds a credential.

    That is the secret which the `present` settings give the channel, if they give it one.
    """
    channels = dict(settings.channels)
    for name, address in settings.channels.items():
        if address.url and holds_credential(address.url):
            secret = present.channels.get(name, Address()).secret
            channels[name] = Address(secret=secret or _secret_for(name), was_url=True)
    return replace(settings, channels=channels)


def forget_credentials(tx: Tx) -> None:
    """Take them out of the settings of earlier deploys, which a rollback would bring back."""
    for deploy_id, settings in jobs.settings_with_urls(tx.db):
        clean = without_credentials(settings, tx.settings)
        if clean != settings:
            jobs.replace_settings(tx.db, deploy_id, clean)


def file_without_credentials(data: bytes) -> bytes:
    """Return a settings file with `{secret: NAME}` for each address that holds a credential."""
    text = data.decode(errors="surrogateescape")
    try:
        addresses = list(_addresses_in(yaml.compose(text, yaml.BaseLoader), name=""))
    except (yaml.YAMLError, RecursionError):
        addresses = []  # the search below still finds the URLs
    spans = {(node.start_mark.index, _end_of(node, text)): name for name, node in addresses}
    for (start, end), name in sorted(spans.items(), reverse=True):
        text = f"{text[:start]}{{secret: {_secret_for(name)}}}{text[end:]}"
    return _URL.sub(_unless_credential, text).encode(errors="surrogateescape")


def _addresses_in(node: yaml.Node | None, name: str) -> Iterator[tuple[str, yaml.Node]]:
    """Yield each URL with a credential, bare or as `{url: ...}`, with the key that it stands under."""
    if isinstance(node, yaml.ScalarNode) and _is_private(node):
        yield name, node
    if not isinstance(node, yaml.MappingNode):
        return
    for key, value in node.value:
        if key.value == "url" and len(node.value) == 1 and _is_private(value):
            yield name, node
        else:
            yield from _addresses_in(value, str(key.value))


def _is_private(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and "://" in node.value and holds_credential(node.value)


def _end_of(node: yaml.Node, text: str) -> int:
    """Return where the node's text ends. The end mark of a block lies at whatever follows it."""
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _end_of(node.value[-1][1], text)
    return len(text[: node.end_mark.index].rstrip())


def _unless_credential(url: re.Match[str]) -> str:
    if holds_credential(url[0]):
        return "(a URL with a credential)"
    return url[0]
