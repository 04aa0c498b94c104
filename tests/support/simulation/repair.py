"""With no more faults, the commands that an operator has must bring all due work to an end."""

from batchdeck.model.times import DAY, MINUTE
from batchdeck.operations.changes import adjustments, engine, instances, job_states, nodes
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries import triage
from support.simulation.jobs import NODES
from support.simulation.requests import EVERY_JOB
from support.world import refs


def repair_everything(world):
    world.hazard = 0
    world.files = {"flag", "ready"}
    world.hosts.heal(longest=MINUTE)  # a home with more work than places never catches up
    world.restart()
    cutoff = world.now
    for request in (job_states.UnfreezeJobs, job_states.ResumeJobs, job_states.StartJobs):
        world.do(request(EVERY_JOB))
    world.do(engine.ResumeEngine())
    while world.now <= cutoff + 40 * DAY:
        _clear_what_needs_a_person(world)
        world.run_for("12h")
        world.check_at_rest()
        rows = world.rows("status:waiting,running,paused,abnormal,frozen", everything=True)
        unfinished = [row for row in rows if row.instance.slot <= cutoff]
        if not unfinished:
            triage.triage(world.context)
            return
    raise AssertionError(f"these never finish: {[(row.name, row.why) for row in unfinished[:5]]}")


def _clear_what_needs_a_person(world):
    def having(statuses):
        return Targets(where=f"status:{statuses}", everything=True)

    _go_on_or_stop(world, instances.Resume(having("paused")))
    _go_on_or_stop(world, instances.Continue(having("abnormal")))
    world.do(adjustments.Confirm(having("waiting")))
    world.do(instances.Succeed(having("failed,canceled,frozen"), force=True))
    _go_on_or_stop(world, nodes.ResumeNode(Targets(where="status:running,waiting"), NODES))


def _go_on_or_stop(world, request):
    """A run whose file has fired again must not go on, so it is stopped."""
    overtaken = {refusal.id for refusal in world.plan(request).refused if "has fired again" in refusal.reason}
    world.do(request)
    if overtaken:
        world.do(instances.Stop(refs(*sorted(overtaken))))
