"""Turns the jobs of an export into files, notes and steps."""

from collections.abc import Mapping
from pathlib import Path

from batchdeck.jobfiles.importers.dataarts.dependencies import Upstream, link
from batchdeck.jobfiles.importers.dataarts.export import Export, read_export
from batchdeck.jobfiles.importers.dataarts.jobs import (
    Translation,
    bar_if_unsound,
    origin_of,
    source_of,
    translate_job,
)
from batchdeck.jobfiles.importers.dataarts.repeats import EarlierJobs
from batchdeck.jobfiles.importers.dataarts.sources import Surroundings
from batchdeck.jobfiles.importers.drafts import JobDraft
from batchdeck.jobfiles.importers.existing import Existing
from batchdeck.jobfiles.importers.names import safe_name
from batchdeck.jobfiles.importers.result import Imported
from batchdeck.model.errors import InvalidInput
from batchdeck.model.graphs import reachable


def convert(
    path: Path, existing: Existing, *, hosts: Mapping[str, str], buckets: Mapping[str, str]
) -> Imported:
    """Return the files for each job that has none yet. `Surroundings` explains `hosts` and `buckets`."""
    export = read_export(path)
    surroundings = Surroundings(export.scripts, hosts, buckets, existing.connections)
    notes = list(export.notes)
    translations, known = _translate(export, existing, surroundings, notes)
    _link(translations, known, existing)
    files: dict[str, str] = {}
    for translation in translations:
        job = translation.job
        bar_if_unsound(job, translation.report)
        files[job.path] = translation.origin.comment() + job.yaml()
        files |= translation.scripts
        notes += _notes_on(translation, existing)
    cosmetic = sorted({key for translation in translations for key in translation.report.cosmetic})
    if cosmetic:
        notes.append(f"These fields do not change what runs, and were left out: {', '.join(cosmetic)}.")
    return Imported(files, notes, _steps([translation.job for translation in translations], existing))


def _translate(
    export: Export, existing: Existing, surroundings: Surroundings, notes: list[str]
) -> tuple[list[Translation], dict[str, list[Upstream]]]:
    """Return the new jobs, and what each job of the export is here, by its name there."""
    names = existing.free_names()
    earlier_jobs = EarlierJobs(existing.jobs)
    translations = []
    known: dict[str, list[Upstream]] = {}
    for exported in export.jobs:
        here = known.setdefault(exported.name, [])
        try:
            origin = origin_of(exported, surroundings)
            earlier = earlier_jobs.claim(exported, origin)
            if earlier:
                here.append(Upstream(earlier.name, earlier.cron))
                notes.append(f"{exported.name}: already imported as {earlier.path}.")
                continue
            translation = translate_job(exported, names.claim(exported.name, "job", origin), surroundings)
        except InvalidInput as error:
            notes.append(f"{exported.name}: not imported: {error}")
            continue
        translations.append(translation)
        here.append(_as_upstream(translation.job))
    return translations, known


def _as_upstream(job: JobDraft) -> Upstream:
    if job.schedule:
        return Upstream(job.name, job.schedule.cron)
    return Upstream(job.name, "")


def _link(translations: list[Translation], known: dict[str, list[Upstream]], existing: Existing) -> None:
    """Give each job its dependencies, on jobs of the export or else on those of the home."""
    jobs = {translation.job.name: translation.job for translation in translations}

    def needed_in_same_period(name: str) -> list[str]:
        if name not in jobs:
            return []
        return [dependency.job for dependency in jobs[name].depends_on if not dependency.offset]

    for translation in translations:
        job = translation.job
        for dependency in translation.dependencies:
            if dependency.job not in known:
                known[dependency.job] = _found_in_home(dependency.job, existing)
            with translation.report.catching():
                link(job, dependency, known)
                if job.name in reachable([job.name], needed_in_same_period):
                    job.depends_on.pop()
                    raise InvalidInput(f"it depends on {dependency.job}, which makes a cycle of jobs.")


def _found_in_home(original: str, existing: Existing) -> list[Upstream]:
    imported = [job for job in existing.jobs if job.origin and job.origin.source == source_of(original)]
    namesakes = [job for job in existing.jobs if job.name == safe_name(original)]
    return [Upstream(job.name, job.cron) for job in imported or namesakes]


def _notes_on(translation: Translation, existing: Existing) -> list[str]:
    notes = []
    if translation.job.name != translation.original:
        notes.append(f"it is named {translation.job.name} here.")
    for namesake in _found_in_home(translation.original, existing):
        notes.append(f"if the job {namesake.name} does the same work, keep only one, or it runs twice.")
    notes += [f"it will fail until this is mended: {problem}" for problem in translation.report.problems]
    notes += translation.report.notes
    return [f"{translation.original}: {note}" for note in notes]


def _steps(jobs: list[JobDraft], existing: Existing) -> list[str]:
    if not jobs:
        return []
    connections = {node.sql.connection for job in jobs for node in job.nodes if node.sql}
    missing = sorted(connections - existing.connections.keys())
    scheduled = [job.name for job in jobs if job.schedule or job.trigger]
    steps = ["Read the notes, and the new files in jobs/ and scripts/."]
    if missing:
        steps.append(f"Add these to `connections` in batchdeck.yaml: {', '.join(missing)}.")
    steps.append("Run `batchdeck deploy`. The jobs arrive stopped.")
    steps.append("Try a job with `batchdeck run JOB --wait`. This really runs its nodes.")
    if scheduled:
        steps.append("Stop the jobs' scheduling in DataArts Factory, so that nothing runs twice.")
        steps.append(f"With `batchdeck serve` running: batchdeck job start {' '.join(scheduled)}")
    return steps
