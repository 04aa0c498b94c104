"""How each workflow stands on one business date."""

from collections import Counter
from datetime import date
from typing import Any

from batchdeck.diagnosis.memos import Memo, memo_json, memos_on_instances
from batchdeck.model.filters import quoted
from batchdeck.model.instances import SUCCESSFUL, Status
from batchdeck.model.records import record
from batchdeck.model.times import local, parse_date
from batchdeck.operations.context import Context
from batchdeck.operations.finding import filter_branches
from batchdeck.store import instances, listing
from batchdeck.store.instances import IS_STANDING
from batchdeck.store.transactions import Tx

_MOST_HELD = 5000  # instances of one date whose notes are looked up


@record
class WorkflowRow:
    name: str
    projects: tuple[str, ...]
    biz_date: date
    by_status: Counter[Status]  # standing instances, dry and frozen ones aside
    frozen: int
    memos: tuple[Memo, ...]  # on its frozen and paused instances
    zone: str

    @property
    def notes(self) -> str:
        return ", ".join(memo.words for memo in self.memos)

    @property
    def filter(self) -> str:
        """Return the filter that selects its instances, for `--where`."""
        return f"workflow:{quoted(self.name)} biz:{self.biz_date}"

    def to_json(self) -> dict[str, Any]:
        running = self.by_status[Status.RUNNING]
        successful = sum(self.by_status[status] for status in SUCCESSFUL)
        failed = self.by_status[Status.FAILED]
        return {
            "workflow": self.name,
            "projects": list(self.projects),
            "biz_date": self.biz_date.isoformat(),
            "running": running,
            "successful": successful,
            "failed": failed,
            "other": self.by_status.total() - running - successful - failed,
            "memos": [memo_json(memo, self.zone) for memo in self.memos],
        }


def workflows(context: Context, biz: str = "yesterday") -> list[WorkflowRow]:
    with context.reading() as tx:
        day = parse_date(biz, local(tx.now, tx.settings.timezone).date())
        statuses: dict[str, Counter[Status]] = {}
        projects: dict[str, set[str]] = {}
        for tally in listing.tally(tx.db, IS_STANDING, *filter_branches(tx, f"biz:{day}", future=True)):
            job = tx.job(tally.job_id)
            statuses.setdefault(job.workflow, Counter())[tally.status] += tally.number
            projects.setdefault(job.workflow, set()).add(job.project)
        memos = _memos_by_workflow(tx, day)
        zone = tx.settings.timezone
    rows = []
    for name, by_status in sorted(statuses.items()):
        frozen = by_status.pop(Status.FROZEN, 0)
        its_memos = tuple(dict.fromkeys(memos.get(name, ())))
        rows.append(WorkflowRow(name, tuple(sorted(projects[name])), day, by_status, frozen, its_memos, zone))
    return rows


def _memos_by_workflow(tx: Tx, day: date) -> dict[str, list[Memo]]:
    conditions = filter_branches(tx, f"biz:{day} status:frozen,paused", future=True)
    held = instances.by_ids(tx.db, listing.ids(tx.db, conditions, _MOST_HELD))
    by_id = memos_on_instances(tx, held)
    by_workflow: dict[str, list[Memo]] = {}
    for instance in held:
        if instance.standing and instance.id in by_id:
            by_workflow.setdefault(tx.job(instance.job_id).workflow, []).append(by_id[instance.id])
    return by_workflow
