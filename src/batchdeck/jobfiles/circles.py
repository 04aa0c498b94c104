"""Finding circles: among nodes, among jobs, among their locks, and among their slots.

networkx is slow to import, so it is asked only about a graph that is known to have a circle.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from batchdeck.model.definitions import Job
from batchdeck.model.locks import NestedWait
from batchdeck.model.matching import needed_slots
from batchdeck.model.slots import Timetable
from batchdeck.model.times import DAY

if TYPE_CHECKING:
    from networkx import DiGraph

K = TypeVar("K", bound=str | tuple[str | int, ...])
_SAMPLED_DAYS = 70
_SAMPLED_SLOTS = 3_000


class JobSlot(NamedTuple):
    job: str
    at: int


class _SlotRange(NamedTuple):
    """Stands between a slot and all that it needs of one job.

    That keeps the graph small where a day of minutes depends on a day of minutes.
    """

    job: str
    first: int
    last: int


_Step = JobSlot | _SlotRange


def circles_in(edges: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Return one closed path through each group of names that lead to each other, from its first name."""
    return [_circle(component) for component in _cyclic_components(edges)]


def trigger_circles(jobs: Mapping[str, Job]) -> list[list[str]]:
    """Return closed paths, each from a job whose trigger follows a job that waits for it.

    A subjob and its caller wait for each other: one to start, and the other to end. Those are separate
    ways through the graph, or two jobs that call the same subjob would seem to wait for each other.
    """
    if not any(job.sources for job in jobs.values()):
        return []
    waits_for: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for name, job in jobs.items():
        waits_for[name, "end"] = [(name, "start"), (name, "subjobs"), (name, "callers")]
        waits_for[name, "start"] = [(other, "end") for other in (*job.same_cycle_upstream, *job.sources)]
        for subjob in job.subjobs:
            waits_for[name, "subjobs"] += [(subjob, "start"), (subjob, "subjobs")]
            waits_for[subjob, "callers"] += [(name, "start"), (name, "callers")]
    circles = []
    for component in _cyclic_components(waits_for):
        links = ((name, source) for name in sorted(jobs) for source in jobs[name].sources)
        for name, source in links:
            if component.has_edge((name, "start"), (source, "end")):
                path = _shortest_path(component, (source, "end"), (name, "start"))
                names = [step for step, _ in path]
                circles.append([name, *(step for step, _ in groupby(names))])
                break
    return circles


def wait_circles(waits: Iterable[NestedWait]) -> list[list[NestedWait]]:
    """Return circles in which each wants what the next one holds. Of equal waits, the last is named."""
    by_things = {(wait.held, wait.wanted): wait for wait in waits}
    wanted_with: dict[str, list[str]] = {}
    for held, wanted in by_things:
        wanted_with.setdefault(held, []).append(wanted)
    return [[by_things[pair] for pair in pairwise(circle)] for circle in circles_in(wanted_with)]


def slot_circles(jobs: Mapping[str, Job], now: int) -> list[list[JobSlot]]:
    """Return closed paths of slots that would wait for each other.

    Jobs may form a circle through an offset. This samples their coming slots to see if those do too.
    """
    upstream = {name: [dependency.job for dependency in job.depends_on] for name, job in jobs.items()}
    circles = []
    for names in _cyclic_components(upstream):
        components = _cyclic_components(_slot_graph({name: jobs[name] for name in names}, now))
        if components:
            steps = _circle(components[0])[:-1]
            slots = [step for step in steps if isinstance(step, JobSlot)]
            circles.append([*slots, slots[0]])
    return circles


def _has_circle(edges: Mapping[K, Sequence[K]]) -> bool:
    try:
        TopologicalSorter({key: others for key, others in edges.items() if others}).prepare()
    except CycleError:
        return True
    return False


def _cyclic_components(edges: Mapping[K, Sequence[K]]) -> "list[DiGraph[K]]":
    if not _has_circle(edges):
        return []
    from networkx import DiGraph, strongly_connected_components

    graph: DiGraph[K] = DiGraph((key, other) for key, others in edges.items() for other in others)
    return [
        graph.subgraph(component)
        for component in strongly_connected_components(graph)
        if len(component) > 1 or any(graph.has_edge(key, key) for key in component)
    ]


def _circle(graph: "DiGraph[K]") -> list[K]:
    """Return a path that ends where it starts, and is the same one each time."""
    from networkx import find_cycle

    steps = [edge[0] for edge in find_cycle(graph, min(graph))]
    return [*steps, steps[0]]


def _shortest_path(graph: "DiGraph[K]", start: K, end: K) -> list[K]:
    from networkx import shortest_path

    return shortest_path(graph, start, end)


def _slot_graph(jobs: Mapping[str, Job], now: int) -> dict[_Step, list[_Step]]:
    """Return a graph in which the coming slots of these jobs lead to the slots that they need."""
    timetables = {name: Timetable.of(job.schedule.rhythm) for name, job in jobs.items() if job.schedule}
    needs: dict[_Step, list[_Step]] = defaultdict(list)
    for name, timetable in timetables.items():
        dependencies = [dependency for dependency in jobs[name].depends_on if dependency.job in timetables]
        for slot in islice(timetable.between(now, now + _SAMPLED_DAYS * DAY), _SAMPLED_SLOTS):
            dependant = JobSlot(name, slot.at)
            if jobs[name].depends_on_past and not slot.off_day:
                previous = timetable.previous_real(slot.at)
                if previous:
                    needs[dependant].append(JobSlot(name, previous.at))
            for dependency in dependencies:
                needed = needed_slots(dependency, slot, timetable, timetables[dependency.job])
                if not needed:
                    continue
                slot_range = _SlotRange(dependency.job, needed[0].at, needed[-1].at)
                if slot_range not in needs:
                    needs[slot_range] = [JobSlot(dependency.job, other.at) for other in needed]
                needs[dependant].append(slot_range)
    return needs
