"""View 2: root causes, each opening into what it blocks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.filters import INSTANCE_FILTER
from batchdeck.model.text import count, first_few
from batchdeck.operations.queries.listing import rows_by_id
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.triage import Incident, triage
from batchdeck.tui.dialogs.exports import ExportDialog
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.list_pane import in_order
from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.spans import Line, joined, styled
from batchdeck.tui.kit.table import Row
from batchdeck.tui.subjects import Bundle, Unseen

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_MOST_OPENED = 200


class TriagePane(TablePane):
    name = "triage"
    vocabulary = INSTANCE_FILTER
    empty = "✓ No open problems."

    def __init__(self, deck: "Dashboard") -> None:
        super().__init__(deck)
        self._values = StoredValues(deck)
        self._seen_too = self._is_old = False
        self._opened_before: object = {}

    def columns(self) -> Sequence[Column]:
        return (
            replace(cells.STATUS, order=lambda one: one.cause.instance.status),
            replace(cells.JOB, order=lambda one: one.cause.job.name),
            replace(cells.SLOT, order=lambda one: one.cause.instance.slot),
            Column("blocks", self._blocks, "warn", lambda one: one.blocked, right=True),
            Column("at risk", self._at_risk, "bad", needs=100),
            Column("owner", lambda row: row.job.owner, "quiet", lambda one: one.cause.job.owner, needs=125),
            Column("workflow", lambda row: row.job.workflow, "quiet", needs=140),
            cells.WHY,
        )

    @property
    def _incidents(self) -> dict[int, Incident]:
        return self.answer.extra or {}

    def _blocks(self, row: InstanceRow) -> str:
        incident = self._incidents.get(row.id)
        return f"{incident.blocked:,}" if incident and incident.blocked else ""

    def _at_risk(self, row: InstanceRow) -> str:
        return first_few(self._incidents[row.id].at_risk, 1) if row.id in self._incidents else ""

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def question(self) -> Callable[[], Answer]:
        """Ranking is costly, so the first look, and opening a row, make do with the last one."""
        state, known = self.state(), None
        if not self.loaded and not state.filter and not self._seen_too:
            known = self.deck.monitor.incidents
        elif state.opened != self._opened_before and not self.starting_over:
            known = list(self._incidents.values())
        self._opened_before, self._is_old = state.opened, bool(known)
        return partial(
            self.fetch, state, known, self.table.family(self.table.cursor).start if state.held else 0
        )

    def keep_up(self) -> None:
        if self._is_old and not self.lane.waiting:
            self.reload()
        super().keep_up()

    def fetch(self, state: TableState, known: list[Incident] | None = None, held_at: int = 0) -> Answer:
        incidents = known or triage(self.context, acked_too=self._seen_too, text=state.filter)
        rows = [row for incident in in_order(incidents, state) for row in self._rows(incident, state)]
        by_id = {incident.cause.id: incident for incident in incidents}
        if state.held and isinstance(state.held.key, int) and state.held.key not in by_id:
            # It was dealt with; the cursor stays on it, and sees how it goes on.
            index = next((at for at in range(held_at, len(rows)) if rows[at].parent is None), len(rows))
            rows[index:index] = [Row(row.id, row) for row in rows_by_id(self.context, [state.held.key])]
        return Answer(rows, len(incidents), len(self.deck.monitor.incidents or incidents), extra=by_id)

    def _rows(self, incident: Incident, state: TableState) -> list[Row]:
        cause, ids = incident.cause, incident.affected_ids
        is_open = state.opened.get(cause.id, False)
        rows = [Row(cause.id, cause, open=is_open if ids else None)]
        if is_open:
            for index, row in enumerate(rows_by_id(self.context, ids[:_MOST_OPENED]), 1):
                rows.append(Row((cause.id, row.id), row, cause.id, prefix=cells.guide(index == len(ids))))
            if rest := ids[_MOST_OPENED:]:
                others = Bundle(f"{len(rest):,} more", [Unseen(key) for key in rest])
                line = styled(others.name, "quiet")
                rows.append(
                    Row((cause.id, None), others, cause.id, prefix=cells.guide(True), line=lambda _: line)
                )
        return rows

    def summary(self, width: int) -> Line:
        incidents = self._incidents.values()
        blocked = len({key for incident in incidents for key in incident.affected_ids})
        at_risk = len({name for incident in incidents for name in incident.at_risk})
        parts = [
            styled("seen ones too", "quiet") if self._seen_too else [],
            styled(f"{blocked:,} affected", "warn") if blocked else [],
            styled(f"{count(at_risk, 'baseline')} at risk", "bad") if at_risk else [],
        ]
        return joined(parts, " · ")

    def do_export(self) -> None:
        self.deck.open(ExportDialog(self.deck, f"is:problem {self.bar.text}".strip()))

    def do_seen_too(self) -> None:
        self._seen_too = not self._seen_too
        self.start_over()


TABS = {"Root causes": TriagePane}
