"""Deploying in tiny slices, with a command that dies after so many of its transactions."""

from contextlib import suppress
from dataclasses import replace

from batchdeck.operations import plans
from batchdeck.store import jobs, rollouts
from batchdeck.store.transactions import Transactions
from support.slicing import ClientDied, in_slices


class Mortal(Transactions):
    """Before each write it calls `between`. Once that has raised ClientDied, nothing is written any more."""

    def __init__(self, world, between):
        super().__init__(world.home, world.transactions.store, world.transactions.clock)
        self._between = between
        self._is_dead = False

    def write(self, **options):
        if self._is_dead:
            raise ClientDied
        try:
            self._between()
        except ClientDied:
            self._is_dead = True
            raise
        return super().write(**options)


def deploy_in_slices(world, request, between=lambda: None, size=2):
    """Return what was done, or None if the command died."""
    with suppress(ClientDied), in_slices(world, size):
        context = replace(world.context, transactions=Mortal(world, between))
        return plans.apply(context, plans.plan(context, request))
    return None


def dying_after(transactions):
    left = iter(range(transactions))

    def between():
        if next(left, None) is None:
            raise ClientDied

    return between


def dying_at_the_switch(world):
    def between():
        if is_rolling_out(world):
            raise ClientDied

    return between


def is_rolling_out(world):
    with world.transactions.read() as tx:
        return rollouts.first(tx.db) is not None


def deploys_so_far(world):
    with world.transactions.read() as tx:
        return jobs.next_deploy_id(tx.db) - 1
