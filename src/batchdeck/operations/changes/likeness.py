"""How alike two job definitions are, whatever their names."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from batchdeck.jobfiles.importers.origins import origin_in
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.renames import names_in, renamed_definition
from batchdeck.nodes.contents import scripts_of


class Lookalikes:
    """Finds the jobs with a given essence.

    That is slow to work out, so it narrows them down by schedule, then by outline, and only when it is asked.
    """

    def __init__(self, definitions: Mapping[str, Job]) -> None:
        self._by_schedule: dict[Hashable, dict[str, Job]] = defaultdict(dict)
        self._by_outline: dict[Hashable, dict[str, Job]] = defaultdict(dict)
        self._by_essence: dict[str, list[str]] = defaultdict(list)
        for name, job in definitions.items():
            self._by_schedule[job.schedule][name] = job

    def of(self, job: Job) -> list[str]:
        for name, other in self._by_schedule.pop(job.schedule, {}).items():
            self._by_outline[outline_of(other)][name] = other
        for name, other in self._by_outline.pop(outline_of(job), {}).items():
            self._by_essence[essence_of(other)].append(name)
        return self._by_essence.get(essence_of(job), [])


def essence_of(job: Job) -> str:
    """Return a text that is equal for definitions that differ only in the job's name and its shell.

    The default shell has changed since format 0001, so the same file may give another one today.
    """
    nameless = renamed_definition(job, {job.name: ""})
    nodes = tuple(replace(node, shell="") for node in nameless.nodes)
    return json.dumps(replace(nameless, nodes=nodes).to_json(), sort_keys=True)


def outline_of(job: Job) -> Hashable:
    """Return something quick to work out that is equal wherever the essence is."""
    settings = (job.schedule, job.owner, job.priority, job.resource_group, job.tags)
    values = (frozenset(job.params.items()), frozenset(job.env.items()))
    return work_of(job), settings, values, frozenset(names_in(job) - {job.name})


def work_of(job: Job) -> frozenset[str]:
    return frozenset(node.work for node in job.nodes)


def traits_of(file: JobFile) -> Iterator[Hashable]:
    """Yield what an edited job is likely to keep, and an unrelated one unlikely to share."""
    job = file.job
    yield "file", file.path
    yield "work", work_of(job)
    yield from (("script", script.path) for script in scripts_of(job))
    if len(job.nodes) > 1:
        yield "nodes", frozenset(job.graph.by_name), job.schedule
    if job.description:
        yield "description", job.description
    if origin := origin_in(file.text):
        yield "import", origin
