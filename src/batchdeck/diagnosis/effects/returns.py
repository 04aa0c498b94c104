"""The instances that their upstream canceled, and that a change brings back to run."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.effects.dependants import Dependants
from batchdeck.diagnosis.effects.outlook import Outlook
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.scheduling.supposing import SupposedTx
from batchdeck.scheduling.versions import facts_on_return


def successes_on_return(
    nearest: Sequence[Instance], before: Outlook, ended: SupposedTx, dependants: Dependants
) -> list[Instance]:
    """Return all that come back, at any distance, as they are once they have succeeded. Suppose that too."""
    found: dict[int, Instance] = {}
    candidates = nearest
    while candidates:
        outlook = Outlook(ended, dependants)
        canceled = [other for other in candidates if other.finished and other.id not in found]
        freed = [other for other in canceled if before.is_held(other) and not outlook.is_held(other)]
        level = [_as_success(ended, instance) for instance in freed if _may_come_back(ended, instance)]
        ended.put(level)
        found |= {instance.id: instance for instance in level}
        candidates = dependants.by_needs(level)
    return list(found.values())


def _may_come_back(tx: SupposedTx, canceled: Instance) -> bool:
    if canceled.is_first_scheduled_run:
        return tx.job(canceled.job_id).state not in (JobState.STOPPED, JobState.FROZEN)
    return True


def _as_success(tx: SupposedTx, canceled: Instance) -> Instance:
    return replace(facts_on_return(tx, canceled).instance, status=Status.SUCCESS, reason=None, standing=True)
