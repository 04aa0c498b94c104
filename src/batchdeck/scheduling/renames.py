"""Giving deployed jobs new names. Instances, logs, rules and the audit go by a job's id, and follow."""

from batchdeck.model.renames import NewNames, Rename
from batchdeck.store import renames
from batchdeck.store.transactions import Tx


def rename_jobs(tx: Tx, new_names: NewNames, deploy_id: int, *, by_rollback: bool) -> None:
    if not new_names:
        return
    renamed = [tx.job(old_name) for old_name in new_names]
    renames.add(tx.db, [Rename(deploy_id, job.id, job.name, by_rollback) for job in renamed])
    renames.set_names(tx.db, {job.id: new_names[job.name] for job in renamed})
    renames.update_saved_backfills(tx.db, new_names)
    tx.catalog_changed()
