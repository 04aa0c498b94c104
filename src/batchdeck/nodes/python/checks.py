"""What can be found wrong with a `python` node before it runs."""

import os
import warnings
from collections.abc import Iterator

from batchdeck.model.date_mentions import date_mentions
from batchdeck.model.definitions import Node
from batchdeck.nodes.base.programs import find_program, run_with_input
from batchdeck.nodes.base.subject import Subject
from batchdeck.parsing.problems import Problem

_COMPILE_STDIN = """\
import sys
try:
    compile(getattr(sys.stdin, "buffer", sys.stdin).read(), "code", "exec")
except SyntaxError as error:
    print("%d %s" % (error.lineno or 1, error.msg))
"""


def syntax_errors(subject: Subject, node: Node) -> Iterator[Problem]:
    code, file = node.config["code"], node.config["file"]
    if _compiles_here(code):
        return
    # The node's interpreter may be of another version than Batchdeck's, so it has the last word.
    interpreter = find_program(subject, node.config["interpreter"])
    if not interpreter:
        return
    verdict = run_with_input([interpreter, "-c", _COMPILE_STDIN], code, dict(os.environ)).stdout
    line, _, cause = verdict.strip().partition(" ")
    if not line.isdigit():
        return
    message = f"Python cannot read this: {cause}."
    if file:
        yield Problem(file, int(line), message)
    else:
        yield subject.problem(node, ["python", "code"], message, int(line))


def _compiles_here(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "code", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def python_warnings(subject: Subject, node: Node) -> Iterator[Problem]:
    # Only a warning, since a worker on another host may have the interpreter.
    name = node.config["interpreter"]
    if not find_program(subject, name) and _is_first_with_its_interpreter(subject, node):
        message = f"the interpreter {name} is not on this machine; install it, or set `interpreter`."
        yield subject.problem(node, ["python"], f"warning: {message}", 0)
    # The code may want such text as it is, so this is no error either.
    for mention in date_mentions(node.config["code"]):
        if mention.variable not in subject.variables_of(node):
            advice = mention.advice('os.environ["{name}"]')
            yield subject.problem(node, ["python"], f"warning: {advice}", 0)


def _is_first_with_its_interpreter(subject: Subject, node: Node) -> bool:
    for other in subject.job.nodes:
        if other.type == node.type and other.config["interpreter"] == node.config["interpreter"]:
            return other is node
    return False
