"""What can be found wrong with a `dbt` node before it runs."""

from collections.abc import Iterator

from batchdeck.model.definitions import Node
from batchdeck.model.placeholders import names_in
from batchdeck.nodes.base.programs import find_program
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.dbt.arguments import PROJECT_FILE
from batchdeck.parsing.problems import Problem


def dbt_warnings(subject: Subject, node: Node) -> Iterator[Problem]:
    # Only warnings, since a worker on another host may have both, or an earlier node may fetch them.
    home = subject.surroundings.home
    project, program = node.config["project"], node.config["bin"]
    if not names_in(project) and not (home.resolve(project) / PROJECT_FILE).is_file():
        message = f"warning: {project} has no {PROJECT_FILE} on this machine; name the project's folder."
        yield subject.problem(node, ["dbt", "project"], message, 0)
    if names_in(program) or "PATH" in node.env:
        return
    if not find_program(subject, program):
        message = f"warning: the program {program} is not on this machine; install dbt, or set `bin`."
        yield subject.problem(node, ["dbt", "bin"], message, 0)
