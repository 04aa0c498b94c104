"""Marking results that were computed from data which has since been made again."""

from collections.abc import Iterable, Sequence

from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.kept_results import builds_on_older_results
from batchdeck.model.needs import Link, has_passed
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.records import record
from batchdeck.scheduling.restarts import restart_on_new_data, restarts_on_new_data
from batchdeck.store import history, instances, needs, nodes
from batchdeck.store.transactions import Tx

MAKES_DATA = (Status.SUCCESS, Status.FAILURE_IGNORED)
_YET_TO_END = (NodeStatus.WAITING, NodeStatus.RUNNING, NodeStatus.RETRYING, NodeStatus.PAUSED)


def after_finishing(tx: Tx, finished: Sequence[Instance]) -> None:
    """Mark those that read stale data, and those that had already read what these have now made again."""
    for instance in finished:
        if instance.run.number > 1:
            mark(tx, _callers_that_went_on(tx, instance))
        if instance.dry_run or instance.run.started_at is None or not instance.has_own_result:
            continue
        if not instance.run.stale and needs.has_stale_upstream(tx.db, instance.id):
            instances.update(tx.db, [instance], stale=True)
        if instance.status in MAKES_DATA:
            _outdate_readers(tx, instance)


def _outdate_readers(tx: Tx, made_again: Instance) -> None:
    readers = having_read(tx, needs.started_dependants(tx.db, made_again))
    outdated = []
    for reader in _without_readers_of_passed_nodes(tx, readers, [made_again]):
        if restarts_on_new_data(reader):
            restart_on_new_data(tx, reader)
        elif not reader.run.stale:
            outdated.append(reader)
    mark(tx, outdated)


def having_read(tx: Tx, dependants: Iterable[Instance]) -> list[Instance]:
    """Return those that have started, and the reruns that will build on what an earlier run had read."""
    return [
        dependant
        for dependant in dependants
        if dependant.run.started_at is not None
        or builds_on_older_results(tx.written_graph_of(dependant), tx.node_states(dependant))
    ]


def is_outdated_by_skipping(tx: Tx, instance: Instance, node: str) -> bool:
    """Say whether later nodes of a rerun would find what this one made of data that is since made again."""
    graph = tx.written_graph_of(instance)
    if instance.run.number == 1 or not graph.descendants(node) - graph.outlasting_failure:
        return False
    earlier = (past for past in history.runs_of(tx.db, instance) if past.run < instance.run.number)
    read_at = max((past.started_at for past in earlier if past.started_at is not None), default=None)
    if read_at is None:
        return False
    its_needs = (need for need in tx.needs_of(instance) if need.link != Link.ORDER)
    upstream = (answer for need in its_needs for answer in tx.answers(need, instance.backfill_id).values())
    return any(_makes_data_after(answer, read_at) for answer in upstream)


def _makes_data_after(instance: Instance, moment: int) -> bool:
    if instance.dry_run:
        return False
    if instance.run.started_at is None:
        return not instance.finished
    return instance.run.started_at > moment


def _readers_of(tx: Tx, upstream: Sequence[Instance]) -> list[Instance]:
    return having_read(tx, needs.started_dependants_of_many(tx.db, upstream))


def _without_readers_of_passed_nodes(
    tx: Tx, readers: Sequence[Instance], ending: Sequence[Instance]
) -> list[Instance]:
    """Leave out those that need only nodes which have passed already, as the rest is no news to them."""
    if not readers or not tx.awaited_nodes():
        return list(readers)
    by_date: dict[tuple[int, int], list[Instance]] = {}
    for instance in ending:
        by_date.setdefault((instance.job_id, instance.day), []).append(instance)

    def reads_something_new(reader: Instance) -> bool:
        waits_for_a_node = any(dependency.node for dependency in tx.definition(reader).depends_on)
        if not waits_for_a_node:
            return True
        for need in tx.needs_of(reader):
            for upstream in by_date.get((need.upstream_id, need.day), ()):
                if not need.first <= upstream.slot <= need.last:
                    continue
                if not need.node or _has_news_to_come(tx, upstream, need.node):
                    return True
        return False

    return list(filter(reads_something_new, readers))


