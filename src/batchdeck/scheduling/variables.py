"""The variables that tell a node's or a wait's command which instance it works for."""

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance
from batchdeck.model.triggers import EventTrigger
from batchdeck.scheduling.families import topmost
from batchdeck.store.transactions import Tx


def instance_variables(tx: Tx, job: Job, instance: Instance) -> dict[str, str]:
    variables = {
        "BATCHDECK_JOB": job.name,
        "BATCHDECK_OWNER": job.owner,
        "BATCHDECK_PROJECT": job.project,
        "BATCHDECK_INSTANCE_ID": str(instance.id),
        "BATCHDECK_KIND": str(instance.kind),
        "BATCHDECK_RUN": str(instance.run.number),
    }
    top = topmost(tx, instance)
    cause = top.triggered_by or {}
    listens = any(isinstance(each.trigger, EventTrigger) for each in (job, tx.definition(top)))
    if listens or "event" in cause:  # a slot runs the same script, in a shell that refuses what is unset
        variables["BATCHDECK_EVENT"] = cause.get("event", "")
        variables["BATCHDECK_EVENT_KEY"] = cause.get("key", "")
    return variables
