"""Firing `after` triggers. Whatever can complete a trigger's condition asks here, in its own transaction."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from batchdeck.model.instances import FINISHED, Instance, Kind, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import Link, need_for
from batchdeck.model.sources import Mark, Source, are_ready, counts, due_at, may_count, newest_of
from batchdeck.scheduling.generation import draft
from batchdeck.scheduling.source_subjobs import last_live_repeat, serves_a_backfill, standing_repeat
from batchdeck.scheduling.triggers import fire, room_for
from batchdeck.store import instances, needs, nodes, sources
from batchdeck.store.transactions import Tx


def sources_of(tx: Tx, job: JobRecord, supposed: Sequence[Instance] = ()) -> list[Source]:
    """Return how each source of the job's trigger stands, if these instances were as given."""
    marks = sources.marks_of(tx.db, job.id)
    found = []
    for name in tx.definition(job).sources:
        source_id = tx.job(name).id
        if source_id in marks:
            own = [instance for instance in supposed if instance.job_id == source_id]
            heads = _heads(tx, source_id, marks[source_id], own)
            newest = newest_of(heads)
            is_forced = newest is not None and has_forced_success(tx, newest)
            laggard = _laggard_beside(tx, newest, supposed) if newest and not is_forced else None
            found.append(Source(source_id, marks[source_id], heads, is_forced, laggard))
        else:  # in the plan of the deploy that adds it
            found.append(Source(source_id, Mark(), ()))
    return found


def has_forced_success(tx: Tx, instance: Instance) -> bool:
    """Say whether it has the status `success` though a node was forced, or left undone."""
    return instance.status == Status.SUCCESS and any(
        state.passes_undone for state in tx.node_states(instance)
    )


def _is_real_success(tx: Tx, instance: Instance) -> bool:
    return instance.status == Status.SUCCESS and not has_forced_success(tx, instance)


def _laggard_beside(tx: Tx, newest: Instance, supposed: Sequence[Instance]) -> Instance | None:
    """Return a subjob of the same job and parent that has yet to succeed, such as another item."""
    if newest.parent_id is None or newest.status != Status.SUCCESS:
        return None
    own = (instance for instance in supposed if instance.job_id == newest.job_id)
    as_supposed = {instance.original_id: instance for instance in own if instance.original_id}
    doubtful = sources.doubtful_siblings(tx.db, newest)
    siblings = {sibling.original_id: sibling for sibling in doubtful} | as_supposed
    laggards = [
        sibling
        for sibling in siblings.values()
        if sibling.parent_id == newest.parent_id
        and counts(sibling, tx.job(sibling.job_id).timetable, tx.now)
        and not _is_real_success(tx, sibling)
    ]
    if not laggards:
        return None
    called = {state.latest_child_id for state in nodes.states(tx.db, newest.parent_id)}
    for other in laggards:
        if other.id in called or not other.finished or not _is_left_behind(tx, other, supposed):
            return other
    return None


def _is_left_behind(tx: Tx, uncalled: Instance, supposed: Sequence[Instance]) -> bool:
    """Say whether its parent has repeated it, or has really succeeded without it."""
    parent = instances.parent_of(tx.db, uncalled)
    if parent is None or last_live_repeat(tx, uncalled).id != uncalled.id:
        return True
    return _is_real_success(tx, next((each for each in supposed if each.id == parent.id), parent))


def _heads(tx: Tx, job_id: int, mark: Mark, supposed: Sequence[Instance]) -> list[Instance]:
    """Return the last slot and the last other instance that count and are past the mark."""
    replaced = {instance.id for instance in supposed}
    unstored = [*_ungenerated(tx, tx.job(job_id)), *supposed]
    latest_day = sources.latest_day(tx.db, job_id, tx.now, supposed)
    found = [other for other in unstored if mark.is_before(other) and _is_heeded(tx, other, latest_day)]
    for stored in _heeded(tx, job_id, mark, latest_day):
        last = next((instance for instance in stored if instance.id not in replaced), None)
        if last:
            found.append(last)
    slots = [instance for instance in found if instance.kind == Kind.SCHEDULED]
    slots.sort(key=lambda instance: instance.slot)
    others = [instance for instance in found if instance.kind != Kind.SCHEDULED]
    others.sort(key=lambda other: (not other.id, other.original_id, other.id))  # a draft comes last
    return slots[-1:] + others[-1:]


