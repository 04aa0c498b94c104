"""Noticing that a home is moved while its engine runs."""

import os
import weakref
from pathlib import Path

from batchdeck.home.paths import STATE_FOLDER, Home
from batchdeck.model.errors import BatchdeckError


class HomeMoved(BatchdeckError):
    """The home was moved or deleted under its engine."""

    def __init__(self, old_root: Path, new_root: Path | None) -> None:
        super().__init__(
            f"The home has gone from {old_root}, so its engine has ended. If you moved it, start an engine "
            "in its new place, which adopts the running nodes."
        )
        self.new_root = new_root


class Foothold:
    """Holds on to a home's state folder, to notice when it is moved."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = str(home.state)
        self._descriptor = os.open(self._path, os.O_PATH)
        weakref.finalize(self, os.close, self._descriptor)

    def check(self) -> None:
        """Raise HomeMoved if the home is no longer where it was."""
        if self._has_moved():
            raise HomeMoved(self._home.root, self._new_root())

    def _has_moved(self) -> bool:
        try:
            return not os.path.samestat(os.fstat(self._descriptor), os.stat(self._path))
        except (FileNotFoundError, NotADirectoryError):
            return True

    def _new_root(self) -> Path | None:
        """Return where the home is now, or None if it has left its file system."""
        state = Path(f"/proc/self/fd/{self._descriptor}").readlink()
        if state.name == STATE_FOLDER and state.is_dir():
            return state.parent
        return None
