"""What a job file may say about a node."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, Field, ModelWrapValidatorHandler, create_model, model_validator

from batchdeck.jobfiles.for_each_schema import ForEach, Parallel, check_for_each
from batchdeck.model.definitions import Node, RetryCause
from batchdeck.model.errors import InvalidInput
from batchdeck.model.node_types import TYPES_THAT_REPORT_PARTS, NodeType
from batchdeck.model.policies import OnNodeFailure, RunIf
from batchdeck.model.shells import parse_shell, shell_from_setting
from batchdeck.nodes.base.schema import exactly_one
from batchdeck.nodes.registry import handler_of
from batchdeck.parsing.documents import is_null
from batchdeck.parsing.fields import (
    Duration,
    Filled,
    Name,
    PositiveDuration,
    Section,
    Text,
    Texts,
    Variable,
    Variables,
    checked_text,
    from_text,
    member_of,
    naming,
    one_or_more,
    whole_number,
)
from batchdeck.parsing.problems import Mistake

NodeName = Annotated[Text, naming("node")]


def _parse_retry_cause(text: str) -> int | RetryCause:
    word = text.strip().lower()
    if word in map(str, RetryCause):
        return RetryCause(word)
    is_exit_code = word.isascii() and word.isdigit() and 1 <= int(word) <= 255
    if not is_exit_code:
        raise InvalidInput(
            f'"{text}" is no cause of failure; write timeout, error, or an exit code from 1 to 255.'
        )
    return int(word)


def _check_not_empty(delays: list[int]) -> list[int]:
    if not delays:
        raise Mistake("the list is empty; write at least one delay, such as 30s.")
    return delays


_RETRY_CAUSE = {
    "anyOf": [
        {"type": "integer", "minimum": 1, "maximum": 255},
        {"enum": [cause.value for cause in RetryCause]},
    ]
}

Delays = Annotated[
    list[Duration],
    one_or_more(Duration),
    AfterValidator(_check_not_empty),
    Field(json_schema_extra={"minItems": 1}),
]
RetryOn = Annotated[int | RetryCause, *from_text(_parse_retry_cause, _RETRY_CAUSE)]
Retries = Annotated[int, *whole_number(0, 10_000)]


class Runnable(Section):
    """The keys that may stand in a node, or at the top of a job for all its nodes."""

    run: Filled | None = None
    """A shell command."""
    shell: Annotated[str, *checked_text(parse_shell)] | None = None
    """A program with its flags. Default: bash -euo pipefail."""
    retries: Retries = 0
    """How many more tries follow a failure or a timeout."""
    retry_delay: Delays = Field(default="30s", validate_default=True)
    """The time before a retry, or a list of times whose last one repeats, like [30s, 5m, 30m]."""
    retry_on: Annotated[list[RetryOn], one_or_more(RetryOn)] = []
    """Exit codes, timeout, or error for any other failure. Default: any failure."""
    timeout: PositiveDuration | None = None
    """How long each try may take."""
    when: Filled | None = None
    """A shell test: exit 0 runs the node, and a quiet exit 1 skips it."""
    on_failure: Annotated[OnNodeFailure, *member_of(OnNodeFailure)] = OnNodeFailure.FAIL
    """What happens when a node has failed and has no try left."""
    inputs: Texts = []
    """Names of the data sets that it reads, for lineage, filters and holds."""
    outputs: Texts = []
    """Names of the data sets that it writes, for lineage, filters and holds."""


SHARED_KEYS = frozenset(Runnable.model_fields)
_NOT_FOR_TEARDOWNS = {"when", "on_failure"}  # they could skip a teardown, or hide its failure
# A child has defaults of its own. Its parent's would multiply its retries, or cut them short.
_NOT_INHERITED_BY_SUBJOBS = {"retries", "timeout"}


class _Named(Runnable):
    name: Name
    """Unique within the job."""


def _keys_of_types() -> dict[str, Any]:
    """Return a pydantic field for the key of each type of node."""
    fields = {}
    for node_type in NodeType:
        handler = handler_of(node_type)
        schema = handler.schema()
        fields[handler.key] = (schema.annotation, Field(schema.default, description=schema.description))
    return fields


if TYPE_CHECKING:  # mypy cannot follow a base class that is made at run time
    _Typed = _Named
else:
    _Typed = create_model("_Typed", __base__=_Named, **_keys_of_types())

_TYPE_OF_KEY = {handler_of(node_type).key: node_type for node_type in NodeType}
TYPE_KEYS = tuple(_TYPE_OF_KEY)


class NodeSpec(_Typed):
    resource_group: Annotated[Text, naming("resource group")] | None = None
    """The group in which this node takes its place, and whose executor runs it. Default: the job's."""
    env: dict[Variable, Text] = {}
    """Environment variables for this node only, on top of the job's."""
    secrets: Variables = []
    """Secrets for this node only, beside the job's."""
    after: Annotated[list[NodeName], one_or_more(NodeName)] = []
    """The nodes that it follows."""
    run_if: Annotated[RunIf, *member_of(RunIf)] = RunIf.SUCCESS
    """Whether it runs after the nodes before it succeeded, after one of them failed, or always."""
    teardown_of: Annotated[list[NodeName], one_or_more(NodeName)] = []
    """The set-up that it undoes. It runs whenever that has started, even after a failure or a stop."""
    params: dict[Variable, Text] = {}
    """Beside `job`: values for the child, in which ${name} is a parameter or an output."""
    for_each: ForEach | None = None
    """Runs the node for each `item` of a list, or of an output or parameter, as in ${OUT_list_tables}."""
    parallel: Parallel | None = None
    """How many items of `for_each` run at once. Default: as many as the resource group has room for."""

    @model_validator(mode="after")
    def _has_items_to_limit(self) -> Self:
        check_for_each(self.for_each, self.parallel)
        return self

    @model_validator(mode="after")
    def _has_params_only_for_a_subjob(self) -> Self:
        if self._type() != NodeType.SUBJOB and self.params:
            raise Mistake("only a node with `job` takes `params`; move them to the top of the job.", "params")
        return self

    @model_validator(mode="after")
    def _has_one_kind_of_parts(self) -> Self:
        if self.for_each is not None and self._type() in TYPES_THAT_REPORT_PARTS:
            key = handler_of(self._type()).key
            advice = "write a node for each item, or put this one in a subjob"
            raise Mistake(
                f"a `{key}` node has parts of its own, so it cannot have items; {advice}.", "for_each"
            )
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _counts_null_as_written(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Let `timeout: null` keep the job's timeout from this node."""
        node = validate(data)
        if isinstance(data, dict):
            node.model_fields_set.update(key for key in data.keys() & SHARED_KEYS if is_null(data[key]))
        return node

    def taking(self, shared: Mapping[str, Any], inherited: Collection[str]) -> Self:
        """Return the node with those keys from the top of its job that it does not have itself."""
        if not shared:
            return self
        lacking = shared.keys() - self.model_fields_set
        if self.teardown_of:
            lacking -= _NOT_FOR_TEARDOWNS
        if self._type() == NodeType.SUBJOB:
            lacking -= _NOT_INHERITED_BY_SUBJOBS.intersection(inherited)
        return self.model_copy(update={key: shared[key] for key in lacking})

    @model_validator(mode="after")
    def _has_a_process_for_its_keys(self) -> Self:
        is_inline = self._type() in (NodeType.NOOP, NodeType.SUBJOB) and not self.when
        for key in ("resource_group", "env", "secrets"):
            if is_inline and getattr(self, key):
                advice = "remove it, or for a subjob put it in that job's file"
                raise Mistake(f"this node starts no process, so {key} has no effect; {advice}.", key)
        return self

    def _type(self) -> NodeType:
        """Return the type whose key it has. It is a mistake to have none, or several."""
        return _TYPE_OF_KEY[exactly_one(self, *TYPE_KEYS)]

    def build(self, job_shell: str | None) -> Node:
        node_type = self._type()
        handler = handler_of(node_type)
        config = handler.config(getattr(self, handler.key))
        if self.params:
            config["params"] = dict(self.params)
        shell = ""
        if self.when or handler.shell_scripts(config):
            shell = shell_from_setting(self.shell or job_shell).command
        return Node(
            name=self.name,
            type=node_type,
            config=config,
            after=tuple(dict.fromkeys(self.after)),
            when=self.when,
            shell=shell,
            retries=self.retries,
            retry_delay=self.retry_delay[0],
            later_retry_delays=tuple(self.retry_delay[1:]),
            retry_on=tuple(self.retry_on),
            timeout=self.timeout,
            on_failure=self.on_failure,
            run_if=self.run_if,
            teardown_of=tuple(dict.fromkeys(self.teardown_of)),
            inputs=tuple(self.inputs),
            outputs=tuple(self.outputs),
            resource_group=self.resource_group,
            env=self.env,
            secrets=tuple(self.secrets),
            for_each=self.for_each,
            parallel=self.parallel,
        )
