"""What a job file may say, and the definition that it makes."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, field_validator, model_validator

from batchdeck.jobfiles.node_schema import NodeSpec, Runnable
from batchdeck.jobfiles.wait_schema import WaitFor
from batchdeck.model.cron import parse_cron
from batchdeck.model.definitions import Calendar, Dependency, Job, Node, Rhythm, Schedule
from batchdeck.model.node_types import NodeType
from batchdeck.model.policies import Catchup, Match, OnUpstreamFailure, Overlap, RerunPolicy
from batchdeck.model.shells import shell_from_setting
from batchdeck.model.times import earliest, latest, parse_point
from batchdeck.parsing.fields import (
    Dated,
    Filled,
    Flag,
    JobName,
    Name,
    Priority,
    Section,
    Text,
    Texts,
    Variable,
    Variables,
    Zone,
    checked_text,
    member_of,
    naming,
    one_or_more,
    short_for,
    whole_number,
)
from batchdeck.parsing.problems import Mistake

MOST_NODES = 5_000
_ONE_NODE_KEYS = ("retries", "retry_delay", "retry_on", "timeout")

Point = Annotated[str, *checked_text(lambda text: parse_point(text, "UTC"))]


class ScheduleSpec(Section):
    cron: Annotated[str, *checked_text(parse_cron)]
    """Five fields: minute, hour, day of month, month, day of week."""
    timezone: Zone | None = None
    start: Point | None = None
    end: Point | None = None
    catchup: Annotated[Catchup, *member_of(Catchup)] = Catchup.ALL
    calendar: Annotated[Text, naming("calendar")] | None = None

    def build(self, zone: str, calendars: Mapping[str, Calendar]) -> Schedule:
        return Schedule(
            Rhythm(" ".join(self.cron.split()), zone, calendars.get(self.calendar or "")),
            start=earliest(parse_point(self.start, zone), zone) if self.start else None,
            end=latest(parse_point(self.end, zone), zone) if self.end else None,
            catchup=self.catchup,
        )

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        bounds = self.build(self.timezone or "UTC", {})
        if bounds.start and bounds.end and bounds.start > bounds.end:
            raise Mistake("end lies before start; swap them.", "end")
        return self


class DependencySpec(Section):
    job: JobName
    match: Annotated[Match, *member_of(Match)] = Match.AUTO
    offset: Annotated[int, *whole_number(0, 400)] = 0
    on_failure: Annotated[OnUpstreamFailure, *member_of(OnUpstreamFailure)] = OnUpstreamFailure.WAIT


def _is_a_fit_list(nodes: Any) -> Any:
    if isinstance(nodes, dict) and nodes and all(isinstance(value, dict) for value in nodes.values()):
        raise Mistake(f"write them as a list, each starting like `- name: {next(iter(nodes))}`.")
    if isinstance(nodes, list) and len(nodes) > MOST_NODES:
        raise Mistake(f"a job has at most {MOST_NODES:,} nodes, and this has {len(nodes):,}; split it.")
    return nodes


Upstream = Annotated[DependencySpec, short_for("job", DependencySpec)]


class JobSpec(Runnable):
    """A Batchdeck job."""

    name: Name | None = None
    """Default: the file's stem."""
    description: Text = ""
    project: Filled = "default"
    workflow: Filled = "default"
    owner: Text = ""
    tags: Texts = []
    runbook: Text = ""
    schedule: Annotated[ScheduleSpec, short_for("cron", ScheduleSpec)] | None = None
    """Without one, the job runs on request only."""
    autostart: Flag = True
    depends_on: Annotated[list[Upstream], one_or_more(Upstream)] = []
    depends_on_past: Flag = False
    overlap: Annotated[Overlap, *member_of(Overlap)] = Overlap.QUEUE
    max_active: Annotated[int, *whole_number(1, 100_000)] = 5
    priority: Priority = 5
    resource_group: Annotated[Text, naming("resource group")] = "default"
    confirm: Flag = False
    dry_run: Flag = False
    rerun: Annotated[RerunPolicy, *member_of(RerunPolicy)] = RerunPolicy.ALWAYS
    wait_for: WaitFor | None = None
    params: dict[Variable, Dated] = {}
    """Reach every node as environment variables. Values may hold date expressions."""
    env: dict[Variable, Text] = {}
    secrets: Variables = []
    workdir: Filled = "."
    nodes: Annotated[list[NodeSpec], one_or_more(NodeSpec), BeforeValidator(_is_a_fit_list)] = []

    @field_validator("nodes")
    @classmethod
    def _have_distinct_names(cls, nodes: list[NodeSpec]) -> list[NodeSpec]:
        places: dict[str, int] = {}
        for place, node in enumerate(nodes):
            if places.setdefault(node.name, place) != place:
                raise Mistake(f'two nodes are named "{node.name}"; rename one.', place, "name")
        return nodes

    @model_validator(mode="after")
    def _says_what_to_run(self) -> Self:
        if self.run and self.nodes:
            raise Mistake("a job has either `run` or `nodes`; move the command into a node.", "run")
        if not self.run and not self.nodes:
            raise Mistake("the job has nothing to run; add `run: COMMAND` or a list of `nodes`.")
        for key in _ONE_NODE_KEYS:
            if self.nodes and key in self.model_fields_set:
                raise Mistake(f"{key} stands at the top only beside `run`; move it into the nodes.", key)
        for key in ("depends_on", "depends_on_past"):
            if getattr(self, key) and not self.schedule:
                raise Mistake(f"{key} matches slots, and this job has none; add a schedule.", key)
        return self

    def build(self, name: str, default_zone: str, calendars: Mapping[str, Calendar]) -> Job:
        zone = (self.schedule and self.schedule.timezone) or default_zone
        main = Node(
            "main",
            NodeType.SHELL,
            {"run": self.run},
            shell=shell_from_setting(self.shell).command,
            retries=self.retries,
            retry_delay=self.retry_delay,
            retry_on=tuple(self.retry_on),
            timeout=self.timeout,
        )
        built: dict[str, Any] = {
            "name": name,
            "zone": zone,
            "nodes": tuple(node.build(self.shell) for node in self.nodes) or (main,),
            "schedule": self.schedule and self.schedule.build(zone, calendars),
            "depends_on": tuple(dict.fromkeys(Dependency(**vars(one)) for one in self.depends_on)),
            "tags": tuple(self.tags),
            "secrets": tuple(self.secrets),
        }
        as_written = {key: value for key, value in vars(self).items() if key not in Runnable.model_fields}
        return Job(**as_written | built)


def json_schema() -> dict[str, Any]:
    schema = JobSpec.model_json_schema() | {"title": "Batchdeck job"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
