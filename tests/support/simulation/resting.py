"""What must hold whenever the engine rests: nothing is forgotten, and no slot is lost or doubled."""

import random
from collections import Counter, defaultdict
from itertools import pairwise

from batchdeck.diagnosis.causes import blockers_of
from batchdeck.model.intervals import interval_until
from batchdeck.model.times import DAY
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.places import queues_of
from batchdeck.store import agenda, instances, jobs, nodes
from batchdeck.store.tables import IS_OPEN

_OPEN = instances.ALL.where(IS_OPEN).order_by("slot", "id")


def at_rest(world):
    with world.transactions.read() as tx:
        trying = {attempt.instance_id for attempt in nodes.open_tries(tx.db)}
        unfinished = instances.fetch(tx.db, _OPEN)
        for waiting in _worth_asking(tx, unfinished):
            _check_waits_for_cause(tx, waiting)
        for one in unfinished:
            if one.status == "running" and one.id not in trying:
                _check_is_not_forgotten(tx, one)
            if one.run.started_at and not one.run.ending:
                _check_is_in_time(tx, one)
        for job in jobs.matching(tx.db):
            _check_slots(tx, job)
        assert (agenda.next_times(tx.db).soonest or tx.now + 1) > tx.now, "work is due, and the engine rests"


def _worth_asking(tx, unfinished):
    """Yield those that wait. Of a long line of like ones, yield its ends and a few that change each time."""
    dice = random.Random(tx.now)
    lines = defaultdict(list)
    for instance in unfinished:
        is_early = instance.waiting_for == "time" and not instance.is_due(tx.now)
        if instance.status == "waiting" and not is_early:
            lines[instance.job_id, instance.kind, instance.waiting_for, instance.run.batch_id].append(
                instance
            )
    for line in lines.values():
        if len(line) <= 5:
            yield from line
        else:
            yield from (line[0], line[1], *dice.sample(line[2:-1], 2), line[-1])


def _check_is_in_time(tx, instance):
    max_runtime, graph = tx.definition(instance).max_runtime, tx.graph_of(instance)
    if max_runtime and instance.took(tx.now) >= max_runtime:
        running = [state for state in nodes.states(tx.db, instance.id) if state.status == "running"]
        assert graph.teardowns, f"{instance.id} runs past its max_runtime"
        assert all(graph.by_name[state.name].teardown_of for state in running), "work runs past max_runtime"


def _check_waits_for_cause(tx, instance):
    codes = [blocker.kind for blocker in blockers_of(tx, instance)]
    assert codes, f"{instance.id} waits for nothing; it is labelled {instance.waiting_for}"
    in_line = instance.waiting_for in ("overlap", "lock", "resources") and codes[0] in (
        "overlap",
        "lock",
        "resources",
        "turn",
    )
    assert in_line or instance.waiting_for in codes, (
        f"{instance.id} is labelled {instance.waiting_for}, but waits for {codes}"
    )


def _check_is_not_forgotten(tx, instance):
    states = nodes.states(tx.db, instance.id)
    no_room = all(map(tx.state.is_paused, queues_of(instance))) or StoredFacts(tx, instance).group_is_full()
    has_child = any(not child.finished for child in instances.children(tx.db, instance.id))
    is_held = any(state.status == "paused" for state in states) or holds_on(tx, instance)
    assert instance.watch.look_at or has_child or is_held or (instance.watch.queued and no_room), (
        f"{instance.id} runs nothing"
    )


def _check_intervals(tx, job, since):
    real = [slot.at for slot in job.timetable.between(since, tx.now) if not slot.off_day]
    intervals = [interval_until(at, job.timetable, job.zone_at(at)) for at in dict.fromkeys(real)]
    for earlier, later in pairwise(intervals):
        assert earlier.end == later.start, f"{job.name} has a gap or an overlap before {later.end}"


def _check_slots(tx, job):
    since = max(job.first_slot, tx.now - 3 * DAY)
    present = instances.in_range(tx.db, job.id, since, tx.now)
    scheduled = Counter(one.slot for one in present if one.kind == "scheduled")
    for slot in job.timetable.between(since, tx.now):
        assert scheduled[slot.at] == 1 or job.was_stopped_at(slot.at), f"{job.name} lost its slot {slot.at}"
    _check_intervals(tx, job, since)
    standing = Counter(one.slot for one in present if one.standing)
    assert all(standing[slot] == 1 for slot in scheduled), "a slot has no standing instance, or two"
    if all(era.rhythm.cycle.by_date for era in job.timetable.eras):
        days = Counter(one.day for one in present if one.kind == "scheduled")
        assert set(days.values()) <= {1}, f"{job.name} has a day twice"
