"""Past deploys, and what each of them changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.diffs import Excerpt, each_once
from batchdeck.model.errors import NotFound
from batchdeck.model.records import record
from batchdeck.model.settings_entries import Key, changed_keys, moved_to_secrets
from batchdeck.model.text import first_few, non_empty
from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.masked_diffs import masked
from batchdeck.operations.queries.version_diffs import version_diffs
from batchdeck.operations.settings_diffs import SETTINGS, reads_settings, settings_diffs
from batchdeck.store import deploy_history, jobs
from batchdeck.store.deploy_history import PastDeploy
from batchdeck.store.transactions import Tx


@record
class DeployRow:
    deploy: PastDeploy
    jobs: Sequence[str]  # that it added, changed or removed, by their present names
    zone: str

    @property
    def id(self) -> int:
        return self.deploy.id

    @property
    def name(self) -> str:
        return f"deploy {self.id}"

    @property
    def changed(self) -> str:
        """Say in a few words what it changed."""
        names = first_few(non_empty(self.deploy.changed_settings and SETTINGS, *self.jobs))
        if self.deploy.reverts:
            return f"reverts {self.deploy.reverts}: {names}"
        if self.deploy.is_rollback:
            return f"rollback: {names}"
        return names

    def to_json(self) -> dict[str, Any]:
        deploy = self.deploy
        return {
            "id": deploy.id,
            "at": iso(deploy.at, self.zone),
            "user": deploy.requested_by,
            "note": deploy.note,
            "jobs": self.jobs,
            "settings": deploy.changed_settings,
            "reverts": deploy.reverts,
            "rollback": deploy.is_rollback,
        }


@record
class DeployDetails:
    row: DeployRow
    diffs: Excerpt

    def to_json(self) -> dict[str, Any]:
        return self.row.to_json() | self.diffs.to_json()


def list_deploys(context: Context, most: int | None) -> list[DeployRow]:
    """Return the deploys that the actor may see, newest first."""
    with context.reading() as tx:
        tx.all_jobs()  # one query, in place of one for each
        return [deploy_row(tx, deploy) for deploy in deploy_history.newest(tx.db, tx.actor, most)]


def deploy_row(tx: Tx, deploy: PastDeploy) -> DeployRow:
    changed = [tx.job(job_id) for job_id in deploy_history.changed_job_ids(tx.db, deploy.id)]
    names = sorted(job.name for job in changed if tx.actor.sees(job.project))
    is_about_others = len(names) < len(changed) or (bool(tx.actor.projects) and not names)
    if is_about_others:  # as in the audit, since a note may be about the other projects
        deploy = replace(deploy, note=None)
    return DeployRow(deploy, names, tx.settings.timezone)


def show_deploy(context: Context, deploy_id: int, most_lines: int | None) -> DeployDetails:
    """Return a deploy with its diffs. Those of the settings are for an admin of all projects."""
    with context.reading() as tx:
        tx.all_jobs()
        row = _visible_row(tx, deploy_id)
        diffs = []
        if deploy_id > 1 and reads_settings(tx.actor):
            before, after = jobs.settings(tx.db, deploy_id - 1), jobs.settings(tx.db, deploy_id)
            if before and after:
                moved = [Key("channels", name) for name in moved_to_secrets(before, after)]
                diffs += settings_diffs(before, after, changed_keys(before, after) + moved)
        changes = deploy_history.changes_by(tx.db, deploy_id)
        changes.sort(key=lambda change: (change.is_whole_file, tx.job(change.job_id).name))
        for change in changes:
            if tx.actor.sees(tx.job(change.job_id).project):
                diffs += version_diffs(tx, change.job_id, change.old_version, change.new_version)
    return DeployDetails(row, Excerpt.of(masked(tx.home, each_once(diffs)), most_lines))


def _visible_row(tx: Tx, deploy_id: int) -> DeployRow:
    deploy = None
    if 0 < deploy_id < jobs.next_deploy_id(tx.db):
        deploy = deploy_history.find(tx.db, deploy_id)
    row = deploy_row(tx, deploy) if deploy else None
    if row is None or (tx.actor.projects and not row.jobs):
        raise NotFound(f"There is no deploy {deploy_id}; `batchdeck deploys` lists them.")
    return row
