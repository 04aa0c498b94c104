"""The project that results if one deploy is taken back, unless later ones have changed the same things."""

from collections.abc import Iterator
from functools import cached_property

from batchdeck.model.definitions import JobFile
from batchdeck.model.deploy_steps import DeployStep, lasting_deploys
from batchdeck.model.jobs import JobRecord
from batchdeck.model.renames import Renaming
from batchdeck.model.settings import Project, Settings
from batchdeck.model.settings_entries import Key, changed_keys, entries_of, with_entries_from
from batchdeck.operations.changes.deploy_notes import deploy_in_words
from batchdeck.operations.changes.renames import renaming_to_revert
from batchdeck.operations.deploy_trails import definition_at, steps_of_job, steps_of_setting
from batchdeck.operations.request import Refusal
from batchdeck.operations.settings_diffs import SETTINGS
from batchdeck.store import deploy_history, jobs
from batchdeck.store.deploy_history import JobChange, SettingsChange
from batchdeck.store.transactions import Tx

_NO_FILES = ""  # as a fingerprint: no files are known to say what is deployed


class RevertedDeploy:
    """Works out what taking back one deploy means. There must be a deploy before that one."""

    def __init__(self, tx: Tx, deploy_id: int) -> None:
        self._tx = tx
        self.deploy_id = deploy_id
        self.changes = deploy_history.changes_by(tx.db, deploy_id)
        earlier = jobs.deploy(tx.db, deploy_id - 1)
        assert earlier
        self.earlier = earlier
        self._old_settings = self._settings_of(earlier.id)
        self._new_settings = self._settings_of(deploy_id)
        self.keys = changed_keys(self._old_settings, self._new_settings)
        self.later_changes = deploy_history.later_changes(tx.db, deploy_id)
        self.settings_changes: list[SettingsChange] = []  # its own, and the later ones
        if self.keys:
            self.settings_changes = deploy_history.settings_changes(tx.db, first_id=deploy_id)
        tx.all_jobs()  # one query, in place of one for each

    def _settings_of(self, deploy_id: int) -> Settings:
        return jobs.settings(self._tx.db, deploy_id) or Settings()

    @cached_property
    def old_files(self) -> dict[int, JobFile]:
        """Return, by job id, the files that come back."""
        return {
            change.job_id: jobs.file_of(self._tx.db, change.job_id, change.old_version)
            for change in self.changes
            if change.old_version
        }

    @cached_property
    def untouched(self) -> list[JobRecord]:
        """Return the jobs that have a file, and that the deploy left alone."""
        changed_ids = {change.job_id for change in self.changes}
        return [job for job in self._tx.all_jobs() if not job.removed and job.id not in changed_ids]

    def conflicts(self) -> list[Refusal]:
        """Return what later deploys have changed of the same things. What was changed back does not count."""
        conflicts = [*self._conflicts_in_settings(), *self._conflicts_in_jobs()]
        if conflicts and self._is_taken_back():
            reason = (
                f"it has been taken back already; the filter deploy:{self.deploy_id} finds what ran on it"
            )
            return [Refusal(f"deploy {self.deploy_id}", reason)]
        return conflicts or list(self._conflicts_in_repeats()) or list(self._conflicts_in_names())

    def _is_at(self, job_id: int, version: int | None) -> bool:
        job = self._tx.job(job_id)
        if version is None or job.removed:
            return version is None and job.removed
        return self._tx.written_definition(job) == self._tx.written_version(job_id, version)

    def _keys_unlike(self, settings: Settings) -> list[Key]:
        """Return the entries that the deploy changed, and that are now not as in these settings."""
        present, other = entries_of(self._tx.settings), entries_of(settings)
        return [key for key in self.keys if present.get(key) != other.get(key)]

    def _is_taken_back(self) -> bool:
        if self._keys_unlike(self._old_settings):
            return False
        return all(self._is_at(change.job_id, change.old_version) for change in self.changes)

    def _conflicts_in_jobs(self) -> Iterator[Refusal]:
        for change in self.changes:
            if not self._is_at(change.job_id, change.new_version):
                reason = f"it was changed again by {self.last_deploy_of(change.job_id)}; revert that first"
                yield Refusal(self._tx.job(change.job_id).name, reason)

    def _conflicts_in_settings(self) -> Iterator[Refusal]:
        for key in self._keys_unlike(self._new_settings):
            later = [change.deploy for change in self.settings_changes[1:] if key in change.keys]
            if later:
                words = deploy_in_words(self._tx, later[-1])
                yield Refusal(SETTINGS, f"{key} was changed again by {words}; revert that first")

    def _conflicts_in_repeats(self) -> Iterator[Refusal]:
        """Yield what is as the deploy left it only because a later one made the same change anew."""
        for change in self.changes:
            if change.job_id in self.later_changes:
                yield from self._repeat_in_job(change)
        for key in self.keys:
            steps = steps_of_setting(key, self.settings_changes)
            yield from self._repeat(f"{SETTINGS} {key}", entries_of(self._old_settings).get(key), steps)

    def _repeat_in_job(self, change: JobChange) -> Iterator[Refusal]:
        start = definition_at(self._tx, change.job_id, change.old_version)
        steps = steps_of_job(self._tx, [change, *self.later_changes[change.job_id]])
        return self._repeat(self._tx.job(change.job_id).name, start, steps)

    def _repeat(self, name: str, start: object, steps: list[DeployStep]) -> Iterator[Refusal]:
        lasting = lasting_deploys(start, steps)
        if not lasting or self.deploy_id in lasting:
            return
        later = deploy_history.find(self._tx.db, lasting[-1])
        assert later
        yield Refusal(
            name,
            f"deploy {self.deploy_id} has been taken back already, and {deploy_in_words(self._tx, later)} "
            "made the change again; revert that one",
        )

    def _conflicts_in_names(self) -> Iterator[Refusal]:
        holders = {job.name: job for job in self.untouched}
        for job_id, file in self.old_files.items():
            if holder := holders.get(file.job.name):
                reason = (
                    f"its old name {holder.name} went to another job; see {self.last_deploy_of(holder.id)}"
                )
                yield Refusal(self._tx.job(job_id).name, reason)

    def last_deploy_of(self, job_id: int) -> str:
        """Name the deploy that changed the job last."""
        last = deploy_history.find(self._tx.db, deploy_history.last_change_of(self._tx.db, job_id).deploy_id)
        assert last
        return deploy_in_words(self._tx, last)

    def project(self, latest: jobs.Deploy) -> Project:
        files = {job.name: jobs.file_of(self._tx.db, job.id, job.version) for job in self.untouched}
        files |= {file.job.name: file for file in self.old_files.values()}
        return Project(
            with_entries_from(self._tx.settings, self._old_settings, self.keys),
            files,
            fingerprint=self.earlier.fingerprint if latest.id == self.deploy_id else _NO_FILES,
            has_settings_file=latest.had_settings_file,
        )

    def renaming(self, project: Project) -> Renaming:
        old_names = {job_id: file.job.name for job_id, file in self.old_files.items()}
        return renaming_to_revert(self._tx, project, old_names, self.deploy_id)
