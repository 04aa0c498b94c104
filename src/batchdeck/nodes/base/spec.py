"""What the engine tells a type of node about one try."""

import json
from dataclasses import field
from pathlib import Path
from typing import Any, Self

from batchdeck.model.part_assignments import Assignment
from batchdeck.model.records import record


@record
class Spec:
    home: Path
    config: dict[str, Any]
    params: dict[str, str]
    secrets: list[str]  # names; the values are in the environment
    committed: list[str]  # digests of the statements that earlier tries committed
    progress: Path | None  # where this try lists the digests of committed statements, or reports parts
    type: str = ""
    shell: str = ""  # with its flags
    given: list[str] = field(default_factory=list)  # as in `Launch`
    own_files: list[str] = field(default_factory=list)
    param_types: dict[str, str] = field(default_factory=dict)
    other_secrets: list[str] = field(default_factory=list)  # as in `Launch`
    parts: Assignment = field(default_factory=Assignment)  # for a type that reports them

    def write(self, path: Path) -> None:
        fields = vars(self) | {"parts": vars(self.parts)}
        path.write_text(json.dumps(fields, default=str), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Self:
        fields = json.loads(path.read_bytes())
        progress = None
        if fields.get("progress"):
            progress = Path(fields["progress"])
        return cls(
            home=Path(fields["home"]),
            config=fields["config"],
            params=fields.get("params") or {},
            secrets=fields.get("secrets") or [],
            other_secrets=fields.get("other_secrets") or [],
            committed=fields.get("committed") or [],
            progress=progress,
            type=fields.get("type", ""),
            shell=fields.get("shell", ""),
            given=fields.get("given") or [],
            own_files=fields.get("own_files") or [],
            param_types=fields.get("param_types") or {},
            parts=Assignment(**fields.get("parts", {})),
        )
