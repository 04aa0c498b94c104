"""`python -m batchdeck.nodes sql|sync|http SPEC.json` runs one try. What it prints is the node's log."""

import io
import signal
import sys
from importlib import import_module
from pathlib import Path

from batchdeck.model.errors import BatchdeckError
from batchdeck.nodes.spec import Spec

KINDS = ("sql", "sync", "http")


class Stop:
    """Turns TERM into KeyboardInterrupt, on which a node ends its query on the server."""

    requested = False

    def __call__(self, *_: object) -> None:
        if not self.requested:  # a second TERM must not interrupt the cancelling
            self.requested = True
            raise KeyboardInterrupt


def main(arguments: list[str]) -> int:
    if len(arguments) != 2 or arguments[0] not in KINDS:
        print(f"Usage: python -m batchdeck.nodes {'|'.join(KINDS)} SPEC.json", file=sys.stderr)
        return 2
    kind, spec = arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    stop = Stop()
    signal.signal(signal.SIGTERM, stop)
    try:
        import_module(f"batchdeck.nodes.{kind}").run(Spec.read(Path(spec)))
    except (KeyboardInterrupt, BatchdeckError, OSError) as error:
        if stop.requested:  # SQLite reports the interruption as an error of its own
            print("Stopped.")
            return 128 + signal.SIGTERM
        print(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
