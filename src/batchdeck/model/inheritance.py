"""What a job takes from the defaults above it, kept so that people can see where a value came from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from batchdeck.model.records import record


@record
class Inherited:
    """One value of a job that its own file does not give."""

    key: str  # like `owner`, or `params.day`
    value: str  # as YAML, on one line
    path: str
    line: int
    applies: bool = True  # false for `retries` that the job's guard keeps out

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @property
    def remark(self) -> str:
        if self.applies:
            return ""
        return "not applied, as the job has a `rerun` guard"

    def kept_out(self) -> "Inherited":
        return replace(self, applies=False)

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Inherited":
        return cls(**data)
