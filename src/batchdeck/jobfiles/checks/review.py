"""Every check of one job. An error stops a deploy, and a warning does not."""

from collections.abc import Iterator

from batchdeck.jobfiles.checks.dates import date_errors, date_warnings
from batchdeck.jobfiles.checks.names import list_errors, name_warnings, output_errors
from batchdeck.jobfiles.checks.params import subjob_param_errors
from batchdeck.jobfiles.checks.passwords import password_warnings
from batchdeck.jobfiles.checks.pipes import pipe_errors
from batchdeck.jobfiles.checks.retries import retry_errors, retry_warnings
from batchdeck.jobfiles.checks.schedules import schedule_warnings
from batchdeck.jobfiles.checks.secrets import secret_warnings
from batchdeck.jobfiles.checks.syntax import shell_warnings, syntax_errors
from batchdeck.jobfiles.checks.teardowns import teardown_warnings
from batchdeck.jobfiles.checks.waits import wait_errors
from batchdeck.jobfiles.checks.watched_files import trigger_errors, trigger_warnings
from batchdeck.nodes.base.subject import Subject
from batchdeck.nodes.registry import handler_of
from batchdeck.parsing.problems import Problem


def errors_in(subject: Subject) -> Iterator[Problem]:
    for check in (
        syntax_errors,
        pipe_errors,
        date_errors,
        list_errors,
        output_errors,
        subjob_param_errors,
        wait_errors,
        trigger_errors,
        retry_errors,
    ):
        yield from check(subject)
    for node in subject.job.nodes:
        checks = handler_of(node.type).checks()
        if checks.errors:
            yield from checks.errors(subject, node)


def warnings_about(subject: Subject, now: int) -> Iterator[Problem]:
    """Yield what is doubtful in a job of a home that has no errors."""
    yield from schedule_warnings(subject, now)
    for check in (
        secret_warnings,
        shell_warnings,
        date_warnings,
        name_warnings,
        retry_warnings,
        teardown_warnings,
        trigger_warnings,
        password_warnings,
    ):
        yield from check(subject)
    for node in subject.job.nodes:
        checks = handler_of(node.type).checks()
        if checks.warnings:
            yield from checks.warnings(subject, node)
