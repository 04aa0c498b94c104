"""What a revert would break. It mixes the jobs and settings of two deploys, which no check saw together."""

from collections.abc import Iterator

from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.jobfiles.circles import circles_in, slot_circles, trigger_circles
from batchdeck.model.definitions import Job
from batchdeck.model.outputs import variable_prefix
from batchdeck.model.parts import written_name
from batchdeck.model.renames import names_in
from batchdeck.model.settings import Project
from batchdeck.nodes.contents import connections_of, outputs_required_by
from batchdeck.operations.changes.reverted_deploy import RevertedDeploy
from batchdeck.operations.request import Refusal
from batchdeck.operations.settings_diffs import SETTINGS
from batchdeck.store.transactions import Tx
from batchdeck.waits.registry import nodes_and_waits


def broken_links(tx: Tx, reverted: RevertedDeploy, project: Project) -> list[Refusal]:
    links = _Links(tx, reverted, project)
    refusals = [*links.between_jobs(), *links.to_settings(), *links.of_settings()]
    return refusals or list(links.circles())


class _Links:
    def __init__(self, tx: Tx, reverted: RevertedDeploy, project: Project) -> None:
        self._tx, self._reverted = tx, reverted
        self._settings = project.settings
        self._jobs = {name: file.job for name, file in project.jobs.items()}
        self._ids = {job.name: job.id for job in reverted.untouched}
        self._ids |= {file.job.name: job_id for job_id, file in reverted.old_files.items()}

    def _comes_back(self, job: Job) -> bool:
        return self._ids[job.name] in self._reverted.old_files

    def _refusal(self, job: Job, reason: str) -> Refusal:
        if self._comes_back(job):
            return Refusal(job.name, f"its earlier version {reason}")
        return Refusal(job.name, f"it {reason}; see {self._reverted.last_deploy_of(self._ids[job.name])}")

    def _as_known_to(self, job: Job, name: str) -> tuple[int, Job]:
        """Return the id and the definition that a name stood for when the job was last deployed."""
        if not self._comes_back(job):
            record = self._tx.job(name)
            return record.id, self._tx.written_definition(record)
        earlier = self._reverted.earlier
        job_id = self._tx.job_as_of(name, earlier.id).id
        return job_id, self._tx.written_version(job_id, earlier.versions[name])

    def between_jobs(self) -> Iterator[Refusal]:
        for job in self._jobs.values():
            for name in sorted(names_in(job) - {job.name}):
                if reason := self._flaw_in_link(job, name):
                    yield self._refusal(job, reason)

    def _flaw_in_link(self, job: Job, name: str) -> str | None:
        other_id, known = self._as_known_to(job, name)
        if self._ids.get(name) != other_id:
            if self._comes_back(job):
                return f"needs {name}, which {self._reverted.last_deploy_of(other_id)} removed or renamed"
            return f"needs {name}, which this would remove or rename"
        coming = self._jobs[name]
        if coming == known or name not in job.upstream_jobs:
            return None
        dependencies = [dependency for dependency in job.depends_on if dependency.job == name]
        if dependencies and not coming.schedule:
            return f"depends on {name}, which would have no schedule"
        for dependency in dependencies:
            if dependency.node and written_name(dependency.node) not in coming.graph.by_name:
                return f"depends on the node {dependency.node}, which {name} would not have"
        for output in sorted(output for node in job.nodes for output in outputs_required_by(node)):
            if _may_give(known, output) and not _may_give(coming, output):
                return f"reads {output}, and {name} would have no such node"
        return None

    def to_settings(self) -> Iterator[Refusal]:
        for job in self._jobs.values():
            for group in job.resource_groups:
                if group not in self._settings.resource_groups:
                    yield self._refusal(job, f"needs the resource group {group}, which would be gone")
            used = {name for node in nodes_and_waits(job) for name in connections_of(node)}
            for name in sorted(used - self._settings.connections.keys()):
                yield self._refusal(job, f"needs the connection {name}, which would be gone")

    def of_settings(self) -> Iterator[Refusal]:
        settings = self._settings
        for baseline in settings.baselines:
            for name in baseline.jobs:
                if name not in self._jobs or not self._jobs[name].schedule:
                    reason = f"the baseline {baseline.name} needs {name}, which would be gone or unscheduled"
                    yield Refusal(SETTINGS, reason)
        senders = [(rule.name, rule.to) for rule in settings.alerts]
        senders += [(baseline.name, baseline.to) for baseline in settings.baselines]
        for name, channels in senders:
            for channel in sorted(set(channels) - settings.channels.keys()):
                yield Refusal(SETTINGS, f"{name} sends to the channel {channel}, which would be gone")
        for name, group in settings.resource_groups.items():
            if EXECUTOR_KINDS[group.executor].needs_broker and not settings.broker:
                yield Refusal(SETTINGS, f"the resource group {name} needs the broker, which would be gone")

    def circles(self) -> Iterator[Refusal]:
        circles = circles_in({name: job.same_cycle_upstream for name, job in self._jobs.items()})
        circles += circles_in({name: job.subjobs for name, job in self._jobs.items()})
        circles += trigger_circles(self._jobs)
        if not circles:
            for slots in slot_circles(self._jobs, self._tx.now):
                names = list(dict.fromkeys(slot.job for slot in slots))
                circles.append([*names, names[0]])
        for circle in circles:
            members = [self._jobs[name] for name in circle]
            blamed = next((job for job in members if not self._comes_back(job)), members[0])
            yield self._refusal(blamed, f"would be in a cycle: {' -> '.join(circle)}")


def _may_give(job: Job, output: str) -> bool:
    return any(output.startswith(variable_prefix(job.name, node.name)) for node in job.nodes)
