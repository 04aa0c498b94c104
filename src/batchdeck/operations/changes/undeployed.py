"""Warning whoever runs a job that its file says something else than what will run."""

from collections.abc import Iterator

from batchdeck.model.graphs import reachable
from batchdeck.model.jobs import JobRecord
from batchdeck.nodes.contents import scripts_of
from batchdeck.store import jobs
from batchdeck.store.transactions import Tx


def notes_on_undeployed_edits(tx: Tx, job: JobRecord) -> Iterator[str]:
    """Yield a warning for the job, and for each of its subjobs, if its file differs from what is deployed."""
    subjobs = reachable([job.name], lambda name: tx.definition(tx.job(name)).subjobs)
    for name in (job.name, *sorted(subjobs)):
        running = tx.job(name)
        if not tx.actor.sees(running.project):
            continue
        if finding := _difference(tx, running):
            yield f"{finding}, so {name} runs as deployed (v{running.version}). Edits need a deploy."


def _difference(tx: Tx, job: JobRecord) -> str | None:
    """Say how the job's file differs from its deployed version, unless only comments or layout do."""
    from batchdeck.jobfiles.defaults import Defaults  # slow to import
    from batchdeck.jobfiles.source_files import SourceFiles
    from batchdeck.jobfiles.unchanged import is_unchanged

    deployed = jobs.file_of(tx.db, job.id, job.version)
    sources, file = SourceFiles(tx.home), tx.home.root / deployed.path
    is_untouched = is_unchanged(sources, file, deployed)
    if is_untouched and Defaults(sources).fill_in(sources.document(file)) == deployed.inherited:
        return None

    from batchdeck.jobfiles.project import load_job, names_in_files  # slow to import, and seldom needed

    path: str | None = deployed.path
    if not file.is_file():
        path = names_in_files(tx.home).get(job.name)
    if path is None:
        return f"{deployed.path} is gone"
    if load_job(tx.home, path, tx.settings.timezone) == deployed.job:
        return None
    if is_untouched:
        return f"The defaults for {path} differ from what is deployed"
    if scripts_of(deployed.job):
        return f"{path}, or a script that it names, differs from what is deployed"
    return f"{path} differs from what is deployed"
