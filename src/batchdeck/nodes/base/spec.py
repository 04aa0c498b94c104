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
    params: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)  # names; the values are in the environment
    committed: list[str] = field(default_factory=list)  # digests of what earlier tries committed
    progress: Path | None = None  # where this try lists the digests of committed statements, or reports parts
    type: str = ""
    shell: str = ""  # with its flags
    given: list[str] = field(default_factory=list)  # this and the next three are as in `Launch`
    own_files: list[str] = field(default_factory=list)
    param_types: dict[str, str] = field(default_factory=dict)
    other_secrets: list[str] = field(default_factory=list)
    parts: Assignment = field(default_factory=Assignment)  # for a type that reports them

    def write(self, path: Path) -> None:
        fields = vars(self) | {"parts": vars(self.parts)}
        path.write_text(json.dumps(fields, default=str), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> Self:
        fields = json.loads(path.read_bytes())
        fields["home"] = Path(fields["home"])
        if fields.get("progress"):
            fields["progress"] = Path(fields["progress"])
        fields["parts"] = Assignment(**fields.get("parts", {}))
        return cls(**fields)
