"""Deadlocks that no check of files can see, as they take the jobs of two deploys.

A run under way keeps its version but calls the new subjobs, and a revert mixes old jobs with later ones.
"""

from collections.abc import Iterator, Mapping

from batchdeck.diagnosis.names import names_of
from batchdeck.jobfiles.circles import wait_circles
from batchdeck.model.definitions import Job
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.instances import Instance
from batchdeck.model.locks import NestedWait, deadlock_in_words, nested_waits, waits_of_run
from batchdeck.model.nodes import NODE_SUCCESSFUL
from batchdeck.model.renames import renamed_definition
from batchdeck.scheduling.deployments import Deployment
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def refuse_deadlocks(tx: Tx, deployment: Deployment) -> None:
    jobs = {name: file.job for name, file in deployment.project.jobs.items()}
    of_files = list(nested_waits(jobs))
    of_runs = dict(_waits_of_outdated_runs(tx, deployment, jobs))
    circles = wait_circles([*of_runs, *of_files])
    if not circles:
        return
    runs = {of_runs[step].id: of_runs[step] for step in circles[0] if step not in of_files}
    advice = "Deploy files that give these jobs the same `lock`."
    if runs:
        names = names_of(tx, list(runs.values()))
        advice = f"A run keeps its version, so first let {names} end, or use `batchdeck stop`."
    raise BatchdeckError(f"Nothing was changed, as {deadlock_in_words(circles[0])}. {advice}")


def _waits_of_outdated_runs(
    tx: Tx, deployment: Deployment, jobs: Mapping[str, Job]
) -> Iterator[tuple[NestedWait, Instance]]:
    """Yield the waits that runs will bring about by a version which is then no longer their job's."""
    under_way = {run.id: run for run in instances.all_under_way(tx.db)}

    def version_of(run: Instance) -> Job:
        return renamed_definition(tx.definition(run), deployment.new_names)

    callers = [run for run in under_way.values() if tx.definition(run).subjobs]
    outdated = [run for run in callers if version_of(run) != jobs.get(version_of(run).name)]
    if not outdated:
        return
    callable_jobs = {**_jobs_without_file(tx, deployment), **jobs}
    for run in outdated:
        called = _subjobs_to_come(tx, run, version_of(run))
        for holder in _with_runs_above(run, under_way):
            for wait in waits_of_run(version_of(holder), called, callable_jobs):
                yield wait, run


def _jobs_without_file(tx: Tx, deployment: Deployment) -> dict[str, Job]:
    """Return the removed jobs, which an earlier version may still call."""
    return {
        name: renamed_definition(tx.definition(job), deployment.new_names)
        for name, job in deployment.before.items()
        if name not in deployment.project.jobs
    }


def _subjobs_to_come(tx: Tx, run: Instance, version: Job) -> set[str]:
    return {
        node.config["job"]
        for node in version.graph.subjob_nodes
        if tx.node_state(run, node.name).status not in NODE_SUCCESSFUL
    }


def _with_runs_above(run: Instance, under_way: Mapping[int, Instance]) -> Iterator[Instance]:
    yield run
    while run.parent_id and run.parent_id in under_way:
        run = under_way[run.parent_id]
        yield run
