"""The last look at the file of an instance that is about to start. It may have changed or gone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from batchdeck.engine.spawning import Spawn
from batchdeck.home.paths import Home
from batchdeck.model.arrivals import Handled, Listing, has_changed, modified_at
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.locations import is_url
from batchdeck.model.times import MINUTE, SECOND, has_come, soonest
from batchdeck.model.triggers import FileTrigger
from batchdeck.model.waits import (
    ITS_FILE,
    NO_ANSWER,
    STILL_CHANGING,
    Look,
    Sighting,
    cannot_be_checked,
    sighting_after,
    with_finding,
)
from batchdeck.scheduling.transitions import move
from batchdeck.store import agenda, file_watches, history, instances
from batchdeck.store.transactions import Tx
from batchdeck.waits.file_names import speller
from batchdeck.waits.listing import find_file, is_within

_KEEPS_ITS_PLACE_FOR = 2 * SECOND  # while a look is under way
_VALID_FOR = SECOND  # an answer is good for so long, or for as long as it took
_BUSY_FOR = 30 * SECOND
_GIVEN_UP_AFTER = 10 * MINUTE
_WITHOUT_A_TRIGGER = FileTrigger("*", every=30 * SECOND, settle=10 * SECOND)


@dataclass
class _Start:
    """One run that is about to start. The thread of a look sets only `answer`."""

    run: int
    trigger: FileTrigger
    name: str
    is_first: bool  # no run of the instance has started before
    known: Handled | None = None  # as the store had it when the look was asked for
    look_at: int | None = None
    asked_at: int | None = None  # of the look that is under way
    answer: Listing | None = None
    is_slow: bool = False  # it has given up its place
    looks: int = 0  # that have been answered
    sighting: Sighting | None = None
    is_gone: bool = False
    valid_until: int | None = None  # set once an answer lets it start, or fails it

    @property
    def next_at(self) -> int | None:
        if self.asked_at is None:
            return self.look_at
        return self.asked_at + (_GIVEN_UP_AFTER if self.is_slow else _KEEPS_ITS_PLACE_FOR)


class FileStarts:
    """In a pass, the engine calls `record`, `lets_start` and `watch`, and between passes `look_again`."""

    def __init__(self, home: Home, spawn: Spawn, wake: Callable[[], None], *, once: bool) -> None:
        """With `once`, a file gets one look, and a second if it needs that to settle."""
        self._home = home
        self._spawn = spawn
        self._wake = wake
        self._once = once
        self._starts: dict[int, _Start] = {}  # by instance

    @property
    def next_at(self) -> int | None:
        return soonest(*(start.next_at for start in self._starts.values()))

    def has_news(self, now: int) -> bool:
        return any(start.answer or has_come(start.next_at, now) for start in self._starts.values())

    def is_busy(self, now: int) -> bool:
        return any(
            start.look_at is not None or (start.asked_at is not None and now < start.asked_at + _BUSY_FOR)
            for start in self._starts.values()
        )

    def keeps_its_place(self, instance_id: int) -> bool:
        """Say whether it is about to get its answer. In a busy group, it would else never find a place."""
        start = self._starts.get(instance_id)
        return start is not None and start.valid_until is None and not start.looks and not start.is_slow

    def lets_start(self, tx: Tx, instance: Instance) -> bool:
        """Say whether a look has just found its file settled. Fail the instance if that has gone."""
        start = self._starts.get(instance.id)
        if start and start.is_slow and instance.run.forced:
            del self._starts[instance.id]
            return True
        if start and start.run == instance.run.number:
            if not start.looks:  # its first answer is still to come
                return False
            del self._starts[instance.id]
            is_fresh = tx.now <= (start.valid_until or 0)
            if is_fresh and start.known == _handled(tx, instance, start):
                if start.is_gone:
                    move(tx, [instance], Status.FAILED, reason=Reason.FILE_GONE, seen_due=True)
                return not start.is_gone
        self._starts.pop(instance.id, None)  # that of an earlier run
        needs_a_look = self._begin(tx, instance)
        return not needs_a_look

    def watch(self, tx: Tx, instance: Instance) -> None:
        """See that an instance whose blocker is `settle` gets looks."""
        start = self._starts.get(instance.id)
        if start and start.run == instance.run.number and start.valid_until is None:
            return
        if not self._begin(tx, instance):
            _note(tx, instance, None)

    def _begin(self, tx: Tx, instance: Instance) -> bool:
        """Ask for a look, and say whether the instance needs one."""
        name = (instance.triggered_by or {}).get("file")
        if name is None or instance.dry_run:
            return False
        trigger = tx.definition(tx.job(instance.job_id)).trigger
        if not isinstance(trigger, FileTrigger):
            trigger = _WITHOUT_A_TRIGGER
        if is_url(name) and not is_within(trigger.file, name):
            return False  # only the glob knew how to connect
        is_first = all(run.started_at is None for run in history.runs_of(tx.db, instance))
        if instance.run.forced and not is_first:
            return False  # a forced run looks only to learn which contents it stands for
        name = speller(self._home, trigger.file)(name)
        start = _Start(instance.run.number, trigger, name, is_first, look_at=tx.now)
        start.known = _handled(tx, instance, start)
        self._starts[instance.id] = start
        return True

    def look_again(self, now: int) -> None:
        for start in self._starts.values():
            if has_come(start.look_at, now):
                start.look_at = None
                start.asked_at = now
                self._spawn(partial(self._look, start))

    def _look(self, start: _Start) -> None:
        known = start.known.version if start.known else None
        start.answer = find_file(self._home, start.trigger.file, start.name, known)
        self._wake()

    def record(self, tx: Tx) -> None:
        """Store what the looks found, and forget the answers that no one has used in time."""
        for instance_id, start in list(self._starts.items()):
            if start.valid_until is not None and tx.now > start.valid_until:
                del self._starts[instance_id]
            elif start.asked_at is not None and (start.answer or has_come(start.next_at, tx.now)):
                self._record_look(tx, instance_id, start)

    def discard(self) -> None:
        """Forget all, as a pass has failed or the clock has stepped back."""
        self._starts.clear()

    def _record_look(self, tx: Tx, instance_id: int, start: _Start) -> None:
        instance = instances.find(tx.db, instance_id)
        if not instance or (instance.status, instance.run.number) != (Status.WAITING, start.run):
            del self._starts[instance_id]
        elif start.answer and start.known == _handled(tx, instance, start):
            self._judge(tx, instance, start, start.answer)
        elif start.answer or start.is_slow:  # the trigger's own look has come between, or this one hangs
            del self._starts[instance_id]
            agenda.wake(tx.db, [instance_id])
        else:
            start.is_slow = True
            _note(tx, instance, None if instance.run.forced else NO_ANSWER)

    def _judge(self, tx: Tx, instance: Instance, start: _Start, answer: Listing) -> None:
        asked_at = start.asked_at or tx.now
        start.asked_at = None
        start.answer = None
        start.is_slow = False
        start.looks += 1
        version = answer.files.get(start.name)
        needs_its_file = start.is_first and not instance.run.forced  # an earlier run may have moved it
        if version is None and answer.error and needs_its_file:
            self._keep_waiting(tx, instance, start, cannot_be_checked(answer.error))
            return
        if version and (start.known is None or has_changed(start.known, version)):
            look = Look(version)
            if start.known is None and answer.is_local:  # with nothing to compare, its own time must tell
                look = Look(version, modified_at(version))
            start.sighting = sighting_after(start.sighting, look, tx.now)
            is_changing = start.sighting and not start.sighting.has_settled(start.trigger.settle, asked_at)
            if is_changing and not instance.run.forced:
                self._keep_waiting(tx, instance, start, STILL_CHANGING)
                return
            if start.is_first:  # it stands for these contents. A rerun may leave nodes out, so it does not.
                file_watches.take_over(
                    tx.db, instance.job_id, tx.state.revision, Handled(start.name, version)
                )
                start.known = _handled(tx, instance, start)
        start.is_gone = version is None and needs_its_file
        start.valid_until = tx.now + max(_VALID_FOR, tx.now - asked_at)
        _note(tx, instance, None)

    def _keep_waiting(self, tx: Tx, instance: Instance, start: _Start, finding: str) -> None:
        _note(tx, instance, finding)
        is_settling = finding == STILL_CHANGING
        if is_settling and start.sighting and (not self._once or start.looks == 1):
            start.look_at = start.sighting.unchanged_since + start.trigger.settle
        elif not self._once:
            start.look_at = tx.now + min(start.trigger.every, MINUTE)


def _handled(tx: Tx, instance: Instance, start: _Start) -> Handled | None:
    return file_watches.find_handled(tx.db, instance.job_id, start.name)


def _note(tx: Tx, instance: Instance, finding: str | None) -> None:
    findings = with_finding(instance.run.wait_findings, ITS_FILE, finding)
    if findings != instance.run.wait_findings:
        instances.update(tx.db, [instance], wait_findings=findings)
    agenda.wake(tx.db, [instance.id])
