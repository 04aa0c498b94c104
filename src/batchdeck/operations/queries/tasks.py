"""Looking at backfill tasks."""

from typing import Any

from batchdeck.model.backfills import PlannedStatus, Task, dates_in_words
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.times import iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible_tasks
from batchdeck.store import backfills


@record
class TaskRow:
    task: Task
    job: JobRecord
    fires_at: int | None

    def to_json(self) -> dict[str, Any]:
        task = self.task
        return {
            "id": task.id,
            "name": task.name,
            "job": self.job.name,
            "biz_dates": dates_in_words(task.spec),
            "cron": task.cron,
            "next_at": iso_or_none(self.fires_at, self.job.zone),
            "by": task.requested_by,
            "downstream": task.spec.downstream or bool(task.spec.jobs),
        }


def list_tasks(context: Context) -> list[TaskRow]:
    with context.reading() as tx:
        pending = {firing.task: firing.at for firing in backfills.all_planned(tx.db, [PlannedStatus.PENDING])}
        return [
            TaskRow(task, tx.job(task.job_id), pending.get(task.name, task.next_at))
            for task in visible_tasks(tx).values()
        ]
