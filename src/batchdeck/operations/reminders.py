"""A plan that undoes a pause or a freeze first quotes the note that came with it."""

from collections.abc import Iterator, Sequence

from batchdeck.diagnosis.holds import Hold, hold_on_node, hold_on_planned, holds_on_instances, holds_on_job
from batchdeck.model.backfills import Planned
from batchdeck.model.instances import Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.text import first_few, one_line
from batchdeck.model.times import near
from batchdeck.operations.request import Change, Plan
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def remind_of_holds(tx: Tx, plan: Plan) -> None:
    """Put a note at the head of the plan for each hold that its changes would end."""
    moves = [change for change in plan.changes if change.before != change.after]
    names_by_hold: dict[Hold, list[str]] = {}
    for change, hold in _holds_ended(tx, moves):
        if hold:
            names_by_hold.setdefault(hold, []).append(change.name)
    plan.notes[:0] = [reminder(tx, first_few(names), hold) for hold, names in names_by_hold.items()]


def reminder(tx: Tx, what: str, hold: Hold) -> str:
    when = near(hold.at, tx.now, tx.settings.timezone)
    return f'{hold.by} put {what} on hold ({when}): "{one_line(hold.note)}"'


def _holds_ended(tx: Tx, moves: Sequence[Change]) -> Iterator[tuple[Change, Hold | None]]:
    held = {}
    for change in moves:
        if isinstance(change.subject, JobRecord):
            yield from ((change, hold) for hold in holds_on_job(tx, change.subject))
        elif isinstance(change.subject, Planned):
            yield change, hold_on_planned(tx, change.subject)
        elif change.instance_id and change.before is NodeStatus.PAUSED:
            yield change, hold_on_node(tx, change.instance_id, change.subject.name)
        elif change.instance_id and (change.before is Status.FROZEN or change.before is Status.PAUSED):
            held[change.instance_id] = change
    for instance_id, hold in holds_on_instances(tx, instances.by_ids(tx.db, held)).items():
        yield held[instance_id], hold
