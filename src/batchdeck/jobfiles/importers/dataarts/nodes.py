"""The nodes of one job. A node that cannot do what it did in DataArts fails, and says why."""

from collections.abc import Callable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from batchdeck.jobfiles.importers.dataarts.leftovers import leave_out
from batchdeck.jobfiles.importers.dataarts.parameters import Parameters
from batchdeck.jobfiles.importers.dataarts.pasting import Pasting
from batchdeck.jobfiles.importers.dataarts.programs import translate_python, translate_shell
from batchdeck.jobfiles.importers.dataarts.records import Record, named_values
from batchdeck.jobfiles.importers.dataarts.report import Report
from batchdeck.jobfiles.importers.dataarts.rest import translate_rest
from batchdeck.jobfiles.importers.dataarts.sources import NodeSource, Surroundings
from batchdeck.jobfiles.importers.dataarts.sql import translate_sql
from batchdeck.jobfiles.importers.drafts import JobDraft, NodeDraft, failing_command
from batchdeck.jobfiles.importers.names import Names
from batchdeck.jobfiles.importers.review import complaints_about
from batchdeck.model.definitions import RetryCause
from batchdeck.model.errors import InvalidInput

FAIL_POLICIES = {"FAIL": "abort", "FAIL_CHILD": "fail", "IGNORE": "ignore", "SUSPEND": "suspend"}
DEFAULT_RETRY_SECONDS = 120
DEFAULT_TIMEOUT_MINUTES = 60


def _translate_dummy(source: NodeSource, node: NodeDraft) -> None:
    node.noop = True


TRANSLATORS: dict[str, Callable[[NodeSource, NodeDraft], None]] = {
    "DUMMY": _translate_dummy,
    "SHELL": translate_shell,
    "PYTHON": translate_python,
    "RESTAPI": translate_rest,
    "RESTCLIENT": translate_rest,
}


class NodeTranslator:
    def __init__(self, job_name: str, parameters: Parameters, surroundings: Surroundings, report: Report):
        self.files: dict[str, str] = {}
        self._job_name = job_name
        self._parameters = parameters
        self._surroundings = surroundings
        self._report = report
        self._names: dict[str, str] = {}  # by original name

    def translate(self, records: list[Record]) -> list[NodeDraft]:
        """Return the job's nodes, and refuse them all if they do not form a graph that can run."""
        _check_graph(records)
        free_names = Names()
        for record in records:
            self._names[record.word("name")] = free_names.claim(record.word("name"), "node")
        return [self._node(record) for record in records]

    def _node(self, record: Record) -> NodeDraft:
        original = record.word("name")
        name = self._names[original]
        after = [self._names[parent] for parent in record.words("preNodeName") if parent in self._names]
        node = NodeDraft(name, after)
        try:
            self._refuse_unknown_order(record)
            self._set_work(record, node)
            self._set_failure_handling(record, node)
            leave_out(record, self._report.cosmetic)
            self._refuse_as_deploy_would(node)
        except InvalidInput as error:
            self._report.notes.append(f"node {original} will fail until it is mended: {error}")
            # It keeps no policy of its own: under `ignore`, the job would pass for a success.
            refusal = failing_command(f"This node was not carried over from DataArts: {error}")
            return NodeDraft(name, after, run=refusal)
        return node

    def _refuse_unknown_order(self, record: Record) -> None:
        for parent in record.words("preNodeName"):
            if parent not in self._names:
                raise InvalidInput(f'it follows "{parent}", which is not a node of the job.')
        for condition in record.separate_records("conditions") + record.separate_records("condition"):
            expression = condition.word("expression")
            if expression:
                raise InvalidInput(f"it has the branch condition {expression}. Write that as `when`.")

    def _refuse_as_deploy_would(self, node: NodeDraft) -> None:
        alone = JobDraft(self._job_name, params=self._parameters.values, nodes=[replace(node, after=[])])
        complaints = complaints_about(alone, self.files)
        if complaints:
            raise InvalidInput(complaints)

    def _set_work(self, record: Record, node: NodeDraft) -> None:
        kind = record.word("type").upper().replace(" ", "")
        properties = Record(named_values(record.records("properties")))
        dry_flags = [record.flag("emptyRunningJob"), properties.flag("emptyRunningJob")]
        if any(dry_flags):
            node.noop = True
            return
        translate = TRANSLATORS.get(kind)
        if kind.endswith("SQL"):
            translate = translate_sql
        if not translate:
            raise InvalidInput(f'nodes of type "{record.word("type")}" have no counterpart.')
        pasting = Pasting(self._parameters)
        stem = f"scripts/{self._job_name}/{node.name}"
        source = NodeSource(kind, properties, self._parameters, pasting, self._surroundings, stem)
        try:
            translate(source, node)
        finally:
            self.files |= source.files  # whoever mends the node needs its script
        node.when = pasting.check()
        leave_out(properties, self._report.cosmetic)
        leave_out(source.script, self._report.cosmetic)

    def _set_failure_handling(self, record: Record, node: NodeDraft) -> None:
        node.on_failure = record.choice("failPolicy", FAIL_POLICIES)
        node.retries = record.number("retryTimes") or None
        seconds = record.number("retryInterval")
        if seconds is None:
            seconds = DEFAULT_RETRY_SECONDS
        if node.retries:
            node.retry_delay = f"{seconds}s"
        minutes = record.number("maxExecutionTime")
        if minutes is None:
            minutes = DEFAULT_TIMEOUT_MINUTES
        if minutes and not node.noop:
            node.timeout = f"{minutes}m"
        retries_timeouts = record.flag("execTimeOutRetry")
        if node.retries and node.timeout and not retries_timeouts:
            node.retry_on = RetryCause.ERROR.value


def _check_graph(records: list[Record]) -> None:
    parents = {record.word("name"): record.words("preNodeName") for record in records}
    if not records:
        raise InvalidInput("it has no nodes.")
    if len(parents) < len(records):
        raise InvalidInput("two of its nodes have the same name.")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise InvalidInput(f"its nodes form a cycle: {' -> '.join(error.args[1])}.") from None
