"""The second half of the law: what is released, blocked or made stale is what the plan's effects name."""

from batchdeck.model.instances import CANCELED_BY_UPSTREAM, SLOT_KINDS, UNSTARTED, Status
from batchdeck.model.needs import beyond_hope, cancel_reason
from batchdeck.scheduling.deciding import reconsider, was_stopped_with_backfill
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.runs import flow_of, params_of
from batchdeck.scheduling.subjobs import start_child
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.turns import hand_out_turns
from batchdeck.scheduling.versions import facts_on_return, take_latest_version
from batchdeck.store import backfills, instances, nodes
from support.plan_law import giving_up
from support.plan_law.parents import Parents
from support.plan_law.states import all_instances, assert_same, ids_said

_LETS_RUN = (
    *("rerun", "retry", "continue", "resume", "unfreeze", "confirm", "release", "backfill start"),
    *("node retry", "node succeed", "node skip", "node resume", "abandon"),
)
_NEED_A_PERSON = ("failed", "canceled", "frozen", "paused", "abnormal")


class Waits:
    """What keeps each instance from starting, once the engine has handed out the turns that are due."""

    def __init__(self, tx):
        hand_out_turns(tx)
        self.instances = all_instances(tx)
        self.slots, self.doomed, self.in_line = {}, {}, set()
        self.on_return = {}  # what one would wait for that has no cause to stay canceled, but is not woken
        for key, instance in self.instances.items():
            may_start = instance.status == "waiting" or instance.reason in CANCELED_BY_UPSTREAM
            if instance.kind not in (*SLOT_KINDS, "triggered") or not may_start:
                continue
            if instance.finished and was_stopped_with_backfill(tx, instance):  # it never comes back
                continue
            facts = StoredFacts(tx, instance)
            is_woken = instance.finished and not _stays_canceled(instance)
            if is_woken and not cancel_reason(facts.unmet_upstream()):
                take_latest_version(tx, [instance])  # as the engine does when it brings it back
                facts = StoredFacts(tx, instance)
            elif instance.finished and not cancel_reason(facts.unmet_upstream()):
                self.on_return[key] = facts_on_return(tx, instance).unmet()
            self.slots[key] = list(facts.unmet_upstream())
            self.doomed[key] = cancel_reason(facts.unmet_upstream())
            if facts.definition.depends_on_past and not instance.dry_run:
                self.slots[key] += facts.unmet_past()
            if instance.status == "waiting" and _waits_for_its_date(tx, instance):
                self.in_line.add(key)
        lacking = {key for key, slots in self.slots.items() if slots}
        self.events_ahead = {key: self._events_ahead(tx, self.instances[key], lacking) for key in self.slots}
        self.held = self.in_line | lacking | {key for key, ahead in self.events_ahead.items() if ahead}
        self.free = self.slots.keys() - self.held

    def _events_ahead(self, tx, event, lacking):
        """Return the older events of its job that wait for a source, if it has to go after them."""
        if not event.is_first_triggered_run or tx.definition(event).overlap == "allow":
            return set()
        older = [self.instances[key] for key in lacking if key < event.id]
        return {other.id for other in older if other.job_id == event.job_id and other.is_first_triggered_run}


def _waits_for_its_date(tx, instance):
    if not instance.backfill_id or instance.run.batch_id != instance.backfill_id or instance.run.has_turn:
        return False
    return not backfills.batch(tx.db, instance.backfill_id).parallel


