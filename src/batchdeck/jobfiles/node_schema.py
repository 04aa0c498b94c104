"""What a job file may say about a node."""

import codecs
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from batchdeck.jobfiles.documents import Unreadable
from batchdeck.jobfiles.fields import (
    Duration,
    Filled,
    Flag,
    JobName,
    Name,
    PositiveDuration,
    Section,
    Text,
    Texts,
    checked_text,
    from_text,
    naming,
    one_of,
    one_or_more,
    short_for,
    whole_number,
)
from batchdeck.jobfiles.problems import Mistake
from batchdeck.model.definitions import Node, NodeType
from batchdeck.model.errors import InvalidInput


def _exactly_one(section: Section, *keys: str) -> str:
    given = [key for key in keys if getattr(section, key) not in (None, False)]
    if not given:
        raise Mistake(f"say what it does, with one of {', '.join(keys)}.")
    if len(given) > 1:
        raise Mistake(f"{given[0]} and {given[1]} exclude each other; keep one.", given[1])
    return given[0]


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


def _check_url(text: str) -> None:
    if not text.lower().startswith(("http://", "https://", "${")):
        raise InvalidInput("write a URL that starts with http:// or https://.")


Connection = Annotated[Text, naming("connection")]
NodeName = Annotated[Text, naming("node")]
Retries = Annotated[int, *whole_number(0, 10_000)]
StatusCode = Annotated[int, *whole_number(100, 599)]


class Scripted(Section):
    file: Filled | None = None
    """A script in the home. Its text is stored with the job's version."""
    _script: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _read_file(self, info: ValidationInfo) -> Self:
        if self.file and info.context:
            try:
                self._script = info.context.read_script(self.file)
            except Unreadable as error:
                raise Mistake(f"{self.file}: {error.message}", "file") from None
        return self


class Python(Scripted):
    code: Filled | None = None
    args: Annotated[list[Text], one_or_more(Text)] = []
    """Each is one argument; ${name} is a parameter's value."""
    interpreter: Filled = "python3"

    @model_validator(mode="after")
    def _has_code(self) -> Self:
        _exactly_one(self, "code", "file")
        return self

    def config(self) -> dict[str, Any]:
        return self.model_dump() | {"code": self.code or self._script}


class Sql(Scripted):
    connection: Connection
    query: Filled | None = None
    commit: Annotated[str, *one_of("all", "each")] = "all"

    @model_validator(mode="after")
    def _has_query(self) -> Self:
        _exactly_one(self, "query", "file")
        return self

    def config(self) -> dict[str, Any]:
        return self.model_dump() | {"query": self.query or self._script}


class SyncEnd(Section):
    connection: Connection | None = None
    csv: Filled | None = None
    delimiter: Annotated[str, *from_text(_parse_delimiter, {"type": "string"})] | None = None
    encoding: Annotated[str, *checked_text(_check_encoding)] | None = None

    def check(self, needed: str, *only_with_connection: str) -> Self:
        uses_csv = _exactly_one(self, "connection", "csv") == "csv"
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


class Http(Section):
    url: Annotated[str, *checked_text(_check_url)]
    method: Annotated[str, *one_of("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")] = "GET"
    headers: dict[Text, Text] = {}
    body: Any = None
    """Text, or a map or list that is sent as JSON."""
    expect: Annotated[list[StatusCode], one_or_more(StatusCode)] = []


class Runnable(Section):
    """The keys that may stand in a node, or at the top of a job with one node."""

    run: Filled | None = None
    """A command for /bin/sh -e -c."""
    shell: Filled | None = None
    retries: Retries = 0
    retry_delay: Duration = Field(default="30s", validate_default=True)
    timeout: PositiveDuration | None = None
    """Of each try."""


class NodeSpec(Runnable):
    name: Name
    python: Annotated[Python, short_for("code", Python)] | None = None
    sql: Sql | None = None
    sync: Sync | None = None
    http: Annotated[Http, short_for("url", Http)] | None = None
    job: JobName | None = None
    """Runs that job as a child instance."""
    noop: Flag = False
    after: Annotated[list[NodeName], one_or_more(NodeName)] = []
    when: Filled | None = None
    """A shell test: exit 0 runs the node, 1 skips it."""
    on_failure: Annotated[str, *one_of("fail", "abort", "ignore", "suspend")] = "fail"
    inputs: Texts = []
    outputs: Texts = []

    @model_validator(mode="after")
    def _has_one_type(self) -> Self:
        self._type_key()
        return self

    def _type_key(self) -> str:
        return _exactly_one(self, "run", "python", "sql", "sync", "http", "job", "noop")

    def build(self, job_shell: str | None) -> Node:
        key = self._type_key()
        value = getattr(self, key)
        if isinstance(value, Section):
            config = value.config() if isinstance(value, (Python, Sql)) else value.model_dump(by_alias=True)
        else:
            config = {} if key == "noop" else {key: value}
        return Node(
            name=self.name,
            type={"run": NodeType.SHELL.value, "job": NodeType.SUBJOB.value}.get(key, key),
            config=config,
            after=tuple(dict.fromkeys(self.after)),
            when=self.when,
            shell=self.shell or job_shell or "/bin/sh",
            retries=self.retries,
            retry_delay=self.retry_delay,
            timeout=self.timeout,
            on_failure=self.on_failure,
            inputs=tuple(self.inputs),
            outputs=tuple(self.outputs),
        )
