"""The settings as deployed."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, field
from typing import Any

from batchdeck.model.alerts import AlertRule
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.graphs import reachable
from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.records import record
from batchdeck.model.times import DAY, MINUTE

INHERITED_VARIABLES = ("PATH", "HOME", "USER", "LANG", "TMPDIR")  # by every node, beside `pass_env`


@record
class ResourceGroup:
    places: int = 16  # how many of its nodes run at once; people write it, and it is stored, as `slots`
    executor: str = "local"

    def to_json(self) -> dict[str, Any]:
        return {"slots": self.places, "executor": self.executor}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ResourceGroup":
        return cls(data["slots"], data["executor"])


@record
class Address:
    """A URL, or the name of the secret that holds it."""

    url: str | None = None
    secret: str | None = None
    was_url: bool = field(default=False, compare=False)  # the secret stands in for a URL that is forgotten


@record
class Retention:
    instances: int = 30 * DAY
    full_logs: int = 7 * DAY
    audit: int = 400 * DAY


@record
class Baseline:
    name: str
    jobs: tuple[str, ...]
    by: int  # minutes past the date's midnight
    margin: int = 0
    priority: int | None = None
    to: tuple[str, ...] = ()

    def rests_on(self, definition_of: Callable[[str], Job]) -> set[str]:
        """Return its jobs and their same-cycle ancestors."""
        return {*self.jobs, *reachable(self.jobs, lambda name: definition_of(name).same_cycle_upstream)}


@record
class Settings:
    timezone: str = "UTC"
    pass_env: tuple[str, ...] = ()
    resource_groups: Mapping[str, ResourceGroup] = field(default_factory=lambda: {"default": ResourceGroup()})
    broker: Address | None = None
    lease: int = 5 * MINUTE  # how long the tries of a worker run on while it cannot reach the store
    connections: Mapping[str, Address] = field(default_factory=dict)
    retention: Retention = Retention()
    export_dir: str = "exports"
    channels: Mapping[str, Address] = field(default_factory=dict)
    alerts: tuple[AlertRule, ...] = ()
    baselines: tuple[Baseline, ...] = ()

    def to_json(self) -> dict[str, Any]:
        groups = {name: group.to_json() for name, group in self.resource_groups.items()}
        return asdict(self) | {"resource_groups": groups}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Settings":
        parts: dict[str, Any] = {
            "resource_groups": {
                name: ResourceGroup.from_json(group) for name, group in data["resource_groups"].items()
            },
            "broker": data["broker"] and Address(**data["broker"]),
            "connections": {name: Address(**address) for name, address in data["connections"].items()},
            "retention": Retention(**data["retention"]),
            "channels": {name: Address(**address) for name, address in data["channels"].items()},
            "alerts": tuple(AlertRule.from_json(rule) for rule in data["alerts"]),
            "baselines": tuple(Baseline(**lists_as_tuples(baseline)) for baseline in data["baselines"]),
        }
        return cls(**lists_as_tuples(data) | parts)


@record
class Project:
    """Everything that one deploy stores."""

    settings: Settings
    jobs: Mapping[str, JobFile]
    warnings: tuple[str, ...] = ()
    fingerprint: str = ""
    has_settings_file: bool = False
    basis: str = ""  # a digest of the settings and defaults that its job files were read with


@record
class Validated:
    """Job files that an earlier reading found valid, with what it made of them."""

    basis: str = ""
    files: Mapping[str, JobFile] = field(default_factory=dict)  # by path
