"""The `dbt` node: runs the user's own dbt once, and reports each model, seed, snapshot and test as a part."""

from pathlib import Path

from batchdeck.model.part_reports import PartReport
from batchdeck.nodes.base.handler import Checks, Config, ProgramHandler, Schema
from batchdeck.nodes.base.spec import Spec


class DbtHandler(ProgramHandler):
    key = "dbt"

    def schema(self) -> Schema:
        from batchdeck.nodes.dbt.schema import DbtOrProject

        return Schema(DbtOrProject | None, "Runs dbt. A bare folder is a project to build.")

    def paths(self, config: Config) -> list[str]:
        return [config["project"], config["bin"]]

    def expected_parts(self, config: Config, home: Path) -> list[PartReport]:
        from batchdeck.nodes.dbt.last_manifest import expected_parts

        return expected_parts(config, home)

    def checks(self) -> Checks:
        from batchdeck.nodes.dbt.checks import dbt_warnings

        return Checks(warnings=dbt_warnings)

    def run(self, spec: Spec) -> None:
        from batchdeck.nodes.dbt.program import run

        run(spec)


HANDLER = DbtHandler()
