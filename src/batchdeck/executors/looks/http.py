"""Asking a server. Only the status of its answer is read."""

from functools import cache

import httpx

from batchdeck.executors.looks.interruptions import Interruption
from batchdeck.executors.looks.questions import ARRIVED, Answer, Question, not_yet
from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.http.request import fill_body, fill_headers, fill_url, spellings_of
from batchdeck.nodes.masker import mask

_certificates = cache(httpx.create_ssl_context)  # loading them costs many times what a request does


def ask(question: Question, interruption: Interruption) -> Answer:
    """A request cannot be interrupted, so one that hangs ends with the asker."""
    hidden = spellings_of(question.secrets.values())
    try:
        response = _send(question)
    except httpx.ConnectError as error:
        raise BatchdeckError(mask(f"cannot connect: {error}", hidden)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BatchdeckError(mask(str(error) or type(error).__name__, hidden)) from None
    expected = question.config["http"]["expect"]
    if response.status_code in (expected or range(200, 300)):
        return ARRIVED
    finding = f"answered {response.status_code} {response.reason_phrase}".strip()
    if expected:
        finding += f", not {' or '.join(map(str, expected))}"
    if response.has_redirect_location:
        finding += ", a redirect that is not followed"
    return not_yet(mask(finding, hidden))


def _send(question: Question) -> httpx.Response:
    config = question.config["http"]
    values = question.params | question.secrets
    url = fill_url(config["url"], values, question.secrets)
    headers = fill_headers(config["headers"], values)
    content = fill_body(config["body"], headers, values)
    with httpx.stream(
        config["method"], url, headers=headers, content=content, timeout=None, verify=_certificates()
    ) as response:
        return response
