"""Where a try's log is kept."""

from batchdeck.home.paths import Home
from batchdeck.logs import FileLog, Log
from batchdeck.model.nodes import Try
from batchdeck.store.database import Store
from batchdeck.store.remote import StoredLog


def log_of(home: Home, store: Store, attempt: Try) -> Log:
    if attempt.executor == "celery":
        return StoredLog(store, attempt.id)
    return FileLog(home.log_of(attempt.id))
