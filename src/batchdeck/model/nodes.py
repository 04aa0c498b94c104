"""The state of a node within a run, and of one try of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, TypedDict

from batchdeck.model.part_assignments import Assignment
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.records import mutable_record, record
from batchdeck.model.words import Word


class NodeStatus(Word):
    WAITING = "waiting"
    RUNNING = "running"
    RETRYING = "retrying"
    PAUSED = "paused"
    SUCCESS = "success"
    FORCED_SUCCESS = "forced_success"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELED = "canceled"
    UPSTREAM_FAILED = "upstream_failed"


class NodeReason(Word):
    WHEN = "when"
    OPERATOR = "operator"
    STOPPED = "stopped"
    ABORTED = "aborted"
    TIMEOUT = "timeout"
    LOST = "lost"
    NOT_STARTED = "not_started"
    SUBJOB = "subjob"
    BAD_OUTPUT = "bad_output"
    MAX_RUNTIME = "max_runtime"
    NO_FAILURE = "no_failure"  # it has `run_if: failure`, or follows only such nodes
    NO_SET_UP = "no_set_up"  # it is a teardown whose set-up never started, or follows only such nodes
    STILL_OWED = "still_owed"  # it is a teardown that an earlier run did not bring to success
    TORN_DOWN = "torn_down"  # it is a teardown that has run first, and waits to follow the new set-up
    SUBJOB_TEARDOWN = "subjob_teardown"
    SUBJOB_IGNORED = "subjob_ignored"  # it has succeeded, but its child went on past a failed node
    SUBJOB_FORCED = "subjob_forced"  # an operator forced its child, or a node of that, to succeed
    FILE_CHANGED = "file_changed"  # it was to be retried on new contents, which are for another instance
    SUBJOB_DRY = "subjob_dry_run"  # it has succeeded, but its child, or one below that, ran no node
    BAD_LIST = "bad_list"
    ITEMS = "items"
    PARTS = "part_failed"  # a part that its try reported has failed
    UNREPORTED = "unreported"  # its try ended, and had reported no end for this part, or for one of its parts
    SAME_LIST = "same_list"  # it waits to rerun chosen items, and will not read its list again


COULD_NOT_START = "The node could not start. "  # in its log, before the cause
NODE_SUCCESSFUL = (NodeStatus.SUCCESS, NodeStatus.FORCED_SUCCESS)
NODE_IDLE = (NodeStatus.WAITING, NodeStatus.RETRYING, NodeStatus.PAUSED)
NODE_FAILING = (NodeStatus.FAILED, NodeStatus.RETRYING)
NODE_CUT_SHORT = (NodeReason.STOPPED, NodeReason.ABORTED, NodeReason.MAX_RUNTIME)
NODE_NOT_NEEDED = (NodeReason.NO_FAILURE, NodeReason.NO_SET_UP)
NODE_DECLINED = (NodeReason.WHEN, *NODE_NOT_NEEDED)
NODE_IN_DOUBT = (NodeReason.SUBJOB_IGNORED, NodeReason.SUBJOB_FORCED, NodeReason.SUBJOB_DRY)
_VERDICTS = {
    NodeReason.OPERATOR: "",
    NodeReason.WHEN: "",
    NodeReason.TIMEOUT: "timed out",
    NodeReason.SUBJOB: "its subjob failed",
    NodeReason.NOT_STARTED: "could not start",
    NodeReason.MAX_RUNTIME: "past max_runtime",
    NodeReason.NO_FAILURE: "nothing failed",
    NodeReason.NO_SET_UP: "nothing was set up",
    NodeReason.STILL_OWED: "owed by an earlier run",
    NodeReason.TORN_DOWN: "tore down for an earlier run",
    NodeReason.SUBJOB_TEARDOWN: "its subjob's teardown failed",
    NodeReason.SUBJOB_IGNORED: "its subjob ignored a failure",
    NodeReason.SUBJOB_FORCED: "its subjob was forced",
    NodeReason.FILE_CHANGED: "not retried",
    NodeReason.SUBJOB_DRY: "its subjob was a dry run",
    NodeReason.ITEMS: "not every item succeeded",
    NodeReason.PARTS: "a part failed",
    NodeReason.UNREPORTED: "left unfinished",
}


class EarlierResult(TypedDict):
    """What a reported part had come to."""

    status: str
    tries: int
    started_at: int | None
    ended_at: int | None
    error: str | None


class Onward(TypedDict):
    """A rerun from some parts, until a try has found out what follows them now. Parts go by their keys."""

    starts: list[str]
    followers: dict[str, EarlierResult]  # the done parts that followed them at the last try


class PartDetails(TypedDict, total=False):
    """What is stored of a reported part beside its status. `PartReport` describes each."""

    after: list[str]
    checks: list[str]
    reads: list[str]
    writes: list[str]
    selector: str
    needs_others: bool
    is_harmless: bool
    is_in_every_try: bool
    onward: Onward  # of their node instead
    chosen: list[str]  # of their node instead: the names of the only parts that its run repeats


@record(slots=True)
class NodeState:
    name: str
    status: NodeStatus = NodeStatus.WAITING
    tries: int = 0
    failures: int = 0  # since an operator last retried it; counted against `retries`
    ignored: bool = False  # it failed, and its descendants run all the same
    exit_code: int | None = None
    reason: NodeReason | None = None
    started_at: int | None = None
    ended_at: int | None = None
    due_at: int | None = None  # its next try, or a subjob's timeout
    child_id: int | None = None
    earlier_child_id: int | None = None  # of an earlier try or run; the next try goes on with it
    outputs: dict[str, str] | None = None
    committed: list[str] | None = None  # digests of SQL statements that a resume passes over
    error: str | None = None  # of its last try, while it is failed or waits for a retry
    signature: str | None = None
    parts: list[str] | None = None  # what was found beneath it at run time, such as its items
    made_from: str | None = None  # of a for-each node or an item: a digest of the outputs that it got
    runs_first: bool = False  # it is a teardown that an earlier run owed, and nothing starts before its end
    details: PartDetails | None = None  # of a reported part, and of the node that reports it
    has_all_parts: bool = False  # a try has reported its whole list, so `parts` lacks none
    passed: bool = False  # of a reported part: dependants may use it, by the rule of `passed_parts.py`
    skipped_undone: bool = False  # an operator skipped it with work left; see `results.is_undone`

    @property
    def holds_work(self) -> bool:
        """Say whether a rerun that takes this state over builds on it.

        A subjob, or a node's SQL statements, may have got part way.
        """
        return self.status == NodeStatus.SUCCESS or self.latest_child_id is not None or bool(self.committed)

    @property
    def is_skipped_by_operator(self) -> bool:
        return self.status == NodeStatus.SKIPPED and self.reason == NodeReason.OPERATOR

    @property
    def passes_undone(self) -> bool:
        """Say whether its run goes on as if its work were done. That run is no real success."""
        return self.status == NodeStatus.FORCED_SUCCESS or self.skipped_undone or self.has_dry_subjob

    @property
    def has_dry_subjob(self) -> bool:
        return self.reason == NodeReason.SUBJOB_DRY

    @property
    def ignores_failure(self) -> bool:
        """Say whether its run goes on past a failure of its own, or of a subjob at any depth."""
        return self.ignored or self.reason == NodeReason.SUBJOB_IGNORED

    @property
    def has_succeeded_by_a_try(self) -> bool:
        """Say whether its success has come from running, be it a subjob that an operator helped along."""
        return self.status == NodeStatus.SUCCESS or self.reason == NodeReason.SUBJOB_FORCED

    @property
    def is_due(self) -> bool:
        """Say whether it has a try ahead, and no delay to wait out."""
        return self.status in (NodeStatus.WAITING, NodeStatus.RETRYING) and self.due_at is None

    @property
    def lets_children_run(self) -> bool:
        return self.status in NODE_SUCCESSFUL or self.status == NodeStatus.SKIPPED or self.ignored

    @property
    def is_reported(self) -> bool:
        """Say whether it is a part that the try of its node has reported."""
        return self.details is not None and is_part(self.name)

    @property
    def stands_for_items(self) -> bool:
        """Say whether it is a running for-each node, which has no process of its own."""
        return self.status == NodeStatus.RUNNING and self.parts is not None and self.details is None

    @property
    def latest_child_id(self) -> int | None:
        return self.child_id or self.earlier_child_id

    @property
    def verdict(self) -> str:
        """Say in a few words how its last try ended."""
        if self.reason is None:
            return f"exit {self.exit_code}" if self.exit_code else ""
        return _VERDICTS.get(self.reason, self.reason.value.replace("_", " "))


def parts_in(states: Iterable[NodeState]) -> dict[str, list[str]]:
    """Return the keys of the parts that these nodes have, by node."""
    return {state.name: state.parts for state in states if state.parts is not None}


def failed_in_order(states: Iterable[NodeState]) -> list[NodeState]:
    """Return the failed nodes in the order in which they failed, with the ignored ones last.

    A node that failed through its parts is left out, as they say more. A reported part counts as its
    node does: not while that may still succeed, and with its exit code and `ignored`.
    """
    by_name = {state.name: state for state in states if state.status == NodeStatus.FAILED}
    failed = []
    for state in by_name.values():
        if state.is_reported:
            whole = by_name.get(written_name(state.name))
            if whole:
                failed.append(replace(state, ignored=whole.ignored, exit_code=whole.exit_code))
        elif state.reason not in (NodeReason.ITEMS, NodeReason.PARTS):
            failed.append(state)
    return sorted(failed, key=lambda state: (state.ignored, state.ended_at or 0, state.name))


def node_with_the_error(failed: Sequence[NodeState]) -> NodeState | None:
    """Return the first of `failed_in_order` that has an error. An ignored one counts only if all are."""
    for state in failed:
        if state.error and state.ignored == failed[0].ignored:
            return state
    return None


class NodeChanges(TypedDict, total=False):
    """The fields of a node's state that change along with its status."""

    tries: int
    failures: int
    ignored: bool
    exit_code: int | None
    reason: NodeReason | None
    started_at: int | None
    ended_at: int | None
    due_at: int | None
    child_id: int | None
    earlier_child_id: int | None
    outputs: dict[str, str] | None
    committed: list[str] | None
    error: str | None
    signature: str | None
    parts: list[str] | None
    made_from: str | None
    runs_first: bool
    details: PartDetails | None
    has_all_parts: bool


