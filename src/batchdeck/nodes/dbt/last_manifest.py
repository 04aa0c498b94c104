"""What a node is expected to read and write, by the manifest that an earlier dbt has left."""

import json
import os
from pathlib import Path

from batchdeck.model.part_reports import PartReport
from batchdeck.model.placeholders import names_in
from batchdeck.nodes.base.handler import Config
from batchdeck.nodes.dbt.arguments import Invocation
from batchdeck.nodes.dbt.artifacts import target_folder
from batchdeck.nodes.dbt.forecast import forecast
from batchdeck.nodes.dbt.manifest import Manifest


def expected_parts(config: Config, home: Path) -> list[PartReport]:
    """Return none if it takes a run to tell."""
    select, exclude = " ".join(config["select"]), " ".join(config["exclude"])
    if any(map(names_in, (config["project"], config["command"], select, exclude))):
        return []
    project = home / os.path.expanduser(config["project"])
    invocation = Invocation(config["bin"], project, config["command"], select.split(), exclude.split())
    try:
        manifest = Manifest(json.loads((target_folder(project) / "manifest.json").read_bytes()))
        selected = manifest.keys.keys() & (forecast(invocation, manifest) or ())
        return [_described(manifest, unique_id) for unique_id in sorted(selected)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []  # it is missing, half written or of another format, which must not stop a deploy


def _described(manifest: Manifest, unique_id: str) -> PartReport:
    key = manifest.keys[unique_id]
    return PartReport(key, reads=manifest.reads(unique_id), writes=manifest.relations([unique_id]))