def check(tx, done, before, after, waits_before):
    if done.request.action == "cleanup":
        return
    moved = _moved(done, before, after)
    going_ahead = _going_ahead(done, after)
    _end_those_ending(tx, moved)
    ended = _end_those_aborted(tx, done)
    ended |= giving_up.check(tx, done, going_ahead - ended, before.instances.keys())
    moved |= ended
    going_ahead -= ended
    with_node_paused = {key for key in moved if after.paused_nodes(key) - before.paused_nodes(key)}
    parents = Parents(tx, moved, going_ahead, with_node_paused)
    untouched = {key for key in ids_said(done, "also stops") if before.facts_of(key) == after.facts_of(key)}
    assert_same("an abort stops", untouched, parents.stopped)
    moved |= parents.moved | parents.held | parents.stopped
    going_ahead |= parents.going_ahead - parents.stopped
    others = before.instances.keys() - moved - going_ahead - {change.instance_id for change in done.changes}
    real = {key for key in others if not after.instances[key].dry_run}

    waits, canceled = _pass_on_cancellations(tx, others, waits_before)
    hopeless = canceled | _newly_hopeless(done, waits_before, waits)
    standing_again = _obstacles_standing_again(done, before, after)
    blocked = _Blocked(tx, waits, before, after, moved, others, hopeless, parents.held, standing_again).found
    assert_same("it cancels", ids_said(done, "cancels"), canceled & real)
    assert_same("it blocks", ids_said(done, "blocks"), blocked & real)
    released = others & waits_before.held & waits.free
    if done.request.action == "deploy":
        released = {key for key in released if not _stays_canceled(waits.instances[key])}
    assert_same("it releases", ids_said(done, "releases"), released)

    could_start = real & waits_before.free & waits.instances.keys()
    due = {key for key in could_start - blocked if _waits_now(waits.instances[key], tx.now)}
    said_for_later = ids_said(done, "once its subjob starts, holds up")  # a retry starts it at once
    assert_same("it holds up", ids_said(done, "holds up"), (due & waits.held) - said_for_later)
    subjob_ids = _start(tx, going_ahead)
    by_subjobs = (due & _held_by_subjobs(tx, subjob_ids)) - ids_said(done, "holds up")
    assert_same("its subjob holds up", said_for_later, by_subjobs)

    keeping = _keeping_results(tx, {key for key in others if before.instances[key].status in UNSTARTED})
    _finish(tx, going_ahead, subjob_ids)
    later = Waits(tx)
    freed = others & waits_before.held & waits.held & later.free
    assert_same("its success releases", ids_said(done, "on success, releases"), freed)
    returned = _bring_back(tx, others & waits_before.held, later)
    at_last = all_instances(tx)
    stale = {key for key in (others & at_last.keys()) - returned if at_last[key].run.stale}
    stale -= {key for key in stale if before.instances[key].run.stale}
    assert_same("it makes stale", ids_said(done, "makes stale"), stale)
    restarted = keeping - _keeping_results(tx, keeping) - returned
    assert_same("its success restarts", ids_said(done, "on success, restarts"), restarted)


def _keeping_results(tx, keys):
    states = nodes.states_of_many(tx.db, sorted(keys))
    return {key for key in states if any(state.holds_work for state in states[key])}


def _bring_back(tx, were_held, waits):
    """Let all that is no longer canceled by its upstream run and succeed. Return those ids."""
    returned = set()
    while True:
        canceled = [waits.instances[key] for key in were_held & waits.free if waits.instances[key].finished]
        for instance in canceled:
            reconsider(tx, instance)
        back = {instance.id for instance in canceled if instance.status == "waiting"}
        if not back:
            return returned
        _succeed(tx, back)
        returned |= back
        waits = Waits(tx)


def _newly_hopeless(done, waits_before, waits):
    """Return the waiting instances that a deploy makes need a slot which only a person can make good."""
    if done.request.action != "deploy":
        return set()
    found = set()
    for key, slots in waits.slots.items():
        if _stays_canceled(waits.instances[key]):
            continue
        earlier = waits_before.on_return.get(key, waits_before.slots.get(key, ()))
        held_by = {(slot.need.upstream_id, slot.at) for slot in earlier}
        if any((slot.need.upstream_id, slot.at) not in held_by for slot in beyond_hope(slots)):
            found.add(key)
    return found


def _obstacles_standing_again(done, before, after):
    """Return the instances that need a person, and to which an undo gives their slots back."""
    if done.request.action != "undo":
        return set()
    superseded = {key for key, instance in before.instances.items() if not instance.standing}
    standing = [instance for instance in after.instances.values() if instance.standing]
    return superseded & {instance.id for instance in standing if instance.status in _NEED_A_PERSON}


def _stays_canceled(instance):
    """Say whether the engine will not look at it again, so that it gets no new needs."""
    return instance.finished and instance.watch.look_at is None


