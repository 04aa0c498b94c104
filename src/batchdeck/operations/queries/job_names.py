"""The names that the shell completes."""

from batchdeck.home.paths import Home
from batchdeck.home.secrets import locate_store
from batchdeck.store.job_names import read_job_names


def job_names(home: Home) -> list[str]:
    """Return them without opening the home, as a Tab should neither make a store nor upgrade one."""
    return sorted(read_job_names(locate_store(home)))
