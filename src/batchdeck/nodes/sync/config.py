"""A sync node's stored configuration as typed records. An older version of a job may lack some keys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from batchdeck.model.placeholders import fill, fill_sql
from batchdeck.model.records import record
from batchdeck.model.words import Word
from batchdeck.nodes.base.paths import fill_path
from batchdeck.nodes.base.spec import Spec
from batchdeck.nodes.database.values.notation import Notation


class Mode(Word):
    APPEND = "append"
    REPLACE = "replace"


class Formulas(Word):
    """What to do with text that a spreadsheet would run."""

    KEEP = "keep"
    ESCAPE = "escape"


@record
class CsvFile:
    path: Path
    name: str  # as the job writes it
    delimiter: str | None
    encoding: str


@record
class FromCsv:
    file: CsvFile
    skip_rows: int | None = None


@record
class FromQuery:
    connection: str
    query: str


@record
class ToCsv:
    file: CsvFile
    formulas: Formulas | None
    null_as: str | None


@record
class ToTable:
    connection: str
    table: str
    before: str


@record
class SyncConfig:
    source: FromCsv | FromQuery
    notation: Notation
    target: ToCsv | ToTable
    mode: Mode
    allow_empty: bool

    @property
    def refuses_empty_source(self) -> bool:
        """Say whether a source with no rows fails the try, as it would wipe the target."""
        return self.mode is Mode.REPLACE and not self.allow_empty

    @classmethod
    def read(cls, spec: Spec) -> Self:
        return cls(
            source=_source(spec.config["from"], spec),
            notation=_notation(spec.config["from"]),
            target=_target(spec.config["to"], spec),
            mode=Mode(spec.config["mode"]),
            allow_empty=bool(spec.config.get("allow_empty")),
        )


def _source(keys: Mapping[str, Any], spec: Spec) -> FromCsv | FromQuery:
    if keys.get("csv"):
        return FromCsv(_file(keys, spec), keys.get("skip_rows"))
    return FromQuery(keys["connection"], keys["query"])


def _notation(keys: Mapping[str, Any]) -> Notation:
    is_file = bool(keys.get("csv"))
    null_as = tuple(keys.get("null_as") or ())
    if is_file and not null_as:
        null_as = ("",)
    return Notation(keys.get("decimal"), keys.get("date_format"), null_as, blank_is_null=is_file)


def _target(keys: Mapping[str, Any], spec: Spec) -> ToCsv | ToTable:
    if not keys.get("csv"):
        return ToTable(keys["connection"], fill_sql(keys["table"], spec.params), keys.get("before") or "")
    formulas = None
    if keys.get("formulas"):
        formulas = Formulas(keys["formulas"])
    return ToCsv(_file(keys, spec), formulas, keys.get("null_as"))


def _file(keys: Mapping[str, Any], spec: Spec) -> CsvFile:
    return CsvFile(
        path=fill_path(keys["csv"], spec),
        name=fill(keys["csv"], spec.params),
        delimiter=keys.get("delimiter"),
        encoding=keys.get("encoding") or "utf-8",
    )
