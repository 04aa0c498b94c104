"""Every kind of wait."""

from collections.abc import Container

from batchdeck.waits.base import WaitKind
from batchdeck.waits.file import FileWait

WAIT_KINDS: tuple[WaitKind, ...] = (
    FileWait(),  # the first is the default: `wait_for: TEXT` is short for its main key
)


def kind_with(keys: Container[str]) -> WaitKind:
    """Return the kind whose main key is among `keys`, or else the default."""
    for kind in WAIT_KINDS:
        if kind.main_key in keys:
            return kind
    return WAIT_KINDS[0]