def _ungenerated(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return a draft of the last slot that is due, if no engine has made its instance yet."""
    schedule = tx.schedule_of(job)
    if not schedule or job.state == JobState.STOPPED:
        return []
    slot = job.timetable.previous_real(tx.now + 1)
    if slot is None or not schedule.covers(slot.at) or slot.at <= tx.generated_to(job.id):
        return []
    return [draft(tx, job, slot, Kind.SCHEDULED)]


def _heeded(tx: Tx, job_id: int, mark: Mark, latest_day: int) -> list[Iterator[Instance]]:
    """Return the job's slots and its other instances that count, each from the last back to the mark."""
    slots = sources.slots_past(tx.db, job_id, mark, tx.now)
    originals = sources.on_demand_past(tx.db, job_id, mark, latest_day)
    others = (last_live_repeat(tx, original) for original in originals)
    return [(each for each in stored if _is_heeded(tx, each, latest_day)) for stored in (slots, others)]


def _is_heeded(tx: Tx, instance: Instance, latest_day: int) -> bool:
    if not counts(instance, tx.job(instance.job_id).timetable, tx.now):
        return False
    return not _is_for_an_older_date(instance, latest_day) and not serves_a_backfill(tx, instance)


def _is_for_an_older_date(instance: Instance, latest_day: int) -> bool:
    """Say whether a person or a parent asked for a date that its job has left behind."""
    if instance.kind not in (Kind.MANUAL, Kind.SUBJOB) or instance.slot >= instance.created_at:
        return False
    return instance.day < latest_day


def fire_if_ready(tx: Tx, job_ids: Iterable[int]) -> None:
    """Make an instance of each of these jobs whose sources all have a new success, and consume those."""
    for job in map(tx.job, sorted(set(job_ids))):
        if not job.takes_events or not tx.definition(job).sources:
            continue
        its_sources = sources_of(tx, job)
        if not are_ready(its_sources) or not room_for(tx, job):
            continue
        read = [source.success for source in its_sources if source.success]
        newest = newest_of(read)
        assert newest
        made = fire(tx, job, {"after": [instance.id for instance in read]}, biz_date=newest.biz_date)
        needs.add(tx.db, ((made.id, need_for(standing_repeat(tx, source), Link.TRIGGER)) for source in read))
        marks = {source.job_id: source.mark.past(source.heads) for source in its_sources}
        sources.set_marks(tx.db, job.id, marks)


def followers_of(tx: Tx, changed: Iterable[Instance]) -> set[int]:
    """Return the ids of the jobs whose triggers heed these instances. It asks the store nothing."""
    followers = tx.followers()
    heeded = (instance for instance in changed if instance.job_id in followers and may_count(instance))
    return {job_id for instance in heeded for job_id in followers[instance.job_id]}


def followers_below(tx: Tx, changed: Iterable[Instance]) -> set[int]:
    """Return the ids of the jobs that follow a subjob of the successes among these, which may free them."""
    followers = tx.followers()
    if not followers:
        return set()
    parents = (instance for instance in changed if instance.status == Status.SUCCESS)
    called = {name for parent in parents for name in tx.definition(parent).subjobs}
    return {job_id for name in called for job_id in followers.get(tx.job(name).id, ())}


def after_move(tx: Tx, moved: Sequence[Instance]) -> None:
    """Fire what these moves have completed."""
    if not tx.followers():
        return
    ended = [instance for instance in moved if instance.status in FINISHED]
    with_more_room = {instance.job_id for instance in moved if instance.is_first_triggered_run}
    fire_if_ready(tx, followers_of(tx, ended) | followers_below(tx, ended) | with_more_room)


def after_move_back(tx: Tx, restored: Sequence[Instance]) -> None:
    fire_if_ready(tx, followers_of(tx, restored) | followers_below(tx, restored))


def follow_deploy(tx: Tx, names: Iterable[str]) -> None:
    """Give these jobs' triggers their present sources. A new source counts from now on."""
    with_marks = set(chain.from_iterable(tx.followers().values()))
    changed = []
    for job in map(tx.job, names):
        wanted = [] if job.removed else [tx.job(name).id for name in tx.definition(job).sources]
        if not wanted and job.id not in with_marks:
            continue
        marks = sources.marks_of(tx.db, job.id)
        if marks.keys() != set(wanted):
            sources.set_marks(tx.db, job.id, {key: marks.get(key) or _first_mark(tx, key) for key in wanted})
            changed.append(job.id)
    if changed:
        tx.catalog_changed()
        fire_if_ready(tx, changed)


def _first_mark(tx: Tx, job_id: int) -> Mark:
    """Return the mark that has consumed the job's newest success so far, and all that is older."""
    latest_day = sources.latest_day(tx.db, job_id, tx.now)
    is_real_success = partial(_is_real_success, tx)
    successes = [
        next(filter(is_real_success, stored), None) for stored in _heeded(tx, job_id, Mark(), latest_day)
    ]
    newest = newest_of(filter(None, successes))
    if newest is None:
        return Mark()
    older = [
        next((instance for instance in stored if due_at(instance) < due_at(newest)), None)
        for stored in _heeded(tx, job_id, Mark(), latest_day)
    ]
    return Mark().past(filter(None, [*successes, *older]))
