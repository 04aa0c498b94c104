"""Remembering which `renamed_from` keys have been deployed."""

from batchdeck.model.settings import Project
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


def changed_keys(tx: Tx, project: Project) -> dict[str, str | None]:
    """Return, by job name, each `renamed_from` that differs from the deployed one."""
    known = jobs.renamed_from(tx.db)
    keys = {name: file.renamed_from for name, file in project.jobs.items()}
    return {name: key for name, key in keys.items() if key != known.get(name)}


def remember_keys(tx: Tx, project: Project) -> None:
    """Record each file's `renamed_from`, so that it never counts again. A key alone makes no new version."""
    for name, key in changed_keys(tx, project).items():
        jobs.set_renamed_from(tx.db, tx.job(name), key)
