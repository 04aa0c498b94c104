"""Which holds keep an instance back, and which have done so.

A hold is one row, and the clock alone says whether it is active. So it ends on time without an engine, and
never has to remember what it held. `pauses.py` brings the instances' blockers up to date.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from batchdeck.model.filters import Term, parse_filter
from batchdeck.model.holds import Hold
from batchdeck.model.instances import Instance, Run, Status
from batchdeck.model.renames import NewNames, name_left_by, renamed_filter
from batchdeck.model.times import soonest
from batchdeck.scheduling.families import runs_above_own_rerun, with_subjobs
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import holds, instances
from batchdeck.store.holds import Cover, Covers, RunKey
from batchdeck.store.transactions import Tx


def covers(tx: Tx) -> Covers:
    if tx.catalog.holds is None:
        stored = holds.all_holds(tx.db)
        pinned = holds.pinned_by_hold(tx.db) if stored else {}
        every = [_cover(tx, hold, pinned.get(hold.id, ())) for hold in stored]
        tx.catalog.holds = Covers(
            open=[cover for cover in every if not cover.hold.is_over(tx.now)],
            over=[cover for cover in every if cover.hold.is_over(tx.now)],
        )
    return tx.catalog.holds


def cover_of(tx: Tx, hold: Hold) -> Cover:
    return _cover(tx, hold, holds.pinned_by_hold(tx.db).get(hold.id, ()))


def _cover(tx: Tx, hold: Hold, pinned: Collection[RunKey]) -> Cover:
    return Cover(hold, terms_of(tx, hold, coming={}), tx.settings.timezone, pinned)


def terms_of(tx: Tx, hold: Hold, coming: NewNames) -> Sequence[Term]:
    """Return its filter, which follows the renames since it was added, and those that are coming.

    It does not follow a removed job that leaves its name to another, but stays with that name.
    """
    history = tx.name_history()
    new_names = {}
    for name in (*history.last_holders(), *coming):
        key = history.key_of(name, hold.deploy_id)
        if key == name and name not in coming:
            continue
        job = tx.job(key)
        new_name = coming.get(job.name, job.name)
        if job.removed:
            new_name = name_left_by(new_name)
        if new_name != name:
            new_names[name] = new_name
    return parse_filter(renamed_filter(hold.filter, new_names))


def runs_under(tx: Tx, cover: Cover) -> set[RunKey]:
    return {(instance.id, instance.run.number) for instance in holds.running_under(tx.db, cover)}


def pin_runs_under_way(tx: Tx) -> None:
    """Keep them in their holds through a deploy, since they go on with the version that they have."""
    holds.unpin_ended_runs(tx.db)
    for cover in unended(tx):
        holds.pin(tx.db, cover.hold, runs_under(tx, cover).difference(cover.pinned))


def unended(tx: Tx) -> list[Cover]:
    """Return the holds that are active, or still to come."""
    return [cover for cover in covers(tx).open if not cover.hold.is_over(tx.now)]


def ended(tx: Tx) -> list[Cover]:
    return [cover for cover in (*covers(tx).open, *covers(tx).over) if cover.hold.is_over(tx.now)]


def active(tx: Tx) -> list[Cover]:
    return [cover for cover in covers(tx).open if cover.hold.is_active(tx.now)]


def next_change(tx: Tx) -> int | None:
    """Return when a hold next begins or ends."""
    moments = [moment for cover in unended(tx) for moment in (cover.hold.starts_at, cover.hold.ends_at)]
    return soonest(*(moment for moment in moments if moment and moment > tx.now))


def _keeps(tx: Tx, cover: Cover, instance: Instance) -> bool:
    """Say whether the hold covers it. A subjob that is rerun by itself does the work of the runs above it."""
    if cover.includes(tx.db, instance):
        return True
    if instance.finished:
        return False
    return any(cover.includes(tx.db, parent) for parent in runs_above_own_rerun(tx, instance))


def holds_on(tx: Tx, instance: Instance) -> list[Hold]:
    """Return the holds that keep the instance from starting a node now."""
    covering = [cover.hold for cover in active(tx) if _keeps(tx, cover, instance)]
    if covering and is_part_of_a_teardown(tx, instance):
        return []
    return covering


def holds_on_rerun(tx: Tx, instance: Instance) -> list[Hold]:
    """Return the holds that its next run would wait for now."""
    return holds_on(tx, replace(instance, status=Status.WAITING, run=Run(number=instance.run.number + 1)))


def is_through_parent(tx: Tx, hold: Hold, held: Instance) -> bool:
    """Say whether a hold that keeps the instance back matches only a run above it."""
    return not any(cover.includes(tx.db, held) for cover in active(tx) if cover.hold.id == hold.id)


def holds_ahead_of(tx: Tx, instance: Instance) -> list[Hold]:
    """Return the holds that cover the instance, now or later."""
    return [cover.hold for cover in unended(tx) if _keeps(tx, cover, instance)]


def _active_since(tx: Tx, since: int) -> Iterator[Cover]:
    for cover in (*covers(tx).open, *covers(tx).over):
        active_at = cover.hold.last_active_at(tx.now)
        if active_at is not None and active_at >= since:
            yield cover


def holds_since(tx: Tx, instance: Instance, since: int) -> Iterator[Hold]:
    """Yield the holds that cover the instance, and have been active after that moment."""
    return (cover.hold for cover in _active_since(tx, since) if _keeps(tx, cover, instance))


def last_held_at(tx: Tx, instance: Instance, since: int) -> int | None:
    """Return the last moment after `since` at which a hold covered the instance, or an unfinished subjob."""
    moments = [
        hold.last_active_at(tx.now)
        for member in with_subjobs(tx, instance)
        for hold in holds_since(tx, member, since)
    ]
    return max(filter(None, moments), default=None)


def writer_last_held_at(tx: Tx, awaited_keys: set[str], since: int) -> int | None:
    """Return the last moment after `since` at which a hold covered work that is known to write a data set."""
    moments = [hold.last_active_at(tx.now) for hold in holds_on_writers(tx, awaited_keys, since)]
    return max(filter(None, moments), default=None)


def holds_on_writers(tx: Tx, awaited_keys: set[str], since: int) -> list[Hold]:
    """Return the holds that have covered, after `since`, work that is known to write a data set."""
    recent = list(_active_since(tx, since))
    if not recent:
        return []
    writer_ids = _writers_of(tx, awaited_keys)
    return [cover.hold for cover in recent if holds.covers_work_of(tx.db, cover, writer_ids, since, tx.now)]


def _writers_of(tx: Tx, awaited_keys: set[str]) -> set[int]:
    from batchdeck.model.datasets import WRITE_KEY, may_deliver  # slow to import, and `emit` does without
    from batchdeck.store import learnt

    return {
        tx.job(name).id
        for name, written_key in learnt.with_written(tx.db, [WRITE_KEY])
        if any(may_deliver(written_key, key) for key in awaited_keys)
    }


def excuse_delay(tx: Tx, held: Instance) -> None:
    """Keep a run that a hold interrupts, and the runs that wait for it as a subjob, from counting as slow."""
    if held.run.usual is not None:
        instances.update(tx.db, [held], usual=None)
    if held.parent_id:
        excuse_delay(tx, instances.get(tx.db, held.parent_id))


def supposing_hold(tx: Tx, hold: Hold) -> Tx:
    """Return a transaction, only for reading, in which this hold is added or replaces the one with its id."""
    others = [cover for cover in unended(tx) if cover.hold.id != hold.id]
    supposed = Covers(open=[*others, cover_of(tx, hold)], over=covers(tx).over)
    return replace(tx, catalog=replace(tx.catalog, holds=supposed))
