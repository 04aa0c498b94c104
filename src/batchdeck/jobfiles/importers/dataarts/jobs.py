"""One DataArts job. If it cannot run as it did there, it fails before any of its nodes starts."""

import json
import re
from dataclasses import dataclass, field, replace

from batchdeck.jobfiles.importers.dataarts.dependencies import read_dependencies
from batchdeck.jobfiles.importers.dataarts.export import ExportedJob
from batchdeck.jobfiles.importers.dataarts.leftovers import leave_out
from batchdeck.jobfiles.importers.dataarts.nodes import NodeTranslator
from batchdeck.jobfiles.importers.dataarts.parameters import REFERENCE, Parameters
from batchdeck.jobfiles.importers.dataarts.records import Record, named_values
from batchdeck.jobfiles.importers.dataarts.report import Report
from batchdeck.jobfiles.importers.dataarts.schedules import set_schedule
from batchdeck.jobfiles.importers.dataarts.sources import Surroundings
from batchdeck.jobfiles.importers.drafts import DependencyDraft, JobDraft, NodeDraft, failing_command
from batchdeck.jobfiles.importers.names import Names, safe_name
from batchdeck.jobfiles.importers.origins import Origin, digest_of
from batchdeck.jobfiles.importers.review import complaints_about
from batchdeck.model.errors import InvalidInput

PRIORITIES = {0: 8, 1: 5, 2: 2}
BARRIER = "not_carried_over"


@dataclass
class Translation:
    """A job on its way from the export to its file."""

    original: str
    origin: Origin
    job: JobDraft
    report: Report = field(default_factory=Report)
    scripts: dict[str, str] = field(default_factory=dict)  # text by path in the home
    dependencies: list[DependencyDraft] = field(default_factory=list)  # not yet linked


def source_of(original: str) -> str:
    """Return how a job file's origin names a job of DataArts."""
    return f"DataArts job {' '.join(original.split())}"


def origin_of(exported: ExportedJob, surroundings: Surroundings) -> Origin:
    """Return the job's name in DataArts, and a digest of it and of its scripts."""
    digest = digest_of(exported.record.fields, _code_of(exported, surroundings))
    return Origin(source_of(exported.name), digest)


def translate_job(exported: ExportedJob, name: str, surroundings: Surroundings) -> Translation:
    """Return the job, as yet without its dependencies, and refuse what is no batch job with sound nodes."""
    record = exported.record
    if record.choice("processType", {"BATCH": False, "REAL_TIME": True}):
        raise InvalidInput("it is a real-time job, and Batchdeck runs batch jobs only.")
    job = JobDraft(name)
    translation = Translation(exported.name, origin_of(exported, surroundings), job)
    report = translation.report
    with report.catching():
        _set_basics(job, record, report)
    with report.catching():
        cron = set_schedule(job, record.record("schedule"), surroundings.buckets, report)
        translation.dependencies = read_dependencies(cron, report)
    complaints = complaints_about(replace(job, run="true"), {})
    if complaints:
        report.problems.append(f"its schedule was left out: {complaints}")
        job.schedule = job.trigger = job.depends_on_past = job.max_active = None
    parameters = _read_parameters(exported, surroundings, report)
    nodes = NodeTranslator(name, parameters, surroundings, report)
    job.nodes = nodes.translate(record.separate_records("nodes"))
    job.params = parameters.values
    translation.scripts = nodes.files
    with report.catching():
        leave_out(record, report.cosmetic)
    return translation


def bar_if_unsound(job: JobDraft, report: Report) -> None:
    """Put a failing node before all others, if the job has a problem. It lists what to mend."""
    if not report.problems:
        return
    if job.dry_run:  # it would succeed, whatever its nodes say
        job.dry_run = None
        report.problems.append("it is a dry run in DataArts. Add `dry_run: true`.")
    barrier = Names(node.name for node in job.nodes).claim(BARRIER, BARRIER)
    for node in job.nodes:
        node.after = node.after or [barrier]
    refusal = failing_command(
        "This job was not carried over from DataArts:",
        *report.problems,
        "When that is mended, replace this node's `run` with `noop: true`.",
    )
    job.nodes.insert(0, NodeDraft(barrier, run=refusal))


def _set_basics(job: JobDraft, record: Record, report: Report) -> None:
    basics = record.record("basicConfig")
    descriptions = [record.text("description"), basics.text("jobDescription")]
    job.description = max(descriptions, key=len) or None
    job.workflow = safe_name(record.text("directory")) or None
    job.owner = basics.word("owner") or None
    job.tags = basics.words("tags")
    job.dry_run = record.flag("emptyRunningJob") or None
    priority = basics.number("priority")
    if priority is not None:
        job.priority = PRIORITIES[min(priority, max(PRIORITIES))]
    minutes = basics.number("instanceTimeout")
    if minutes:
        report.notes.append(
            f"its instanceTimeout is not carried over. For an alert: batchdeck notify add {job.name} "
            f"--on overrun --after {minutes}m --to CHANNEL"
        )


def _read_parameters(exported: ExportedJob, surroundings: Surroundings, report: Report) -> Parameters:
    originals: dict[str, str] = {}
    with report.catching():
        pairs = exported.record.records("params")
        for pair in pairs:
            pair.skip("type")  # a variable and a constant differ only when they move to another workspace
        originals = named_values(pairs)
    texts = [json.dumps(exported.record.fields), *_code_of(exported, surroundings)]
    names_in_use = re.findall(r"\$\{?(\w+)|\b(\w+)=", " ".join(texts))
    parameters = Parameters(originals, {used or assigned for used, assigned in names_in_use})
    for name, problem in parameters.problems.items():
        report.notes.append(
            f"the parameter {name} was left out, and a node that uses it will fail: {problem}"
        )
    for name, value in originals.items():
        for other in sorted(originals.keys() & set(REFERENCE.findall(value))):
            report.notes.append(f"the parameter {name} has its own copy of {other}. With --param, give both.")
    return parameters


def _code_of(exported: ExportedJob, surroundings: Surroundings) -> list[str]:
    """Return the code of the scripts that the job names."""
    code = []
    for node in exported.record.separate_records("nodes"):
        for pair in node.separate_records("properties"):
            if pair.word("name") == "scriptName":
                versions = surroundings.scripts.get(pair.word("value"), [])
                code += [script.text("content") for script in versions]
    return code
