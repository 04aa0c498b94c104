"""The undo request. It works from the journal, so it knows little of the requests that it takes back."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.memos import engine_or_group, memos_on_engine, memos_on_job
from batchdeck.diagnosis.names import names_of
from batchdeck.model.decisions import Reach, Work
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, UNSTARTED, Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.journal import UNDO, ChangedHold, ChangedJob, ChangedPause
from batchdeck.model.needs import cancel_reason
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.reversals import Reversal
from batchdeck.model.text import count, first_few
from batchdeck.operations.changes.engine import foresee_resuming
from batchdeck.operations.changes.foresight import foresee_letting_go, with_status
from batchdeck.operations.changes.undo_entries import (
    Undone,
    find_undone,
    in_words,
    notes_on_the_change_before,
    notes_on_what_stays,
    objection_to,
    why_nothing_is_recorded,
)
from batchdeck.operations.changes.undo_holds import foresee_holds, hold_as_before, put_holds_back
from batchdeck.operations.changes.undo_scope import Scope, job_as_before
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, instance_change
from batchdeck.scheduling import job_slices, staleness, undoing
from batchdeck.scheduling.deciding import was_stopped_with_backfill
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.jobs import supposing_state, ungenerated_overdue, unstarted_first_runs
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.versions import on_latest_version
from batchdeck.store import decisions, journal, needs
from batchdeck.store.state import ALL_GROUPS
from batchdeck.store.transactions import Tx

_HOLDING_BACK = ("blocks", "cancels")


@record
class Step:
    """One thing that goes back."""

    undone: Undone
    what: Reversal | ChangedJob | ChangedHold | ChangedPause


@record
class Undo(Request[Step]):
    entry_id: int | None = None  # None is the actor's last change
    force: bool = False

    action = UNDO
    role = Role.DEVELOPER  # and that of the request which it takes back
    risky = True
    is_divisible = True

    def arguments(self) -> list[str]:
        entry = [] if self.entry_id is None else [str(self.entry_id)]
        return entry + flag("--force", self.force)

    def required_role(self) -> Role:
        return Role.OPERATOR if self.force else self.role

    def prepare(self, tx: Tx, plan: Plan[Step]) -> None:
        undone = find_undone(tx, self.entry_id)
        plan.undoes = undone.entry.id
        self._add_changes(tx, plan, undone)
        if self.entry_id is None and not plan.changes:
            plan.notes += notes_on_the_change_before(tx, undone)

    def _add_changes(self, tx: Tx, plan: Plan[Step], undone: Undone) -> None:
        entry = undone.entry
        if reason := objection_to(tx, entry):
            plan.refused.append(Refusal(undone.name, reason))
            return
        changed = journal.changed_by(tx.db, entry.id)
        if changed.is_empty:
            plan.refused.append(Refusal(undone.name, why_nothing_is_recorded(tx, entry)))
            return
        plan.notes.append(in_words(tx, undone))
        plan.notes += notes_on_what_stays(undone)
        scope = Scope(tx, plan, undone, changed, force=self.force)
        if scope.pause:
            plan.changes.append(_pause_change(tx, undone, scope.pause))
        plan.changes += [_hold_change(tx, undone, change) for change in scope.holds]
        plan.changes += [_job_change(tx, undone, change) for change in scope.jobs]
        plan.changes += [_instance_change(tx, undone, reversal) for reversal in scope.reversals]
        if scope.needs_force:
            plan.notes.append(f"`{Undo(entry.id, force=True).command()}` also takes back what needs --force.")
        if not plan.changes and not plan.refused:
            reason = "it is already undone" if entry.undone else "nothing of it is left to take back"
            plan.refused.append(Refusal(undone.name, reason))

    def would_overtake(self, tx: Tx, plan: Plan[Step], reach: Reach) -> bool:
        """Also say yes while the entry's own changes are being stored."""
        decision = decisions.find_open(tx.db)
        if decision and decision.audit_id == plan.undoes:
            return True
        return super().would_overtake(tx, plan, reach)

    def foresee(self, tx: Tx, plan: Plan[Step]) -> None:
        if not plan.changes:
            return
        terms = _terms(plan.changes)
        reversals = _reversals(plan.changes)
        supposition = _supposition(tx, reversals, _jobs(plan.changes), terms)
        stale = _made_stale(tx, reversals, terms)
        foresee_letting_go(tx, plan, replace(supposition, made_stale=stale))
        _foresee_going_on(tx, plan, stale)
        plan.effect(tx, "lets come back", _coming_back(SupposedTx(tx, supposition), reversals))
        foresee_holds(tx, plan, _holds(plan.changes))
        for pause in _pauses(plan.changes):
            if set(pause.after) - set(pause.before):
                foresee_resuming(tx, plan, still_paused=pause.before)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Step]]) -> None:
        undoing.put_instances_back(tx, _reversals(changes), _terms(changes))
        undoing.put_jobs_back(tx, _jobs(changes))
        put_holds_back(tx, _holds(changes))
        for pause in _pauses(changes):
            undoing.put_pause_back(tx, pause)

    def size(self, tx: Tx, changes: Sequence[Change[Step]]) -> int:
        return len(changes) + job_slices.size_of(tx, [tx.job(change.job_id) for change in _jobs(changes)])

    def divide(self, tx: Tx, changes: Sequence[Change[Step]], size: int) -> Work | None:
        if _pauses(changes) or _holds(changes):
            return None
        return undoing.work_of(_reversals(changes), _jobs(changes), _terms(changes), size)


