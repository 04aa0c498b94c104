"""Where the invariants and the counts hook into the product."""

from unittest import mock

from batchdeck.engine import passes
from batchdeck.engine.set_aside import SetAside
from batchdeck.scheduling import runs
from batchdeck.store import history
from support.simulation import invariants


def _raise_its_cause(_set_aside, faulty, _now):
    """The engine would only log it, and go on."""
    raise faulty.__cause__


def patches(world):
    start, store_progress = runs.start, runs._store_progress
    make_tries, add_events = passes.make_tries, history.add_events

    def checked_start(tx, instance):
        invariants.before_run(tx, instance)
        world.triggers.books.before_start(tx, instance)
        start(tx, instance)
        world.count(f"run: of kind {instance.kind}")
        world.count("run: a rerun", instance.run.number > 1)
        world.count("run: with a lock", bool(tx.definition(instance).lock))
        world.count("run: while the clock was behind", tx.now < world.clock.latest)

    def checked_progress(tx, instance, flow):
        store_progress(tx, instance, flow)
        if instance.finished:
            invariants.after_run(world, tx, instance)

    def checked_tries(tx, instance, *rest):
        made = make_tries(tx, instance, *rest)
        invariants.after_making_tries(world, tx, instance, made)
        return made

    def counted_events(db, moved, now):
        add_events(db, moved, now)
        for instance in moved:
            words = (instance.status, instance.waiting_for or instance.reason)
            world.count("instance: " + " ".join(str(word) for word in words if word))

    return [
        mock.patch.object(SetAside, "add", _raise_its_cause),
        mock.patch.object(runs, "start", checked_start),
        mock.patch.object(runs, "_store_progress", checked_progress),
        mock.patch.object(passes, "make_tries", checked_tries),
        mock.patch.object(history, "add_events", counted_events),
    ]
