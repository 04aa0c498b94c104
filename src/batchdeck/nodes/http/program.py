"""One try of an `http` node: fills in the request, sends it, and logs the answer."""

import json
import os
import re
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import httpx

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.placeholders import PLACEHOLDER, fill
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.masker import Masker, mask

TIMEOUT = httpx.Timeout(None, connect=30)  # the node's own `timeout` limits the wait for an answer
LOGGED_BYTES = 16_384
JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")')
JSON_LITERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?|true|false|null")


def run(spec: Spec) -> None:
    secrets = {name: _secret(name) for name in spec.secrets}
    # The masker knows the secrets only as they are, not as this node encodes them.
    encodings = (str, _in_url, quote_plus, _in_json_string, _in_xml, lambda value: json.dumps(value)[1:-1])
    hidden = [encode(value) for value in secrets.values() for encode in encodings]
    try:
        _exchange(spec.config, spec.params, secrets, hidden)
    except BatchdeckError as error:
        raise BatchdeckError(mask(str(error), hidden)) from None


def _exchange(
    config: Mapping[str, Any], params: dict[str, str], secrets: dict[str, str], hidden: list[str]
) -> None:
    values = params | secrets
    url = _url(config["url"], values, secrets)
    headers = _headers(config.get("headers") or {}, values)
    content = _body(config.get("body"), headers, values)
    method = (config.get("method") or "GET").upper()
    print(method, mask(url, hidden))
    started = time.monotonic()
    try:
        with httpx.stream(method, url, headers=headers, content=content, timeout=TIMEOUT) as response:
            print(mask(f"{_status(response)} in {time.monotonic() - started:.3f} s", hidden))
            _log_body(response, Masker(hidden))
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError) as error:
        raise InvalidInput(f"The URL cannot be used: {error}") from None
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise BatchdeckError(
            f"Cannot connect: {error}. Check that the server is running, and the URL's host and port."
        ) from None
    except httpx.HTTPError as error:
        raise BatchdeckError(f"The request failed: {str(error) or type(error).__name__}") from None
    _judge(response, config.get("expect") or [])


def _secret(name: str) -> str:
    if name not in os.environ:
        raise BatchdeckError(f"The secret {name} has no value. Add {name}=... to secrets.env.")
    return os.environ[name]


def _url(template: str, values: Mapping[str, str], secrets: Mapping[str, str]) -> str:
    opening = PLACEHOLDER.match(template)
    if opening and opening[1] in secrets:  # the address of a webhook is itself the secret
        return secrets[opening[1]] + fill(template[opening.end() :], values, _in_url)
    return fill(template, values, _in_url)


def _headers(templates: Mapping[str, str], values: Mapping[str, str]) -> httpx.Headers:
    headers = httpx.Headers(encoding="utf-8")
    for name, template in templates.items():
        headers[name] = fill(template, values).strip()
        if re.search(r"[\r\n\0]", headers[name]):
            raise InvalidInput(f"The header {name} would hold a line break, so nothing was sent.")
    return headers


def _body(body: Any, headers: httpx.Headers, values: Mapping[str, str]) -> str | None:
    """The text to send. Labels it as JSON where it is, unless `headers` has a type already."""
    if body is None:
        return None
    if not isinstance(body, str):
        headers.setdefault("Content-Type", "application/json")
        return json.dumps(_fill_tree(body, values), ensure_ascii=False)
    if body.lstrip().startswith(("{", "[")):
        headers.setdefault("Content-Type", "application/json")
    content_type = headers.get("Content-Type", "").lower()
    if "json" in content_type:
        parts = enumerate(JSON_STRING.split(body))
        return "".join(fill(part, values, _in_json_string if n % 2 else _as_json) for n, part in parts)
    if "x-www-form-urlencoded" in content_type:
        return fill(body, values, quote_plus)
    return fill(body, values, _in_xml if "xml" in content_type else str)


def _fill_tree(tree: Any, values: Mapping[str, str]) -> Any:
    if isinstance(tree, dict):
        return {fill(key, values): _fill_tree(branch, values) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [_fill_tree(branch, values) for branch in tree]
    return fill(tree, values) if isinstance(tree, str) else tree


def _in_url(value: str) -> str:
    # httpx resolves a bare ".." against the rest of the path.
    return value.replace(".", "%2E") if value in {".", ".."} else quote(value, safe="")


def _in_json_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _as_json(value: str) -> str:
    return value if JSON_LITERAL.fullmatch(value) else f'"{_in_json_string(value)}"'


def _in_xml(value: str) -> str:
    return escape(value, {'"': "&quot;", "'": "&apos;"})


def _log_body(response: httpx.Response, masker: Masker) -> None:
    """Reads the whole answer, so that a broken one fails, and logs its start."""
    head, size = b"", 0
    for piece in response.iter_bytes():
        size += len(piece)
        if len(head) <= LOGGED_BYTES:
            head += masker.feed(piece)
    head += masker.feed(b"", last=True)
    if head:
        print(head[:LOGGED_BYTES].decode(response.encoding or "utf-8", "replace").rstrip("\n"))
    if len(head) > LOGGED_BYTES:
        print(f"... ({size:,} bytes in all)")


def _judge(response: httpx.Response, expected: list[int]) -> None:
    if response.status_code in (expected or range(200, 300)):
        return
    wanted = " or ".join(map(str, expected)) or "2xx"
    problem = f"The server answered {_status(response)}, where {wanted} was expected."
    if response.has_redirect_location:
        problem += f" Redirects are not followed; this one leads to {response.headers['Location']}"
    raise BatchdeckError(problem)


def _status(response: httpx.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}".strip()