def _has_news_to_come(tx: Tx, upstream: Instance, node: str) -> bool:
    """Say whether the node is yet to pass, or one before it, whose outputs it hands on, is yet to run."""
    state = tx.node_state(upstream, node)
    is_made = state.is_reported and state.status == NodeStatus.SUCCESS  # its checks make no data
    if not is_made and not has_passed(state):
        return True
    before = tx.written_graph_of(upstream).nodes_before(node)
    return any(tx.node_state(upstream, name).status in _YET_TO_END for name in before)


def _callers_that_went_on(tx: Tx, child: Instance) -> list[Instance]:
    """Return the parent that has used an earlier result of a subjob, and its own callers in turn."""
    if child.status not in MAKES_DATA or child.dry_run or child.private_to:
        return []
    callers = []
    while child.parent_id:
        parent = instances.find(tx.db, child.parent_id)
        states = nodes.states(tx.db, child.parent_id)
        has_used_it = any(state.child_id == child.id and state.has_succeeded_by_a_try for state in states)
        if parent is None or not has_used_it:
            break
        callers.append(parent)
        child = parent
    return [caller for caller in callers if not caller.run.stale and _still_matters(caller)]


def _still_matters(caller: Instance) -> bool:
    return caller.standing or caller.kind in (Kind.MANUAL, Kind.TRIGGERED)


@record
class Outdated:
    """What follows for the readers of data that is made again."""

    stale: list[Instance]
    restarted: list[Instance]  # reruns that wait, and drop the results that they had kept


def outdated_by(tx: Tx, ending: Sequence[Instance]) -> Outdated:
    """Say what follows if these instances end as given. Their own slots are left out."""
    standing = [instance for instance in ending if instance.has_own_result]
    passed = set(map(_work_of, standing))
    making = [instance for instance in standing if instance.status in MAKES_DATA and not instance.dry_run]
    readers = _without_readers_of_passed_nodes(tx, _readers_of(tx, making), making)
    readers = [reader for reader in readers if _work_of(reader) not in passed]
    restarted = list(filter(restarts_on_new_data, readers))
    frontier = [reader for reader in readers if not restarts_on_new_data(reader) and not reader.run.stale]
    marked: list[Instance] = []
    while frontier:
        passed.update(map(_work_of, frontier))
        marked += frontier
        finished = [reader for reader in _readers_of(tx, frontier) if reader.finished]
        frontier = [reader for reader in finished if not reader.run.stale and _work_of(reader) not in passed]
    callers = [caller for instance in ending for caller in _callers_that_went_on(tx, instance)]
    known_ids = {instance.id for instance in (*ending, *marked)}
    others = [caller for caller in callers if caller.id not in known_ids and _work_of(caller) not in passed]
    above = with_all_below(tx, others)
    marked += [instance for instance in above if instance.id not in known_ids]
    return Outdated(marked, restarted)


def _work_of(instance: Instance) -> tuple[int, int, int]:
    """Return what is equal for the instances of one slot, and differs for all others."""
    return instance.job_id, instance.slot, instance.needed_as


def with_all_below(tx: Tx, frontier: Sequence[Instance]) -> list[Instance]:
    """Return these, and the finished instances downstream of them that are not stale yet."""
    marked: dict[int, Instance] = {}
    while frontier:
        marked |= {instance.id: instance for instance in frontier}
        below = _readers_of(tx, frontier)
        frontier = [
            other for other in below if other.finished and not other.run.stale and other.id not in marked
        ]
    return list(marked.values())


def mark(tx: Tx, outdated: Sequence[Instance]) -> None:
    """Mark these instances as stale, and every finished instance downstream of them."""
    if outdated:
        instances.update(tx.db, with_all_below(tx, outdated), stale=True, acked=False)
