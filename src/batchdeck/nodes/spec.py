"""What the engine tells a node's program."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class Spec:
    home: Path
    config: dict[str, Any]
    params: dict[str, str]
    secrets: list[str]  # names; the values are in the environment
    committed: list[str]  # digests of the statements that earlier tries committed
    progress: Path | None  # where this try lists the digests of committed statements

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
            committed=fields.get("committed") or [],
            progress=progress,
        )
