"""Keeps up with the home: the engine's pulse, the open problems, and whether files have changed."""

from collections.abc import Callable
from functools import partial

from batchdeck.model.errors import BatchdeckError
from batchdeck.operations.context import Context
from batchdeck.operations.queries.deploys import FileWatch
from batchdeck.operations.queries.engine import Pulse, pulse
from batchdeck.operations.queries.triage import Incident, triage
from batchdeck.operations.queries.troubles import Trouble, troubles
from batchdeck.tui.kit.background import Background, Failed, Lane

_SELDOM = 30  # times its cost that a look at everything rests
_POLLS_OF_PATIENCE = 10  # the store retries a lost database for much longer before it gives up
_NO_ANSWER = "The database does not answer; what is shown may be out of date."


class Monitor:
    def __init__(
        self, context: Context, background: Background, changed: Callable[[], None], failed: Failed
    ) -> None:
        self._context, self._background = context, background
        self._changed, self._failed = changed, failed
        self._polls_unanswered = 0
        self._pulses = Lane(background)
        self._problems = Lane(background)
        self._troubles = Lane(background)
        self._files = Lane(background)
        self._file_watch = None if context.at_gate else FileWatch(context)
        self._triaged_revision: int | None = None
        self.pulse: Pulse = pulse(context)
        self._pulses_since_death = 0 if self.pulse.running else None  # None unless it saw the engine run
        self.incidents: list[Incident] | None = None
        self.troubles: list[Trouble] = []
        self.files_differ = False
        self.outage: str | None = None  # why the store cannot be read

    def poll(self) -> None:
        """Take the pulse, or report an outage if the last one is long in coming."""
        if not self._pulses.waiting:
            self._polls_unanswered = 0
            self._take_pulse()
            return
        self._polls_unanswered += 1
        if self._polls_unanswered >= _POLLS_OF_PATIENCE and not self.outage:
            self._background.attempt(partial(self._failed, BatchdeckError(_NO_ANSWER)))

    def take_news_of_death(self) -> bool:
        """Say, once, that an engine has died before its eyes.

        One pulse is not enough, as it may fall into the instant in which an engine ends in good order.
        """
        if self._pulses_since_death is None or self._pulses_since_death < 2:
            return False
        self._pulses_since_death = None
        return True

    def survey(self, *, now: bool = False) -> None:
        """Ask the costlier questions, if they are due.

        Their failures are only logged, since an outage shows through the pulse.
        """
        log_failure = self._background.log_failure
        if now:
            self._take_pulse()
        moved = self._triaged_revision != self.pulse.revision
        if now or self._problems.has_rested(1 if moved else 15, _SELDOM):
            self._triaged_revision = self.pulse.revision
            self._problems.ask(lambda: triage(self._context), self._keep_incidents, log_failure)
        if now or self._troubles.has_rested(2, _SELDOM):
            self._troubles.ask(lambda: troubles(self._context), self._keep_troubles, log_failure)
        if self._file_watch and (now or self._files.has_rested(2, _SELDOM * 3)):
            self._files.ask(self._file_watch.differ, self._keep_difference, log_failure)

    def _take_pulse(self) -> None:
        self._pulses.ask(lambda: pulse(self._context), self._keep_pulse, self._failed)

    def _keep_pulse(self, fresh: Pulse) -> None:
        if fresh.running:
            self._pulses_since_death = 0
        elif fresh.engine_died and self._pulses_since_death is not None:
            self._pulses_since_death += 1
        else:
            self._pulses_since_death = None
        self.pulse, self.outage = fresh, None
        self._changed()

    def _keep_incidents(self, incidents: list[Incident]) -> None:
        self.incidents = incidents
        self._changed()

    def _keep_troubles(self, found: list[Trouble]) -> None:
        self.troubles = found

    def _keep_difference(self, differ: bool) -> None:
        self.files_differ = differ