@mutable_record(slots=True)
class Try:
    id: int
    instance_id: int
    run: int
    node: str
    number: int
    resource_group: str
    repair: bool
    executor: str
    origin: str  # where its marker files can be trusted
    started_at: int
    timeout: int | None = None
    stop_reason: NodeReason | None = None
    signaled_at: int | None = None
    ended_at: int | None = None
    exit_code: int | None = None
    reason: NodeReason | None = None
    stranded_on: str | None = None  # the host and home that it runs in, if the engine has left there
    heard_at: int | None = None  # when that host last vouched for it
    gave_up_place: bool = False  # as that host has been silent for long
    error: str | None = None  # the line of its log that says why it failed
    signature: str | None = None  # equal for errors that differ only in times, ids and numbers
    reported_to: int | None = None  # if it reports parts: how many bytes of its reports are recorded

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0 and not self.reason

    @property
    def is_given_back(self) -> bool:
        """Say whether it was stranded before it could start, so that any engine may start it."""
        return not self.origin


@record
class Result:
    """What an executor found when a try was over."""

    exit_code: int | None = None
    reason: NodeReason | None = None
    ended_at: int | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    committed: list[str] = field(default_factory=list)
    outputs_so_far: dict[str, str] = field(default_factory=dict)  # of one that was lost, or wrote a flaw
    unsignaled: bool = False  # its worker knows that it ended before any signal reached it
    never_started: bool = False  # it was stopped before any process, or any worker, had taken it up
    error: str | None = None  # the engine adds these two
    signature: str | None = None

    @property
    def is_failure(self) -> bool:
        """Say whether the try failed, rather than succeeded, declined or was stopped."""
        if self.reason:
            return self.reason not in (NodeReason.WHEN, *NODE_CUT_SHORT)
        return bool(self.exit_code)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Result":
        reason = NodeReason(data["reason"]) if data["reason"] else None
        return cls(**{**data, "reason": reason})


