"""The dialogs that change a job's state, and that test or run it."""

import shlex
from collections.abc import Sequence

from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.people import Role
from batchdeck.model.policies import Catchup
from batchdeck.model.text import first_few
from batchdeck.operations.changes.job_states import JobRequest, ResumeJobs, StartJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest, parse_params
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.tui.dialogs.plans import open_plan, verb_of
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.services import ChangeServices, QueryServices
from batchdeck.tui.subjects import job_names

_AS_THE_JOB_SAYS = "as the job says"


def change_jobs(kind: type[JobRequest], services: ChangeServices, jobs: Sequence[JobRecord]) -> None:
    names = job_names(jobs)
    targets = JobTargets(names)
    verb, what = verb_of(kind).capitalize(), f"job {first_few(names)}"
    if kind is StartJobs:
        upstream = Toggle("Upstream", "u", "also start all that it depends on")
        open_plan(services, verb, what, lambda: StartJobs(targets, upstream.on), [upstream])
    elif kind is ResumeJobs:
        policies = {_AS_THE_JOB_SAYS: None} | {policy.value: policy for policy in Catchup}
        catchup = Choice("Catch up", "u", list(policies))
        open_plan(services, verb, what, lambda: ResumeJobs(targets, policies[catchup.value]), [catchup])
    else:
        open_plan(services, verb, what, lambda: kind(targets))


class ParamsEntry(Entry):
    """NAME=VALUE pairs, quoted as in a shell. It hints at the names that the job declares."""

    def __init__(self, services: QueryServices, job: str, *, wide: bool) -> None:
        super().__init__("Params", "p", "NAME=VALUE", wide=wide)

        def declared_names() -> list[str]:
            return list(job_rows(services.context, [job])[0].definition.params)

        services.background.run(declared_names, self._hint_at, services.background.log_failure)

    def _hint_at(self, names: list[str]) -> None:
        self.placeholder = " ".join(f"{name}=..." for name in names) or "the job declares none"

    @property
    def params(self) -> dict[str, str]:
        try:
            return parse_params(shlex.split(self.text))
        except ValueError:
            raise InvalidInput("The parameters have a quote that is not closed.") from None


def open_test(services: ChangeServices, job: JobRecord) -> None:
    kinds = ["test"]
    if services.pulse.actor.has(RunJob.role):
        kinds.append("run now")
    kind = Choice("Kind", "i", kinds)
    biz = Entry("Business date", "b", "yesterday")
    at = Entry("At", "a", "its first slot")
    name = Entry("Name", "e", "optional")
    params = ParamsEntry(services, job.name, wide=True)
    force = Toggle("Force", "F", "past guards and freezes", wide=True)
    force.shown = services.pulse.actor.has(Role.OPERATOR)

    def build() -> RunJob:
        is_test = kind.value == "test"
        at.shown = name.shown = is_test
        if is_test:
            return RunTest(
                job.name,
                params.params,
                biz.text or "yesterday",
                at.text or None,
                name.text or None,
                force=force.on,
            )
        return RunJob(job.name, params.params, biz.text or None, force=force.on)

    open_plan(
        services, "Start", f"a test or a run of {job.name}", build, [kind, biz, at, name, params, force]
    )
