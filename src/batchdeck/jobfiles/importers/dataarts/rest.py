"""REST nodes."""

import re

from batchdeck.jobfiles.importers.dataarts.records import pairs_in
from batchdeck.jobfiles.importers.dataarts.sources import NodeSource
from batchdeck.jobfiles.importers.drafts import HttpDraft, NodeDraft
from batchdeck.model.errors import InvalidInput

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
# An `http` node escapes these in a value. DataArts pastes them, so they are part of the request's syntax.
NO_URL_SYNTAX = re.compile(r"[^/?&=#%:@+]*")
NO_BODY_SYNTAX = re.compile(r"""[^"'\\{}\[\]<>&=%+,]*""")


def translate_rest(source: NodeSource, node: NodeDraft) -> None:
    """Make the node send its request."""
    properties = source.properties
    carry = source.parameters.carry_whole
    headers = pairs_in(properties.text("headers"), "=:", "headers")
    body = source.pasting.paste(carry(properties.text("body")), unless=NO_BODY_SYNTAX.fullmatch)
    node.http = HttpDraft(
        url=_url(source),
        method=properties.choice("method", {method: method for method in METHODS}),
        headers={name: carry(value) for name, value in headers.items()},
        body=body or None,
    )


def _url(source: NodeSource) -> str:
    parameters = source.parameters
    url = parameters.carry_whole(source.properties.word("url"))
    url = source.pasting.paste(url, unless=NO_URL_SYNTAX.fullmatch)
    if not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("its URL does not start with http:// or https://.")
    for name in parameters.used_in(url.partition("?")[0]):
        if "/" in parameters.sample(name):
            raise InvalidInput("its URL's path has a date with slashes. Use a parameter for each part of it.")
    return url
