"""What would clear a root cause: requests that would be accepted, and things to do outside Batchdeck."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from batchdeck.diagnosis.causes import blockers_of
from batchdeck.diagnosis.wording import awaited
from batchdeck.executors.workers import lacks_workers
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.blockers import Blocker
from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import BlockerKind, Instance, Reason, Status
from batchdeck.model.needs import Need, SlotState
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.people import Actor
from batchdeck.model.refs import ref_of
from batchdeck.model.text import one_line
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Ack, Confirm, Expedite, Release
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.engine import ResumeEngine
from batchdeck.operations.changes.instances import (
    Continue,
    Resume,
    Retry,
    Stop,
    Succeed,
    Unfreeze,
)
from batchdeck.operations.changes.job_states import ResumeJobs, StartJobs
from batchdeck.operations.changes.nodes import ResumeNode
from batchdeck.operations.changes.reruns import Rerun, unmet_on_rerun
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.request import Plan, Request
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import Target


@dataclass(frozen=True)
class StartWorker:
    group: str

    def command(self) -> str:
        return shlex.join(["batchdeck", "worker", "--group", self.group])


@dataclass(frozen=True)
class Deliver:
    """Bringing about what a `wait_for` waits for, such as a file."""

    target: Target

    def words(self) -> str:
        return f"{self.target.kind.verb} {one_line(self.target.words)}"


@dataclass(frozen=True)
class Remedy:
    request: Request
    caveat: str = ""  # what the request passes over
    alternative: Deliver | None = None  # what would make the request needless

    def command(self) -> str:
        """Return the request's command line, with whatever else there is to say as a shell comment."""
        command = self.request.command()
        if self.alternative:
            return f"{command}  # or {self.alternative.words()}"
        if self.caveat:
            return f"{command}  # {self.caveat}"
        return command


Advice = Remedy | StartWorker


def remedies(tx: Tx, cause: Instance) -> list[Advice]:
    """Return what would clear the cause, the likeliest first. No request among them would be refused.

    The reader's role is left out of account: someone who may only look can pass the command on.
    """
    targets = Targets((ref_of(tx.job(cause.job_id), cause),))
    candidates: list[Advice] = []
    for blocker in blockers_of(tx, cause):
        candidates += _for_blocker(tx, cause, targets, blocker)
    candidates += _for_status(tx, cause, targets)

    accepted: list[Advice] = []
    for advice in candidates:
        if advice in accepted:
            continue
        if isinstance(advice, StartWorker) or _is_allowed(tx, advice.request):
            accepted.append(advice)
    return accepted


def _is_allowed(tx: Tx, request: Request) -> bool:
    """Ask the request itself."""
    if isinstance(request, Rerun):  # to prepare it would walk all its downstream
        request = replace(request, downstream=False, leave_out=())
    plan = Plan(request)
    try:
        request.prepare(replace(tx, actor=Actor(tx.actor.name)), plan)
    except InvalidInput:  # how a request is refused as a whole, such as a backfill of a date yet to come
        return False
    return bool(plan.changes) and not plan.refused


def _for_blocker(tx: Tx, cause: Instance, targets: Targets, blocker: Blocker) -> Iterator[Remedy]:
    stopped = [slot.need for slot in blocker.slots if slot.state == SlotState.STOPPED]
    if stopped and tx.actor.sees(tx.job(stopped[0].upstream_id).project):
        yield from _for_stopped_upstream(tx, targets, stopped[0])
        return
    match blocker.kind:
        case BlockerKind.ENGINE_PAUSED:
            yield Remedy(ResumeEngine(tx.state.paused_alone(cause.resource_group)))
        case BlockerKind.JOB_PAUSED:
            yield Remedy(ResumeJobs(JobTargets((tx.job(cause.job_id).name,))))
        case BlockerKind.TIME:
            yield Remedy(Rerun(targets, force=True), "starts it early, without its upstream")
        case BlockerKind.UPSTREAM | BlockerKind.PAST:
            yield Remedy(Release(targets))
        case BlockerKind.CONFIRM:
            yield Remedy(Confirm(targets))
        case BlockerKind.WAIT_FOR:
            yield Remedy(Rerun(targets, force=True), alternative=Deliver(awaited(tx, cause)))
        case BlockerKind.RESOURCES:
            yield Remedy(Expedite(targets))


