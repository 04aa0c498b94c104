"""What must hold of triggers in the simulation: one instance for each event, and none without one.

It keeps its own record of keys, files and successes by the manual's rules, and reads none of the engine's.
"""

from dataclasses import replace
from fnmatch import fnmatch

from batchdeck.model.instances import Status
from batchdeck.model.nodes import NODE_IDLE
from batchdeck.model.times import DAY
from batchdeck.model.triggers import AfterTrigger, EventTrigger, FileTrigger
from batchdeck.store import instances, nodes, tables

_RETENTION = 4 * DAY
_OF_JOB = instances.ALL.where(instances.OF_JOB).order_by(tables.instances.c.id)
_SOURCE_KINDS = ("scheduled", "manual", "triggered", "subjob")


def _age(instance):
    """Order instances by when they fell due."""
    return instance.slot if instance.kind == "scheduled" else instance.created_at, instance.id


def _place(instance):
    """Return which of a source's two orders it is in, and where. No step of the clock changes that."""
    if instance.kind == "scheduled":
        return "slots", instance.slot
    return "others", instance.repeats or instance.id


def _is_real(instance):
    if instance.kind not in _SOURCE_KINDS or instance.dry_run or instance.private_to:
        return False
    return instance.status != "canceled" or instance.has_run


def _is_due(tx, instance):
    if instance.kind != "scheduled" or instance.slot <= tx.now:
        return True
    if instance.watch.seen_due and not instance.run.ignore_time:
        return True
    coming = tx.job(instance.job_id).timetable.next_real(tx.now)
    return instance.status == "success" and coming is not None and coming.at == instance.slot


def _serves_a_backfill(tx, instance):
    parent = instance.parent_id and instances.find(tx.db, instance.parent_id)
    return bool(parent) and parent.kind == "backfill"


def _real_work(tx, job_id):
    """Return the instances of a source that a trigger heeds, each order from first to last."""
    found = instances.fetch(tx.db, _OF_JOB, job=job_id)
    real = [one for one in found if _is_real(one)]
    begun = [one for one in real if one.slot <= tx.now]
    latest_day = max(begun, key=lambda one: one.slot).day if begun else 0
    heeded = []
    live = [one for one in found if one.kind in _SOURCE_KINDS and not _serves_a_backfill(tx, one)]
    for one in {_place(one): one for one in live}.values():  # the last repeat
        is_outdated = one.kind in ("manual", "subjob") and one.slot < one.created_at and one.day < latest_day
        if _is_real(one) and _is_due(tx, one) and not is_outdated:
            heeded.append(one)
    return sorted(heeded, key=_place)


def _judged(tx, instance):
    """Count a success as forced if an operator got it past a failed node."""
    if instance.status == "success" and any(
        state.passes_undone for state in nodes.states(tx.db, instance.id)
    ):
        return replace(instance, status=Status.FORCED_SUCCESS)
    return instance


def _judged_with_siblings(tx, instance):
    """Count a subjob as no success while another of its job and parent is none, and is still wanted."""
    if instance.parent_id:
        called = {state.latest_child_id for state in nodes.states(tx.db, instance.parent_id)}
        is_parent_done = _judged(tx, instances.get(tx.db, instance.parent_id)).status == "success"
        of_job = instances.fetch(tx.db, _OF_JOB, job=instance.job_id)
        last = {one.original_id: one.id for one in of_job if not _serves_a_backfill(tx, one)}
        for sibling in instances.children(tx.db, instance.parent_id):
            is_wanted = not is_parent_done and sibling.id in last.values()
            is_open = sibling.id in called or not sibling.finished
            matters = sibling.job_id == instance.job_id and (is_open or is_wanted)
            if matters and _is_real(sibling) and _judged(tx, sibling).status != "success":
                return replace(instance, status=Status.WAITING)
    return _judged(tx, instance)


def _used_up_so_far(tx, job_id):
    """A new source's last success does not count, nor does anything older."""
    work = _real_work(tx, job_id)
    successes = [one for one in work if _judged(tx, one).status == "success"]
    if not successes:
        return {}
    newest = max({_place(one)[0]: one for one in successes}.values(), key=_age)
    return dict(_place(one) for one in work if one in successes or _age(one)[0] < _age(newest)[0])


