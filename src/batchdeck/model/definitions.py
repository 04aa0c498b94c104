"""A job as deployed: complete, checked and never changed. A version stores one as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from batchdeck.model.expressions import evaluate_all
from batchdeck.model.graphs import reachable
from batchdeck.model.inheritance import Inherited
from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.node_types import TYPES_THAT_REPORT_PARTS, NodeType
from batchdeck.model.params import ParamRule, spelled
from batchdeck.model.parts import is_part, part_name, written_name
from batchdeck.model.policies import Match, OnNodeFailure, OnUpstreamFailure, Overlap, RerunPolicy, RunIf
from batchdeck.model.records import record
from batchdeck.model.schedules import Schedule
from batchdeck.model.triggers import AfterTrigger, Trigger, trigger_from_json
from batchdeck.model.waits import Wait, waits_from_json, waits_to_json
from batchdeck.model.words import Word


class RetryCause(Word):
    """The words that `retry_on` takes beside exit codes."""

    ERROR = "error"  # any failure but a timeout
    TIMEOUT = "timeout"


@record
class Dependency:
    job: str
    match: Match = Match.AUTO
    offset: int = 0
    on_failure: OnUpstreamFailure = OnUpstreamFailure.WAIT
    node: str = ""  # the only node that must succeed, if not the whole job

    @property
    def target(self) -> str:
        """Return the job, with the node if it names one."""
        return f"{self.job} (node {self.node})" if self.node else self.job

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Dependency":
        on_failure = OnUpstreamFailure(data["on_failure"])
        return cls(data["job"], Match(data["match"]), data["offset"], on_failure, data.get("node", ""))


@record
class Node:
    name: str
    type: NodeType
    config: Mapping[str, Any] = field(default_factory=dict)  # the type's own keys, with `file:` read in
    after: tuple[str, ...] = ()
    when: str | None = None
    shell: str = ""  # with its flags; empty if it has neither `run` nor `when`
    retries: int = 0
    retry_delay: int = 30_000  # before the first retry
    later_retry_delays: tuple[int, ...] = ()  # before the second and so on; the last delay repeats
    retry_on: tuple[int | RetryCause, ...] = ()  # exit codes and causes; empty means any failure
    timeout: int | None = None
    on_failure: OnNodeFailure = OnNodeFailure.FAIL
    run_if: RunIf = RunIf.SUCCESS
    teardown_of: tuple[str, ...] = ()  # its set-ups, which are in `after` too
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    resource_group: str | None = None  # in place of its instance's
    env: Mapping[str, str] = field(default_factory=dict)  # on top of its job's
    secrets: tuple[str, ...] = ()  # beside its job's
    for_each: tuple[str, ...] | str | None = None  # its items, or the name of the value that lists them
    parallel: int | None = None  # how many of its items run at once

    @property
    def needs_process(self) -> bool:
        """Say whether it runs as a try. The scheduler itself does a noop or a subjob, but not a `when`."""
        return self.type not in (NodeType.NOOP, NodeType.SUBJOB) or self.when is not None

    def delay_before_retry(self, earlier_retries: int) -> int:
        delays = (self.retry_delay, *self.later_retry_delays)
        return delays[min(earlier_retries, len(delays) - 1)]

    @property
    def reports_parts(self) -> bool:
        """Say whether its one try reports parts, which have no tries of their own."""
        return self.type in TYPES_THAT_REPORT_PARTS and not is_part(self.name)

    @property
    def is_reported(self) -> bool:
        """Say whether it is such a part."""
        return self.type in TYPES_THAT_REPORT_PARTS and is_part(self.name)

    @property
    def may_have_parts(self) -> bool:
        return self.for_each is not None or self.reports_parts

    def part(self, name: str) -> "Node":
        """Return the node of one of its parts, which does the same work by the same policies."""
        return replace(self, name=name, after=(), for_each=None, parallel=None)

    @property
    def outlasts_failure(self) -> bool:
        """Say whether it can run after a node before it has failed."""
        return bool(self.teardown_of) or self.run_if != RunIf.SUCCESS

    @property
    def work(self) -> str:
        """Return a text that is equal for nodes that do the same, whatever their names and policies."""
        return json.dumps([self.type, self.config, self.when], sort_keys=True)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Node":
        fields = lists_as_tuples(data)
        fields["type"] = NodeType(data["type"])
        fields["on_failure"] = OnNodeFailure(data["on_failure"])
        fields["run_if"] = RunIf(data.get("run_if", RunIf.SUCCESS))
        causes = data["retry_on"]
        fields["retry_on"] = tuple(cause if isinstance(cause, int) else RetryCause(cause) for cause in causes)
        return cls(**fields)


@record
class NodeGraph:
    """Nodes, and the order among them that their `after` gives.

    The graph of a run may also have *parts*, which were found beneath a written node at run time. A part
    has no edges of its own: it comes after and before whatever its node does.
    """

    nodes: tuple[Node, ...]
    parts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by node: each part's name and key
    grown_from: "NodeGraph | None" = None

    @property
    def written(self) -> "NodeGraph":
        """Return the graph without parts."""
        return self.grown_from or self

    @cached_property
    def may_have_parts(self) -> bool:
        return any(node.may_have_parts for node in self.nodes)

    def with_parts(self, keys_by_node: Mapping[str, Sequence[str]]) -> "NodeGraph":
        """Return the written graph with these parts, each behind its node."""
        written = self.written
        if not keys_by_node:
            return written
        nodes, parts = [], {}
        for node in written.nodes:
            nodes.append(node)
            keys = keys_by_node.get(node.name)
            if keys is None or not node.may_have_parts:
                continue
            known = {key: name for name, key in self.parts.get(node.name, {}).items()}  # not made again
            parts[node.name] = {known.get(key) or part_name(node.name, key): key for key in keys}
            nodes += [self.by_name.get(name) or node.part(name) for name in parts[node.name]]
        return NodeGraph(tuple(nodes), parts, written)

    def key_of(self, name: str) -> str | None:
        """Return what a part stands for, such as its item. A written node has no key."""
        return self.parts.get(written_name(name), {}).get(name)

    @cached_property
    def by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def roots(self) -> list[str]:
        return [node.name for node in self.nodes if not node.after and not is_part(node.name)]

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {node.name: [] for node in self.nodes}
        for node in self.nodes:
            for parent in node.after:
                children[parent].append(node.name)
        return children

    @cached_property
    def needs_resources(self) -> bool:
        return any(node.needs_process for node in self.nodes)

    @cached_property
    def has_own_groups(self) -> bool:
        """Say whether any node names a resource group of its own."""
        return any(node.resource_group for node in self.nodes)

    @cached_property
    def names_by_group(self) -> dict[str | None, set[str]]:
        """Return the nodes by the resource group that they name."""
        names: dict[str | None, set[str]] = {}
        for node in self.nodes:
            names.setdefault(node.resource_group, set()).add(node.name)
        return names

    @cached_property
    def subjob_nodes(self) -> list[Node]:
        return [node for node in self.nodes if node.type == NodeType.SUBJOB]

    @cached_property
    def teardowns(self) -> list[Node]:
        return [node for node in self.nodes if node.teardown_of]

    @cached_property
    def teardown_names(self) -> set[str]:
        return {node.name for node in self.teardowns}

    @property
    def may_tear_down(self) -> bool:
        """Say whether it has a teardown, or a subjob that might."""
        return bool(self.teardowns or self.subjob_nodes)

    @cached_property
    def outlasting_failure(self) -> set[str]:
        """Return the names of the teardowns, and of the nodes that `run_if` lets run after a failure."""
        return {node.name for node in self.nodes if node.outlasts_failure}

    def ancestors(self, name: str) -> set[str]:
        return reachable([written_name(name)], lambda key: self.by_name[key].after)

    def nodes_before(self, name: str) -> set[str]:
        """Return the ancestors without the node itself, or none if the graph has no such node."""
        if written_name(name) not in self.by_name:
            return set()
        return self.ancestors(name) - {written_name(name)}

    def descendants(self, name: str) -> set[str]:
        return reachable([written_name(name)], self.children.__getitem__)


@record
class Job:
    name: str
    nodes: tuple[Node, ...]
    zone: str = "UTC"
    description: str = ""
    project: str = "default"
    workflow: str = "default"
    owner: str = ""
    tags: tuple[str, ...] = ()
    runbook: str = ""
    schedule: Schedule | None = None
    trigger: Trigger | None = None
    autostart: bool = True
    depends_on: tuple[Dependency, ...] = ()
    depends_on_past: bool = False
    overlap: Overlap = Overlap.QUEUE
    max_active: int = 5
    max_runtime: int | None = None
    priority: int = 5
    resource_group: str = "default"
    confirm: bool = False
    dry_run: bool = False
    rerun: RerunPolicy = RerunPolicy.ALWAYS
    wait_for: tuple[Wait, ...] = ()
    params: Mapping[str, str] = field(default_factory=dict)  # the defaults; empty for one that has none
    param_rules: Mapping[str, ParamRule] = field(default_factory=dict)  # for those that are not plain text
    env: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    workdir: str = "."
    lock: tuple[str, ...] = ()

    @cached_property
    def graph(self) -> NodeGraph:
        """Return the nodes as they are written. For those of an instance, ask `Tx.graph_of`."""
        return NodeGraph(self.nodes)

    @property
    def subjobs(self) -> list[str]:
        """Return the names of the jobs that its nodes run."""
        return [node.config["job"] for node in self.graph.subjob_nodes]

    @property
    def sources(self) -> tuple[str, ...]:
        """Return the names of the jobs that its `after` trigger follows."""
        return self.trigger.after if isinstance(self.trigger, AfterTrigger) else ()

    @property
    def same_cycle_upstream(self) -> list[str]:
        """Return the names of the jobs that it depends on without an offset."""
        return [dependency.job for dependency in self.depends_on if not dependency.offset]

    @property
    def upstream_jobs(self) -> list[str]:
        """Return the names of the jobs whose outputs it gets. One may be named more than once."""
        return [*(dependency.job for dependency in self.depends_on), *self.sources]

    def params_for(
        self, slot: int, day: date, zone: str, overrides: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """Return the values of its parameters for a slot, each in the spelling of its type."""
        values = evaluate_all(self.params, slot, day, zone)
        values.update(overrides or {})
        return spelled(self.param_rules, values)

    @property
    def resource_groups(self) -> list[str]:
        """Return its own group, and those that its nodes name."""
        of_nodes = (node.resource_group for node in self.nodes if node.resource_group)
        return list(dict.fromkeys([self.resource_group, *of_nodes]))

    @cached_property
    def all_secrets(self) -> list[str]:
        """Return its own secrets, and those of its nodes."""
        of_nodes = (secret for node in self.nodes for secret in node.secrets)
        return list(dict.fromkeys([*self.secrets, *of_nodes]))

    def secrets_given_to(self, node: Node) -> tuple[str, ...]:
        """Return the secrets in a node's environment. Its own `env` hides a secret of the job."""
        inherited = [secret for secret in self.secrets if secret not in node.env]
        return tuple(dict.fromkeys([*inherited, *node.secrets]))

    def nodes_read_of(self, upstream: "Job") -> set[str]:
        """Return the written nodes of an upstream job whose outputs it gets.

        With `node`, those are that node and its ancestors. Whether any other has ended is a matter of luck.
        """
        named = {
            written_name(dependency.node) for dependency in self.depends_on if dependency.job == upstream.name
        }
        if not named or not named <= upstream.graph.by_name.keys():  # it waits for the whole instance
            return set(upstream.graph.by_name)
        return named.union(*map(upstream.graph.ancestors, named))

    def is_dry_run(self, *, off_day: bool) -> bool:
        """Say whether an instance of this job succeeds without running its nodes."""
        return off_day or self.dry_run

    def to_json(self) -> dict[str, Any]:
        data = asdict(self)
        data["wait_for"] = waits_to_json(self.wait_for)
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Job":
        fields = lists_as_tuples(data)
        fields["nodes"] = tuple(map(Node.from_json, data["nodes"]))
        fields["depends_on"] = tuple(map(Dependency.from_json, data["depends_on"]))
        fields["overlap"] = Overlap(data["overlap"])
        fields["rerun"] = RerunPolicy(data["rerun"])
        rules = data.get("param_rules", {})
        fields["param_rules"] = {name: ParamRule.from_json(rule) for name, rule in rules.items()}
        if data["schedule"]:
            fields["schedule"] = Schedule.from_json(data["schedule"])
        if data.get("trigger"):
            fields["trigger"] = trigger_from_json(data["trigger"])
        fields["wait_for"] = waits_from_json(data["wait_for"])
        return cls(**fields)


@record
class JobFile:
    """A job with the file that it came from."""

    job: Job
    path: str
    text: str
    renamed_from: str | None = None  # as the file says it: a job's name, or `none`
    inherited: tuple[Inherited, ...] = ()