def _terms(changes: Sequence[Change[Step]]) -> undoing.Terms:
    return changes[0].subject.undone.terms


def _reversals(changes: Sequence[Change[Step]]) -> list[Reversal]:
    return [change.subject.what for change in changes if isinstance(change.subject.what, Reversal)]


def _jobs(changes: Sequence[Change[Step]]) -> list[ChangedJob]:
    return [change.subject.what for change in changes if isinstance(change.subject.what, ChangedJob)]


def _holds(changes: Sequence[Change[Step]]) -> list[ChangedHold]:
    return [change.subject.what for change in changes if isinstance(change.subject.what, ChangedHold)]


def _pauses(changes: Sequence[Change[Step]]) -> list[ChangedPause]:
    return [change.subject.what for change in changes if isinstance(change.subject.what, ChangedPause)]


def _instance_change(tx: Tx, undone: Undone, reversal: Reversal) -> Change[Step]:
    current = reversal.current
    key = (undone.entry.id, current.id, current.run.number, reversal.outcome if reversal.moves else None)
    subject = Step(undone, reversal)
    return instance_change(tx, current, reversal.outcome, reversal.words, subject=subject, key=key)


def _job_change(tx: Tx, undone: Undone, change: ChangedJob) -> Change[Step]:
    job = tx.job(change.job_id)
    return Change(
        subject=Step(undone, change),
        key=(undone.entry.id, job.id),
        name=job.name,
        before=job.state,
        after=change.before,
        detail=_job_detail(tx, change, undone.entry.at),
        id=job.id,
        job=job,
        memos=dict.fromkeys(memos_on_job(tx, job), job.name),
    )


def _job_detail(tx: Tx, change: ChangedJob, since: int) -> str:
    job = tx.job(change.job_id)
    if change.before == JobState.STOPPED:
        unstarted = unstarted_first_runs(tx, job)
        future = sum(instance.slot > tx.now for instance in unstarted)
        due = sum(instance.slot <= tx.now and instance.status == Status.WAITING for instance in unstarted)
        return f"cancels {due:,} due, drops {future:,} future; running ones finish"
    if change.after == JobState.STOPPED:
        passed = sum(not slot.off_day for slot in job.timetable.between(since + 1, tx.now))
        if passed:
            return f"{count(passed, 'slot')} passed meanwhile; `backfill start --missing` makes up for that"
    return ""


def _hold_change(tx: Tx, undone: Undone, change: ChangedHold) -> Change[Step]:
    restored = hold_as_before(tx, change)
    return Change(
        subject=Step(undone, change),
        key=(undone.entry.id, restored.id, restored.lifted),
        name=restored.name,
        before=change.after.state(tx.now),
        after=restored.state(tx.now),
        detail="" if restored.lifted else restored.period_in_words(tx.now, tx.settings.timezone),
        id=restored.id,
    )


def _pause_change(tx: Tx, undone: Undone, change: ChangedPause) -> Change[Step]:
    def state_of(paused: list[str]) -> str:
        return "paused" if paused else "active"

    detail = ""
    if change.before and ALL_GROUPS not in change.before:
        detail = f"only {first_few([engine_or_group(group) for group in change.before])} is paused"
    return Change(
        subject=Step(undone, change),
        key=undone.entry.id,
        name=engine_or_group(None),
        before=state_of(change.after),
        after=state_of(change.before),
        detail=detail,
        memos=dict.fromkeys(memos_on_engine(tx), "the engine"),
    )


