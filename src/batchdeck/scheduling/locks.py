"""Keeping the lines for locks, and waking whoever is next. A release wakes the first in line, not all."""

from collections.abc import Collection, Sequence

from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance, InstanceChanges, Status
from batchdeck.model.locks import MOST_OVERTAKEN, order_in_line
from batchdeck.scheduling.families import ancestors_of
from batchdeck.scheduling.places import groups_awaited
from batchdeck.store import agenda, instances, locks
from batchdeck.store.transactions import Tx

_OUT_OF_LINE = InstanceChanges(lock_line=None, lock_since=None, overtaken=None, goes_first=False)


def locks_of(tx: Tx, instance: Instance) -> tuple[str, ...]:
    """Return the locks that it takes. A subjob that is rerun by itself takes those of its parents too."""
    own = tx.definition(instance).lock
    if not instance.parent_id or instance.run.number == 1:
        return own
    return tuple(sorted({*own, *locks_above(tx, instance)}))


def locks_above(tx: Tx, instance: Instance) -> list[str]:
    """Return the locks of those runs above a subjob that are not under way to hold them."""
    names: list[str] = []
    for parent in map(tx.supposed, ancestors_of(tx, instance)):
        if parent.status in UNDER_WAY:
            break  # it holds its own, and those above it
        names += tx.definition(parent).lock
    return names


def holders_of(tx: Tx, names: Collection[str]) -> list[Instance]:
    """Return the instances that hold any of these locks, oldest first."""
    found = locks.possible_holders(tx.db, names)
    return [instance for instance in found if not set(locks_of(tx, instance)).isdisjoint(names)]


def holders_above(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the runs that hold a lock while they wait for this subjob, at any depth."""
    found = []
    while instance.parent_id:
        parent = instances.find(tx.db, instance.parent_id)
        if parent is None or parent.status not in UNDER_WAY:
            break
        if locks_of(tx, parent):
            found.append(parent)
        instance = parent
    return found


def rival_holders(tx: Tx, instance: Instance) -> list[Instance]:
    """Return those that hold a lock of its own. It shares the locks of the runs above it."""
    sharing = {instance.id, *(above.id for above in holders_above(tx, instance))}
    holders = holders_of(tx, locks_of(tx, instance))
    return [holder for holder in holders if holder.id not in sharing]


def ids_kept_out_by(tx: Tx, holder: Instance) -> list[int]:
    """Return those that wait for a lock which this instance holds, if it holds any."""
    if holder.status not in UNDER_WAY:
        return []
    kept_out = set()
    for lock in locks_of(tx, holder):
        for waiting in locks.shut_out(tx.db, lock):
            if all(above.id != holder.id for above in holders_above(tx, waiting)):
                kept_out.add(waiting.id)
    return sorted(kept_out)


def ahead_in_line(tx: Tx, instance: Instance) -> list[Instance]:
    """Return those that are first in line for its locks, and go before it.

    The subjob of a holder stands behind no one, as they may be waiting for that holder to end.
    """
    if holders_above(tx, instance):
        return []
    ahead = {}
    for lock in locks_of(tx, instance):
        first = locks.first_in_line(tx.db, lock)
        if first and first.id != instance.id and order_in_line(first) < order_in_line(instance):
            ahead[first.id] = first
    return list(ahead.values())


def keep_in_line(tx: Tx, instance: Instance) -> None:
    """Put a waiting instance into the lines for its locks, or take it out, as its blocker says.

    It stays in line while it waits for a place, so that a busy group does not cost it its turn.
    A paused group does, or the pause would spread to jobs that never use that group.
    """
    before = _lines_of(instance)
    wanted: Sequence[str] = ()
    if instance.waiting_for in (BlockerKind.LOCK, BlockerKind.RESOURCES):
        wanted = locks_of(tx, instance)
    if wanted and _waits_for_paused_groups(tx, instance):
        wanted = ()
    if not wanted and not before:
        return
    changes = _OUT_OF_LINE
    if wanted:
        changes = InstanceChanges(
            lock_line=" ".join(wanted),
            lock_since=instance.watch.lock_since or tx.now,
            goes_first=instance.watch.goes_first or bool(holders_above(tx, instance)),
        )
    if instances.differs(instance, changes):
        instances.update(tx.db, [instance], **changes)
    # Its priority may have changed too, which puts another in front.
    _wake_first_if_free(tx, {*before, *wanted}, besides=instance.id)


def before_move(tx: Tx, moving: Sequence[Instance], status: Status) -> set[str]:
    """Take these out of their lines, and return the locks that another may get once they have moved."""
    freed: set[str] = set()
    for instance in moving:
        if instance.status == Status.WAITING and status == Status.RUNNING:
            _count_overtaking(tx, instance)
            if instance.run.number > 1 and tx.definition(instance).subjobs:
                freed.update(locks_of(tx, instance))  # to a child whose own rerun is in line
        elif instance.status not in UNDER_WAY:
            freed.update(_lines_of(instance))
        elif status not in UNDER_WAY:
            freed.update(locks_of(tx, instance))
    instances.update(tx.db, [instance for instance in moving if instance.watch.lock_line], **_OUT_OF_LINE)
    return freed


def wake_next(tx: Tx, freed: Collection[str]) -> None:
    """Wake those that may now get one of these locks."""
    for lock in freed:
        agenda.wake(tx.db, locks.ids_that_may_share(tx.db, lock))
    _wake_first_if_free(tx, freed)


def wake_all_lines(tx: Tx) -> None:
    """Wake the front of every line, as a request may have reordered, restored or deleted instances."""
    wake_next(tx, locks.awaited(tx.db))


def _waits_for_paused_groups(tx: Tx, instance: Instance) -> bool:
    if instance.waiting_for != BlockerKind.RESOURCES or not tx.state.paused:
        return False
    return all(map(tx.state.is_paused, groups_awaited(tx, instance)))


def _lines_of(instance: Instance) -> list[str]:
    return (instance.watch.lock_line or "").split()


def _wake_first_if_free(tx: Tx, names: Collection[str], besides: int | None = None) -> None:
    for lock in names:
        first = locks.first_in_line(tx.db, lock)
        if first is None or first.id == besides or first.waiting_for != BlockerKind.LOCK:
            continue
        if not holders_of(tx, [lock]):
            agenda.wake(tx.db, [first.id])


def _count_overtaking(tx: Tx, starting: Instance) -> None:
    """Note that it goes before one that has waited longer, so that no stream of urgent work starves that."""
    came_at = starting.watch.lock_since or tx.now
    for lock in locks_of(tx, starting):
        oldest = locks.longest_waiting(tx.db, lock)
        if oldest is None or oldest.watch.goes_first or (oldest.watch.lock_since or 0) >= came_at:
            continue
        overtaken = (oldest.watch.overtaken or 0) + 1
        instances.update(tx.db, [oldest], overtaken=overtaken, goes_first=overtaken >= MOST_OVERTAKEN)
        if oldest.watch.goes_first:
            agenda.wake(tx.db, [oldest.id])  # it may now be first for a lock that is free
