"""The tries that have not ended, for those who wait for them or leave them behind."""

from batchdeck.diagnosis.names import name_of
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.model.nodes import Try
from batchdeck.model.records import record
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible
from batchdeck.scheduling.presence import engine_is_elsewhere, engine_is_running, location_of, standbys_of
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


@record
class Drain:
    awaited: int  # the tries whose end will be heard of
    unheard: list[str]  # in words, those that are stranded on a host which says nothing
    engine_running: bool


def left_to_drain(context: Context, group: str | None) -> Drain:
    """Return what may still run in the group, or in all."""
    with context.reading() as tx:
        tries = [attempt for attempt in nodes.open_tries(tx.db) if group in (None, attempt.resource_group)]
        unheard = [_in_words(tx, attempt) for attempt in tries if attempt.gave_up_place]
        return Drain(len(tries) - len(unheard), unheard, engine_is_running(tx))


def _in_words(tx: Tx, stranded: Try) -> str:
    seen = visible(tx, instances.by_ids(tx.db, [stranded.instance_id]))
    if not seen:
        return "one of another project"
    return f"{name_of(tx, seen[0])} on {stranded.stranded_on}"


def left_unreported(context: Context) -> int:
    """Count the local tries of this home that no engine will adopt, as it is or will be on another host."""
    with context.reading() as tx:
        here = location_of(tx)
        tries = nodes.open_tries(tx.db)
        if engine_is_elsewhere(tx):
            return sum(attempt.stranded_on == here for attempt in tries)
        has_successor = any(standby.location != here for standby in standbys_of(tx))
        if tx.state.stop_requested or not has_successor:
            return 0
        own = [attempt for attempt in tries if not attempt.stranded_on]
        return sum(EXECUTOR_KINDS[attempt.executor].runs_beside_engine for attempt in own)
