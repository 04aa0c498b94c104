"""The `shell` node: runs a command in the node's shell."""

from pathlib import Path

from batchdeck.model.shells import parse_shell
from batchdeck.nodes.base.handler import Config, NodeHandler, Schema
from batchdeck.nodes.base.spec import Spec

_LONGEST_ARGUMENT = 100_000  # Linux takes 128 KB


class ShellHandler(NodeHandler):
    key = "run"

    def schema(self) -> Schema:
        from batchdeck.parsing.fields import Filled

        return Schema(Filled | None, "A shell command.")

    def command(self, spec: Spec, scratch: Path) -> list[str]:
        shell = parse_shell(spec.shell)
        script = spec.config["run"]
        if len(script.encode()) < _LONGEST_ARGUMENT:
            return [*shell.words, "-c", script]
        scratch.write_text(script, encoding="utf-8")
        return [*shell.words, str(scratch)]

    def shell_scripts(self, config: Config) -> dict[str, str]:
        return {"run": config["run"]}


HANDLER = ShellHandler()
