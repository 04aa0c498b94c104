"""Every check of a job's scripts. An error stops a deploy, and a warning does not."""

from collections.abc import Iterator

from batchdeck.jobfiles.checks.data import data_errors, data_warnings
from batchdeck.jobfiles.checks.dates import date_errors, date_warnings
from batchdeck.jobfiles.checks.names import name_warnings, output_errors
from batchdeck.jobfiles.checks.pipes import pipe_errors
from batchdeck.jobfiles.checks.subject import Subject
from batchdeck.jobfiles.checks.syntax import program_warnings, syntax_errors
from batchdeck.jobfiles.problems import Problem


def errors_in(subject: Subject) -> Iterator[Problem]:
    for check in (syntax_errors, pipe_errors, date_errors, output_errors, data_errors):
        yield from check(subject)


def warnings_about(subject: Subject) -> Iterator[Problem]:
    for check in (program_warnings, date_warnings, name_warnings, data_warnings):
        yield from check(subject)
