"""What a job file may say about a `sync` node."""

import codecs
from collections.abc import Set
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.base.schema import exactly_one
from batchdeck.nodes.database.values.dates import parse_date_format
from batchdeck.nodes.sync.config import Formulas, Mode
from batchdeck.parsing.documents import Blank
from batchdeck.parsing.fields import (
    ConnectionName,
    Filled,
    Flag,
    Section,
    Text,
    checked_text,
    from_text,
    one_of,
    one_or_more,
    whole_number,
)
from batchdeck.parsing.problems import Mistake


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise InvalidInput(f'unknown encoding "{name}"; write one like utf-8, cp1252 or gbk.') from None


def _parse_delimiter(text: str) -> str:
    if text.lower() in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise InvalidInput('write one character, such as ";", or tab.')
    return str(text)


def _parse_decimal(text: str) -> str:
    if text not in (".", ","):
        raise InvalidInput('write the decimal mark in quotes: "." or ",".')
    return str(text)


class SyncEnd(Section):
    connection: ConnectionName | None = None
    """A name from `connections` in the settings."""
    csv: Filled | None = None
    """The path of a CSV file; ${name} is a parameter's value."""
    delimiter: Annotated[str, *from_text(_parse_delimiter, {"type": "string"})] | None = None
    """One character, or tab. Default: what the header has, or a comma for a new file."""
    encoding: Annotated[str, *checked_text(_check_encoding)] | None = None
    """The encoding of the CSV file. Default: utf-8."""

    @model_validator(mode="before")
    @classmethod
    def _null_as_is_text(cls, data: Any) -> Any:
        """Refuse `null_as: null`, which would otherwise count as no setting at all."""
        if isinstance(data, dict) and isinstance(data.get("null_as"), Blank):
            raise Mistake(f'put the text in quotes, as in null_as: "{data["null_as"]}".', "null_as")
        return data

    def check_keys(self, *, needed: str, for_connection: Set[str], for_csv: Set[str]) -> Self:
        """Refuse the keys of the other kind of end, and ask for the one that a connection needs."""
        kind = exactly_one(self, "connection", "csv")
        misplaced = {needed, *for_connection}
        if kind == "connection":
            misplaced = {"delimiter", "encoding", *for_csv}
        key = min(self.model_fields_set & misplaced, default=None)
        if key:
            raise Mistake(f"{key} has no meaning beside {kind}; remove it.", key)
        if kind == "connection" and not getattr(self, needed):
            raise Mistake(f'"{needed}" is missing; add it beside connection.')
        return self


class SyncSource(SyncEnd):
    query: Filled | None = None
    """The query whose rows are copied."""
    skip_rows: Annotated[int, *whole_number(0, 1_000_000)] | None = None
    """How many lines stand above the header."""
    null_as: Annotated[list[Text], one_or_more(Text)] = []
    """The text that stands for NULL, or several. An empty cell is then empty text."""
    decimal: Annotated[str, *from_text(_parse_decimal, {"enum": [".", ","]})] | None = None
    """The decimal mark of the source's numbers."""
    date_format: Annotated[str, *from_text(parse_date_format, {"type": "string"})] | None = None
    """How the source writes dates, such as %d/%m/%Y or dd/mm/yyyy."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        return self.check_keys(needed="query", for_connection=set(), for_csv={"skip_rows"})


class SyncTarget(SyncEnd):
    table: Filled | None = None
    """The table that gets the rows."""
    before: Filled | None = None
    """SQL that runs first, in the same transaction."""
    null_as: Text | None = None
    """The text to write for NULL."""
    formulas: Annotated[str, *one_of(*Formulas)] | None = None
    """What to do with text that a spreadsheet would run. Without this key, such text fails the node."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        return self.check_keys(needed="table", for_connection={"before"}, for_csv={"null_as", "formulas"})


class Sync(Section):
    source: SyncSource = Field(alias="from")
    """Where the rows come from: a query or a CSV file."""
    to: SyncTarget
    """Where the rows go: a table or a CSV file."""
    mode: Annotated[str, *one_of(*Mode)]
    """append adds rows. replace deletes all of the target's rows first."""
    allow_empty: Flag = False
    """Lets a source with no rows replace the target's rows."""

    @model_validator(mode="after")
    def _converts_only_for_a_table(self) -> Self:
        for key in ("decimal", "date_format"):
            if self.to.csv and getattr(self.source, key):
                raise Mistake(f"{key} has no meaning when text is copied to a csv; remove it.", "from", key)
        return self
