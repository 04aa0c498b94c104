"""Keeps up with the home: the engine's pulse, the open problems, and whether files have changed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.operations.context import Context
from batchdeck.operations.queries.deploys import FileWatch
from batchdeck.operations.queries.diagnoses import Diagnoses
from batchdeck.operations.queries.engine import Pulse, pulse
from batchdeck.operations.queries.triage import Incident
from batchdeck.tui.kit.background import NO_NEWS, Background, Failed, Lane

if TYPE_CHECKING:
    from batchdeck.operations.queries.troubles import Trouble

_SELDOM = 30  # times its cost that a look at everything rests
_HARDLY_EVER = 3000
_POLLS_OF_PATIENCE = 10  # the store retries a lost database for much longer before it gives up
_SECONDS_ALERT = 3  # after a change or a key, for so long it keeps polling
_SECONDS_A_PULSE_LASTS = 6  # longer than between two heartbeats, each of which brings a new one
_NO_ANSWER = "The database does not answer; what is shown may be out of date."


def _look_alike(one: Pulse, other: Pulse) -> bool:
    """Say whether they look the same below the bars. Only the header shows the seconds of a heartbeat."""
    return _rounded(one) == _rounded(other)


def _rounded(exact: Pulse) -> Pulse:
    heartbeat_at = exact.heartbeat_at and exact.heartbeat_at // MINUTE * MINUTE
    return replace(exact, now=exact.now // SECOND * SECOND, heartbeat_at=heartbeat_at)


class Monitor:
    def __init__(
        self,
        context: Context,
        background: Background,
        diagnoses: Diagnoses,
        changed: Callable[[], None],
        failed: Failed,
    ) -> None:
        self._context, self._background = context, background
        self._diagnoses = diagnoses
        self._changed, self._failed = changed, failed
        self._polls_unanswered = 0
        self._pulses = Lane(background)
        self._problems = Lane(background)
        self._roll_call = Lane(background)
        self._problem_ids: set[int] | None = None
        self._troubles = Lane(background)
        self._files = Lane(background)
        self._file_watch = None if context.at_gate else FileWatch(context)
        self._triaged_revision: int | None = None
        self._is_ranking_outdated = False  # though nothing was written
        self._troubles_revision: int | None = None
        self._stirred_at = monotonic()
        self.pulse: Pulse = pulse(context)
        self._pulses_since_death = 0 if self.pulse.running else None  # None unless it saw the engine run
        self.incidents: list[Incident] | None = None
        self.troubles: list[Trouble] = []
        self.files_differ = False
        self.outage: str | None = None  # why the store cannot be read

    @property
    def is_calm(self) -> bool:
        """Say whether nothing runs, the store answers, and nothing has changed of late."""
        is_in_touch = not self.outage and not self._polls_unanswered
        was_stirred = monotonic() - self._stirred_at < _SECONDS_ALERT
        return self.pulse.is_at_rest and is_in_touch and not was_stirred

    def hear_of_change(self) -> None:
        """Take a new pulse, unless it is polling anyway."""
        if self.is_calm:
            self._take_pulse()

    def stir(self) -> None:
        self._stirred_at = monotonic()

    def move_clock(self) -> None:
        """Bring the pulse's time up to date, and ask for a new one only when it has grown old."""
        self.pulse = replace(self.pulse, now=self._context.now())
        if self._pulses.waiting or self._pulses.has_rested(_SECONDS_A_PULSE_LASTS):
            self.poll()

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
        if now or self._ranking_is_due():
            self._triaged_revision, self._is_ranking_outdated = self.pulse.revision, False
            self._problems.ask(self._diagnoses.triage, self._keep_incidents, self._ranking_failed)
        if now or self._troubles_are_due():
            self._troubles_revision = self.pulse.revision
            self._troubles.ask(self._find_troubles, self._keep_troubles, log_failure)
        if self.pulse.is_at_rest and self._roll_call.has_grown_old(15, at_rest=True):
            self._roll_call.ask(self._diagnoses.problem_ids, self._compare_problems, log_failure)
        if self._file_watch and (now or self._files.has_grown_old(2, _SELDOM * 3, at_rest=self.is_calm)):
            self._files.ask(self._file_watch.differ, self._keep_difference, log_failure)

    def _ranking_is_due(self) -> bool:
        if self._is_ranking_outdated:
            return not self._problems.waiting
        if self._triaged_revision != self.pulse.revision:
            return self._problems.has_grown_old(1, _SELDOM, at_rest=False)
        if self.pulse.is_at_rest:  # only their number shows, and the roll call watches over that
            return self._problems.has_rested(15, _HARDLY_EVER)
        return self._problems.has_grown_old(15, _SELDOM, at_rest=False)

    def _troubles_are_due(self) -> bool:
        if self._troubles_revision != self.pulse.revision:
            return self._troubles.has_rested(2, _SELDOM)
        return self._troubles.has_grown_old(2, _SELDOM, at_rest=self.pulse.is_at_rest)

    def _find_troubles(self) -> "list[Trouble]":
        from batchdeck.operations.queries.troubles import troubles  # the first frame does without

        return troubles(self._context, brief=True)

    def _take_pulse(self) -> None:
        self._pulses.ask(lambda: pulse(self._context), self._keep_pulse, self._failed)

    def _keep_pulse(self, fresh: Pulse) -> object:
        if (fresh.revision, fresh.running) != (self.pulse.revision, self.pulse.running):
            self.stir()
        if (fresh.running, fresh.silent) != (self.pulse.running, self.pulse.silent):
            self._is_ranking_outdated |= fresh.revision == self.pulse.revision
        if fresh.running:
            self._pulses_since_death = 0
        elif fresh.engine_died and self._pulses_since_death is not None:
            self._pulses_since_death += 1
        else:
            self._pulses_since_death = None
        is_news = self.outage or not _look_alike(self.pulse, fresh)
        self.pulse, self.outage = fresh, None
        self._changed()
        return None if is_news else NO_NEWS

    def _keep_incidents(self, incidents: list[Incident]) -> None:
        self.incidents = incidents
        self._changed()

    def share_ranking(self, incidents: list[Incident], revision: int) -> None:
        """Take the ranking that a view has made, unless one as new is here or on its way."""
        if self._triaged_revision is not None and revision <= self._triaged_revision:
            return
        self._problems.drop()
        self._triaged_revision = revision
        self._keep_incidents(incidents)

    def _ranking_failed(self, error: Exception) -> None:
        self._triaged_revision = None  # so it is tried again, though nothing more is written
        self._background.log_failure(error)

    def _compare_problems(self, ids: set[int]) -> object:
        """Ranking is rare at rest, but time alone can make a problem, as when an `ack` runs out."""
        if self._problem_ids not in (None, ids):
            self._is_ranking_outdated = True
        self._problem_ids = ids
        return NO_NEWS

    def _keep_troubles(self, found: "list[Trouble]") -> object:
        before, self.troubles = self.troubles, found
        return NO_NEWS if found == before else None

    def _keep_difference(self, differ: bool) -> object:
        before, self.files_differ = self.files_differ, differ
        return NO_NEWS if differ == before else None
