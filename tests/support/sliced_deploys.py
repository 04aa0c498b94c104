"""Deploying in tiny slices, with a command that dies after so many of its transactions."""

from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest import mock

from batchdeck.operations import plans, slices
from batchdeck.store import jobs, rollouts
from batchdeck.store.transactions import Transactions


class Died(BaseException):
    pass


class Mortal(Transactions):
    """Before each write it calls `between`. Once that has raised Died, nothing is written any more."""

    def __init__(self, world, between):
        super().__init__(world.home, world.transactions.store, world.transactions.clock)
        self._between = between
        self._is_dead = False

    def write(self, **options):
        if self._is_dead:
            raise Died
        try:
            self._between()
        except Died:
            self._is_dead = True
            raise
        return super().write(**options)


@contextmanager
def beside_an_engine():
    """Requests are sliced as they are while an engine runs. The command carries out the slices itself."""
    with (
        mock.patch.object(plans, "engine_is_running", return_value=True),
        mock.patch.object(slices, "GAP_SECONDS", 0),
    ):
        yield


def deploy_in_slices(world, request, between=lambda: None, size=2):
    """Return what was done, or None if the command died."""
    context = replace(world.context, transactions=Mortal(world, between), slice_size=size)
    with suppress(Died), beside_an_engine():
        return plans.apply(context, plans.plan(context, request))
    return None


def dying_after(transactions):
    left = iter(range(transactions))

    def between():
        if next(left, None) is None:
            raise Died

    return between


def dying_at_the_switch(world):
    def between():
        if is_rolling_out(world):
            raise Died

    return between


def is_rolling_out(world):
    with world.transactions.read() as tx:
        return rollouts.first(tx.db) is not None


def deploys_so_far(world):
    with world.transactions.read() as tx:
        return jobs.next_deploy_id(tx.db) - 1
