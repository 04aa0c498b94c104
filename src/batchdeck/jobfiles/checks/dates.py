"""Date expressions outside `params`, where nothing evaluates them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from batchdeck.jobfiles.checks.names import script_defines
from batchdeck.jobfiles.checks.shell_tree import without_comments
from batchdeck.jobfiles.checks.subject import Subject, line_at
from batchdeck.jobfiles.problems import Problem
from batchdeck.model.definitions import Node, NodeType
from batchdeck.model.expressions import DATE_ALIASES, is_date_expression
from batchdeck.model.references import shell_scripts, templates

_CANDIDATE = re.compile(r"(?<![\\$])\$(?:\{\s*(\w+)[^{}\n]*\}|\[\s*(\w+)[^\[\]\n]*\]|(\w+))", re.ASCII)


@dataclass(frozen=True)
class _Mention:
    text: str
    offset: int
    expression: str  # as `params` takes it
    variable: str | None  # the variable that it would be, if something defined one

    def advice(self, usage: str) -> str:
        name = self.variable if self.variable in DATE_ALIASES else "dt"
        return (
            f"{self.text} is a date only in `params`; write "
            f'`params: {{{name}: "{self.expression}"}}`, and use {usage.format(name=name)} here.'
        )


def date_errors(subject: Subject) -> Iterator[Problem]:
    for node in subject.job.nodes:
        yield from _in_scripts(subject, node)
        for template in templates(node):
            for mention in _mentions(template):
                if mention.variable not in subject.variables:
                    yield subject.problem(node, [node.type], mention.advice("${{{name}}}"), 0)


def date_warnings(subject: Subject) -> Iterator[Problem]:
    """Here a program may want the text as it is, so it is no error."""
    for name, value in subject.job.env.items():
        if any(_mentions(value)):
            message = f"warning: {name} gets the text {value} as written; move it to `params` to get a date."
            yield subject.document.problem(["env", name], message)
    if any(_mentions(subject.job.workdir)):
        message = "warning: a date in `workdir` stays as written; `cd` to it in the command."
        yield subject.document.problem(["workdir"], message)
    for node in subject.job.nodes:
        if node.type == NodeType.PYTHON:
            for mention in _mentions(node.config["code"]):
                if mention.variable not in subject.variables:
                    advice = mention.advice('os.environ["{name}"]')
                    yield subject.problem(node, ["python"], f"warning: {advice}", 0)


def _in_scripts(subject: Subject, node: Node) -> Iterator[Problem]:
    for key, script in shell_scripts(node).items():
        if not any(_mentions(script)):
            continue
        code = without_comments(script)
        for mention in _mentions(code):
            if mention.variable and script_defines(subject, node, code, mention.variable):
                continue
            advice = mention.advice('"${name}", outside single quotes,')
            yield subject.problem(node, [key], f"{key}: {advice}", line_at(code, mention.offset))


def _mentions(text: str) -> Iterator[_Mention]:
    for found in _CANDIDATE.finditer(text):
        written = found[0]
        name = found[1] or found[2] or found[3]
        expression = written.lower()
        if name in DATE_ALIASES:
            yield _Mention(written, found.start(), f"${name}", name)
        elif found[3]:
            if "yy" in expression and is_date_expression(f"${{{name.lower()}}}"):
                yield _Mention(written, found.start(), f"${{{name.lower()}}}", name)
        elif is_date_expression(expression):
            yield _Mention(written, found.start(), expression, _variable_of(written, name))


def _variable_of(written: str, name: str) -> str | None:
    """`${dd-1}` can be a variable with a default. `${yyyy-mm-dd}` is never meant as one."""
    rest = written.partition(name)[2]
    if name == "add_months" or re.search("[a-zA-Z]", rest):
        return None
    return name
