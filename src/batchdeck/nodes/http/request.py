"""Fills in a request. Each value is encoded for the place where it stands, and so stays a mere value."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

import httpx

from batchdeck.model.errors import InvalidInput
from batchdeck.model.locations import check_password_is_escaped
from batchdeck.model.placeholders import PLACEHOLDER, fill

JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*")')
JSON_LITERAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?|true|false|null")


def spellings_of(values: Iterable[str]) -> list[str]:
    """Return each value as it is, and in every way that a request may encode it."""
    encodings = (str, _in_url, quote_plus, _in_json_string, _in_ascii_json_string, _in_xml)
    return [encode(value) for value in values for encode in encodings]


def fill_url(template: str, values: Mapping[str, str], secrets: Mapping[str, str]) -> str:
    opening = PLACEHOLDER.match(template)
    if opening and opening[1] in secrets:  # the address of a webhook is itself the secret
        return secrets[opening[1]] + fill(template[opening.end() :], values, _in_url)
    url = fill(template, values, _in_url)
    check_password_is_escaped(url)
    return url


def fill_headers(templates: Mapping[str, str], values: Mapping[str, str]) -> httpx.Headers:
    headers = httpx.Headers(encoding="utf-8")
    for name, template in templates.items():
        headers[name] = fill(template, values).strip()
        if re.search(r"[\r\n\0]", headers[name]):
            raise InvalidInput(f"The header {name} would hold a line break, so nothing was sent.")
    return headers


def fill_body(body: Any, headers: httpx.Headers, values: Mapping[str, str]) -> str | None:
    """Return the text to send. If it is JSON, say so in `headers`, unless they have a type already."""
    if body is None:
        return None
    if not isinstance(body, str):
        headers.setdefault("Content-Type", "application/json")
        return json.dumps(_fill_tree(body, values), ensure_ascii=False)
    if body.lstrip().startswith(("{", "[")):
        headers.setdefault("Content-Type", "application/json")
    content_type = headers.get("Content-Type", "").lower()
    if "json" in content_type:
        return _fill_json_text(body, values)
    if "x-www-form-urlencoded" in content_type:
        return fill(body, values, quote_plus)
    if "xml" in content_type:
        return fill(body, values, _in_xml)
    return fill(body, values)


def _fill_json_text(text: str, values: Mapping[str, str]) -> str:
    filled = []
    for index, part in enumerate(JSON_STRING.split(text)):
        is_string = index % 2 == 1  # the split gives what lies between strings, and strings, in turns
        filled.append(fill(part, values, _in_json_string if is_string else _as_json))
    return "".join(filled)


def _fill_tree(tree: Any, values: Mapping[str, str]) -> Any:
    if isinstance(tree, dict):
        return {fill(key, values): _fill_tree(branch, values) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [_fill_tree(branch, values) for branch in tree]
    if isinstance(tree, str):
        return fill(tree, values)
    return tree


def _in_url(value: str) -> str:
    if value in {".", ".."}:  # httpx would resolve these against the rest of the path
        return value.replace(".", "%2E")
    return quote(value, safe="", errors="surrogateescape")  # a file's name may be any bytes


def _in_json_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _in_ascii_json_string(value: str) -> str:
    return json.dumps(value)[1:-1]


def _as_json(value: str) -> str:
    """Return a number, true, false or null as it is, and any other value as a string."""
    if JSON_LITERAL.fullmatch(value):
        return value
    return f'"{_in_json_string(value)}"'


def _in_xml(value: str) -> str:
    return escape(value, {'"': "&quot;", "'": "&apos;"})
