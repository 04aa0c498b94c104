"""Sending a test message through a channel."""

from batchdeck.delivery import deliver
from batchdeck.model.people import Role
from batchdeck.operations.context import Context
from batchdeck.operations.finding import check_channel


def try_channel(context: Context, name: str) -> str | None:
    """Send a test message and wait for it. Return why it was not delivered, or None."""
    context.require(Role.OPERATOR, "notify test", f"batchdeck notify test {name}")
    with context.reading() as tx:
        check_channel(tx, name)
        address = tx.settings.channels[name]
    return deliver(context.home, address, "Batchdeck test", f"{context.name} is testing the channel {name}.")
