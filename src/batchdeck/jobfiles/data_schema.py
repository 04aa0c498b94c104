"""What a job file may say about a `sql` or `sync` node."""

import codecs
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from batchdeck.jobfiles.fields import (
    Filled,
    Section,
    Text,
    checked_text,
    from_text,
    naming,
    one_of,
    whole_number,
)
from batchdeck.jobfiles.node_parts import Scripted, exactly_one
from batchdeck.jobfiles.problems import Mistake
from batchdeck.model.errors import InvalidInput


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise InvalidInput(f'unknown encoding "{name}"; write one like utf-8, cp1252 or gbk.') from None


def _parse_delimiter(text: str) -> str:
    delimiter = "\t" if text.lower() in ("tab", "\\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InvalidInput('write one character, such as ";", or tab.')
    return str(delimiter)


Connection = Annotated[Text, naming("connection")]


class Sql(Scripted):
    connection: Connection
    query: Filled | None = None
    commit: Annotated[str, *one_of("all", "each")] = "all"

    @model_validator(mode="after")
    def _has_query(self) -> Self:
        exactly_one(self, "query", "file")
        return self

    def config(self) -> dict[str, Any]:
        return self.model_dump() | {"query": self.query or self._script}


class SyncEnd(Section):
    connection: Connection | None = None
    csv: Filled | None = None
    delimiter: Annotated[str, *from_text(_parse_delimiter, {"type": "string"})] | None = None
    encoding: Annotated[str, *checked_text(_check_encoding)] | None = None

    def check(self, needed: str, *only_with_connection: str) -> Self:
        uses_csv = exactly_one(self, "connection", "csv") == "csv"
        for key in self.model_fields_set - {"connection", "csv"}:
            if (key in (needed, *only_with_connection)) == uses_csv:
                raise Mistake(
                    f"{key} has no meaning beside {'csv' if uses_csv else 'connection'}; remove it.", key
                )
        if not uses_csv and not getattr(self, needed):
            raise Mistake(f'"{needed}" is missing; add it beside connection.')
        return self


class SyncSource(SyncEnd):
    query: Filled | None = None
    skip_rows: Annotated[int, *whole_number(0, 1_000_000)] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        return self.check("query")


class SyncTarget(SyncEnd):
    table: Filled | None = None
    before: Filled | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        return self.check("table", "before")


class Sync(Section):
    source: SyncSource = Field(alias="from")
    to: SyncTarget
    mode: Annotated[str, *one_of("append", "replace")]
