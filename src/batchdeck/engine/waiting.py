"""Waiting, for every kind of wait: when to look, what a look means, and when to give up.

The store holds a timer only for a deadline or for the end of settling. The looks in between are timed in
memory, so a wait in which nothing changes writes nothing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from batchdeck.engine.checks import Check, CheckPool
from batchdeck.engine.rounds import Rounds, Visit, WaitId
from batchdeck.engine.spawning import Spawn, in_background
from batchdeck.executors.looks.interruptions import PendingLook
from batchdeck.model.instances import AT_ONCE, BlockerKind, Instance, Reason, Status
from batchdeck.model.settings import Settings
from batchdeck.model.times import SECOND, soonest
from batchdeck.model.waits import (
    NO_ANSWER,
    QUEUED,
    STILL_CHANGING,
    Findings,
    Look,
    Sighting,
    Wait,
    finding_in,
    sighting_after,
    with_finding,
)
from batchdeck.scheduling.holds import last_held_at, writer_last_held_at
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.waits import datasets_awaited, first_file_of, targets_of
from batchdeck.store import agenda, instances, run_inputs
from batchdeck.store.agenda import Watched
from batchdeck.store.database import Store
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import Target

_HUNG_AFTER = 10 * SECOND


@dataclass(frozen=True)
class _Settling:
    """A target that is there, and has not yet been unchanged for long enough."""

    run: int
    target: Target
    sighting: Sighting
    is_on_grace: bool  # it was there at the deadline, and fails if it changes again


class Waits:
    """Follows the instances that wait for their `wait_for`.

    In a pass, the engine calls `record` for the looks that have ended, and `watch` to ask for more.
    Between passes it calls `look_again`.
    """

    def __init__(
        self,
        look: Callable[[Target, Settings, PendingLook], Look],
        wake: Callable[[], None],
        *,
        once: bool = False,
        spawn: Spawn = in_background,
    ) -> None:
        """With `once`, each target gets one look, and a second if it needs that to settle."""
        self._checks = CheckPool(lambda target, pending: look(target, self._settings, pending), wake, spawn)
        self._settings = Settings()  # as of the last pass, since threads must not read the store
        self._once = once
        self._rounds = Rounds()
        self._outdated: set[int] = set()  # instances that have taken another run or version since `watch`
        self._settling: dict[WaitId, _Settling] = {}
        self._looked_once: set[tuple[WaitId, int]] = set()  # with `once`: waits and their runs
        self._second_looks: dict[WaitId, int] = {}  # with `once`: when each is owed

    @property
    def has_news(self) -> bool:
        return self._checks.has_news or bool(self._outdated)

    @property
    def next_at(self) -> int | None:
        """Return when `look_again` next has something to do."""
        return self._rounds.next_at

    def is_busy(self, now: int) -> bool:
        """Say whether a look may still change something. One that hangs does not count."""
        hung_if_before = now - _HUNG_AFTER
        if self._checks.is_busy(asked_after=hung_if_before):
            return True
        return any(owed_at > hung_if_before for owed_at in self._second_looks.values())

    def watch(self, tx: Tx, instance: Instance) -> None:
        """Ask for looks, and set the time of the next, for an instance whose first blocker is its wait."""
        since = instance.run.wait_since or tx.now
        missing = _missing_waits(tx, instance)
        if not missing:  # an undo can bring back what it had seen
            instances.update(tx.db, [instance], wait_arrived=True, look_at=AT_ONCE)
            return
        timers = []
        for wait_id, target in missing.items():
            if self._once and not self._use_up_a_look(wait_id, instance, tx.now):
                timers.append(self._second_looks.get(wait_id))
                continue
            deadline = since + target.wait.timeout if target.wait.timeout else None
            if deadline and tx.now >= deadline:
                self._allow_for_its_turn(tx, instance, wait_id)
            if deadline and self._hangs_past(deadline, wait_id, tx.now):
                self._time_out(tx, instance, target, NO_ANSWER)
                return
            timers.append(_timer_for(target.wait, deadline, tx.now))
            visit = Visit(instance.job_id, instance.run.number, instance.version, target, deadline)
            self._begin(wait_id, visit, instance.run.wait_findings, tx.now)
        instances.update(tx.db, [instance], wait_since=since, look_at=soonest(*timers))

    def _begin(self, wait_id: WaitId, visit: Visit, findings: Findings, now: int) -> None:
        follows_a_look = self._rounds.is_planned(wait_id, visit)
        if follows_a_look and not visit.target.kind.settles:
            return  # it keeps to its own `every`, whatever woke the instance
        if not self._once:
            self._rounds.plan(wait_id, visit, now)
        self._checks.ask(_check_for(wait_id, visit, findings, now, follows_a_look=follows_a_look))

    def bring_forward(self, by: int) -> None:
        self._rounds.bring_forward(by)

    def look_again(self, store: Store, now: int) -> None:
        """Ask for the regular looks that are due, and forget the instances that wait no longer."""
        self._checks.break_up_stuck_sweeps(now)
        while (due := self._rounds.first_due(now)) is not None:
            with store.glance() as db:
                still_waiting = agenda.watched_among(db, list({wait_id.instance_id for wait_id in due}))
            self._rounds.drop_first()  # only now, as the store may have been down
            self._make_round(due, {watched.id: watched for watched in still_waiting}, now)

    def _make_round(self, due: Mapping[WaitId, Visit], waiting: Mapping[int, Watched], now: int) -> None:
        local = []
        for wait_id, visit in due.items():
            watched = waiting.get(wait_id.instance_id)
            if watched is None:
                continue
            if (watched.run, watched.version) != (visit.run, visit.version):
                self._rounds.plan(wait_id, visit, now)  # in case the transaction that wakes it fails
                self._outdated.add(watched.id)
                continue
            if visit.target.key in (watched.seen or ()):
                continue
            self._rounds.plan(wait_id, visit, now)
            check = _check_for(wait_id, visit, watched.findings, now, follows_a_look=True)
            if visit.target.is_local:
                local.append(check)
            else:
                self._checks.ask(check)
        self._checks.sweep(local)

    def record(self, tx: Tx) -> None:
        """Store what the looks found. If the transaction fails, the next looks find the same."""
        if tx.settings.connections != self._settings.connections:  # a query may now be another target
            self._outdated |= self._rounds.instance_ids
        self._settings = tx.settings
        self._end_needless_looks(tx)
        agenda.wake(tx.db, self._outdated)
        self._outdated.clear()
        for check in self._checks.take_news():
            earlier = self._settling.pop(check.wait_id, None)
            if earlier and (earlier.run, earlier.target) != (check.run, check.target):
                earlier = None
            instance = instances.find(tx.db, check.wait_id.instance_id)
            if not instance or instance.run.number != check.run:
                continue
            if instance.waiting_for != BlockerKind.WAIT_FOR:
                self._rounds.cancel(check.wait_id)  # so that it looks at once if it comes to wait again
                continue
            target = _missing_waits(tx, instance).get(check.wait_id)
            if target == check.target:
                self._judge(tx, instance, check, earlier)
            elif target:  # a deploy came between
                agenda.wake(tx.db, [instance.id])

    def _end_needless_looks(self, tx: Tx) -> None:
        """End the looks for instances that wait no longer, as after a stop."""
        checks = self._checks.questions_under_way()
        if not checks:
            return
        waiting = agenda.watched_among(tx.db, list({check.wait_id.instance_id for check in checks}))
        runs = {watched.id: watched.run for watched in waiting}
        for check in checks:
            if check.wait_id.instance_id not in runs:
                self._rounds.cancel(check.wait_id)  # so that it looks at once if it comes to wait again
            if runs.get(check.wait_id.instance_id) != check.run:
                check.abandon()

    def _judge(self, tx: Tx, instance: Instance, check: Check, earlier: _Settling | None) -> None:
        """Act on one look: the target is missing, has arrived, or is there but has yet to settle."""
        target, wait = check.target, check.target.wait
        look = replace(check.look, changed_at=None) if check.follows_a_look else check.look
        sighting = sighting_after(earlier.sighting if earlier else None, look, tx.now)
        if sighting is None:
            if check.is_last:
                self._time_out(tx, instance, target, check.look.finding)
            else:
                _note(tx, instance, target, check.look.finding)
            return

        if sighting.has_settled(wait.settle, check.asked_at):
            _mark_as_seen(tx, instance, target, check.look)
            return

        if earlier and earlier.is_on_grace and earlier.sighting.contents != sighting.contents:
            self._time_out(tx, instance, target, STILL_CHANGING)
            return
        _note(tx, instance, target, STILL_CHANGING)
        if self._once and earlier:  # that was its second look
            return
        settles_at = sighting.unchanged_since + wait.settle
        self._settling[check.wait_id] = _Settling(check.run, target, sighting, is_on_grace=check.is_last)
        if self._once:
            self._second_looks[check.wait_id] = settles_at
        instances.update(tx.db, [instance], look_at=soonest(instance.watch.look_at, settles_at))

    def _time_out(self, tx: Tx, instance: Instance, target: Target, finding: str | None) -> None:
        """Fail the instance, unless a hold covered it or what writes its data. Its time then counts anew."""
        _note(tx, instance, target, finding)
        since = tx.now - (target.wait.timeout or 0) + 1
        held_at = last_held_at(tx, instance, since)
        if held_at is None:
            held_at = writer_last_held_at(tx, datasets_awaited(tx, target), since)
        if held_at is not None:
            instances.update(tx.db, [instance], wait_since=held_at, look_at=AT_ONCE)
            return
        for wait_id in _missing_waits(tx, instance):
            self._second_looks.pop(wait_id, None)
            if check := self._checks.under_way(wait_id):
                check.abandon()
        move(tx, [instance], Status.FAILED, reason=Reason.WAIT_TIMEOUT)

    def _allow_for_its_turn(self, tx: Tx, instance: Instance, wait_id: WaitId) -> None:
        """Keep a look that has not been sent from counting as one that hangs."""
        check = self._checks.under_way(wait_id)
        if check and check.pending.is_queued:
            check.sent_by = tx.now + _HUNG_AFTER  # when a pass next sees to it
            _note(tx, instance, check.target, QUEUED)

    def _hangs_past(self, deadline: int, wait_id: WaitId, now: int) -> bool:
        check = self._checks.under_way(wait_id)
        return check is not None and now > max(deadline, check.asked_at, check.sent_by) + _HUNG_AFTER

    def _use_up_a_look(self, wait_id: WaitId, instance: Instance, now: int) -> bool:
        """Use up the first look or, if it is due, the second. Say whether there was one to use."""
        first = (wait_id, instance.run.number)
        if first not in self._looked_once:
            self._looked_once.add(first)
            return True
        owed_at = self._second_looks.get(wait_id)
        if owed_at is None or owed_at > now:
            return False
        del self._second_looks[wait_id]
        return True


def _missing_waits(tx: Tx, instance: Instance) -> dict[WaitId, Target]:
    seen = instance.run.waits_seen or ()
    targets = enumerate(targets_of(tx, instance))
    return {WaitId(instance.id, position): target for position, target in targets if target.key not in seen}


def _check_for(wait_id: WaitId, visit: Visit, findings: Findings, now: int, *, follows_a_look: bool) -> Check:
    is_last = visit.deadline is not None and now >= visit.deadline
    known_finding = finding_in(findings, visit.target.key)
    return Check(visit.job_id, wait_id, visit.run, visit.target, now, is_last, known_finding, follows_a_look)


def _timer_for(wait: Wait, deadline: int | None, now: int) -> int | None:
    """Return when a pass must see to the instance, even if no look finds anything new."""
    if deadline is None or deadline > now:
        return deadline
    return now + min(wait.every, _HUNG_AFTER + 1)  # in time to notice that the last look hangs


def _note(tx: Tx, instance: Instance, target: Target, finding: str | None) -> None:
    """Store what the last look at the target found."""
    findings = with_finding(instance.run.wait_findings, target.key, finding)
    instances.update(tx.db, [instance], wait_findings=findings)


def _mark_as_seen(tx: Tx, instance: Instance, target: Target, look: Look) -> None:
    """Store that the target has arrived, and let the instance go on if it was the last."""
    _note(tx, instance, target, None)
    instances.update(tx.db, [instance], waits_seen=[*(instance.run.waits_seen or ()), target.key])
    if not _missing_waits(tx, instance):
        instances.update(tx.db, [instance], wait_arrived=True, acked=False, look_at=AT_ONCE)
    if look.size and target == first_file_of(tx, instance):
        run_inputs.save_size(tx.db, instance, look.size)
