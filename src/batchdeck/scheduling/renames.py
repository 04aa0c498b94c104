"""Giving deployed jobs new names. Instances, logs, rules and the audit go by a job's id, and follow."""

from collections.abc import Sequence

from batchdeck.model.jobs import JobRecord
from batchdeck.model.renames import NewNames, Rename
from batchdeck.model.settings import Project
from batchdeck.store import jobs, renames
from batchdeck.store.transactions import Tx


def rename_jobs(tx: Tx, new_names: NewNames, deploy_id: int, *, by_rollback: bool) -> None:
    if not new_names:
        return
    renamed = [tx.job(old_name) for old_name in new_names]
    renames.add(tx.db, [Rename(deploy_id, job.id, job.name, by_rollback) for job in renamed])
    renames.set_names(tx.db, {job.id: new_names[job.name] for job in renamed})
    renames.update_saved_backfills(tx.db, new_names)
    tx.catalog_changed()


def remember_keys(tx: Tx, project: Project) -> None:
    """Record each file's `renamed_from`, so that it never counts again. A key alone makes no new version."""
    known = jobs.renamed_from(tx.db)
    for name, file in project.jobs.items():
        if file.renamed_from != known.get(name):
            jobs.set_renamed_from(tx.db, tx.job(name), file.renamed_from)


def forget_keys(tx: Tx, rolled_back: Sequence[JobRecord]) -> None:
    """Let the keys of the jobs that a rollback removes count again, when their files are deployed anew."""
    for job in rolled_back:
        jobs.set_renamed_from(tx.db, job, None)
