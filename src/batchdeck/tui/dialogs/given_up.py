"""Resending and dismissing the alerts that were given up."""

from collections.abc import Sequence
from functools import partial

from batchdeck.model.text import count
from batchdeck.operations.changes.given_up import DismissAlerts, GivenUpRequest, ResendAlerts
from batchdeck.operations.queries.alerts import AlertRow
from batchdeck.tui.dialogs.plans import open_plan, verb_of
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.services import ChangeServices


def change_alerts(kind: type[GivenUpRequest], services: ChangeServices, rows: Sequence[AlertRow]) -> None:
    """Open the plan for these rows, or with no rows for all that was given up."""
    ids = tuple(str(row.alert.id) for row in rows)
    what = count(len(ids), "alert") if ids else "the alerts that were given up"
    open_plan(services, verb_of(kind).capitalize(), what, lambda: kind(ids))


def choose_for_all(services: ChangeServices) -> None:
    items = [
        Item("Resend them", partial(change_alerts, ResendAlerts, services, ())),
        Item("Dismiss them", partial(change_alerts, DismissAlerts, services, ())),
    ]
    services.open(Menu("Alerts that were given up", items))
