"""Dates that nothing evaluates: expressions outside `params`, and Airflow's templates."""

import re
from collections.abc import Iterator

from batchdeck.jobfiles.checks.names import script_defines
from batchdeck.jobfiles.checks.shell_tree import without_comments
from batchdeck.model.date_mentions import date_mentions
from batchdeck.model.definitions import Node
from batchdeck.model.references import line_at
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.contents import shell_scripts, templates
from batchdeck.nodes.registry import handler_of
from batchdeck.parsing.problems import Problem
from batchdeck.waits.registry import nodes_and_waits

_AIRFLOW_DATE = re.compile(r"\{\{\s*(ds|ts|logical_date|execution_date|data_interval)(\b|_)[^}]*\}\}")


def date_errors(subject: Subject) -> Iterator[Problem]:
    for node in nodes_and_waits(subject.job):
        yield from _in_scripts(subject, node)
        for template in templates(node):
            for mention in date_mentions(template):
                if mention.variable not in subject.variables_of(node):
                    yield subject.problem(node, [handler_of(node.type).key], mention.advice("${{{name}}}"), 0)


def date_warnings(subject: Subject) -> Iterator[Problem]:
    """Warn of dates where a program may want the text as it is, so that they are no error."""
    yield from _airflow_dates(subject)
    for name, value, location, _ in subject.env_entries():
        if any(date_mentions(value)):
            message = f"warning: {name} gets the text {value} as written; move it to `params` to get a date."
            yield subject.document.problem(location, message)
    if any(date_mentions(subject.job.workdir)):
        message = "warning: a date in `workdir` stays as written; `cd` to it in the command."
        yield subject.document.problem(["workdir"], message)


def _airflow_dates(subject: Subject) -> Iterator[Problem]:
    for name, text in subject.job.params.items():
        found = _AIRFLOW_DATE.search(text)
        if found:
            message = (
                f"warning: {found[0]} stays as it is written; for a date, write $[yyyy-mm-dd], "
                "which is the slot's, or ${yyyy-mm-dd}, the day before."
            )
            yield subject.document.problem(["params", name], message)


def _in_scripts(subject: Subject, node: Node) -> Iterator[Problem]:
    for key, script in shell_scripts(node).items():
        if not any(date_mentions(script)):
            continue
        code = without_comments(script)
        for mention in date_mentions(code):
            if mention.variable and script_defines(subject, node, code, mention.variable):
                continue
            advice = mention.advice('"${name}", outside single quotes,')
            yield subject.problem(node, [key], f"{key}: {advice}", line_at(code, mention.offset))
