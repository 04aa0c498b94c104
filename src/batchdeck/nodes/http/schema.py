"""What a job file may say about an `http` node."""

from typing import Annotated, Any

from batchdeck.model.errors import InvalidInput
from batchdeck.parsing.fields import Section, Text, checked_text, one_of, one_or_more, short_for, whole_number

StatusCode = Annotated[int, *whole_number(100, 599)]


def _check_url(text: str) -> None:
    if not text.lower().startswith(("http://", "https://", "${")):
        raise InvalidInput("write a URL that starts with http:// or https://.")


class Http(Section):
    url: Annotated[str, *checked_text(_check_url)]
    method: Annotated[str, *one_of("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")] = "GET"
    headers: dict[Text, Text] = {}
    body: Any = None
    """Text, or a map or list that is sent as JSON."""
    expect: Annotated[list[StatusCode], one_or_more(StatusCode)] = []


HttpOrUrl = Annotated[Http, short_for("url", Http)]
