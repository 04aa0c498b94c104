"""The facets of a job's version: the (kind, value) pairs by which filters and look-ups find it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from batchdeck.model.datasets import READ_KEY, WRITE_KEY, Spelling
from batchdeck.model.definitions import Job, Node
from batchdeck.model.item_lists import ITEM
from batchdeck.model.policies import Match
from batchdeck.model.triggers import EventTrigger
from batchdeck.model.waits import Wait
from batchdeck.nodes.base.handler import Datasets
from batchdeck.nodes.contents import connections_of, datasets_of, scripts_of
from batchdeck.store.learnt import REPORTING_NODE
from batchdeck.store.problems import TEARDOWN
from batchdeck.waits.registry import FILE, node_of

Facet = tuple[str, str]


def facets_of(job: Job, home: Path) -> set[Facet]:
    spelling = Spelling(job.params, job.workdir, str(home))
    found = set(_of_the_whole_job(job))
    for wait in job.wait_for:
        found.update(_of_wait(wait, spelling))
    for node in job.nodes:
        found.update(_of_node(node, spelling))
    return found


def _of_the_whole_job(job: Job) -> Iterator[Facet]:
    yield from (("group", group) for group in job.resource_groups)
    yield from (("lock", lock) for lock in job.lock)
    yield from (("tag", tag) for tag in job.tags)
    yield from (("script", script.path) for script in scripts_of(job))
    yield from (("subjob", name) for name in job.subjobs)
    yield from (("source", name) for name in job.sources)
    if isinstance(job.trigger, EventTrigger):
        yield "event", job.trigger.event
    for dependency in job.depends_on:
        kind = "cross_upstream" if dependency.offset else "upstream"
        yield kind, dependency.job
        if dependency.node:
            yield "upstream_node", dependency.node
        if dependency.match == Match.WINDOW:
            yield "window_upstream", dependency.job


def _of_wait(wait: Wait, spelling: Spelling) -> Iterator[Facet]:
    if node := node_of(wait):
        yield from _used_by(node, spelling)
    else:
        from_home = replace(spelling, workdir=".")
        yield from ((READ_KEY, key) for key in from_home.file_keys(wait.config[FILE.key]))


def _of_node(node: Node, spelling: Spelling) -> Iterator[Facet]:
    yield from (("node", node.name), ("type", node.type.value))
    yield from _used_by(node, spelling)
    if node.teardown_of:
        yield TEARDOWN, node.name
    if node.reports_parts:
        yield REPORTING_NODE, node.name
    if isinstance(node.for_each, tuple):  # so that a hold on `orders` covers a node that writes ${item}
        found = datasets_of(node)
        for item in node.for_each:
            yield from _keys_of(node, found, replace(spelling, params={**spelling.params, ITEM: item}))


def _used_by(node: Node, spelling: Spelling) -> Iterator[Facet]:
    found = datasets_of(node)
    yield from (("connection", name) for name in connections_of(node))
    yield from (("reads", name) for name in (*node.inputs, *found.reads))
    yield from (("writes", name) for name in (*node.outputs, *found.writes))
    yield from _keys_of(node, found, spelling)


def _keys_of(node: Node, found: Datasets, spelling: Spelling) -> Iterator[Facet]:
    for kind, declared in ((READ_KEY, node.inputs), (WRITE_KEY, node.outputs)):
        yield from ((kind, key) for name in declared for key in spelling.declared_keys(name))
    for kind, places in ((READ_KEY, found.sources), (WRITE_KEY, found.targets)):
        for name, connection in places:
            keys = spelling.table_keys(name, connection) if connection else spelling.file_keys(name)
            yield from ((kind, key) for key in keys)
