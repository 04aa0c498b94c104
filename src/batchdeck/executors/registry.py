"""Every kind of executor, by the name that a resource group's `executor` gives."""

from batchdeck.executors.base import ExecutorKind
from batchdeck.executors.celery.kind import CeleryKind
from batchdeck.executors.local.kind import LocalKind

_KINDS: tuple[ExecutorKind, ...] = (
    LocalKind(),
    CeleryKind(),
)

EXECUTOR_KINDS = {kind.name: kind for kind in _KINDS}
