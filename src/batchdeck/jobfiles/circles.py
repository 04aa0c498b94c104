"""Finding circles: among nodes, among jobs, and among the slots of jobs that depend on each other."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

import networkx as nx

from batchdeck.model.definitions import Job
from batchdeck.model.matching import needed_slots
from batchdeck.model.slots import Timetable
from batchdeck.model.times import DAY, stamp

K = TypeVar("K", bound=Hashable)
_SAMPLED_DAYS = 70
_SAMPLED_SLOTS = 3_000


def _graph(edges: Mapping[K, Iterable[K]]) -> "nx.DiGraph[K]":
    return nx.DiGraph((key, other) for key, others in edges.items() for other in others)


def _circle(graph: "nx.DiGraph[K]") -> list[K]:
    steps = [edge[0] for edge in nx.find_cycle(graph, min(graph, key=str))]
    return [*steps, steps[0]]


def _tangles(graph: "nx.DiGraph[K]") -> "list[nx.DiGraph[K]]":
    return [
        graph.subgraph(part)
        for part in nx.strongly_connected_components(graph)
        if len(part) > 1 or any(graph.has_edge(key, key) for key in part)
    ]


def circles_in(edges: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """One closed path for each tangle, starting from its first name."""
    return [_circle(tangle) for tangle in _tangles(_graph(edges))]


def slot_circles(jobs: Mapping[str, Job], now: int) -> list[list[tuple[str, str]]]:
    """Jobs may form a circle through an offset. This samples their coming slots to see if those do too."""
    links = {name: [dependency.job for dependency in job.depends_on] for name, job in jobs.items()}
    found = []
    for tangle in _tangles(_graph(links)):
        graph = _slot_graph({name: jobs[name] for name in tangle}, now)
        if knots := _tangles(graph):
            slots = [step for step in _circle(knots[0])[:-1] if len(step) == 2]
            found.append([(name, stamp(at, jobs[name].zone)) for name, at in (*slots, slots[0])])
    return found


def _slot_graph(jobs: Mapping[str, Job], now: int) -> "nx.DiGraph[Any]":
    timetables = {name: Timetable.of(job.schedule.rhythm) for name, job in jobs.items() if job.schedule}
    graph: nx.DiGraph[Any] = nx.DiGraph()
    for name, own in timetables.items():
        for slot in islice(own.between(now, now + _SAMPLED_DAYS * DAY), _SAMPLED_SLOTS):
            if jobs[name].depends_on_past and not slot.off_day and (previous := own.previous_real(slot.at)):
                graph.add_edge((name, slot.at), (name, previous.at))
            for dependency in jobs[name].depends_on:
                theirs = timetables.get(dependency.job)
                if theirs and (needed := needed_slots(dependency, slot, own, theirs)):
                    # Going through a node for the range keeps a day of minutes on a day of minutes small.
                    whole = (dependency.job, needed[0].at, needed[-1].at)
                    if whole not in graph:
                        graph.add_edges_from((whole, (dependency.job, other.at)) for other in needed)
                    graph.add_edge((name, slot.at), whole)
    return graph
