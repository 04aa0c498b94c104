"""Keeping each person's choices in the dashboard."""

from typing import Any

from batchdeck.operations.context import Context
from batchdeck.store import people


def _owner_of_preferences(context: Context) -> str:
    return f"{'gate' if context.at_gate else 'login'}:{context.name}"


def load_preferences(context: Context) -> dict[str, Any]:
    with context.reading() as tx:
        return people.preferences_of(tx.db, _owner_of_preferences(context))


def save_preferences(context: Context, choices: dict[str, Any]) -> None:
    """Replace what was saved with `choices`, which is any JSON object."""
    with context.writing(announce=False) as tx:
        people.save_preferences(tx.db, _owner_of_preferences(context), choices)