def _waits_now(instance, now):
    return instance.status == "waiting" and instance.is_due(now)


def _moved(done, before, after):
    """Return the instances that the request itself gave a new status, or paused."""
    paused_jobs = {
        change.id for change in done.changes if not change.instance_id and change.after == "paused"
    }
    moved = before.instances.keys() - after.instances.keys()
    for key, new in after.instances.items():
        old = before.instances.get(key)
        is_moved = old is None or (old.status, old.run.ending) != (new.status, new.run.ending)
        has_node_paused = after.paused_nodes(key) - before.paused_nodes(key) and new.status in (
            "waiting",
            "running",
        )
        is_held = new.job_id in paused_jobs and new.is_first_scheduled_run and new.status == "waiting"
        if is_moved or has_node_paused or is_held:
            moved.add(key)
    return moved


def _going_ahead(done, after):
    """Return the instances whose success the plan speaks of."""
    action = done.request.action
    if action == "job resume":
        resumed = {change.id for change in done.changes}
        first_runs = [instance for instance in after.instances.values() if instance.is_first_scheduled_run]
        return {run.id for run in first_runs if run.job_id in resumed and _waits_now(run, after.now)}
    if action == "undo":
        return _let_go_by_undo(done, after)
    if action not in _LETS_RUN:
        return set()
    statuses = ("running",) if action.startswith("node") else ("waiting", "running")
    named = [after.instances[change.id] for change in done.changes if change.instance_id]
    going_ahead = {instance.id for instance in named if instance.status in statuses}
    if action == "rerun":  # `--only` may leave a failure standing
        return going_ahead - after.with_failures
    return going_ahead


def _let_go_by_undo(done, after):
    moves = [change for change in done.changes if change.before != change.after]
    let_go = {change.id for change in moves if change.instance_id and change.after in ("waiting", "running")}
    resumed = {
        change.id for change in moves if change.job and (change.before, change.after) == ("paused", "active")
    }
    first_runs = [instance for instance in after.instances.values() if instance.is_first_scheduled_run]
    paused = {
        change.id for change in moves if change.job and not change.instance_id and change.after == "paused"
    }
    let_go -= {run.id for run in first_runs if run.job_id in paused and run.status == "waiting"}
    return let_go | {run.id for run in first_runs if run.job_id in resumed and _waits_now(run, after.now)}


def _end_those_ending(tx, moved):
    for instance in instances.by_ids(tx.db, sorted(moved)):
        if ending := instance.run.ending:
            move(tx, [instance], ending, stand=ending == Status.FORCED_SUCCESS)


def _end_those_aborted(tx, done):
    """Fail the runs that an `abandon` leaves aborted, which only wind up. Return those ids."""
    if done.request.action != "abandon":
        return set()
    named = instances.by_ids(tx.db, [change.id for change in done.changes])
    aborted = [
        run for run in named if run.status == "running" and not run.run.ending and flow_of(tx, run).aborted
    ]
    move(tx, aborted, Status.FAILED)
    return {run.id for run in aborted}


def _pass_on_cancellations(tx, others, waits_before):
    """Cancel what the engine now will, and was not going to. Return the waits then, and those ids."""
    canceled = set()
    while True:
        waits = Waits(tx)
        newly_doomed = [key for key in others if waits.doomed.get(key) and not waits_before.doomed.get(key)]
        doomed = [waits.instances[key] for key in newly_doomed]
        falling = [instance for instance in doomed if _is_judged_now(tx, instance)]
        if not falling:
            return waits, canceled
        for instance in falling:
            move(tx, [instance], Status.CANCELED, reason=waits.doomed[instance.id])
            canceled.add(instance.id)


def _is_judged_now(tx, instance):
    is_paused = instance.is_first_scheduled_run and tx.job(instance.job_id).state == "paused"
    return _waits_now(instance, tx.now) and not is_paused


def _succeed(tx, keys):
    _finish(tx, keys, _start(tx, keys))


