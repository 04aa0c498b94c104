"""Sending a test message through a channel, and sparing it what someone has already seen."""

from batchdeck.delivery import deliver
from batchdeck.model.messages import Line, Message, Part, Tone
from batchdeck.model.people import Role
from batchdeck.operations.context import Context
from batchdeck.operations.finding import check_channel
from batchdeck.scheduling.alerts import unsent_about_ending
from batchdeck.store import alerts, instances


def try_channel(context: Context, name: str) -> str | None:
    """Send a test message and wait for it. Return why it was not delivered, or None."""
    context.require(Role.OPERATOR, "notify test", f"batchdeck notify test {name}")
    with context.reading() as tx:
        check_channel(tx, name)
        address = tx.settings.channels[name]
    text = f"Batchdeck test: {context.name} is testing the channel {name}."
    # It goes as a failure, so that it takes the way that a real one would.
    message = Message("Batchdeck test", (Line(text, Part.HEADING),), Tone.FAILURE)
    return deliver(context.home, address, message).failure


def take_back_alerts(context: Context, instance_id: int) -> None:
    """Withdraw the alerts about how a run ended, since whoever waited for it has been shown that."""
    with context.writing() as tx:
        alerts.delete(tx.db, unsent_about_ending(tx, instances.get(tx.db, instance_id)))
