"""Starting the two processes that end a worker's tries when the worker cannot.

The watchdog does the ending. The keeper only starts another watchdog when the present one is killed or
stopped, which also works once the worker has met the same fate. A suspended worker is continued by the
watchdog, and a suspended keeper by either.
"""

import os
import shlex
import subprocess
import sys
import time

from batchdeck.executors.celery.folder import WorkerFolder
from batchdeck.home.locks import try_lock
from batchdeck.model.errors import BatchdeckError

# It is a shell, leaves its parent, and has no telling word in its command line, so that whatever hits the
# worker and the watchdog together is unlikely to hit it too. Its stdout is a lock that shows that it lives,
# and names its process group.
#
# Each second it reads the watchdog's pulse. If that has not changed, it runs $RELIEF, a new watchdog, and
# gives that five seconds to write one. It ends when the pulse's file is deleted.
_KEEPER = """\
trap '' TERM
echo $$
while [ -e "$PULSE" ]; do
    read -r pulse <"$PULSE"
    if [ "$pulse" = "$last" ]; then
        eval "exec $RELIEF" >/dev/null &
        for second in 1 2 3 4 5; do
            sleep 1
            [ "$(cat "$PULSE" 2>&1)" = "$last" ] || break
        done
        continue
    fi
    last=$pulse
    sleep 1
done &
"""


class Guardians:
    def __init__(self, folder: WorkerFolder) -> None:
        self._folder = folder
        self._children: list[subprocess.Popen[bytes]] = []

    def start(self) -> None:
        """Return once the worker is guarded."""
        watchdog = self.start_watchdog_for(self._folder)
        while self._folder.watchdog_on_duty() is None:
            if watchdog.poll() is not None:
                raise BatchdeckError("The worker's watchdog ended as it started, so no try would be guarded.")
            time.sleep(0.02)
        self.maintain()

    def start_watchdog_for(self, folder: WorkerFolder) -> subprocess.Popen[bytes]:
        watchdog = subprocess.Popen(
            _watchdog_command(folder), stdin=subprocess.DEVNULL, start_new_session=True
        )
        self._children.append(watchdog)
        return watchdog

    def maintain(self) -> None:
        """Start the keeper or continue it, and reap the watchdogs that have ended."""
        self._children = [child for child in self._children if child.poll() is None]
        lock = try_lock(self._folder.keeper_lock)
        if lock is None:
            self._folder.continue_keeper()
            return
        relief = shlex.join(_watchdog_command(self._folder))
        try:
            subprocess.run(
                ["/bin/sh", "-c", _KEEPER],
                stdin=subprocess.DEVNULL,
                stdout=lock,
                env=os.environ | {"PULSE": str(self._folder.pulse), "RELIEF": relief},
                start_new_session=True,
                check=False,  # the next call finds the lock free again
            )
        finally:
            os.close(lock)


def _watchdog_command(folder: WorkerFolder) -> list[str]:
    module = "batchdeck.executors.celery.watchdog"
    return [sys.executable, "-P", "-m", module, str(folder.home.root), folder.worker]
