"""Triage and `why` for a screen, which asks them again and again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from batchdeck.diagnosis.dangers import Dangers
from batchdeck.diagnosis.forecasts import SharedOutlooks
from batchdeck.operations.context import Context
from batchdeck.operations.queries.listing import unacked_problem_ids
from batchdeck.operations.queries.triage import Incident, as_of_now, triage
from batchdeck.store import listing, problems

if TYPE_CHECKING:
    from batchdeck.operations.queries.why import Explanation


class Diagnoses:
    """They share the baselines' forecasts, which can cost far more than the rest. Threads may share it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._outlooks = SharedOutlooks()
        self._flagged: tuple[int | None, Sequence[int]] = None, ()  # a revision, and the ids at it

    def triage(self, *, acked_too: bool = False, text: str = "") -> list[Incident]:
        return triage(self._context, acked_too=acked_too, text=text, outlooks=self._outlooks)

    def as_of_now(self, found: Sequence[Incident]) -> list[Incident] | None:
        return as_of_now(self._context, found, self._outlooks)

    def problem_ids(self) -> set[int]:
        """Return what triage would start from. This costs far less than ranking them."""
        with self._context.reading() as tx:
            revision, flagged = self._flagged
            if revision != tx.state.revision:  # finding them reads all that waits
                flagged = problems.flagged_ids(tx.db)
                self._flagged = tx.state.revision, flagged
            late_retry_ids = Dangers(tx, [], self._outlooks).late_retry_ids
            return {*unacked_problem_ids(tx, problems.suspects(flagged)), *late_retry_ids}

    def sign_of_overview(self) -> object:
        """Return something that differs once a write or the clock has changed what the overview lists."""
        with self._context.reading() as tx:
            revision, slots = tx.state.revision, listing.next_to_cross_overview(tx.db, tx.now)
        return revision, slots, self.problem_ids()

    def why_in_brief(self, instance_id: int) -> "Explanation":
        """Return the explanation without what has changed."""
        from batchdeck.operations.queries.why import why  # its remedies bring in most requests

        return why(self._context, instance_id, comparing=False, outlooks=self._outlooks)
