"""Storing a deploy in steps that change nothing, and then switching to it in one short step."""

import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.renames import Rename
from batchdeck.model.times import soonest
from batchdeck.scheduling import sources
from batchdeck.scheduling.deployments import Deployment, priorities_in
from batchdeck.scheduling.deploys import columns_for
from batchdeck.scheduling.facets import facets_of
from batchdeck.scheduling.generation import generate
from batchdeck.scheduling.holds import pin_runs_under_way
from batchdeck.scheduling.learning import store_expected
from batchdeck.scheduling.removals import as_removed, as_restored
from batchdeck.scheduling.renames import changed_keys
from batchdeck.store import agenda, jobs, renames, rollouts, staging, state
from batchdeck.store.rollouts import Rollout
from batchdeck.store.staging import StagedJob, StagedVersion
from batchdeck.store.transactions import Tx

_FACETS_FOR_ONE_INSTANCE = 20  # so many cost as much to store
_OVERTAKEN = "Nothing was changed: another deploy began meanwhile. Look at that, and then try again."


class Staging:
    """One deploy on its way into the store. It is made in a reading transaction, as that takes a while.

    Only one deploy is staged at a time. A newer one takes over, since the older one's process may be dead.
    """

    def __init__(self, tx: Tx, deployment: Deployment) -> None:
        self._deployment = deployment
        self._home = tx.home.root
        self._token = uuid.uuid4().hex
        self._has_begun = False
        self._finds_leftovers = False
        self._deploy = _next_deploy(tx, deployment)
        self._priorities = priorities_in(deployment.project)
        self._removed_ids = {job.id for job in deployment.removed}

        self._ids = {name: job.id for name, job in deployment.before.items()}
        added = [name for name in deployment.project.jobs if name in deployment.added]
        self._ids |= {name: job_id for job_id, name in enumerate(added, staging.next_job_id(tx.db))}
        self._names = {job_id: name for name, job_id in self._ids.items()}
        self.records: dict[str, JobRecord] = {}  # of the staged jobs, as they will be

        self._unstaged_jobs = deque(name for name in self._ids if self._is_touched(name))
        self._unstaged_versions = deque(self._versions())
        self._new_keys = self._keys_without_new_version(tx)
        self._total = self._rows_left()

    def _rows_left(self) -> int:
        return len(self._unstaged_versions) + len(self._unstaged_jobs)

    @property
    def percent(self) -> int:
        return 100 - 100 * self._rows_left() // max(self._total, 1)

    def _is_revised(self, name: str) -> bool:
        """Say whether the job's unstarted instances need another version, priority or needs."""
        deployment = self._deployment
        if name not in deployment.project.jobs or name in deployment.added:
            return False
        has_new_priority = deployment.before[name].priority != self._priorities[name]
        return name in deployment.edited or has_new_priority or deployment.moves_needs_of(name)

    def _is_touched(self, name: str) -> bool:
        job = self._deployment.before.get(name)
        if job is None or job.name != name or self._is_revised(name):
            return True
        return job.removed == (name in self._deployment.project.jobs)  # its file has come or gone

    def _versions(self) -> Iterator[StagedVersion]:
        deployment = self._deployment
        for name, file in deployment.project.jobs.items():
            if name in deployment.added or name in deployment.edited:
                facets = facets_of(file.job, self._home)
                yield StagedVersion(self._ids[name], deployment.version_of(name), file, facets)

    def _keys_without_new_version(self, tx: Tx) -> dict[str, str | None]:
        """Return each `renamed_from` that is all that has changed in its file."""
        deployment = self._deployment
        with_new_version = deployment.added | deployment.edited
        keys = changed_keys(tx, deployment.project)
        return {name: key for name, key in keys.items() if name not in with_new_version}

    def stage(self, tx: Tx, most: int) -> bool:
        """Do about as much work as for so many instances, and say whether this transaction may `switch`."""
        self._keep_or_take_over(tx)
        if self._finds_leftovers:
            self._finds_leftovers = staging.discard(tx.db, most) > 0
            return False
        most = self._stage_versions(tx, most)
        if most > 0 and self._unstaged_jobs:
            names = [self._unstaged_jobs.popleft() for _ in range(min(most, len(self._unstaged_jobs)))]
            self._stage_jobs(tx, names)
            most -= len(names)
        return most > 0 and self._bring_up_to_date(tx, most)

    def _keep_or_take_over(self, tx: Tx) -> None:
        if self._has_begun:
            if tx.state.staging != self._token:
                raise BatchdeckError(_OVERTAKEN)
            return
        if jobs.next_deploy_id(tx.db) != self._deploy.id:
            raise BatchdeckError(_OVERTAKEN)
        self._has_begun = True
        self._finds_leftovers = tx.state.staging is not None
        state.update(tx.db, tx.state, staging=self._token)

    def _stage_versions(self, tx: Tx, most: int) -> int:
        """Stage the next versions, and return how much of the allowance is left."""
        versions = []
        while most > 0 and self._unstaged_versions:
            versions.append(self._unstaged_versions.popleft())
            most -= 1 + len(versions[-1].facets) // _FACETS_FOR_ONE_INSTANCE
        staging.add_versions(tx.db, versions, self._deploy.id)
        return most

    def _bring_up_to_date(self, tx: Tx, most: int) -> bool:
        """Stage again the jobs that time or a request has overtaken, and say whether there were none."""
        names = []
        for job_id in staging.outdated(tx.db, tx.now, most):
            names.append(self._names[job_id])
            if job := tx.find_job(job_id):
                most -= generate(tx, job, most)  # slots that have passed belong to the old definition
            if most <= 0:
                break
        self._stage_jobs(tx, names)
        return not names

    def _stage_jobs(self, tx: Tx, names: list[str]) -> None:
        staged = [self._staged_job(tx, name) for name in names]
        self.records |= {job.record.name: job.record for job in staged}
        staging.put_jobs(tx.db, staged)

    def _staged_job(self, tx: Tx, name: str) -> StagedJob:
        deployment = self._deployment
        if name in deployment.added:
            return self._added_job(tx, name)
        stored = tx.job(self._ids[name])
        rollout = Rollout(
            stored.id,
            tx.now,
            removes=stored.id in self._removed_ids,
            restores=stored.removed and name in deployment.project.jobs,
            reschedules=name in deployment.rescheduled,
            revises=self._is_revised(name),
        )
        job, generated_to = stored, None
        if rollout.removes:
            job = as_removed(stored, tx.now)
        if rollout.restores:
            job = as_restored(stored, tx.now)
            if job.state != JobState.STOPPED:
                generated_to = tx.now
        if name in deployment.edited:
            columns = self._columns(tx, stored, name)
            generated_to = columns.pop("generated_to", generated_to)
            job = replace(job, **columns)
        if rollout.reschedules:
            generated_to = max(tx.now, job.first_slot - 1)
        job = replace(job, name=name, priority=self._priorities.get(name, job.priority))
        next_slot = soonest(_next_slot(stored, tx.now), _next_slot(job, tx.now))
        return StagedJob(job, generated_to, next_slot, rollout)

    def _added_job(self, tx: Tx, name: str) -> StagedJob:
        columns = self._columns(tx, None, name)
        columns["priority"] = self._priorities[name]
        generated_to = columns.pop("generated_to")
        job = JobRecord(self._ids[name], name, state_before_removal=None, creator=tx.actor.name, **columns)
        rollout = Rollout(job.id, tx.now, removes=False, restores=False, reschedules=False, revises=False)
        if self._deployment.since:
            return StagedJob(job, generated_to, None, rollout)  # its past slots come first, a few at a time
        return StagedJob(job, generated_to, _next_slot(job, tx.now), rollout)

    def _columns(self, tx: Tx, stored: JobRecord | None, name: str) -> dict[str, Any]:
        definition = self._deployment.project.jobs[name].job
        return dict(columns_for(tx, stored, definition, self._deployment.since))

    def switch(self, tx: Tx) -> None:
        """Make the project the deployed one. Its rollouts then bring the instances in line."""
        deployment, deploy_id = self._deployment, self._deploy.id
        settings = deployment.project.settings
        pin_runs_under_way(tx)
        jobs.add_deploy(tx.db, replace(self._deploy, at=tx.now), settings)
        if deployment.restores:
            staging.mark_rolled_back(tx.db, after=deployment.restores, by=deploy_id)
        if deployment.reverts:
            staging.mark_rolled_back(tx.db, after=deployment.reverts - 1, by=deploy_id)
        staging.record_changes(tx.db, deploy_id)
        self._record_renames(tx)
        staging.switch(tx.db)
        for name, by_node in deployment.expected.items():
            store_expected(tx, self._ids[name], by_node)
        for name, key in self._new_keys.items():
            jobs.set_renamed_from(tx.db, deployment.before[name], key)
        rollouts.add_for_lost_groups(tx.db, list(settings.resource_groups), tx.now)
        agenda.wake_queued_by_node(tx.db)  # the group of a node may be lost too
        state.update(tx.db, tx.state, staging=None)
        tx.catalog_changed()
        sources.follow_deploy(tx, self.records)

    def _record_renames(self, tx: Tx) -> None:
        """Instances, logs, rules and the audit go by a job's id, and follow by themselves."""
        new_names = self._deployment.new_names
        if not new_names:
            return
        by_rollback = self._deployment.restores is not None
        made = [Rename(self._deploy.id, self._ids[new], old, by_rollback) for old, new in new_names.items()]
        renames.add(tx.db, made)
        renames.update_saved_backfills(tx.db, new_names)

    def discard(self, tx: Tx, most: int) -> bool:
        """Delete some of what was staged, and say whether there is more."""
        if tx.state.staging != self._token:
            return False
        if staging.discard(tx.db, most):
            return True
        state.update(tx.db, tx.state, staging=None)
        return False


def _next_slot(job: JobRecord, now: int) -> int | None:
    return next((slot.at for slot in job.timetable.after(now)), None)


def _next_deploy(tx: Tx, deployment: Deployment) -> jobs.Deploy:
    project = deployment.project
    return jobs.Deploy(
        id=jobs.next_deploy_id(tx.db),
        at=tx.now,
        requested_by=tx.actor.name,
        fingerprint=project.fingerprint,
        versions={name: deployment.version_of(name) for name in project.jobs},
        previous_id=_previous_id(tx, deployment.restores),
        had_settings_file=project.has_settings_file,
        reverts=deployment.reverts,
        is_rollback=deployment.restores is not None,
        changed_settings=project.settings != jobs.settings(tx.db),
    )


def _previous_id(tx: Tx, restores: int | None) -> int | None:
    """Return the deploy that a rollback of the new one restores. Rollbacks in a row go further back."""
    if restores:
        restored = jobs.deploy(tx.db, restores)
        return restored.previous_id if restored else None
    latest = jobs.deploy(tx.db)
    return latest.id if latest else None
