"""The diffs of a deploy's plan."""

from batchdeck.model.definitions import JobFile
from batchdeck.model.diffs import FileDiff, each_once
from batchdeck.model.jobs import JobRecord
from batchdeck.operations.masked_diffs import masked
from batchdeck.operations.settings_diffs import settings_diffs
from batchdeck.operations.sources import source_diffs
from batchdeck.scheduling.deployments import Deployment
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


def diffs_of_deploy(tx: Tx, deployment: Deployment) -> list[FileDiff]:
    """Return the diffs, with edits ahead of whole files. The first deploy has nothing to compare with."""
    settings = jobs.settings(tx.db)
    if settings is None:
        return []
    files = deployment.project.jobs
    diffs = settings_diffs(settings, deployment.project.settings)
    for name in sorted(deployment.edited):
        diffs += source_diffs(name, _deployed_file(tx, deployment.before[name]), files[name])
    for name in sorted(deployment.added):
        diffs += source_diffs(name, None, files[name])
    for job in deployment.restored_as_they_were:
        diffs += source_diffs(job.name, None, files[job.name])
    for job in deployment.removed:
        diffs += source_diffs(job.name, _deployed_file(tx, job), None)
    return masked(tx.home, each_once(diffs))


def _deployed_file(tx: Tx, job: JobRecord) -> JobFile:
    """Planning has read the definition already, and reading thousands again would be slow."""
    return jobs.file_around(tx.db, tx.written_definition(job), job.id, job.version)
