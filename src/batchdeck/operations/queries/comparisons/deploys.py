"""The deploys between two runs, and the one rule for which of them are suspects.

A suspect accounts for a difference between the success and the run. So no deploy from before the success
is one, and neither is one that was taken back before the run, nor its revert. A job that has never
succeeded is measured against its first version.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.definitions import Job
from batchdeck.model.deploy_steps import DeployStep, lasting_deploys
from batchdeck.model.diffs import FileDiff
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.settings import Settings
from batchdeck.model.settings_entries import PASS_ENV, Key, changed_keys, entries_of
from batchdeck.model.times import iso
from batchdeck.nodes.contents import connections_of
from batchdeck.operations.deploy_trails import steps_of_job, steps_of_setting
from batchdeck.operations.queries.comparisons.sides import Side
from batchdeck.operations.queries.deploy_history import deploy_row
from batchdeck.operations.settings_diffs import reads_settings, settings_diffs
from batchdeck.store import deploy_history, jobs
from batchdeck.store.deploy_history import PastDeploy, SettingsChange
from batchdeck.store.transactions import Tx
from batchdeck.waits.registry import nodes_and_waits


@record
class DeployBetween:
    deploy: PastDeploy
    version: int | None  # that it made of the job
    settings: tuple[Key, ...]  # of those that the job uses, the ones that it changed
    taken_back_by: int | None  # the id of a revert or rollback
    is_suspect: bool
    is_far_fetched: bool  # what it changed hardly bears on a run
    may_be_reverted: bool  # it is a suspect whose change is still there, and the actor may deploy

    @property
    def connections(self) -> list[str]:
        return [key.name for key in self.settings if key.field == "connections"]

    @property
    def other_settings(self) -> list[str]:
        return [str(key) for key in self.settings if key.field != "connections"]

    @property
    def revert_command(self) -> str | None:
        if not self.may_be_reverted:
            return None
        return f"batchdeck deploy --revert {self.deploy.id}"

    def to_json(self, zone: str) -> dict[str, Any]:
        return {
            "id": self.deploy.id,
            "at": iso(self.deploy.at, zone),
            "user": self.deploy.requested_by,
            "note": self.deploy.note,
            "version": self.version,
            "connections": self.connections,
            "settings": self.other_settings,
            "taken_back_by": self.taken_back_by,
            "revert": self.revert_command,
        }


def suspects_among(deploys: Sequence[DeployBetween]) -> list[DeployBetween]:
    """Return the suspects in the order in which to revert them: the newest first, the far-fetched last."""
    suspects = [between for between in deploys if between.is_suspect]
    return sorted(suspects, key=lambda between: (between.is_far_fetched, -between.deploy.id))


class DeploysBetween:
    """The deploys that changed a job, or the settings that it uses, after a success and before a run."""

    def __init__(self, success: Side | None, this: Side) -> None:
        self._tx, self._this = this.tx, this
        db, job_id = this.tx.db, this.instance.job_id
        first_version, first_moment = 1, this.moment
        if success:
            first_version, first_moment = success.record.version, success.moment
        self._first_definition = this.tx.written_version(job_id, first_version)
        later_versions = range(first_version + 1, this.record.version + 1)
        self._versions = {jobs.deploy_of(db, job_id, version): version for version in later_versions}
        self._settings_since = deploy_history.settings_changes(db, after_moment=first_moment)
        self._settings_between = [
            change for change in self._settings_since if change.deploy.at <= this.moment
        ]
        self._keys = {
            change.deploy.id: keys
            for change in self._settings_between
            if (keys := _keys_used_by(this.definition, change))
        }

    def newest_first(self) -> list[DeployBetween]:
        deploy_ids = {*self._versions, *self._keys}
        if not deploy_ids:
            return []
        tx = self._tx
        suspects, still_there = self._lasting()
        reverts, rollbacks = _standing_reverts(tx), tx.rolled_back(self._this.instance.job_id)
        found = []
        for deploy_id in sorted(deploy_ids, reverse=True):
            deploy = deploy_history.find(tx.db, deploy_id)
            assert deploy
            version = self._versions.get(deploy_id)
            taken_back_by = None
            if deploy_id not in still_there:
                taken_back_by = reverts.get(deploy_id) or rollbacks.get(version or 0)
            between = DeployBetween(
                deploy_row(tx, deploy).deploy if tx.actor.projects else deploy,
                version,
                self._keys.get(deploy_id, ()),
                taken_back_by,
                is_suspect=deploy_id in suspects,
                is_far_fetched=self._is_far_fetched(deploy_id),
                may_be_reverted=deploy_id in suspects & still_there and tx.actor.has(Role.OWNER),
            )
            found.append(between)
        return found

    def _lasting(self) -> tuple[set[int], set[int]]:
        """Return the ids of the deploys whose changes the run had, and of those whose changes last today."""
        then: set[int] = set()
        today: set[int] = set()

        def follow(start: object, steps: list[DeployStep], last_id: int) -> None:
            then.update(lasting_deploys(start, [step for step in steps if step.deploy_id <= last_id]))
            today.update(lasting_deploys(start, steps))

        if self._versions:
            db, job_id = self._tx.db, self._this.instance.job_id
            changes = deploy_history.changes_of_job(db, job_id, after=min(self._versions) - 1)
            follow(self._first_definition, steps_of_job(self._tx, changes), max(self._versions))
        for key in self._changed_keys():
            start = entries_of(self._settings_since[0].before).get(key)
            follow(start, steps_of_setting(key, self._settings_since), max(self._keys))
        return then, today

    def _changed_keys(self) -> set[Key]:
        return {key for keys in self._keys.values() for key in keys}

    def _is_far_fetched(self, deploy_id: int) -> bool:
        """Say whether it changed only labels such as the owner, or variables that the job does not name."""
        definition = self._this.definition
        if deploy_id in self._versions and _unlabeled(self._first_definition) != _unlabeled(definition):
            return False
        keys = self._keys.get(deploy_id, ())
        if keys != (PASS_ENV,):
            return not keys
        change = next(change for change in self._settings_between if change.deploy.id == deploy_id)
        variables = set(change.before.pass_env) ^ set(change.after.pass_env)
        return not any(variable in node.work for variable in variables for node in definition.nodes)

    def settings_diffs(self) -> list[FileDiff]:
        if not self._keys or not reads_settings(self._tx.actor):
            return []
        before, after = self._settings_between[0].before, self._settings_between[-1].after
        keys = [key for key in changed_keys(before, after) if key in self._changed_keys()]
        return settings_diffs(before, after, keys)


def _keys_used_by(job: Job, change: SettingsChange) -> tuple[Key, ...]:
    """Return the changed settings that decide what the job's nodes get, or where they run."""
    connections = {name for node in nodes_and_waits(job) for name in connections_of(node)}
    used = {PASS_ENV, *(Key("connections", name) for name in connections)}
    if _executor_of(job, change.before) != _executor_of(job, change.after):
        used.update(Key("resource_groups", group) for group in job.resource_groups)
    return tuple(key for key in change.keys if key in used)


def _executor_of(job: Job, settings: Settings) -> str | None:
    group = settings.resource_groups.get(job.resource_group)
    return group.executor if group else None


def _unlabeled(job: Job) -> Job:
    return replace(job, description="", project="", workflow="", owner="", tags=(), runbook="")


def _standing_reverts(tx: Tx) -> dict[int, int]:
    """Return, by the id of each reverted deploy, that of its revert, unless that was reverted in turn."""
    reverts: dict[int, int] = {}
    for revert_id, reverted_id in sorted(deploy_history.reverted_by_each(tx.db).items(), reverse=True):
        if revert_id not in reverts:
            reverts[reverted_id] = revert_id
    return reverts
