"""The file that an instance works on."""

from batchdeck.model.instances import Instance
from batchdeck.model.locations import FILE_VARIABLE, located
from batchdeck.scheduling.families import topmost
from batchdeck.store.transactions import Tx


def file_of(tx: Tx, instance: Instance) -> str | None:
    """Return the name of the file that made the instance. A subjob works on its caller's."""
    cause = topmost(tx, instance).triggered_by or {}
    return cause.get("file")


def file_variable(tx: Tx, instance: Instance) -> dict[str, str]:
    """Return BATCHDECK_FILE as this host spells it, or nothing if no file made the instance."""
    name = file_of(tx, instance)
    if name is None:
        return {}
    return {FILE_VARIABLE: located(name, str(tx.home.root))}
