"""Copies of what the store holds, and transactions that leave no trace."""

from contextlib import contextmanager, suppress

from sqlalchemy import select

from batchdeck.store import instances, jobs, tables


class _RollBack(Exception):
    pass


@contextmanager
def rehearsal(world):
    with suppress(_RollBack), world.transactions.write() as tx:
        yield tx
        raise _RollBack


def all_instances(tx):
    return {instance.id: instance for instance in instances.fetch(tx.db, instances.ALL)}


def ids_said(plan, verb):
    return {key for effect in plan.effects if effect.verb == verb for key in effect.ids}


def assert_same(what, said, happened):
    assert not happened - said, f"{what} {sorted(happened - said)}, which it did not say"
    assert not said - happened, f"it said that {what} {sorted(said - happened)}, which did not happen"


class State:
    def __init__(self, tx):
        self.now = tx.now
        self.instances = all_instances(tx)
        self.jobs = {job.id: job for job in jobs.matching(tx.db)}
        self.nodes = {}
        self.with_failures = set()  # the ids of those that a node keeps from succeeding
        columns = tables.nodes.c
        query = select(columns.instance_id, columns.name, columns.status, columns.ignored)
        for key, name, status, ignored in tx.db.execute(query):
            self.nodes.setdefault(key, {})[name] = status
            if status in ("failed", "canceled") and not ignored:
                self.with_failures.add(key)

    def facts_of(self, key):
        """Return all that a person would call a change to this instance, or None if it does not exist."""
        instance = self.instances.get(key)
        if instance is None:
            return None
        run = instance.run
        return (
            (instance.status, instance.reason, instance.standing, instance.version, instance.dry_run),
            (instance.priority, instance.resource_group, instance.acked and not run.stale),
            (run.number, run.ending, run.confirmed, run.released, run.expedited, run.ignore_time),
            self.nodes.get(key, {}),
        )

    def paused_nodes(self, key):
        return {name for name, status in self.nodes.get(key, {}).items() if status == "paused"}
