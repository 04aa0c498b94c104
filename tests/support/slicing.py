"""Making small requests go the way of large ones, in a World that has no engine process."""

from contextlib import contextmanager, suppress
from dataclasses import replace
from unittest import mock

from batchdeck.operations import plans, slices
from batchdeck.store import decisions


class ClientDied(BaseException):
    pass


@contextmanager
def in_slices(world, size=1):
    """Every request that can be divided is, and its own client carries out the slices."""
    whole = world.context
    world.context = replace(whole, slice_size=size)
    try:
        with mock.patch.object(plans, "needs_slices", lambda _context, shown: shown.request.is_divisible):
            yield
    finally:
        world.context = whole


def decide(world, request, size=1):
    """Apply the request with a client that dies as soon as it has committed the decision."""
    shown = world.plan(request)
    dying = mock.patch.object(slices, "see_through", side_effect=ClientDied)
    with in_slices(world, size), dying, suppress(ClientDied):
        plans.apply(world.context, shown)


def open_decision(world):
    with world.transactions.read() as tx:
        return decisions.find_open(tx.db)


def crash_in_slice(world):
    """Do the next slice's work, and die before its commit."""
    with suppress(ClientDied), world.transactions.write() as tx:
        slices.carry_on(tx)
        raise ClientDied