def _start(tx, keys):
    """Start these, and the subjobs that they have yet to run and a trigger follows. Return the subjobs."""
    for instance in instances.by_ids(tx.db, sorted(keys)):
        if instance.status == "waiting":
            move(
                tx, [instance], Status.RUNNING, stand=True, started_at=tx.now, params=params_of(tx, instance)
            )
    return {child_id for key in sorted(keys) for child_id in _start_sources_below(tx, key)}


def _start_sources_below(tx, key):
    parent = instances.get(tx.db, key)
    for node in tx.written_graph_of(parent).subjob_nodes:
        if parent.dry_run or tx.job(node.config["job"]).id not in tx.followers():
            continue
        flow = flow_of(tx, parent)
        state = flow.states[node.name]
        if state.lets_children_run or node.run_if == "failure":
            continue
        if state.status != "running" or not state.child_id:
            start_child(tx, parent, flow, node)
        if child_id := flow.states[node.name].child_id:
            yield child_id


def _finish(tx, keys, subjob_ids):
    for child in instances.by_ids(tx.db, sorted(subjob_ids - keys)):
        if child.status in ("waiting", "running"):
            _succeed(tx, {child.id})
    for key in sorted(keys):
        move(tx, [instances.get(tx.db, key)], Status.SUCCESS)


def _held_by_subjobs(tx, subjob_ids):
    """Return the readers that these subjobs have taken over, and the events behind those."""
    if not subjob_ids:
        return set()
    waits = Waits(tx)
    readers = set()
    for key, slots in waits.slots.items():
        if any(slot.answer and slot.answer.id in subjob_ids for slot in slots):
            readers.add(key)
    return readers | {key for key, ahead in waits.events_ahead.items() if ahead & readers}


class _Blocked:
    """Finds all that waits, at any distance, for what the request has left in need of a person."""

    def __init__(self, tx, waits, before, after, moved, others, newly_hopeless, held_parents, standing_again):
        self._tx, self._waits = tx, waits
        self._jobs = {
            key: job.state
            for key, job in after.jobs.items()
            if key not in before.jobs or job.state != before.jobs[key].state
        }
        self._stuck = {
            key for key in moved & waits.instances.keys() if self._needs_a_person(key, before, after)
        }
        self._stuck |= held_parents
        self._standing_again = standing_again
        self.found = others & newly_hopeless
        while more := {key for key in (others & waits.held) - self.found if self._is_blocked(key)}:
            self.found |= more

    def _needs_a_person(self, key, before, after):
        instance = self._waits.instances[key]
        if instance.status in _NEED_A_PERSON or after.paused_nodes(key) - before.paused_nodes(key):
            return True
        is_paused = instance.is_automatic and self._jobs.get(instance.job_id) == "paused"
        return instance.status == "waiting" and is_paused

    def _is_blocked(self, key):
        if key in self._waits.in_line and self._is_behind_a_stuck_date(self._waits.instances[key]):
            return True
        if self._waits.events_ahead[key] & self.found:
            return True
        slots = self._waits.slots[key]
        return any(self._blocks(slot, slots) for slot in slots)

    def _is_behind_a_stuck_date(self, member):
        batch = backfills.batch(self._tx.db, member.backfill_id)
        step = -1 if batch.reverse else 1
        earlier_days = range(batch.open_day, member.day, step)
        stuck = [self._waits.instances[key] for key in self._stuck | self.found]
        return any(other.backfill_id == batch.id and other.day in earlier_days for other in stuck)

    def _blocks(self, slot, slots):
        if slot.answer is None:
            state = self._jobs.get(slot.need.upstream_id, "active")
            is_tolerated = state == "frozen" and slot.need.on_failure == "continue"
            return state != "active" and slot.at > self._tx.now and not is_tolerated
        if slot.state == "given_up" and any(_may_make_good(other, slot) for other in slots):
            return False
        return any(slot.answer.id in ids for ids in (self._stuck, self._standing_again, self.found))


def _may_make_good(later, given_up):
    is_alike = later.need.upstream_id == given_up.need.upstream_id
    in_reach = given_up.in_one_stretch or later.need.day == given_up.need.day
    is_real = later.answer is None or not later.answer.off_day
    return is_alike and in_reach and is_real and later.state == "pending" and later.at > given_up.at