def _newest(unconsumed):
    return [max(fresh, key=_age) for fresh in unconsumed.values() if fresh]


def _is_ready(unconsumed):
    return sum(one.status == "success" for one in _newest(unconsumed)) == len(unconsumed)


class Books:
    """Hears of each commit, with the triggered instances that it made."""

    def __init__(self, world, folder):
        self._world = world
        self._folder = folder
        self._triggers = {}  # by job id, as are the next three
        self._stopped = set()
        self._handled = {}  # the version of each file that has fired, or never will
        self._consumed = {}  # by source, how far each of its two orders is used up
        self._keys = set()
        self._starting = []  # the files of the runs that the open transaction starts
        self._emitted = []  # the instances of the emit under way
        self._unfinished = {}  # the slots of triggered instances, by id

    def follow_jobs(self, tx):
        for job in tx.all_jobs():
            trigger = None if job.removed else tx.definition(job).trigger
            self._follow_glob(job, self._triggers.get(job.id), trigger)
            self._follow_sources(tx, job, trigger)
            self._triggers[job.id] = trigger
        self._stopped = {job.id for job in tx.all_jobs() if job.state == "stopped"}

    def _follow_glob(self, job, old, new):
        if not isinstance(new, FileTrigger):
            return
        if job.id in self._stopped and old == new:
            self._follow_start(job, new)
            return
        watched = self._matching(old) if isinstance(old, FileTrigger) and job.id not in self._stopped else {}
        there = {name: version for name, version in self._matching(new).items() if name not in watched}
        self._handled.setdefault(job.id, {}).update(there)

    def _follow_start(self, job, trigger):
        """`job start` goes by timestamps, so a file from before a step back of the clock may still fire."""
        if job.state == "stopped":
            return
        for name, version in self._matching(trigger).items():
            if version.written_at < self._world.now:
                self._handled[job.id][name] = version

    def _matching(self, trigger):
        return {name: version for name, version in self._folder.items() if fnmatch(name, trigger.file)}

    def _follow_sources(self, tx, job, trigger):
        names = trigger.after if isinstance(trigger, AfterTrigger) else ()
        before = self._consumed.get(job.id, {})
        consumed = self._consumed[job.id] = {}
        for source in map(tx.job, names):
            if source.id in before:
                consumed[source.id] = before[source.id]
            else:
                consumed[source.id] = _used_up_so_far(tx, source.id)

    def unconsumed(self, tx, job):
        """Return for each source the last instance of each order, if that is not used up."""
        found = {}
        for source in map(tx.job, tx.definition(job).sources):
            used_up = self._consumed.get(job.id, {}).get(source.id)
            if used_up is None:  # the open transaction adds this source
                used_up = _used_up_so_far(tx, source.id)
            last = {_place(one)[0]: one for one in _real_work(tx, source.id)}
            fresh = [one for order, one in last.items() if _place(one)[1] > used_up.get(order, 0)]
            found[source.id] = [_judged_with_siblings(tx, one) for one in fresh]
        return found

    def enter(self, instance, unconsumed):
        """Check a new triggered instance. `unconsumed` is how its job's sources stood at that moment."""
        assert instance.job_id not in self._stopped, f"{instance.id} was made for a stopped job"
        self._unfinished[instance.id] = instance.slot
        if "event" in instance.triggered_by:
            self._emitted.append(instance)
        elif "file" in instance.triggered_by:
            self._enter_file(instance, instance.triggered_by["file"])
        else:
            self._enter_successes(instance, unconsumed)

    def _enter_file(self, instance, name):
        trigger, handled = self._triggers[instance.job_id], self._handled[instance.job_id]
        version = self._matching(trigger)[name]
        assert handled.get(name) != version, f"the file {name} fired again, or was there before its trigger"
        with self._world.transactions.read() as tx:
            others = instances.by_ids(tx.db, self._unfinished.keys() - {instance.id})
        for other in others:
            is_twin = (other.job_id, other.triggered_by) == (instance.job_id, instance.triggered_by)
            assert not is_twin or other.has_run or other.finished, (
                f"the file {name} has two instances waiting"
            )
        unchanged_for = self._world.clock.elapsed - version.elapsed
        assert unchanged_for >= trigger.settle, f"the file {name} had not settled"
        handled[name] = version

    def _enter_successes(self, instance, unconsumed):
        newest = _newest(unconsumed)
        assert _is_ready(unconsumed), f"{instance.id} was fired without new successes"
        assert sorted(instance.triggered_by["after"]) == sorted(one.id for one in newest), "it read others"
        assert instance.biz_date == max(newest, key=_age).biz_date, f"{instance.id} has another date"
        for source_id, fresh in unconsumed.items():
            self._consumed[instance.job_id][source_id].update(map(_place, fresh))
        for source in newest:
            self._world.count(f"trigger: read a source of kind {source.kind}")

    def after_emit(self, emit):
        """Check an emit, whether it was accepted or not."""
        takers = {key for key, trigger in self._triggers.items() if trigger == EventTrigger(emit.event)}
        takers -= self._stopped
        if (emit.event, emit.key) in self._keys:
            takers = set()
        made, self._emitted = self._emitted, []
        assert sorted(one.job_id for one in made) == sorted(takers), f"`{emit.command()}` made {len(made)}"
        assert all((one.run.overrides or {}) == emit.params for one in made), "an event lost its parameters"
        if made and emit.key:
            self._keys.add((emit.event, emit.key))

    def check_nothing_is_lost(self, tx):
        """This holds after any commit, with or without an engine."""
        assert not self._emitted, "an event has an instance, though no one emitted it"
        for job_id, consumed in self._consumed.items():
            if consumed and job_id not in self._stopped:
                job = tx.job(job_id)
                assert not _is_ready(self.unconsumed(tx, job)), f"{job.name} has not fired"
        found = {one.id: one for one in instances.by_ids(tx.db, self._unfinished)}
        for key, slot in list(self._unfinished.items()):
            assert key in found or slot < tx.now - _RETENTION, f"the event {key} has vanished"
            if key not in found or found[key].finished:
                del self._unfinished[key]
        for instance in found.values():
            assert instance.reason not in ("missed", "skipped"), f"the event {instance.id} was given up"

    def _had_an_instance(self, job_id, name, version):
        """Say whether an instance that had yet to start may have stood for this version."""
        with self._world.transactions.read() as tx:
            found = instances.fetch(tx.db, _OF_JOB, job=job_id)
        own = [one for one in found if (one.triggered_by or {}).get("file") == name]
        now = self._world.now
        if version.written_at < now - _RETENTION:
            return True
        earliest = min([version.written_at, *self._world.clock.stepped_back_to(since=version.elapsed)])
        return any((one.run.started_at or one.run.ended_at or now) >= earliest for one in own)

    def before_start(self, tx, instance):
        name = (instance.triggered_by or {}).get("file")
        if not name or instance.dry_run or instance.run.forced:
            return
        assert instance.run.number > 1 or name in self._folder, f"{instance.id} starts without its file"
        graph = tx.graph_of(instance)
        over = {state.name for state in nodes.states(tx.db, instance.id) if state.status not in NODE_IDLE}
        if name not in self._folder or graph.by_name.keys() - over <= graph.teardown_names:
            return
        later = [one for one in instances.fetch(tx.db, _OF_JOB, job=instance.job_id) if one.id > instance.id]
        heirs = [one.id for one in later if one.triggered_by == instance.triggered_by and not one.dry_run]
        assert not heirs, f"{instance.id} loads the file that has fired again as {heirs}"
        self._starting.append((instance.job_id, name, self._folder[name]))

    def on_begin(self):
        self._starting = []

    def after_commit(self):
        """The version on which a run has started must not fire."""
        for job_id, name, version in self._starting:
            self._handled[job_id][name] = version
        self._starting = []

    def check_files_have_fired(self, engine_since):
        """Its moments are on the clock that never steps back."""
        for job_id, trigger in self._triggers.items():
            if not isinstance(trigger, FileTrigger) or job_id in self._stopped:
                continue
            for name, version in self._matching(trigger).items():
                due_at = max(engine_since, version.elapsed + trigger.settle) + trigger.every + trigger.settle
                is_handled = self._handled[job_id].get(name) == version or self._had_an_instance(
                    job_id, name, version
                )
                assert is_handled or self._world.clock.elapsed < due_at, (
                    f"the file {name} has not fired for job {job_id}"
                )