@record
class Launch:
    """All that is needed to run a try, except secrets and the machine's own environment."""

    try_id: int
    type: str
    config: dict[str, object]
    when: str | None
    shell: str
    workdir: str
    env: dict[str, str]
    params: dict[str, str]  # with the outputs of earlier nodes and jobs
    builtins: dict[str, str]
    pass_env: tuple[str, ...]
    secrets: tuple[str, ...]
    connections: dict[str, tuple[str | None, str | None]]  # a URL, or the name of its secret
    committed: list[str]
    version: int
    refusal: str | None = None  # why it must fail without starting
    other_secrets: list[str] = field(default_factory=list)  # of its job: they are masked, but not given
    foreign: list[str] = field(default_factory=list)  # the `params` that are outputs of other projects
    unlisted: list[str] = field(default_factory=list)  # the `params` that its log shows only if it names them
    given: list[str] = field(default_factory=list)  # the `params` in its paths that no job file wrote
    own_files: list[str] = field(default_factory=list)  # the home's scripts and exports, if any is `given`
    param_types: dict[str, str] = field(default_factory=dict)  # of the `params` that are not text
    parts: Assignment = field(default_factory=Assignment)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"parts": vars(self.parts)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Launch":
        return cls(**{**data, "parts": Assignment(**data.get("parts", {}))})
