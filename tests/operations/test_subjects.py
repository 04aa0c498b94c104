"""The type checker holds a request to the subject that it names."""

from mypy import api

MISTAKES = """\
from collections.abc import Sequence

from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.operations.request import Change, Plan, Request, instance_change
from batchdeck.store.transactions import Tx

def propose(tx: Tx, plan: Plan[JobRecord], instance: Instance, job: JobRecord) -> None:
    plan.changes.append(instance_change(tx, instance, Status.FROZEN, subject=job))
    plan.changes.append(instance_change(tx, instance, Status.FROZEN, subject=instance))  # wrong
    plan.changes.append(Change(subject=instance, key=1, name="a", after="b"))  # wrong
    plan.change(tx, instance, Status.FROZEN)  # wrong
    print(plan.changes[0].subject.standing)  # wrong

class OnJobs(Request[JobRecord]):
    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None: ...  # wrong
"""


def test_mypy_rejects_a_wrong_subject(tmp_path):
    report, _, _ = api.run(["--config-file=", "--strict", f"--cache-dir={tmp_path}", "-c", MISTAKES])
    rejected = {int(line.split(":")[1]) for line in report.splitlines() if line.startswith("<string>")}
    lines = enumerate(MISTAKES.splitlines(), 1)
    assert rejected == {number for number, line in lines if line.endswith("# wrong")}
