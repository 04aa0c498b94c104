"""What the requests on chosen instances share: finding them, and refusing those in another status."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, Status
from batchdeck.model.records import record
from batchdeck.operations.changes.sliced import SlicedRequest
from batchdeck.operations.finding import Targets
from batchdeck.operations.narrowing import by_status, note_left_out
from batchdeck.operations.request import Plan, Subject
from batchdeck.scheduling import runs
from batchdeck.store.transactions import Tx

_INSTEAD = {
    Status.WAITING: "see `why`, or use release, freeze or stop",
    Status.RUNNING: "wait for it, or use pause or stop",
    Status.PAUSED: "use resume or stop",
    Status.ABNORMAL: "use retry, continue, succeed or stop",
    Status.FROZEN: "use unfreeze",
    Status.FAILED: "use rerun or succeed",
    Status.CANCELED: "use rerun or succeed",
}


def wrong_status(instance: Instance, action: str, accepted: Sequence[Status | str]) -> str:
    """Say that the action is not for this status, and what to use instead."""
    *others, last = map(str, accepted)
    wanted = f"{', '.join(others)} or {last}" if others else last
    instead = _INSTEAD.get(instance.status, "use rerun to run it again")
    return f"it is {instance.status}, and {action} is for one that is {wanted}; {instead}"


@record
class InstanceRequest(SlicedRequest[Subject]):
    """A request that looks at each of its targets in turn, and either refuses it or proposes a change."""

    targets: Targets

    accepts: ClassVar[tuple[Status, ...]]
    reaches_future: ClassVar[bool] = False  # whether a filter selects instances that are not due yet
    outlasts_status: ClassVar[bool] = False  # whether its change stays the same if the instance moves on
    ends_work: ClassVar[bool] = False  # so it is also for a run that `max_runtime` is about to end

    def arguments(self) -> list[str]:
        return self.targets.arguments()

    def objection(self, instance: Instance, definition: Job) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if instance.status not in self.accepts:
            return wrong_status(instance, self.action, self.accepts)
        if instance.run.is_stopping:
            return "it is already stopping"
        if instance.run.ending:
            return "it is already forced to succeed"
        return None

    def prepare(self, tx: Tx, plan: Plan[Subject]) -> None:
        left_out = []
        for instance in self.targets.resolve(tx, plan, future=self.reaches_future):
            reason = self.objection(instance, tx.definition(instance))
            if not reason and not self.ends_work and runs.is_out_of_time(tx, instance):
                reason = runs.OUT_OF_TIME
            if not reason:
                self.propose(tx, plan, instance)
            elif self.is_beside_the_point(instance) and self.targets.is_workflow:
                left_out.append(instance)
            else:
                plan.refuse(tx, instance, reason)
        note_left_out(tx, plan, left_out, by_status)

    def still_fits(self, tx: Tx, subject: Subject, planned_status: Status) -> bool:
        instance = self.instance_of(subject)
        if self.objection(instance, tx.definition(instance)):
            return False
        return instance.status == planned_status or self.outlasts_status

    def is_beside_the_point(self, instance: Instance) -> bool:
        """Say whether a request for its whole workflow passes it over, where another would refuse it."""
        return instance.finished or instance.status not in self.accepts

    @abstractmethod
    def propose(self, tx: Tx, plan: Plan[Subject], instance: Instance) -> None:
        """Add the change for an instance that has met no objection, or refuse it after all."""
