"""Working out which deployed job each file of a deploy is, where names have changed."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import RerunPolicy
from batchdeck.model.renames import NOT_RENAMED, Renaming, names_in, renamed_definition
from batchdeck.model.settings import Project
from batchdeck.model.text import first_few
from batchdeck.operations.changes.likeness import Lookalikes, essence_of, outline_of, traits_of, work_of
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


class RenameSearch:
    """Pairs the files of a project with deployed jobs of other names."""

    def __init__(self, tx: Tx, project: Project) -> None:
        self._tx = tx
        self._files = project.jobs
        self._settings = project.settings
        self._deployed = {job.name: job for job in tx.all_jobs()}
        self.renaming = Renaming()
        self._new_names = self.renaming.new_names
        self._old_keys = jobs.renamed_from(tx.db)
        self._keys = {
            name: file.renamed_from
            for name, file in self._files.items()
            if file.renamed_from and not self._is_left_over(file)
        }

    def _is_left_over(self, file: JobFile) -> bool:
        """Say whether the file had its key when it was last deployed, under whatever name."""
        if file.renamed_from not in self._old_keys.values():
            return False
        return any(self._old_keys.get(name) == file.renamed_from for name in self._earlier_names(file))

    def _earlier_names(self, file: JobFile) -> list[str]:
        """Return the names under which this file may have been deployed last."""
        name = file.job.name
        if self._is_unchanged(name):
            return [name]
        if with_its_definition := self._former_holders(file, self._lookalikes_as_deployed):
            return with_its_definition
        if name in self._deployed:
            return [name]
        return list(self._gone())

    def _definition(self, name: str) -> Job:
        """Return the deployed definition, with the new names that are known so far."""
        return renamed_definition(self._tx.definition(self._deployed[name]), self._new_names)

    def _is_unchanged(self, name: str) -> bool:
        """Say whether the deployed job of this name has a file with the same definition."""
        file = self._files.get(name)
        if file is None or name not in self._deployed:
            return False
        deployed = self._definition(name)
        if deployed is file.job or deployed == file.job:
            return True
        return outline_of(deployed) == outline_of(file.job) and essence_of(deployed) == essence_of(file.job)

    def _unpaired(self) -> dict[str, Job]:
        """Return the deployed jobs that have no new name so far."""
        return {name: self._definition(name) for name in self._deployed if name not in self._new_names}

    @cached_property
    def _lookalikes_as_deployed(self) -> Lookalikes:
        return Lookalikes(self._unpaired())

    def _former_holders(self, file: JobFile, lookalikes: Lookalikes) -> list[str]:
        """Return the jobs that were deployed with this file's definition, unless one of them keeps it."""
        holders = []
        for name in lookalikes.of(file.job):
            if self._is_unchanged(name):
                return []
            holders.append(name)
        return holders

    def follow_keys(self) -> None:
        """Take each `renamed_from` that is new in its file."""
        problems = []
        for name, file in self._files.items():
            old_name = file.renamed_from
            if not old_name or old_name in (NOT_RENAMED, name):
                continue
            if name not in self._keys:
                self._note_left_over(name, old_name)
                continue
            if old_name in self._new_names:
                other = self._files[self._new_names[old_name]]
                problems.append(_problem(file, f"{other.path} is renamed from {old_name} too; keep one."))
            elif old_name in self._deployed:
                self._new_names[old_name] = name
            elif self._deployed and name not in self._deployed:
                self.renaming.notes.append(
                    f"{name} says `renamed_from: {old_name}`, but no job has that name, so it is ignored."
                )
        for old_name, name in self._new_names.items():
            if objection := self._objection(old_name, name):
                problems.append(_problem(self._files[name], objection))
        if problems:
            raise InvalidInput("\n".join(problems))

    def _note_left_over(self, name: str, old_name: str) -> None:
        """Say that a key is ignored, if both jobs change so that it might be meant again."""
        old = self._deployed.get(old_name)
        if old and not old.removed and not self._is_unchanged(name) and not self._is_unchanged(old_name):
            self.renaming.notes.append(
                f"The file of {name} had `renamed_from: {old_name}` at the last deploy, so it is ignored."
            )

    def _deployed_file(self, job: JobRecord) -> JobFile:
        return jobs.file_of(self._tx.db, job.id, job.version)

    def _objection(self, old_name: str, name: str) -> str | None:
        """Say why the job of the old name cannot get the new one, if it cannot."""
        old_project, project = self._deployed[old_name].project, self._files[name].job.project
        if old_project != project:
            return (
                f"{old_name} belongs to the project {old_project}, and its history must not pass to "
                f"{project} by a rename. Rename it in one deploy, and change `project` in another."
            )
        holder = self._deployed.get(name)
        if holder and not holder.removed and name not in self._new_names:
            return (
                f"{name} is a deployed job itself, so it cannot also be {old_name}. "
                f"Remove the key, or first remove {name} in a deploy of its own."
            )
        successor = self._files.get(old_name)
        if successor and successor.renamed_from != NOT_RENAMED and old_name not in self._new_names.values():
            return (
                f"{old_name} still has a file, {successor.path}. If that is now a new job, write "
                f"`renamed_from: {NOT_RENAMED}` in it; otherwise remove the key here."
            )
        return None

    def _gone(self) -> dict[str, JobRecord]:
        """Return the jobs that this deploy would remove."""
        return {
            name: job
            for name, job in self._deployed.items()
            if not job.removed and name not in self._files and name not in self._new_names
        }

    def _undecided(self) -> dict[str, JobFile]:
        """Return the files that would add a job, or put one back with another definition than it had."""
        taken = set(self._new_names.values())
        undecided = {}
        for name, file in self._files.items():
            if name in taken or self._is_said_not_to_be_renamed(name):
                continue
            job = self._deployed.get(name)
            if job is None or (job.removed and self._tx.definition(job) != file.job):
                undecided[name] = file
        return undecided

    def _is_said_not_to_be_renamed(self, name: str) -> bool:
        return self._keys.get(name) in (NOT_RENAMED, name)

    def pair_equal_definitions(self) -> None:
        """Take a removed and an added job as one, if they alone have the same definition.

        A job that depends on a renamed one differs by that name, so a pair may reveal further pairs.
        """
        while pairs := self._equal_pairs():
            self._new_names.update(pairs)
            self.renaming.inferred.update(pairs)
        if self.renaming.inferred:
            names = first_few([self._new_names[name] for name in sorted(self.renaming.inferred)])
            self.renaming.notes.append(
                f"Taken as renamed: {names}. For a new job instead, write `renamed_from: {NOT_RENAMED}`."
            )

    def _equal_pairs(self) -> dict[str, str]:
        gone = self._gone()
        if not gone:
            return {}
        removed, added = defaultdict(list), defaultdict(list)
        for name in gone:
            removed[essence_of(self._definition(name))].append(name)
        for name, file in self._undecided().items():
            added[essence_of(file.job)].append(name)
        return {
            old_names[0]: added[definition][0]
            for definition, old_names in removed.items()
            if len(old_names) == len(added[definition]) == 1
        }

    def refuse_moved_definitions(self) -> None:
        """Refuse if a file has the very definition that another job loses, or had until it was removed."""
        taken = set(self._new_names.values())
        changed = {
            name: file
            for name, file in self._files.items()
            if not (name in taken or self._is_said_not_to_be_renamed(name) or self._is_unchanged(name))
        }
        lookalikes = Lookalikes(self._unpaired())
        problems = []
        for name, file in changed.items():
            holders = self._former_holders(file, lookalikes)
            if name in self._deployed and not self._deployed[name].removed:
                # An edit that leads to what some long removed job once was is only an edit.
                holders = [holder for holder in holders if not self._deployed[holder].removed]
            if holders:
                problems.append(self._question(file, holders, "that had the same definition"))
        if problems:
            raise InvalidInput("\n".join(problems))

    def note_likeness_to_removed(self) -> None:
        """Point out each added job that does the work of one that an earlier deploy removed."""
        removed_by_work = defaultdict(list)
        for name, job in self._deployed.items():
            if job.removed and name not in self._files and name not in self._new_names:
                removed_by_work[work_of(self._tx.definition(job))].append(name)
        for name, file in self._undecided().items():
            if removed := removed_by_work.get(work_of(file.job)):
                self.renaming.notes.append(
                    f"{name} runs the same as the removed {first_few(removed)}. If it is that job, "
                    "give it `renamed_from` to keep its history and state."
                )

    def _question(self, file: JobFile, old_names: list[str], which: str) -> str:
        name = file.job.name
        old_name = old_names[0] if len(old_names) == 1 else "OLD"
        denial = NOT_RENAMED
        if any(self._old_keys.get(other) == NOT_RENAMED for other in (name, *old_names)):
            denial = name  # `none` would be taken as left over
        question = (
            f"{file.path}: it is unclear whether {name} is a new name for a job {which} "
            f"({first_few(old_names)}). Write `renamed_from: {old_name}` to keep that job's history "
            f"and state, or `renamed_from: {denial}` if it is not that job."
        )
        if file.renamed_from and name not in self._keys:
            question += " Its present key was deployed before, and counts no more."
        return question

    def refuse_likely_renames(self) -> None:
        """Refuse if an added job resembles a removed one: a wrong guess would lose or mix their state."""
        gone = self._gone()
        undecided = self._undecided() if gone else {}
        if not undecided:
            return
        removed_by_trait = defaultdict(list)
        for name, job in gone.items():
            for trait in self._traits_of_removed(job):
                removed_by_trait[trait].append(name)
        replaced = self._replaced_in_references(gone)
        problems = []
        for name, file in undecided.items():
            alike = set(replaced.get(name, ()))
            for trait in (*traits_of(file), ("schedule", file.job.schedule)):
                alike.update(removed_by_trait.get(trait, ()))
            if alike:
                problems.append(self._question(file, sorted(alike), "that this deploy removes"))
        if problems:
            raise InvalidInput("\n".join(problems))
        self.renaming.notes.append(
            f"If a new job is {first_few(list(gone))} under another name, "
            "give it `renamed_from` to keep its history and state."
        )

    def _traits_of_removed(self, job: JobRecord) -> Iterator[Hashable]:
        """Yield its traits. If it has a state or a guard to lose, the same schedule is likeness enough."""
        file = self._deployed_file(job)
        yield from traits_of(file)
        is_guarded = file.job.rerun != RerunPolicy.ALWAYS or file.job.depends_on_past
        if is_guarded or job.is_frozen or job.state == JobState.PAUSED:
            yield "schedule", file.job.schedule

    def _replaced_in_references(self, gone: Mapping[str, JobRecord]) -> dict[str, set[str]]:
        """Return, by name, the removed jobs in whose stead a job or a baseline now refers to that name."""
        replaced: dict[str, set[str]] = defaultdict(set)
        for before, after in self._references():
            for name in after - before:
                replaced[name] |= before & gone.keys()
        return replaced

    def _references(self) -> Iterator[tuple[set[str], set[str]]]:
        """Yield the names that each lasting job and baseline refers to, before the deploy and after it."""
        for old_name, job in self._deployed.items():
            file = self._files.get(self._new_names.get(old_name, old_name))
            if file:
                yield names_in(self._tx.definition(job)) - {old_name}, names_in(file.job) - {file.job.name}
        promised = {baseline.name: set(baseline.jobs) for baseline in self._tx.settings.baselines}
        for baseline in self._settings.baselines:
            yield promised.get(baseline.name, set()), set(baseline.jobs)


def _problem(file: JobFile, message: str) -> str:
    return f"{file.path}: renamed_from: {message}"
