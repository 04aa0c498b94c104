"""The dialogs that change a job's state, and that test or run it."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.policies import Catchup
from batchdeck.model.text import first_few
from batchdeck.operations.changes.job_states import JobRequest, ResumeJobs, StartJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest, parse_params
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.fields import Choice, Entry, Field, Toggle

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_AS_THE_JOB_SAYS = "as the job says"


def change_jobs(kind: type[JobRequest], deck: "Dashboard", jobs: Sequence[JobRecord]) -> None:
    names = tuple(dict.fromkeys(job.name for job in jobs))
    targets = JobTargets(names)
    upstream = Toggle("Upstream", "u", "also start all that it depends on")
    catchup = Choice("Catch up", "u", [_AS_THE_JOB_SAYS, *map(str, Catchup)])

    def build() -> JobRequest:
        if kind is StartJobs:
            return StartJobs(targets, upstream.on)
        if kind is ResumeJobs:
            return ResumeJobs(targets, None if catchup.value == _AS_THE_JOB_SAYS else Catchup(catchup.value))
        return kind(targets)

    fields: list[Field] = [
        *([upstream] if kind is StartJobs else []),
        *([catchup] if kind is ResumeJobs else []),
    ]
    deck.open(
        PlanDialog(deck, kind.action.split()[-1].capitalize(), f"job {first_few(names)}", build, fields)
    )


class ParamsEntry(Entry):
    """NAME=VALUE pairs, quoted as in a shell. It hints at the names that the job declares."""

    def __init__(self, deck: "Dashboard", job: str) -> None:
        super().__init__("Params", "p", "NAME=VALUE", wide=True)
        deck.background.run(
            lambda: list(job_rows(deck.context, [job])[0].definition.params), self._hint_at, lambda _: None
        )

    def _hint_at(self, names: list[str]) -> None:
        self.placeholder = " ".join(f"{name}=…" for name in names) or "the job declares none"

    @property
    def params(self) -> dict[str, str]:
        try:
            return parse_params(shlex.split(self.text))
        except ValueError:
            raise InvalidInput("The parameters have a quote that is not closed.") from None


def open_test(deck: "Dashboard", job: JobRecord) -> None:
    kind = Choice("Kind", "i", ["test", *(["run now"] if deck.pulse.actor.has(RunJob.role) else [])])
    biz = Entry("Business date", "b", "yesterday")
    at, name = Entry("At", "a", "its first slot"), Entry("Name", "e", "optional")
    params = ParamsEntry(deck, job.name)

    def build() -> RunJob:
        at.shown = name.shown = kind.value == "test"
        if kind.value == "test":
            return RunTest(
                job.name, params.params, biz.text or "yesterday", at.text or None, name.text or None
            )
        return RunJob(job.name, params.params, biz.text or None)

    deck.open(
        PlanDialog(deck, "Start", f"a test or a run of {job.name}", build, [kind, biz, at, name, params])
    )
