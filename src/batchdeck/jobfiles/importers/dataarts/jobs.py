"""DataArts jobs and their graphs of nodes."""

import shlex
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath
from typing import Any

from batchdeck.jobfiles.importers.dataarts.actions import Action
from batchdeck.jobfiles.importers.dataarts.export import Record, read_export
from batchdeck.jobfiles.importers.dataarts.parameters import Parameters
from batchdeck.jobfiles.importers.dataarts.schedules import dependencies_of, schedule_of
from batchdeck.jobfiles.importers.drafting import Names, job_yaml, safe_name
from batchdeck.jobfiles.importers.result import Imported
from batchdeck.model.errors import InvalidInput

PRIORITIES = {0: 8, 1: 5, 2: 2}
FAIL_POLICIES = {"FAIL": "abort", "FAIL_CHILD": "fail", "IGNORE": "ignore", "SUSPEND": "suspend"}


def convert(path: Path, *, taken: Collection[str]) -> Imported:
    export, names = read_export(path), Names(taken)
    notes, drafts = list(export.notes), []
    for file, record in export.jobs:
        original = record.text("name").strip() or PurePosixPath(file).stem
        try:
            drafts.append(_Draft(original, names.claim(original, "job"), record, export.scripts))
        except InvalidInput as error:
            notes.append(f"{original}: not imported: {error}")
    by_original = {draft.original: draft for draft in drafts}
    files: dict[str, str] = {}
    for draft in drafts:
        draft.link(by_original, taken)
        files |= {f"jobs/{draft.name}.yaml": job_yaml(draft.fields), **draft.files}
        notes += [f"{draft.original}: {note}" for note in draft.notes]
    return Imported(files, notes, _steps(drafts) if drafts else [])


class _Draft:
    def __init__(self, original: str, name: str, job: Record, scripts: Mapping[str, str]) -> None:
        if job.choice("processType", {"BATCH": False, "REAL_TIME": True}):
            raise InvalidInput("it is a real-time job, and Batchdeck runs batch jobs only.")
        self.original, self.name = original, name
        self.files: dict[str, str] = {}
        self.notes = [] if name == original else [f"it is named {name} here."]
        self._scripts = scripts
        self._parameters = Parameters(job.pairs("params"))
        for parameter, problem in self._parameters.problems.items():
            self.notes.append(f"the parameter {parameter} was left out: {problem}")
        basics = job.record("basicConfig")
        priority = basics.number("priority")
        self.fields: dict[str, Any] = {
            "name": name,
            "description": job.text("description") or None,
            "workflow": safe_name(job.text("directory")) or None,
            "owner": basics.text("owner") or None,
            "tags": basics.texts("tags"),
            "priority": None if priority is None else PRIORITIES[min(priority, 2)],
            "autostart": False,
            **self._timing(job.record("schedule")),
            "confirm": job.record("schedule").flag("requireManualConfirmBeforeExecute") or None,
            "dry_run": job.flag("emptyRunningJob") or None,
            "params": self._parameters.values,  # to which the nodes add
            "nodes": self._nodes(job.records("nodes")),
        }

    def link(self, drafts: Mapping[str, "_Draft"], taken: Collection[str]) -> None:
        """Points dependencies at the jobs' new names. One that cannot be met stays, for deploy to refuse."""
        for dependency in self.fields.get("depends_on", []):
            original = dependency["job"]
            upstream = drafts.get(original)
            dependency["job"] = upstream.name if upstream else safe_name(original) or "job"
            if upstream and "schedule" not in upstream.fields:
                self.notes.append(f"it depends on {original}, which needs a schedule before you deploy.")
            elif not upstream and dependency["job"] not in taken:
                self.notes.append(
                    f"it depends on {original}, which is not here. Import that job too, or remove the "
                    "dependency, before you deploy."
                )

    def _timing(self, schedule: Record) -> dict[str, Any]:
        kind, cron = schedule.text("type").strip().upper(), schedule.record("cron")
        try:
            if kind == "CRON":
                return {
                    "schedule": schedule_of(cron, self.notes),
                    "depends_on": dependencies_of(cron),
                    "depends_on_past": cron.flag("dependPrePeriod") or None,
                }
            if kind not in {"EXECUTE_ONCE", ""}:
                raise InvalidInput(f"{kind} schedules have no counterpart; see `wait_for` for files.")
        except InvalidInput as error:
            self.notes.append(f"it has no schedule or dependencies here, and runs on request only: {error}")
        return {}

    def _nodes(self, nodes: list[Record]) -> list[dict[str, Any]]:
        parents = {node.text("name").strip(): node.texts("preNodeName") for node in nodes}
        if not nodes or len(parents) < len(nodes):
            raise InvalidInput("two of its nodes have the same name." if nodes else "it has no nodes.")
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            raise InvalidInput(f"its nodes form a cycle: {' -> '.join(error.args[1])}.") from None
        unique = Names()
        names = {original: unique.claim(original, "node") for original in parents}
        return [self._node(node, names) for node in nodes]

    def _node(self, node: Record, names: Mapping[str, str]) -> dict[str, Any]:
        original, parents = node.text("name").strip(), node.texts("preNodeName")
        place = {"name": names[original], "after": [names[parent] for parent in parents if parent in names]}
        try:
            if missing := [parent for parent in parents if parent not in names]:
                raise InvalidInput(f'it follows "{missing[0]}", which is not a node of the job.')
            if conditions := [
                c.text("expression") for c in node.records("conditions") if c.text("expression")
            ]:
                raise InvalidInput(f"it has the branch condition {conditions[0]}. Write that as `when`.")
            stem = f"scripts/{self.name}/{names[original]}"
            action = Action(node.pairs("properties"), self._parameters, self._scripts, stem, self.files)
            fields = action.translate(node.text("type").strip()) | _failure_handling(node)
        except InvalidInput as error:
            self.notes.append(f"node {original} will fail until you rewrite it: {error}")
            # Without its own policy: under `ignore`, the job would pass for a success.
            message = f"This node was not carried over from DataArts: {error}"
            return place | {"run": f"printf '%s\\n' {shlex.quote(message)} >&2\nexit 1"}
        if unused := [key for key, value in action.properties.items() if value.strip()]:
            self.notes.append(f"node {original}: these properties were left out: {', '.join(unused)}.")
        return place | fields


def _failure_handling(node: Record) -> dict[str, Any]:
    retries, seconds, minutes = map(node.number, ("retryTimes", "retryInterval", "maxExecutionTime"))
    return {
        "retries": retries or None,
        "retry_delay": f"{seconds}s" if retries and seconds is not None else None,
        "timeout": f"{minutes}m" if minutes else None,
        "on_failure": node.choice("failPolicy", FAIL_POLICIES),
    }


def _steps(drafts: list[_Draft]) -> list[str]:
    nodes = [node for draft in drafts for node in draft.fields["nodes"]]
    connections = sorted({node["sql"]["connection"] for node in nodes if "sql" in node})
    scheduled = [draft.name for draft in drafts if "schedule" in draft.fields]
    steps = [
        "Read the notes, and the new files in jobs/ and scripts/. Scripts will run on the engine's host.",
        connections and f"Add these to `connections` in batchdeck.yaml: {', '.join(connections)}.",
        "Run `batchdeck deploy`. The jobs arrive stopped.",
        "Try a job with `batchdeck run JOB --wait`. This really runs its nodes.",
        scheduled and "Stop the jobs' scheduling in DataArts Factory, so that nothing runs twice.",
        scheduled and f"With `batchdeck serve` running: batchdeck job start {' '.join(scheduled)}",
    ]
    return [step for step in steps if isinstance(step, str)]