def _for_stopped_upstream(tx: Tx, targets: Targets, need: Need) -> Iterator[Remedy]:
    name = tx.job(need.upstream_id).name
    that_date = Period(slots=date.fromordinal(need.day).isoformat())
    yield Remedy(StartJobs(JobTargets((name,))))
    yield Remedy(StartBackfill(BackfillSpec(name, that_date)))
    yield Remedy(Rerun(targets, force=True))


def _for_status(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    match cause.status:
        case _ if cause.reason == Reason.WAIT_TIMEOUT:
            yield from _for_wait_timeout(tx, cause, targets)
        case Status.FAILED | Status.CANCELED:
            yield from _reruns(tx, cause, Rerun(targets))
            yield Remedy(Succeed(targets))
        case Status.ABNORMAL:
            yield _forced_if_needed(tx, Retry(targets))
            yield Remedy(Continue(targets))
            yield Remedy(Succeed(targets))
        case Status.FROZEN:
            yield _forced_if_needed(tx, Unfreeze(targets, run=cause.is_due(tx.now)))
        case Status.PAUSED:
            yield Remedy(Resume(targets))
        case Status.RUNNING:
            yield from _while_running(tx, cause, targets)
        case _ if cause.run.stale:
            yield from _reruns(tx, cause, _with_downstream(tx, targets))
            yield Remedy(Ack(targets))


def _forced_if_needed(tx: Tx, request: Retry | Unfreeze) -> Remedy:
    if _is_allowed(tx, request):
        return Remedy(request)
    return Remedy(replace(request, force=True), "passes a freeze or a `rerun:` guard")


def _for_wait_timeout(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    noun = awaited(tx, cause).kind.noun
    for remedy in _reruns(tx, cause, Rerun(targets)):
        rerun = remedy.request
        if isinstance(rerun, Rerun) and rerun.targets == targets:
            yield Remedy(replace(rerun, wait_for_files=rerun.force))  # --force alone passes over the wait
            yield Remedy(replace(rerun, ignore_files=True), f"runs without the {noun}")
        else:
            yield remedy


def _while_running(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    group = cause.resource_group
    for state in nodes.states(tx.db, cause.id):
        if state.status == NodeStatus.PAUSED:
            yield Remedy(ResumeNode(targets, (state.name,)))
    if cause.watch.queued and tx.state.is_paused(group):
        yield Remedy(ResumeEngine(tx.state.paused_alone(group)))
    if lacks_workers(tx, group):
        yield StartWorker(group)
    if cause.is_slow(tx.now):
        yield Remedy(Stop(targets))


def _with_downstream(tx: Tx, targets: Targets) -> Rerun:
    """Return a rerun of the cause and of all below it that no `rerun:` guard protects."""
    rerun = Rerun(targets, downstream=True)
    if not _is_allowed(tx, rerun):
        return Rerun(targets)  # it will need --force, which would lift the guards below it too
    plan = Plan(rerun)
    rerun.prepare(tx, plan)
    return replace(rerun, leave_out=tuple(str(refusal.id) for refusal in plan.refused if refusal.id))


def _reruns(tx: Tx, cause: Instance, rerun: Rerun) -> Iterator[Remedy]:
    """Yield the rerun, with --force only if it is refused without.

    That flag also passes over the upstream. So where an upstream is broken, its repair is advised instead.
    """
    if _is_allowed(tx, rerun):
        yield Remedy(rerun)
        return
    unmet = unmet_on_rerun(tx, cause)
    if not unmet:
        yield Remedy(replace(rerun, force=True))
        return
    upstream = unmet[0].answer
    if upstream and upstream.finished and tx.actor.sees(tx.job(upstream.job_id).project):
        its_rerun = Rerun(Targets((ref_of(tx.job(upstream.job_id), upstream),)))
        yield Remedy(its_rerun, "its upstream must succeed first")
