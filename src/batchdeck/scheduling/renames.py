"""Remembering which `renamed_from` keys have been deployed."""

from batchdeck.model.settings import Project
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


def remember_keys(tx: Tx, project: Project) -> None:
    """Record each file's `renamed_from`, so that it never counts again. A key alone makes no new version."""
    known = jobs.renamed_from(tx.db)
    for name, file in project.jobs.items():
        if file.renamed_from != known.get(name):
            jobs.set_renamed_from(tx.db, tx.job(name), file.renamed_from)
