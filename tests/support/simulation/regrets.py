"""A request that is undone at once must leave every instance and job as it was."""

from batchdeck.operations.changes.undo import Undo
from batchdeck.store import audit
from support.plan_law.states import all_instances

# What these do ends no process, and makes no instance.
_REVERSIBLE = ("freeze", "confirm", "release", "priority", "move", "ack", "expedite", "pause", "job pause")


def regret(world):
    request = world.operator.some_request()
    if request.action not in _REVERSIBLE:
        done = world.ask(request)
        if done and done.applied:
            world.ask(Undo(_newest_entry(world)))
        return
    before = _facts(world)
    done = world.ask(request, whole=True)
    if not done or not done.applied:
        return
    undone = world.ask(Undo(_newest_entry(world)), whole=True)
    if undone and undone.applied and not undone.refused:
        after = _facts(world)
        changed = [key for key in before if after.get(key) != before[key]]
        assert not changed, f"undoing `{request.command()}` left {changed} changed"
        world.count("undo: compared with what was before")


def _newest_entry(world):
    with world.transactions.read() as tx:
        return audit.newest_id(tx.db)


def _facts(world):
    with world.transactions.read() as tx:
        facts = {job.name: job.state for job in tx.all_jobs()}
        for key, instance in all_instances(tx).items():
            run = instance.run
            facts[key] = (
                (instance.status, instance.standing, instance.priority, instance.resource_group),
                (instance.acked, run.number, run.confirmed, run.released, run.expedited),
            )
    return facts
