"""What this run of the command line was asked with, and the home that it works on."""

import traceback
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from batchdeck.home.paths import Home
from batchdeck.locales import locale_is_utf8
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.records import mutable_record

if TYPE_CHECKING:
    from batchdeck.operations.context import Context


@mutable_record
class Invocation:
    home_name: str | None = None
    as_json: bool = False
    ascii_only: bool = not locale_is_utf8()
    gate_user: str | None = None
    gate_key_id: str | None = None
    keeps_stdout: bool = False  # for one line that a script may want

    @property
    def talks_on_stderr(self) -> bool:
        return self.as_json or self.keeps_stdout

    @cached_property
    def home(self) -> Home:
        return Home.find(self.home_name)

    @cached_property
    def context(self) -> "Context":
        from batchdeck.operations.context import Context

        return Context.open(self.home, gate_user=self.gate_user, key_id=self.gate_key_id)

    def close(self) -> None:
        if "context" in vars(self):
            self.context.close()

    def report_crash(self, error: Exception) -> str:
        """Keep the traceback in the home, and return what to tell the user."""
        cause = type(error).__name__
        if not self.gate_user:
            cause += f": {error}"
        message = f"Batchdeck met an internal error ({cause})."
        # Where there is no home to write to, the message still names the error.
        with suppress(OSError, BatchdeckError), (self.home.state / "crash.log").open("a") as file:
            traceback.print_exception(error, file=file)
            message += " The details are in .batchdeck/crash.log."
        return message


invocation = Invocation()
