"""The last look at an instance's file before a run or a retry starts. It may have changed or gone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from batchdeck.engine.spawning import Spawn
from batchdeck.home.paths import Home
from batchdeck.model.arrivals import Handled, Listing, Version, has_changed, modified_at, was_there_before
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.locations import is_url
from batchdeck.model.nodes import NodeReason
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
from batchdeck.scheduling import runs
from batchdeck.scheduling.file_heirs import heir_of, may_load_file, nodes_left, owner_of_file
from batchdeck.scheduling.file_reruns import may_take_over
from batchdeck.scheduling.node_errors import refuse_node
from batchdeck.scheduling.transitions import move
from batchdeck.store import agenda, file_watches, history, instances, nodes
from batchdeck.store.transactions import Tx
from batchdeck.waits.file_names import speller
from batchdeck.waits.listing import find_file, is_within

_KEEPS_ITS_PLACE_FOR = 2 * SECOND  # while a look is under way
_VALID_FOR = SECOND  # an answer is good for so long, or for as long as it took
_BUSY_FOR = 30 * SECOND
_GIVEN_UP_AFTER = 10 * MINUTE
_WITHOUT_A_TRIGGER = FileTrigger("*", every=30 * SECOND, settle=10 * SECOND)
_NO_RETRY = "its file has changed since the run began"


class _Verdict(Enum):
    NOT_YET = auto()
    START = auto()
    GONE = auto()
    CHANGED = auto()  # and the new contents are for another instance


@dataclass
class _Start:
    """One run or retry that is about to start. The thread of a look sets only `answer`."""

    run: int
    status: Status  # a retry's is `running`
    owner: Instance  # the one that the file made, which for a subjob is further up
    trigger: FileTrigger
    name: str
    is_first: bool  # no run of the instance has started before
    takes_over: bool  # it does all of the job's work, so it can stand for new contents
    known: Handled | None = None  # as the store had it when the look was asked for
    look_at: int | None = None
    asked_at: int | None = None  # of the look that is under way
    answer: Listing | None = None
    is_slow: bool = False  # it has given up its place
    looks: int = 0  # that have been answered
    sighting: Sighting | None = None
    verdict: _Verdict = _Verdict.NOT_YET
    taken: Version | None = None  # the new contents that it stands for once it starts
    valid_until: int | None = None  # set once an answer lets it start, or fails it

    def is_for(self, instance: Instance) -> bool:
        return (self.run, self.status) == (instance.run.number, instance.status)

    @property
    def next_at(self) -> int | None:
        if self.asked_at is None:
            return self.look_at
        return self.asked_at + (_GIVEN_UP_AFTER if self.is_slow else _KEEPS_ITS_PLACE_FOR)


class FileStarts:
    """In a pass, the engine calls `record`, `lets_start`, `lets_try` and `watch`.

    Between passes it calls `look_again`.
    """

    def __init__(self, home: Home, spawn: Spawn, wake: Callable[[], None], *, once: bool) -> None:
        """With `once`, a file gets one look, and a second if it needs that to settle."""
        self._home = home
        self._spawn = spawn
        self._wake = wake
        self._once = once
        self._starts: dict[int, _Start] = {}  # by instance
        # New contents that were seen to settle, by instance. They need not do so again if it lacked a place.
        self._settled: dict[int, Version] = {}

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
        """Say whether a look has just found its file fit to load. Fail the instance if it never will."""
        verdict = self._verdict(tx, instance)
        if verdict == _Verdict.GONE:
            move(tx, [instance], Status.FAILED, reason=Reason.FILE_GONE, seen_due=True)
        elif verdict == _Verdict.CHANGED:
            move(tx, [instance], Status.FAILED, reason=Reason.FILE_CHANGED, seen_due=True)
        return verdict == _Verdict.START

    def lets_try(self, tx: Tx, instance: Instance, names: Sequence[str]) -> bool:
        """Say whether these nodes may start. Fail those that would be retried on a file that has changed."""
        flow = runs.flow_of(tx, instance)
        tried = [name for name in names if flow.states[name].tries]
        if not tried or not owner_of_file(tx, instance):
            return True
        retried = [name for name in tried if may_load_file(tx, instance, [name])]
        if not retried:
            return True
        verdict = self._verdict(tx, instance)
        if verdict == _Verdict.CHANGED:
            for name in retried:
                if name in flow.ready:  # the failure of another may have ended it
                    refuse_node(
                        tx, instance, flow, flow.graph.by_name[name], NodeReason.FILE_CHANGED, _NO_RETRY
                    )
            runs.advance(tx, instance)
        return verdict == _Verdict.START

    def _verdict(self, tx: Tx, instance: Instance) -> _Verdict:
        start = self._starts.pop(instance.id, None)
        if start and start.is_for(instance):
            if start.is_slow and _starts_unchecked(instance):
                return _Verdict.START
            if not start.looks:  # its first answer is still to come
                self._starts[instance.id] = start
                return _Verdict.NOT_YET
            is_fresh = tx.now <= (start.valid_until or 0)
            if is_fresh and start.known == _handled(tx, start):
                self._settled.pop(instance.id, None)
                if start.taken:
                    taken = Handled(start.name, start.taken)
                    file_watches.take_over(tx.db, instance.job_id, tx.state.revision, taken)
                return start.verdict
        if _is_overtaken(tx, instance):
            return _Verdict.CHANGED
        needs_a_look = self._begin(tx, instance)
        return _Verdict.NOT_YET if needs_a_look else _Verdict.START

    def watch(self, tx: Tx, instance: Instance) -> None:
        """See that an instance whose blocker is `settle` gets looks."""
        start = self._starts.get(instance.id)
        if start and start.is_for(instance) and start.valid_until is None:
            return
        if not self._begin(tx, instance):
            _note(tx, instance, None)

    def _begin(self, tx: Tx, instance: Instance) -> bool:
        """Ask for a look, and say whether the instance needs one."""
        owner = owner_of_file(tx, instance)
        if owner is None or instance.dry_run:
            return False
        name = (owner.triggered_by or {})["file"]
        trigger = tx.definition(tx.job(owner.job_id)).trigger
        if not isinstance(trigger, FileTrigger):
            trigger = _WITHOUT_A_TRIGGER
        if is_url(name) and not is_within(trigger.file, name):
            return False  # only the glob knew how to connect
        takes_over = _takes_over(tx, instance)
        if not takes_over and not _would_load_again(tx, instance):
            return False
        start = _Start(
            instance.run.number,
            instance.status,
            owner,
            trigger,
            name=speller(self._home, trigger.file)(name),
            is_first=all(run.started_at is None for run in history.runs_of(tx.db, owner)),
            takes_over=takes_over,
            look_at=tx.now,
        )
        start.known = _handled(tx, start)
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
        if not instance or not start.is_for(instance):
            del self._starts[instance_id]
            self._settled.pop(instance_id, None)
        elif start.answer and start.known == _handled(tx, start):
            self._judge(tx, instance, start, start.answer)
        elif start.answer or start.is_slow:  # the trigger's own look has come between, or this one hangs
            del self._starts[instance_id]
            agenda.wake(tx.db, [instance_id])
        else:
            start.is_slow = True
            _note(tx, instance, None if _starts_unchecked(instance) else NO_ANSWER)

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
        start.verdict = _Verdict.START
        if version is None and needs_its_file:
            start.verdict = _Verdict.GONE
        elif version and not start.takes_over:
            if _is_another(start, version):
                start.verdict = _Verdict.CHANGED
        elif version and (start.known is None or has_changed(start.known, version)):
            if not instance.run.forced and not self._has_settled(tx, start, instance, answer, asked_at):
                self._keep_waiting(tx, instance, start, STILL_CHANGING)
                return
            self._settled[instance.id] = version
            start.taken = version
        start.valid_until = tx.now + max(_VALID_FOR, tx.now - asked_at)
        _note(tx, instance, None)

    def _has_settled(self, tx: Tx, start: _Start, instance: Instance, answer: Listing, asked_at: int) -> bool:
        version = answer.files[start.name]
        if self._settled.get(instance.id) == version:
            return True
        look = Look(version)
        if start.known is None and answer.is_local:  # with nothing to compare, its own time must tell
            look = Look(version, modified_at(version))
        start.sighting = sighting_after(start.sighting, look, tx.now)
        return start.sighting is None or start.sighting.has_settled(start.trigger.settle, asked_at)

    def _keep_waiting(self, tx: Tx, instance: Instance, start: _Start, finding: str) -> None:
        _note(tx, instance, finding)
        is_settling = finding == STILL_CHANGING
        if is_settling and start.sighting and (not self._once or start.looks == 1):
            start.look_at = start.sighting.unchanged_since + start.trigger.settle
        elif not self._once:
            start.look_at = tx.now + min(start.trigger.every, MINUTE)


def _takes_over(tx: Tx, instance: Instance) -> bool:
    if instance.status != Status.WAITING or instance.parent_id:
        return False
    return instance.run.number == 1 or may_take_over(tx, instance, nodes.states(tx.db, instance.id))


def _would_load_again(tx: Tx, instance: Instance) -> bool:
    """Say whether it is a rerun or a retry that may read its file, and that no one has forced."""
    if instance.run.forced or instance.dry_run:
        return False
    if instance.status == Status.RUNNING:
        return True
    if instance.run.number == 1:
        return False
    left = nodes_left(tx.written_graph_of(instance), nodes.states(tx.db, instance.id))
    return may_load_file(tx, instance, left)


def _is_overtaken(tx: Tx, instance: Instance) -> bool:
    """Say whether its file has fired again since its rerun or retry was asked for."""
    is_repeated = instance.run.number > 1 or instance.status == Status.RUNNING
    return is_repeated and heir_of(tx, instance) is not None and _would_load_again(tx, instance)


def _starts_unchecked(instance: Instance) -> bool:
    """Say whether it starts if the look gives no answer. A run under way has no blocker to wait on."""
    return instance.run.forced or instance.status == Status.RUNNING


def _is_another(start: _Start, version: Version) -> bool:
    """Say whether these are other contents than the instance has stood for."""
    if start.known is None:  # it was away for long, or the job watches it no more
        return not was_there_before(version, start.owner.created_at)
    return has_changed(start.known, version)


def _handled(tx: Tx, start: _Start) -> Handled | None:
    return file_watches.find_handled(tx.db, start.owner.job_id, start.name)


def _note(tx: Tx, instance: Instance, finding: str | None) -> None:
    findings = with_finding(instance.run.wait_findings, ITS_FILE, finding)
    if findings != instance.run.wait_findings:
        instances.update(tx.db, [instance], wait_findings=findings)
    agenda.wake(tx.db, [instance.id])
