"""What a job file may say about a node."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from batchdeck.jobfiles.data_schema import Sql, Sync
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
    member_of,
    naming,
    one_of,
    one_or_more,
    short_for,
    whole_number,
)
from batchdeck.jobfiles.node_parts import Scripted, exactly_one
from batchdeck.model.definitions import Node, NodeType, RetryCause
from batchdeck.model.errors import InvalidInput
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.shells import parse_shell, shell_from_setting


def _check_url(text: str) -> None:
    if not text.lower().startswith(("http://", "https://", "${")):
        raise InvalidInput("write a URL that starts with http:// or https://.")


NodeName = Annotated[Text, naming("node")]


def _parse_retry_cause(text: str) -> int | str:
    word = text.strip().lower()
    if word in tuple(RetryCause):
        return word
    if not (word.isascii() and word.isdigit() and 1 <= int(word) <= 255):
        raise InvalidInput(
            f'"{text}" is no cause of failure; write timeout, error, or an exit code from 1 to 255.'
        )
    return int(word)


RetryOn = Annotated[int | str, *from_text(_parse_retry_cause, {"type": ["integer", "string"]})]
Retries = Annotated[int, *whole_number(0, 10_000)]
StatusCode = Annotated[int, *whole_number(100, 599)]


class Python(Scripted):
    code: Filled | None = None
    args: Annotated[list[Text], one_or_more(Text)] = []
    """Each is one argument; ${name} is a parameter's value."""
    interpreter: Filled = "python3"

    @model_validator(mode="after")
    def _has_code(self) -> Self:
        exactly_one(self, "code", "file")
        return self

    def config(self) -> dict[str, Any]:
        return self.model_dump() | {"code": self.code or self._script}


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
    """A shell command."""
    shell: Annotated[str, *checked_text(parse_shell)] | None = None
    """A program with its flags. Default: bash -euo pipefail."""
    retries: Retries = 0
    retry_delay: Duration = Field(default="30s", validate_default=True)
    retry_on: Annotated[list[RetryOn], one_or_more(RetryOn)] = []
    """Exit codes, timeout, or error for any other failure. Default: any failure."""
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
    """A shell test: exit 0 runs the node, and a quiet exit 1 skips it."""
    on_failure: Annotated[OnNodeFailure, *member_of(OnNodeFailure)] = OnNodeFailure.FAIL
    inputs: Texts = []
    outputs: Texts = []

    @model_validator(mode="after")
    def _has_one_type(self) -> Self:
        self._type_key()
        return self

    def _type_key(self) -> str:
        return exactly_one(self, "run", "python", "sql", "sync", "http", "job", "noop")

    def build(self, job_shell: str | None) -> Node:
        key = self._type_key()
        value = getattr(self, key)
        if isinstance(value, Section):
            config = value.config() if isinstance(value, (Python, Sql)) else value.model_dump(by_alias=True)
        else:
            config = {} if key == "noop" else {key: value}
        shell = ""
        if self.run or self.when:
            shell = shell_from_setting(self.shell or job_shell).command
        return Node(
            name=self.name,
            type={"run": NodeType.SHELL.value, "job": NodeType.SUBJOB.value}.get(key, key),
            config=config,
            after=tuple(dict.fromkeys(self.after)),
            when=self.when,
            shell=shell,
            retries=self.retries,
            retry_delay=self.retry_delay,
            retry_on=tuple(self.retry_on),
            timeout=self.timeout,
            on_failure=self.on_failure,
            inputs=tuple(self.inputs),
            outputs=tuple(self.outputs),
        )
