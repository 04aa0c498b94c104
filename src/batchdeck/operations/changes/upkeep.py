"""Cleaning up on request."""

from collections.abc import Sequence

from batchdeck.diagnosis.names import names_of
from batchdeck.executors.logs import shorten_log
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import count
from batchdeck.model.times import format_duration
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches
from batchdeck.operations.request import Change, Plan, Request
from batchdeck.scheduling.cleanup import clean_up, expired, keep_from
from batchdeck.store import instances, listing
from batchdeck.store.transactions import Tx


@record
class CleanUp(Request[None]):
    """Delete what has outlived its retention."""

    action = "cleanup"
    role = Role.OWNER
    risky = True
    needs_engine = False

    def prepare(self, tx: Tx, plan: Plan[None]) -> None:
        kept = tx.settings.retention
        detail = (
            f"instances that ended over {format_duration(kept.instances)} ago, the middle of logs over 3 MB "
            f"after {format_duration(kept.full_logs)}, audit entries after {format_duration(kept.audit)}"
        )
        plan.changes.append(Change(subject=None, key=kept, name="history", after="deleted", detail=detail))

    def foresee(self, tx: Tx, plan: Plan[None]) -> None:
        ids = {key for job_id, limit in keep_from(tx).items() for key in expired(tx, job_id, limit)}
        plan.notes.append(f"{count(len(ids), 'instance')} will be deleted, with their logs.")
        branches = filter_branches(tx, "status:failed is:problem", everything=True)
        problems = instances.by_ids(tx.db, [key for key in listing.ids(tx.db, branches, None) if key in ids])
        failures = [problem for problem in problems if not problem.is_acked(tx.now)]
        if failures:
            plan.notes.append(
                f"That takes {count(len(failures), 'open failure')} out of triage: {names_of(tx, failures)}."
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change[None]]) -> None:
        """Delete nothing yet: `afterwards` does, in short transactions that do not stall the engine."""

    def afterwards(self, context: Context, plan: Plan[None]) -> None:
        if plan.applied:
            swept = clean_up(context.transactions, shorten_log)
            plan.notes = [
                f"Deleted {count(swept.instances, 'instance')}; "
                f"shortened {count(swept.logs_shortened, 'log')}."
            ]
