"""The `subjob` node: runs another job as a child instance. The scheduler does that itself."""

from pathlib import Path

from batchdeck.nodes.base.handler import DO_NOTHING, NodeHandler, Schema
from batchdeck.nodes.base.spec import Spec


class SubjobHandler(NodeHandler):
    key = "job"

    def schema(self) -> Schema:
        from batchdeck.parsing.fields import JobName

        return Schema(JobName | None, "Runs that job as a child instance.")

    def command(self, spec: Spec, scratch: Path) -> list[str]:
        return list(DO_NOTHING)


HANDLER = SubjobHandler()
