"""Looking at who has access through the gate."""

from batchdeck.model.people import Role
from batchdeck.operations.context import Context
from batchdeck.store import people
from batchdeck.store.people import User


def list_users(context: Context) -> list[User]:
    context.require(Role.OWNER, "user list", "batchdeck user list")
    with context.reading() as tx:
        return people.everyone(tx.db)
