"""The `python` node: runs the deployed text of a script in an interpreter of the job's choice."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.model.placeholders import fill
from batchdeck.model.references import Reference, line_at
from batchdeck.nodes.base.handler import Checks, Config, NodeHandler, OutputRead, Schema, Script
from batchdeck.nodes.base.spec import Spec

_READS_AN_OUTPUT = re.compile(
    r"""(?:environ\[|environ\.get\(|getenv\()\s*["'](?P<name>OUT_\w+)["'](?P<fallback>\s*,|\) or )?"""
)

# Runs the deployed text of a script as if it were the file itself: same __file__, imports and tracebacks.
_RUN_STORED_SCRIPT = """\
def main():
    import linecache, os, sys, traceback
    with open(sys.argv[1], encoding="utf-8") as file:
        code = file.read()
    sys.argv = sys.argv[2:]
    name, scope = sys.argv[0], globals()
    del scope["main"]
    if os.path.isabs(name):
        sys.path[0], scope["__file__"] = os.path.dirname(name), name
    linecache.cache[name] = len(code), None, code.splitlines(True), name
    sys.excepthook = lambda kind, error, trace: traceback.print_exception(kind, error, trace.tb_next.tb_next)
    exec(compile(code, name, "exec"), scope)
main()
"""


def _pieces_of(argument: str) -> list[str]:
    """Split `$${n}` after its first dollar. That is a plain one here, where in SQL it would open a string."""
    return re.split(r"(?<=\$)(?=\$\{)", argument)


def _filled(argument: str, values: Mapping[str, str]) -> str:
    return "".join(fill(piece, values) for piece in _pieces_of(argument))


class PythonHandler(NodeHandler):
    key = "python"

    def schema(self) -> Schema:
        from batchdeck.nodes.python.schema import PythonOrCode

        return Schema(PythonOrCode | None, "Runs Python code or a script.")

    def command(self, spec: Spec, scratch: Path) -> list[str]:
        home = Home(spec.home)
        scratch.write_text(spec.config["code"], encoding="utf-8")
        interpreter = spec.config["interpreter"]
        if "/" in interpreter:
            interpreter = str(home.resolve(interpreter))
        name = "<code>"
        if spec.config["file"]:
            name = str(home.resolve(spec.config["file"]))
        arguments = [_filled(argument, spec.params) for argument in spec.config["args"]]
        return [interpreter, "-u", "-c", _RUN_STORED_SCRIPT, str(scratch), name, *arguments]

    def templates(self, config: Config) -> list[str]:
        return [piece for argument in config["args"] for piece in _pieces_of(argument)]

    def outputs_read(self, config: Config) -> Iterator[OutputRead]:
        code = config["code"]
        for found in _READS_AN_OUTPUT.finditer(code):
            reference = Reference(found["name"], found.start(), bool(found["fallback"]))
            assignment = re.search(rf"""{reference.name}["']\]\s*=[^=]""", code)
            line = line_at(code, reference.offset)
            yield OutputRead(reference, ["python", "code"], line, is_assigned=assignment is not None)

    def script(self, config: Config) -> Script | None:
        if not config.get("file"):
            return None
        return Script(config["file"], config["code"], "python")

    def checks(self) -> Checks:
        from batchdeck.nodes.python.checks import python_warnings, syntax_errors

        return Checks(syntax_errors, python_warnings)


HANDLER = PythonHandler()