def _supposition(
    tx: Tx, reversals: Sequence[Reversal], jobs: Sequence[ChangedJob], terms: undoing.Terms
) -> Supposition:
    of_jobs = Supposition.of_all([_supposing_job(tx, change) for change in jobs])
    moved, let_run = [], []
    for reversal in reversals:
        result = reversal.result
        if result.status in UNSTARTED:
            result = on_latest_version(tx, result)
        is_halted_again = result.run.ending != reversal.current.run.ending  # it was about to succeed
        if reversal.pauses_node and reversal.outcome in (Status.WAITING, Status.RUNNING):
            # To its dependants, a paused node is the same as a paused run.
            moved.append(replace(result, status=Status.PAUSED))
        elif reversal.moves or reversal.stands_again or reversal.waits_differently or is_halted_again:
            moved.append(result)
        if reversal.lets_run:
            let_run.append(result)
    moved_ids = {instance.id for instance in moved}
    stopped = undoing.backfills_stopped_by(reversals) if terms.is_about_backfills else {}
    paused_ids = {change.job_id for change in jobs if change.before == JobState.PAUSED}
    let_go = [instance for instance in let_run if not _is_held_by_pause(instance, paused_ids)]
    results = {reversal.current.id: reversal.result for reversal in reversals}
    resumed = [results.get(instance.id, instance) for instance in of_jobs.going_ahead]
    resumed = [instance for instance in resumed if instance.status == Status.WAITING]
    return replace(
        of_jobs,
        changed=[*(instance for instance in of_jobs.changed if instance.id not in moved_ids), *moved],
        going_ahead=[*resumed, *let_go],
        revised=[instance for instance in moved if instance.status in UNSTARTED],
        stopped_backfills=[key for key, is_stopped in stopped.items() if is_stopped],
        puts_results_back=True,
        nodes={reversal.current.id: reversal.nodes for reversal in reversals if reversal.nodes is not None},
    )


def _is_held_by_pause(instance: Instance, paused_job_ids: set[int]) -> bool:
    is_waiting = instance.status == Status.WAITING
    return is_waiting and instance.is_automatic and instance.job_id in paused_job_ids


def _supposing_job(tx: Tx, change: ChangedJob) -> Supposition:
    job = tx.job(change.job_id)
    supposition = Supposition()
    if not change.only_freezes_or_thaws:
        supposition = supposing_state(tx, job, change.before)
    if (change.before, change.after) == (JobState.ACTIVE, JobState.PAUSED):
        held = [*unstarted_first_runs(tx, job), *ungenerated_overdue(tx, job)]
        due = [instance for instance in held if instance.status == Status.WAITING and instance.is_due(tx.now)]
        supposition = replace(supposition, going_ahead=due)
    return replace(supposition, jobs=[job_as_before(tx, change)])


def _made_stale(tx: Tx, reversals: Sequence[Reversal], terms: undoing.Terms) -> list[Instance]:
    readers = undoing.readers_of_lost_successes(tx, reversals, terms.since)
    outdated = [reversal.result for reversal in reversals if reversal.is_outdated]
    own_ids = {reversal.current.id for reversal in reversals}
    stale = staleness.with_all_below(tx, [*readers, *outdated])
    return [instance for instance in stale if instance.id not in own_ids]


def _foresee_going_on(tx: Tx, plan: Plan[Step], stale: Sequence[Instance]) -> None:
    """Name the work that goes on from these results, since a stale success still releases its dependants."""
    plan.effect(tx, "leaves running", [instance for instance in stale if instance.status == Status.RUNNING])
    releasing = [instance for instance in stale if instance.successful or not instance.finished]
    held_ids = {key for effect in plan.effects if effect.verb in _HOLDING_BACK for key in effect.ids}
    held_ids |= {reversal.current.id for reversal in _reversals(plan.changes)}
    following = [
        dependant
        for dependant in needs.unstarted_dependants(tx.db, releasing)
        if dependant.status == Status.WAITING and dependant.id not in held_ids
    ]
    if following:
        plan.notes.append(
            "What waits for the stale work can still start, and will be stale too: "
            f"{names_of(tx, following)}. Freeze it to keep it back."
        )


def _coming_back(supposed: SupposedTx, reversals: Sequence[Reversal]) -> list[Instance]:
    """Return those that are canceled for their upstream, at any distance, when that is no longer a cause."""
    moved = [reversal.result for reversal in reversals if reversal.moves]
    candidates = [*moved, *needs.unstarted_dependants(supposed.db, moved)]
    returning: dict[int, Instance] = {}
    while found := [other for other in map(supposed.supposed, candidates) if _comes_back(supposed, other)]:
        returning |= {instance.id: instance for instance in found}
        supposed.put(with_status(instance, Status.WAITING) for instance in found)
        candidates = needs.unstarted_dependants(supposed.db, found)
    return list(returning.values())


def _comes_back(supposed: SupposedTx, instance: Instance) -> bool:
    if instance.reason not in CANCELED_BY_UPSTREAM or was_stopped_with_backfill(supposed, instance):
        return False
    return not cancel_reason(StoredFacts(supposed, instance).unmet_upstream())
