"""A job under review, with what its checks need to know of the rest of the home."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple

from batchdeck.home.paths import Home
from batchdeck.model.definitions import Job, Node
from batchdeck.model.graphs import reachable
from batchdeck.model.intervals import DATE_VARIABLES
from batchdeck.model.item_lists import ITEM
from batchdeck.model.locations import FILE_VARIABLE
from batchdeck.model.records import record
from batchdeck.model.settings import Settings
from batchdeck.model.triggers import FileTrigger
from batchdeck.parsing.documents import Document
from batchdeck.parsing.fields import as_list
from batchdeck.parsing.problems import Problem
from batchdeck.waits.registry import node_of

_OPENS_A_BLOCK = re.compile(r":\s+\|[-+0-9]*\s*(#.*)?$")


class EnvEntry(NamedTuple):
    name: str
    value: str
    location: list[str | int]
    node: Node | None  # None for the job's own


@record
class Surroundings:
    home: Home
    settings: Settings
    jobs: Mapping[str, Job]  # those whose files are valid
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)  # those of secrets.env
    found_programs: dict[tuple[str, str | None], str | None] = field(default_factory=dict)
    """Where a program lies, by its name and the PATH that was searched."""

    def has_secret(self, name: str) -> bool:
        return name in self.secrets or name in os.environ

    @cached_property
    def callers(self) -> dict[str, list[str]]:
        """Return, for each job, the jobs that run it as a subjob."""
        callers: dict[str, list[str]] = {}
        for job in self.jobs.values():
            for subjob in job.subjobs:
                callers.setdefault(subjob, []).append(job.name)
        return callers


@record
class Subject:
    job: Job
    document: Document
    surroundings: Surroundings

    @cached_property
    def params(self) -> set[str]:
        """Return the names of its own parameters, of those that it inherits as a subjob, and of its dates."""
        callers = reachable([self.job.name], lambda name: self.surroundings.callers.get(name, ()))
        jobs = [self.surroundings.jobs[caller] for caller in callers]
        inherited = {name for job in jobs for name in job.params}
        if any(node.for_each is not None for job in jobs for node in job.graph.subjob_nodes):
            inherited.add(ITEM)
        if any(isinstance(job.trigger, FileTrigger) for job in (self.job, *jobs)):
            inherited.add(FILE_VARIABLE)
        return {*self.job.params, *inherited, *DATE_VARIABLES}

    def params_of(self, node: Node) -> set[str]:
        """Return the names of the parameters that one of its nodes gets."""
        if node.for_each is None:
            return self.params
        return self.params | {ITEM}

    @cached_property
    def variables(self) -> set[str]:
        """Return the names that the files put in its nodes' environment."""
        return {*self.params, *self.job.env, *self.job.secrets, *self.surroundings.settings.pass_env}

    def variables_of(self, node: Node) -> set[str]:
        return {*self.variables, *self.params_of(node), *node.env, *node.secrets}

    def env_entries(self) -> Iterator[EnvEntry]:
        """Yield what the job's `env` sets, and what those of its nodes do."""
        for name, value in self.job.env.items():
            yield EnvEntry(name, value, ["env", name], None)
        for index, node in enumerate(self.job.nodes):
            for name, value in node.env.items():
                yield EnvEntry(name, value, ["nodes", index, "env", name], node)

    def problem(self, node: Node, keys: list[str], message: str, line_in_text: int = 1) -> Problem:
        """Place the message at these keys of the node, and within a `|` block at the line of its text."""
        location: list[str | int] = [*self._location_of(node, keys), *keys]
        problem = self.document.problem(location, message)
        text = self.document.writer_of(location).text
        if _OPENS_A_BLOCK.search(text.split("\n")[problem.line - 1]):
            return replace(problem, line=problem.line + line_in_text)
        return problem

    def _location_of(self, node: Node, keys: list[str]) -> list[str | int]:
        """Return where the node has these keys from: its own entry, or the top of the job."""
        for position, wait in enumerate(self.job.wait_for):
            if node_of(wait) == node:
                return ["wait_for", position]
        data = self.document.data
        if not data.get("nodes"):
            return []
        index = self.job.nodes.index(node)
        if keys and keys[0] in data and keys[0] not in as_list(data["nodes"])[index]:
            return []
        return ["nodes", index]
