"""One try of an `http` node: sends the request, and logs the answer."""

import os
import time
from collections.abc import Mapping
from typing import Any

import httpx

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.locations import with_passwords_masked
from batchdeck.nodes.base.outputs import hidden_values
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.http.request import fill_body, fill_headers, fill_url, spellings_of
from batchdeck.nodes.http.saving import LARGEST_ANSWER, save
from batchdeck.nodes.masker import Masker, mask

TIMEOUT = httpx.Timeout(None, connect=30)  # the node's own `timeout` limits the wait for an answer
LOGGED_BYTES = 16_384


def run(spec: Spec) -> None:
    secrets = {name: _secret(name) for name in spec.secrets}
    # The masker knows the secrets only as they are, not as this node encodes them.
    hidden = spellings_of(secrets.values()) + hidden_values(spec)
    try:
        _exchange(spec.config, spec.params, secrets, hidden)
    except BatchdeckError as error:
        raise BatchdeckError(mask(str(error), hidden)) from None


def _exchange(
    config: Mapping[str, Any], params: dict[str, str], secrets: dict[str, str], hidden: list[str]
) -> None:
    values = params | secrets
    url = fill_url(config["url"], values, secrets)
    headers = fill_headers(config.get("headers") or {}, values)
    content = fill_body(config.get("body"), headers, values)
    method = (config.get("method") or "GET").upper()
    paths = config.get("save")
    print(method, with_passwords_masked(mask(url, hidden)))
    started = time.monotonic()
    try:
        with httpx.stream(method, url, headers=headers, content=content, timeout=TIMEOUT) as response:
            print(mask(f"{_status(response)} in {time.monotonic() - started:.3f} s", hidden))
            body = _read_body(response, Masker(hidden), keep=bool(paths))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
        raise InvalidInput(f"The URL cannot be used: {error}") from None
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise BatchdeckError(
            f"Cannot connect to {_server_of(error.request)}: {error}. "
            "Check that the server is running, and the URL's host and port."
        ) from None
    except httpx.HTTPError as error:
        raise BatchdeckError(f"The request failed: {str(error) or type(error).__name__}") from None
    _check_status(response, config.get("expect") or [])
    if paths:
        save(paths, response, body, hidden)


def _secret(name: str) -> str:
    if name not in os.environ:
        raise BatchdeckError(f"The secret {name} has no value. Add {name}=... to secrets.env.")
    return os.environ[name]


def _read_body(response: httpx.Response, masker: Masker, *, keep: bool) -> bytes:
    """Read the whole answer, so that a broken one fails, and log its start.

    With `keep`, return it. The reading then ends as soon as it is too large to save from.
    """
    kept = bytearray()
    head, size = b"", 0
    for piece in response.iter_bytes():
        size += len(piece)
        if len(head) <= LOGGED_BYTES:
            head += masker.feed(piece)
        if keep:
            kept += piece
        if len(kept) > LARGEST_ANSWER:
            return bytes(kept)
    head += masker.feed(b"", last=True)
    if head:
        print(head[:LOGGED_BYTES].decode(response.encoding or "utf-8", "replace").rstrip("\n"))
    if len(head) > LOGGED_BYTES:
        print(f"... ({size:,} bytes in all)")
    return bytes(kept)


def _check_status(response: httpx.Response, expected: list[int]) -> None:
    if response.status_code in (expected or range(200, 300)):
        return
    wanted = " or ".join(map(str, expected)) or "2xx"
    server = _server_of(response.request)
    problem = f"The server {server} answered {_status(response)}, where {wanted} was expected."
    if response.has_redirect_location:
        problem += f" Redirects are not followed; this one leads to {response.headers['Location']}"
    raise BatchdeckError(problem)


def _server_of(request: httpx.Request) -> str:
    return request.url.netloc.decode()


def _status(response: httpx.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}".strip()
