"""How people name an instance: an id, JOB@TIME, JOB@DATE or JOB@last."""

import re

from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.times import local, moment_of


@record
class SlotRef:
    job: str
    when: str


def parse_ref(text: str) -> int | SlotRef:
    if re.fullmatch(r"#?[0-9]{1,18}", text.strip()):
        return int(text.strip().removeprefix("#"))
    job, _, when = text.strip().partition("@")
    if not job or not when:
        example = job if job.isidentifier() else "JOB"
        raise InvalidInput(
            f'"{text}" does not name an instance; write its id, {example}@last, '
            f"{example}@2026-03-01 or {example}@2026-03-01T02:00."
        )
    return SlotRef(job, when)


def slot_ref(job: JobRecord, slot: int) -> str:
    """Return JOB@TIME, with the offset from UTC only where a change of clock or zone calls for it."""
    zone = job.zone_at(slot)
    clock = local(slot, zone)
    repeats = moment_of(clock.replace(fold=0)) != moment_of(clock.replace(fold=1))
    is_in_older_zone = clock.date() in job.timetable.zone_changes and zone != job.zone_on(clock.date())
    if not repeats and not is_in_older_zone:
        clock = clock.replace(tzinfo=None)
    return f"{job.name}@{clock.isoformat(timespec='minutes')}"


def ref_of(job: JobRecord, instance: Instance) -> str:
    """Return the most readable text that names exactly this instance."""
    return slot_ref(job, instance.slot) if instance.standing else str(instance.id)
