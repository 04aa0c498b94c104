"""Learning which data sets the parts of a node read and write: from a try, and until then at a deploy."""

from collections.abc import Iterable, Iterator, Mapping

from batchdeck.model.datasets import READ_KEY, WRITE_KEY, endings_of
from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeState, Try
from batchdeck.model.parts import is_part, part_name, written_name
from batchdeck.nodes.registry import handler_of
from batchdeck.store import learnt, nodes
from batchdeck.store.learnt import ONLY_EXPECTED, Learnt
from batchdeck.store.transactions import Tx


def learn_datasets(tx: Tx, instance: Instance, attempt: Try) -> None:
    """Take over what an ended try has reported. The states of its run must have been stored."""
    if instance.private_to:  # a test may aim anywhere
        return
    states = {state.name: state for state in nodes.states(tx.db, instance.id)}
    parts = [state for name, state in states.items() if is_part(name) and written_name(name) == attempt.node]
    known = learnt.of_node(tx.db, instance.job_id, attempt.node)
    is_ordinary = _is_ordinary(tx, instance)
    if not is_ordinary:  # what it has kept from an earlier run may be gone by now
        parts = [part for part in parts if part.tries and (part.ended_at or 0) >= attempt.started_at]
    reported = {facet for part in parts for facet in _facets_of(part)}
    gone = set()
    if reported:
        gone = known & {ONLY_EXPECTED}
    if is_ordinary and reported and states[attempt.node].has_all_parts:
        gone = known - reported
    new = reported - known
    if new or gone:
        learnt.change(tx.db, instance.job_id, attempt.node, add=new, remove=gone)
        tx.catalog_changed()  # holds keep their filters' answers with the catalog


def expected_datasets(tx: Tx, definition: Job, stored: JobRecord | None) -> dict[str, set[Learnt]]:
    """Return, by node, what files say of the nodes that no run has told about."""
    expected = {}
    for node in definition.nodes:
        if not node.reports_parts or (stored and _is_told(learnt.of_node(tx.db, stored.id, node.name))):
            continue
        found: set[Learnt] = set()
        for part in handler_of(node.type).expected_parts(node.config, tx.home.root):
            found.update(_facets(part_name(node.name, part.key), part.reads, part.writes))
        if found:
            expected[node.name] = found | {ONLY_EXPECTED}
    return expected


def store_expected(tx: Tx, job_id: int, by_node: Mapping[str, set[Learnt]]) -> None:
    """Replace what an earlier deploy expected."""
    for node, expected in by_node.items():
        known = learnt.of_node(tx.db, job_id, node)
        if not _is_told(known):  # a run may have ended since the plan
            learnt.change(tx.db, job_id, node, add=expected - known, remove=known - expected)


def _is_told(known: set[Learnt]) -> bool:
    return bool(known) and ONLY_EXPECTED not in known


def _is_ordinary(tx: Tx, instance: Instance) -> bool:
    """Say whether the run selects what its job's file says today. Any other can only add data sets."""
    if instance.run.number > 1 or instance.kind == Kind.BACKFILL or instance.run.overrides:
        return False
    return instance.version == tx.job(instance.job_id).version


def _facets_of(part: NodeState) -> Iterator[Learnt]:
    details = part.details or {}
    return _facets(part.name, details.get("reads", ()), details.get("writes", ()))


def _facets(part: str, reads: Iterable[str], writes: Iterable[str]) -> Iterator[Learnt]:
    for facet, key_facet, tables in (("reads", READ_KEY, reads), ("writes", WRITE_KEY, writes)):
        for table in tables:
            yield Learnt(part, facet, table)
            yield from (Learnt(part, key_facet, key) for key in endings_of(table))
