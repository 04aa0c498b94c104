"""dbt's structured log, and the line of its messages that says what went wrong."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from batchdeck.model.credentials import without_credentials
from batchdeck.model.error_lines import LONGEST_ERROR
from batchdeck.model.log_lines import shortened
from batchdeck.model.records import record

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# As in "Database Error in model orders (models/orders.sql)", which only says where.
_HEADING = re.compile(
    r"(?:Exception on worker thread\. )?(?:[A-Z]\w+ )+Error"
    r"(?: in (?P<place>.*?)(?: \((?P<file>[^()]*)\))?)?"
)
_TABLE_OF_DIFFERENCES = "@@"  # of a unit test
_TRACEBACK = "Traceback (most recent call last):"
_LEADS_ON = (":", " Error")


@record
class Event:
    name: str
    level: str
    message: str
    at: int | None
    data: dict[str, Any]

    @property
    def unique_id(self) -> str:
        """Return the id of the resource that it is about, or nothing."""
        return str(self.data.get("node_info", {}).get("unique_id", ""))


def read_event(line: str) -> Event | None:
    """Return None for any other line, such as one that a Python model printed."""
    try:
        fields = json.loads(line)
        info = fields["info"]
        message = without_colours(info["msg"])
        return Event(info["name"], info["level"], message, _moment(info["ts"]), dict(fields["data"]))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def listed_in(event: Event) -> str | None:
    """Return the id that it gives, if it is a line of what `dbt ls` prints."""
    if event.name in ("ListCmdOut", "PrintEvent"):
        with suppress(ValueError, KeyError, TypeError):  # a macro may print too
            return str(json.loads(event.message)["unique_id"])
    return None


def _moment(text: str) -> int:
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() * 1000)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def cause_in(message: str, *, with_place: bool = False) -> str:
    """Return the cause in one line, without dbt's headings above it and the excerpt of code below."""
    lines = [line.strip() for line in without_colours(message).splitlines() if line.strip()]
    if _TRACEBACK in lines:  # of a Python model
        lines = lines[-1:]
    place = None
    cause: list[str] = []
    for line in lines:
        heading = _HEADING.fullmatch(line)
        if heading:
            place = heading["file"] or heading["place"] or place
            continue
        if line.startswith(_TABLE_OF_DIFFERENCES):
            break
        cause.append(line)
        if not line.endswith(_LEADS_ON):
            break
    text = " ".join(cause or lines[-1:]).removesuffix(":")
    if with_place and place and cause:
        text = f"{place}: {text}"
    return shortened(without_credentials(" ".join(text.split())), LONGEST_ERROR)
