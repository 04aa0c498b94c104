"""Carrying out a decision, one slice in each transaction.

The engine does that between its passes, so live work never has to compete for the lock. Whoever waits for
the decision takes over if no engine does.
"""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from batchdeck.model.decisions import Decision, Preparation, SliceOutcome, Step
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.people import Actor
from batchdeck.scheduling.decisions import wind_up
from batchdeck.scheduling.presence import absence_words, engine_is_running
from batchdeck.store import audit, decisions, journal
from batchdeck.store.transactions import Transactions, Tx

Progress = Callable[[Decision | Preparation], None]
StepFunction = Callable[[Tx, Decision, list[Any]], SliceOutcome]

# Each is imported when it is first needed, which keeps the engine's start quick.
_FUNCTIONS = {
    Step.BACKFILL: "batchdeck.scheduling.backfills:make_slice",
    Step.DEPLOY: "batchdeck.operations.changes.deploy_storing:roll_out_slice",
    Step.RERUN: "batchdeck.scheduling.reruns:rerun_slice",
    Step.INSTANCES: "batchdeck.operations.changes.sliced:carry_out_slice",
    Step.JOB_STATES: "batchdeck.scheduling.job_slices:change_slice",
    Step.UNDO: "batchdeck.scheduling.undoing:undo_slice",
    Step.UNDO_JOBS: "batchdeck.scheduling.undoing:undo_jobs_slice",
}

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 3  # with an engine that makes no progress


def function_of(step: Step) -> StepFunction:
    function: StepFunction = resolve_name(_FUNCTIONS[step])
    return function


def carry_on(tx: Tx) -> None:
    """Take the open decision one bounded step further, if there is one."""
    decision = decisions.find_open(tx.db)
    if decision is None:
        return
    if not decision.has_slices_left:
        wind_up(tx, decision)
        return
    next_slice = decisions.next_slice(tx.db, decision)
    tx.actor = Actor(decision.requested_by)  # their rights were checked when it was decided
    entry = audit.get(tx.db, decision.audit_id)
    tx.note = entry.note if entry else None
    with journal.recording_for(tx.db, decision.action) as recorded:
        outcome = function_of(next_slice.step)(tx, decision, json.loads(next_slice.items))
    journal.add(tx.db, decision.audit_id, recorded)
    if not outcome.is_unfinished:
        decisions.count_slice_as_done(tx.db, decision)
    audit.add_targets(tx.db, decision.audit_id, outcome.changed)
    decisions.park_woken(tx.db, [target.instance_id for target in outcome.changed])
    if outcome.passed_over:
        earlier = decisions.passed_over(tx.db, decision.id)
        decisions.update(tx.db, decision.id, passed_over=[*earlier, *outcome.passed_over])


def finish_if_small(tx: Tx, decision: Decision) -> None:
    """Carry out a decision of one slice in the transaction that made it. Only its planning was slow."""
    if decision.total == 1:
        carry_on(tx)
        wind_up(tx, decision)


def watch(transactions: Transactions, decision: Decision, progress: Progress | None = None) -> None:
    """Return once an engine has ended the decision. Unlike `see_through`, this never writes."""
    while True:
        with transactions.read() as tx:
            latest = decisions.get(tx.db, decision.id)
            has_engine = engine_is_running(tx)
            absence = absence_words(tx)
        if latest.ended_at is not None:
            return
        if not has_engine:
            raise BatchdeckError(
                f"There is no plan to show yet: {latest.words}, and {absence}. "
                "Start an engine (`batchdeck serve`), or leave out --dry-run, "
                "and this command finishes it first."
            )
        if progress:
            progress(latest)
        time.sleep(_POLL_SECONDS)


def see_through(transactions: Transactions, decision: Decision, progress: Progress | None = None) -> None:
    """Return once the decision has ended."""
    helps_from = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with transactions.read() as tx:
            latest = decisions.get(tx.db, decision.id)
            has_engine = engine_is_running(tx)
        if latest.ended_at is not None:
            return
        if progress:
            progress(latest)
        if latest.done > decision.done:  # someone else is at work on it
            helps_from = time.monotonic() + _PATIENCE_SECONDS
        decision = latest
        if not has_engine or time.monotonic() > helps_from:
            with transactions.write() as tx:
                carry_on(tx)
            decision = replace(decision, done=decision.done + 1)
        if has_engine:
            time.sleep(_POLL_SECONDS)
