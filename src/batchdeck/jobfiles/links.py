"""What can be wrong with the way that nodes and jobs refer to each other."""

from collections.abc import Iterator, Mapping

from batchdeck.jobfiles.circles import circles_in, slot_circles, trigger_circles, wait_circles
from batchdeck.jobfiles.unchecked import WrittenNode, same_cycle_upstream
from batchdeck.model.definitions import Dependency, Job
from batchdeck.model.item_names import flaw_of_item
from batchdeck.model.locks import deadlock_in_words, nested_waits
from batchdeck.model.parts import written_name
from batchdeck.model.text import first_few
from batchdeck.model.times import stamp
from batchdeck.parsing.documents import Document
from batchdeck.parsing.problems import Problem, suggestion_or

_MOST_STEPS_SHOWN = 8


def node_cycles(document: Document, nodes: Mapping[str, WrittenNode]) -> Iterator[Problem]:
    if not nodes:
        return
    for circle in circles_in({name: node.after for name, node in nodes.items()}):
        message = f"these nodes form a cycle: {_path(circle)}; remove one `after`."
        yield document.problem(["nodes", nodes[circle[0]].position, "after"], message)


def link_errors(jobs: Mapping[str, Job], documents: Mapping[str, Document], now: int) -> Iterator[Problem]:
    """Yield what is wrong between jobs. `jobs` holds the valid ones, and `documents` all."""
    yield from _unscheduled_upstream(jobs, documents)
    yield from _unknown_upstream_nodes(jobs, documents)
    yield from _subjob_cycles(jobs, documents)
    yield from _trigger_cycles(jobs, documents)
    yield from _deadlocks(jobs, documents)
    job_cycles = list(_job_cycles(jobs, documents))
    yield from job_cycles
    upstream = {dependency.job for job in jobs.values() for dependency in job.depends_on}
    if not job_cycles and upstream <= jobs.keys():
        yield from _slot_cycles(jobs, documents, now)


def _unscheduled_upstream(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    for name, job in jobs.items():
        for index, dependency in enumerate(job.depends_on):
            if dependency.job in jobs and not jobs[dependency.job].schedule:
                message = f"{dependency.job} has no schedule, so no slots to depend on; give it one."
                yield documents[name].problem(["depends_on", index], message)


def _unknown_upstream_nodes(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    for name, job in jobs.items():
        for index, dependency in enumerate(job.depends_on):
            if dependency.node and dependency.job in jobs:
                message = _flaw_of_node(dependency, jobs[dependency.job])
                if message:
                    yield documents[name].problem(["depends_on", index, "node"], message)


def _flaw_of_node(dependency: Dependency, upstream: Job) -> str | None:
    known = upstream.graph.by_name
    name = written_name(dependency.node)
    if name not in known:
        advice = suggestion_or(f"its nodes are {first_few(list(known), 8)}.", name, known)
        return f'{upstream.name} has no node "{name}"{advice}'
    if name == dependency.node:
        return None
    return flaw_of_item(upstream, dependency.node, params={})  # any run may replace a parameter


def _deadlocks(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    if not any(job.lock for job in jobs.values()):
        return
    for circle in wait_circles(nested_waits(jobs)):
        message = f"{deadlock_in_words(circle)}. Give these jobs the same `lock`."
        with_lock = next(step.job for step in circle if jobs[step.job].lock)
        yield documents[with_lock].problem(["lock"], message)


def _job_cycles(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    upstream = {}
    for name, document in documents.items():
        if name in jobs:
            upstream[name] = jobs[name].same_cycle_upstream
        else:
            upstream[name] = same_cycle_upstream(document)
    for circle in circles_in(upstream):
        message = f"these jobs form a cycle: {_path(circle)}; remove a dependency, or give one an offset."
        document = documents[circle[0]]
        if len(set(circle)) == 1 and document.writer_of(["depends_on"]) is not document:
            message = f"{circle[0]} would depend on itself; write `depends_on: []` in its file."
        yield document.problem(["depends_on"], message)


def _subjob_cycles(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    for circle in circles_in({name: job.subjobs for name, job in jobs.items()}):
        message = f"these jobs run each other as subjobs, in a cycle: {_path(circle)}; remove one."
        yield documents[circle[0]].problem(["nodes"], message)


def _trigger_cycles(jobs: Mapping[str, Job], documents: Mapping[str, Document]) -> Iterator[Problem]:
    for circle in trigger_circles(jobs):
        name, source = circle[:2]
        message = f"these jobs form a cycle: {_path(circle)}; remove {source} from `after`, or another link."
        if name == source:
            message = f"{name} would follow itself, in a cycle; remove it from `after`."
        yield documents[name].problem(["trigger", "after"], message)


def _slot_cycles(jobs: Mapping[str, Job], documents: Mapping[str, Document], now: int) -> Iterator[Problem]:
    for circle in slot_circles(jobs, now):
        steps = [f"{slot.job} {stamp(slot.at, jobs[slot.job].zone)}" for slot in circle]
        if len(steps) > _MOST_STEPS_SHOWN:
            steps = [*steps[:4], "...", *steps[-3:]]
        message = f"these slots form a cycle: {_path(steps)}; use a larger offset, or another `match`."
        yield documents[circle[0].job].problem(["depends_on"], message)


def _path(steps: list[str]) -> str:
    return " -> ".join(steps)
