"""The slots that an instance still needs, from which `release` chooses."""

from batchdeck.model.needs import Link
from batchdeck.model.records import record
from batchdeck.model.refs import slot_ref
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named
from batchdeck.scheduling.facts import StoredFacts


@record
class Awaited:
    """A slot that an instance still needs. Its `ref` is what `Release.sources` takes."""

    ref: str
    status: str
    cross_cycle: bool


def awaited_by(context: Context, ref: str | int) -> list[Awaited]:
    awaited = []
    with context.reading() as tx:
        for slot in StoredFacts(tx, instance_named(tx, ref)).unmet():
            job = tx.job(slot.need.upstream_id)
            if tx.actor.sees(job.project):
                status = slot.answer.status.value if slot.answer else "no instance"
                cross_cycle = slot.need.link != Link.SAME_CYCLE
                awaited.append(Awaited(slot_ref(job, slot.at), status, cross_cycle))
    return awaited
