"""The kinds of advice that `why` and alerts give, and how each reads as a command."""

import shlex
from collections.abc import Sequence

from batchdeck.model.records import record
from batchdeck.model.text import one_line
from batchdeck.operations.request import Request
from batchdeck.waits.targets import Target


@record
class StartWorker:
    group: str

    def command(self) -> str:
        return shlex.join(["batchdeck", "worker", "--group", self.group])


@record
class StartStandby:
    """Having the host of a stranded try report it."""

    location: str

    def command(self) -> str:
        return f"batchdeck serve --standby  # on {one_line(self.location)}, which then reports the result"


@record
class Deliver:
    """Bringing the files that a `wait_for` waits for."""

    targets: Sequence[Target]

    def words(self) -> str:
        return "deliver " + " and ".join(one_line(target.words) for target in self.targets)


@record
class Remedy:
    request: Request
    caveat: str = ""  # what the request passes over
    alternative: Deliver | None = None  # what would make the request needless

    def command(self) -> str:
        """Return the request's command line, with whatever else there is to say as a shell comment."""
        command = self.request.command()
        if self.alternative:
            return f"{command}  # or {self.alternative.words()}"
        if self.caveat:
            return f"{command}  # {self.caveat}"
        return command


Advice = Remedy | StartWorker | StartStandby
