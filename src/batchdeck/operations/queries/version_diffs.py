"""How two stored versions of a job differ."""

from batchdeck.model.diffs import FileDiff
from batchdeck.model.unwritten_changes import UnwrittenChange, unwritten_changes
from batchdeck.operations.sources import source_diffs
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx

AS_DEPLOYED = "(as deployed)"  # in place of a path


def version_diffs(tx: Tx, job_id: int, old: int | None, new: int | None) -> list[FileDiff]:
    """Return the diffs of the job's file and scripts, and of what they do not show.

    A version of None is a job that is new, or gone.
    `Excerpt.of` bounds them, for `cli/diff_text.py` and `tui/diff_lines.py` to draw.
    """
    if old == new:
        return []
    name = tx.job(job_id).name
    before = jobs.file_of(tx.db, job_id, old) if old else None
    after = jobs.file_of(tx.db, job_id, new) if new else None
    diffs = source_diffs(name, before, after)
    if before and after:
        changes = unwritten_changes(before.job, after.job, was_edited=bool(diffs))
        if changes:
            diffs.append(_diff_of(name, changes))
    return diffs


def _diff_of(name: str, changes: list[UnwrittenChange]) -> FileDiff:
    removed = [f"{change.subject}: {change.before}" for change in changes if change.before is not None]
    added = [f"{change.subject}: {change.after}" for change in changes if change.after is not None]
    return FileDiff(name, AS_DEPLOYED, "\n".join(removed), "\n".join(added), shared_by=(name,))
