"""Planning a request, and applying what was shown."""

import gc
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from batchdeck.home import doorbell
from batchdeck.model.decisions import Decision, Preparation, Target, Work
from batchdeck.model.errors import BatchdeckError, Forbidden, InterruptedTooLate, NotFound
from batchdeck.model.text import first_few
from batchdeck.operations import slices
from batchdeck.operations.context import MOST_COMMAND_CHARACTERS, Context
from batchdeck.operations.overtaken import as_carried_out, refuse_overtaken, still_holding
from batchdeck.operations.reminders import find_memos, remind_of_memos
from batchdeck.operations.request import Change, Plan, Request, StagedWork, Subject, with_names
from batchdeck.operations.slices import Progress
from batchdeck.scheduling.decisions import Ground, begin, ground_of
from batchdeck.scheduling.presence import engine_is_running, engine_is_silent
from batchdeck.store import audit, decisions, journal
from batchdeck.store.transactions import Tx

_LABELLED_WITHOUT_ENGINE = 1000
_MOST_SECONDS_TO_PREPARE = 0.1  # under the lock
_GAP_SECONDS = 0.005  # between two staging transactions, so that whoever waits for the lock gets it
_MOST_ATTEMPTS = 5


class _MustWait(Exception):
    """The request would overtake a decision that is still being stored."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision


def plan(
    context: Context, request: Request[Subject], progress: Progress | None = None, *, plan_only: bool = False
) -> Plan[Subject]:
    """Return what the request would do. It changes nothing, and writes only a refusal to the audit.

    A plan never shows half of another request: it first waits for a decision that is in its way.
    If no engine stores the rest of that decision, this does, except in a dry run.
    """
    wait_for = slices.watch if plan_only else slices.see_through
    context = context.for_work_of(request.role)
    with _auditing_refusal_to_plan(context, request):
        while True:
            try:
                return _plan_once(context, request)
            except _MustWait as wait:
                wait_for(context.transactions, wait.decision, progress)


def _auditing_refusal_to_plan(context: Context, request: Request) -> AbstractContextManager[None]:
    # At the gate, a job of another project is refused as not found.
    refusals = (Forbidden, NotFound) if context.at_gate else (Forbidden,)
    return context.auditing_refusal(request.action, request.command(), refusals)


def _plan_once(context: Context, request: Request[Subject]) -> Plan[Subject]:
    with context.reading() as tx:
        began = time.thread_time()
        shown = _prepare(tx, request)
        shown.seconds_to_prepare = time.thread_time() - began
        shown.newest_audit_id = audit.newest_id(tx.db)
        shown.size = request.size(tx, shown.changes)
        request.foresee(tx, shown)
        remind_of_memos(tx, shown)
    return shown


def apply(
    context: Context, shown: Plan[Subject], note: str | None = None, progress: Progress | None = None
) -> Plan[Subject]:
    """Plan again, and apply the changes that were shown and still hold. Return once all are stored."""
    request = shown.request
    context = context.for_work_of(request.role)
    with context.auditing_refusal(request.action, request.command()):
        done = _apply_in_turn(context, shown, note, progress)
    unknown = [refusal.name for refusal in done.refused if refusal.unknown]
    if context.at_gate and unknown:
        reason = f"not found, or out of reach: {first_few(unknown)}"
        context.audit_refusal(request.action, request.command(), reason)
    request.afterwards(context, done)
    return done


def apply_unseen(context: Context, request: Request[Subject], note: str | None = None) -> Plan[Subject]:
    """Plan and apply a small request in one transaction, so that nothing can overtake its plan."""
    context = context.for_work_of(request.role)
    with _auditing_refusal_to_plan(context, request):
        done = None
        while done is None:
            try:
                done = _store_plan(context, lambda tx: _prepare_to_apply(tx, request), note)
            except _MustWait as wait:
                slices.see_through(context.transactions, wait.decision, None)
    request.afterwards(context, done)
    return done


def _prepare_to_apply(tx: Tx, request: Request[Subject]) -> Plan[Subject]:
    prepared = _prepare(tx, request)
    remind_of_memos(tx, prepared)
    return replace(prepared, applied=bool(prepared.changes))


def _apply_in_turn(
    context: Context, shown: Plan[Subject], note: str | None, progress: Progress | None
) -> Plan[Subject]:
    attempts = 0
    while attempts < _MOST_ATTEMPTS:
        try:
            if not needs_slices(context, shown):
                return _apply_at_once(context, shown, note)
            if done := _apply_in_slices(context, shown, note, progress):
                return done
            attempts += 1
        except _MustWait as wait:
            slices.see_through(context.transactions, wait.decision, progress)
    raise BatchdeckError(
        f"Nothing was changed: other requests kept changing jobs while {shown.request.action} was "
        "being planned. Try again."
    )


def needs_slices(context: Context, shown: Plan) -> bool:
    """Say whether one transaction would hold up live work. With no engine, there is none."""
    is_large = shown.size > context.slice_size or shown.seconds_to_prepare > _MOST_SECONDS_TO_PREPARE
    if not is_large or not shown.request.is_divisible:
        return False
    with context.reading() as tx:
        return engine_is_running(tx)


def _apply_at_once(context: Context, shown: Plan[Subject], note: str | None) -> Plan[Subject]:
    return _store_plan(context, lambda tx: _plan_again(tx, shown), note)


def _store_plan(
    context: Context, make_plan: Callable[[Tx], Plan[Subject]], note: str | None
) -> Plan[Subject]:
    """Make the final plan under the lock, and commit its changes with their audit entry."""
    with context.writing() as tx:
        done = make_plan(tx)
        if done.changes:
            tx.note = note or None
            with journal.recording_for(tx.db, done.request.action) as recorded:
                done.request.carry_out(tx, done.changes)
            audit_id = _audit(tx, done, note, _targets(done.changes))
            journal.add(tx.db, audit_id, recorded)
            if not done.engine_running:
                from batchdeck.scheduling.deciding import label_only  # slow to import

                label_only(tx, _LABELLED_WITHOUT_ENGINE)
    doorbell.ring(context.home)
    return done


def _apply_in_slices(
    context: Context, shown: Plan[Subject], note: str | None, progress: Progress | None
) -> Plan[Subject] | None:
    """Plan outside the lock, commit the decision, and wait. Return None if the plan was outdated by then."""
    request = shown.request
    with context.reading() as tx:
        _wait_for_any_decision(tx)
        ground = ground_of(tx)
        done = _plan_again(tx, shown)
        if not done.changes:
            return done
        staged = request.staged_work(tx, done.changes)
        work = request.divide(tx, done.changes, context.slice_size)
    with _explaining_interruption(context, done):
        if staged:
            return _apply_staged(context, done, staged, note, progress)
        if work is None:
            return _apply_at_once(context, shown, note)
        return _apply_divided(context, done, work, ground, note, progress)


@contextmanager
def _explaining_interruption(context: Context, done: Plan) -> Iterator[None]:
    """Tell a Ctrl-C after the decision from one before. It may fall in the commit, so the store is asked."""
    try:
        yield
    except KeyboardInterrupt:
        with context.transactions.read() as tx:
            if done.decision and decisions.is_stored(tx.db, done.decision):
                raise InterruptedTooLate(_what_happens_now(tx, done.decision)) from None
        raise


def _what_happens_now(tx: Tx, decision: Decision) -> str:
    from batchdeck.store import backfills  # slow to import

    words = f"`{decision.action}` was already decided, so all of it happens: an engine stores the rest."
    if decision.batch_id and (name := backfills.batch(tx.db, decision.batch_id).name):
        words += f" `batchdeck backfill stop {shlex.join(with_names([name]))}` cancels it."
    return words


def _apply_divided(
    context: Context,
    done: Plan[Subject],
    work: Work,
    ground: Ground,
    note: str | None,
    progress: Progress | None,
) -> Plan[Subject] | None:
    with context.writing() as tx:
        _check_role(tx, done.request)
        _wait_for_any_decision(tx)
        if ground_of(tx) != ground:
            return None
        decision = _decide(tx, done, work, note)
        slices.finish_if_small(tx, decision)
    slices.see_through(context.transactions, decision, progress)
    with context.reading() as tx:
        return as_carried_out(tx, done, decision)


def _apply_staged(
    context: Context, done: Plan[Subject], staged: StagedWork, note: str | None, progress: Progress | None
) -> Plan[Subject]:
    try:
        decision = _stage_and_decide(context, done, staged, note, progress)
    except (KeyboardInterrupt, Forbidden):  # what a crash or a lost store leaves, the next one discards
        _discard(context, staged)
        raise
    if decision:
        slices.see_through(context.transactions, decision, progress)
    return done


def _stage_and_decide(
    context: Context, done: Plan, staged: StagedWork, note: str | None, progress: Progress | None
) -> Decision | None:
    """Return the decision, or None if its transaction could do all the work."""
    while True:
        with _without_garbage_collection(), context.writing() as tx:
            _check_role(tx, done.request)
            other = decisions.find_open(tx.db)
            if not other and staged.stage(tx, context.slice_size):
                if work := staged.commit(tx, context.slice_size):
                    return _decide(tx, done, work, note)
                _audit(tx, done, note, _targets(done.changes))
                return None
        if other:
            slices.see_through(context.transactions, other, progress)
        if progress:
            progress(Preparation(done.request.action, staged.percent))
        time.sleep(_GAP_SECONDS)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Keep a collection from starting under the lock. With thousands of jobs loaded, it takes too long."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _discard(context: Context, staged: StagedWork) -> None:
    while True:
        with context.transactions.write() as tx:
            if not staged.discard(tx, context.slice_size):
                return
        time.sleep(_GAP_SECONDS)


def _decide(tx: Tx, done: Plan, work: Work, note: str | None) -> Decision:
    # Who may read the entry goes by the projects of its targets, so one of each is there from the start.
    by_project = {change.job.project: change for change in done.changes if change.job}
    audit_id = _audit(tx, done, note, _targets(list(by_project.values())))
    done.decision = begin(tx, work, action=done.request.action, by=tx.actor.name, audit_id=audit_id)
    return done.decision


def _wait_for_any_decision(tx: Tx) -> None:
    if decision := decisions.find_open(tx.db):
        raise _MustWait(decision)


def _check_role(tx: Tx, request: Request) -> None:
    if lack := tx.actor.lacks(request.required_role()):
        raise Forbidden(f"{request.action} is refused: {lack}.")


def _prepare(tx: Tx, request: Request[Subject]) -> Plan[Subject]:
    _check_role(tx, request)
    prepared = Plan(request, engine_running=engine_is_running(tx), engine_silent=engine_is_silent(tx))
    request.prepare(tx, prepared)
    decision = decisions.find_open(tx.db)
    if decision and prepared.may_miss_instances:
        raise _MustWait(decision)
    if decision and request.would_overtake(tx, prepared, decisions.reach_of(tx.db, decision.id)):
        raise _MustWait(decision)
    find_memos(tx, prepared.changes)
    return prepared


def _plan_again(tx: Tx, shown: Plan[Subject]) -> Plan[Subject]:
    """Return the plan as it will be once applied: with the changes that were shown and still hold."""
    fresh = _prepare(tx, shown.request)
    changes = still_holding(shown, fresh)
    return Plan(
        shown.request,
        changes,
        shown.refused + refuse_overtaken(tx, shown, fresh, changes),
        shown.effects,
        shown.notes,
        applied=bool(changes),
        engine_running=fresh.engine_running,
        engine_silent=fresh.engine_silent,
        diffs=shown.diffs,
        undoes=fresh.undoes,
    )


def _targets(changes: Sequence[Change]) -> list[Target]:
    return [Target(change.job.id, change.instance_id or 0) for change in changes if change.job]


def _audit(tx: Tx, done: Plan, note: str | None, targets: Sequence[Target]) -> int:
    request = done.request
    command = request.command()[:MOST_COMMAND_CHARACTERS]
    summary = request.summary(done.changes)
    if note:
        request.keep_note(tx, note)
    entry = audit.Entry(
        0, tx.now, tx.actor.name, request.action, command, summary, note or None, refused=False
    )
    entry = replace(entry, role=request.required_role(), undoes=done.undoes)
    done.audit_id = audit.add(tx.db, entry, targets)
    if done.undoes:
        audit.mark_undone(tx.db, done.undoes)
    return done.audit_id
