"""View 2: root causes in groups. A group opens into its causes, and a cause into what it blocks."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from batchdeck.model.filters import INSTANCE_FILTER
from batchdeck.model.text import count, first_few
from batchdeck.operations.queries.listing import rows_by_id
from batchdeck.operations.queries.triage import Incident, count_affected
from batchdeck.operations.queries.triage_groups import Group, as_it_is_now, grouped
from batchdeck.tui.dialogs.exports import ExportDialog
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.list_pane import in_order
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, fit, styled
from batchdeck.tui.services import PaneServices
from batchdeck.tui.statuses import look_of, spelled_out
from batchdeck.tui.views.triage_rows import (
    GroupBundle,
    Subject,
    brief_slot_cell,
    name_cell,
    rows_of_group,
    slot_cell,
    typical_of,
    why_cell,
)

_NAME_WIDTH = 34


@dataclass(frozen=True)
class Incidents:
    by_cause: dict[int, Incident] = field(default_factory=dict)
    affected: int = 0  # between them
    row_key_of: dict[Hashable, Hashable] = field(default_factory=dict)  # by the id of a cause


def _status(subject: Subject) -> Line:
    word = typical_of(subject).status_word
    return styled(spelled_out(word), look_of(word).tone)


def _shared(field_name: str, subject: Subject) -> str:
    """Return a field of the row's job, which for a group is the one that all its jobs have, if any."""
    causes = [typical_of(subject)]
    if isinstance(subject, GroupBundle):
        causes = [member.cause for member in subject.group.members]
    values: set[str] = {getattr(cause.job, field_name) for cause in causes}
    return values.pop() if len(values) == 1 else "several"


class TriagePane(TablePane[Incidents]):
    name = "triage"
    vocabulary = INSTANCE_FILTER
    empty = "✓ No open problems."

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        self._causes_seen: set[int] | None = None  # in the ranking that the header counts
        self._values = StoredValues(services)
        self._seen_too = False
        self._asked_for_all = False  # whether the latest question ranks just what the header counts
        self._is_old = False  # whether the rows come from an earlier ranking
        self._opened_before: Mapping[Hashable, bool] = {}

    def columns(self) -> Sequence[Column]:
        return (
            Column("job", name_cell, order=lambda group: group.job_names[0], most=_NAME_WIDTH),
            Column("status", _status, order=lambda group: group.typical.instance.status, needs=100),
            Column(
                "slot", slot_cell, "quiet", lambda group: group.oldest.instance.slot, brief=brief_slot_cell
            ),
            Column("blocks", self._blocks, "warn", lambda group: group.blocked, right=True),
            Column("act by", self._act_by, "bad", needs=100),
            Column("at risk", self._at_risk, "bad", needs=120),
            Column(
                "owner",
                partial(_shared, "owner"),
                "quiet",
                lambda group: group.typical.job.owner,
                needs=145,
            ),
            Column("workflow", partial(_shared, "workflow"), "quiet", needs=160),
            Column("why", why_cell, most=200),
        )

    @property
    def _found(self) -> Incidents:
        return self.answer.extra or Incidents()

    @property
    def _incidents(self) -> dict[int, Incident]:
        return self._found.by_cause

    def words_for_empty(self) -> str:
        if self.services.has_troubles:
            return "No other open problems."
        return self.empty

    def _stakes_of(self, subject: Subject) -> Group | Incident | None:
        """Return what knows the harm that the row does. A row inside a cause has none."""
        if isinstance(subject, GroupBundle):
            return subject.group
        return self._incidents.get(subject.id)

    def _blocks(self, subject: Subject) -> str:
        stakes = self._stakes_of(subject)
        if stakes and stakes.blocked:
            return f"{stakes.blocked:,}"
        return ""

    def _act_by(self, subject: Subject) -> str:
        stakes = self._stakes_of(subject)
        return stakes.act_by.in_brief if stakes and stakes.act_by else ""

    def _at_risk(self, subject: Subject) -> str:
        stakes = self._stakes_of(subject)
        return first_few(stakes.at_risk, 1) if stakes else ""

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def question(self) -> Callable[[], Answer[Incidents]]:
        state = self.state()
        known = self._last_ranking(state)
        same_causes = self._expects_same_causes(state)
        self._opened_before, self._is_old = state.opened, bool(known)
        self._asked_for_all = self._is_plain_list(state) and not known
        held_at = 0
        if state.held:
            held_at = self.table.family(self.table.cursor).start
        if same_causes and not known:
            return partial(self._fetch_later, state, self._found, held_at)
        return partial(self.fetch, state, known, held_at)

    def _is_plain_list(self, state: TableState) -> bool:
        return not (state.filter or self._seen_too)

    def _expects_same_causes(self, state: TableState) -> bool:
        """Say whether only a write can have changed them. At rest, `keep_up` hears of what the clock does."""
        is_plain_list = self._is_plain_list(state)
        is_outdated = self.starting_over or self.coming_back or self._is_old or self.lane.waiting
        return is_plain_list and not is_outdated and not self.error and self.services.pulse.is_at_rest

    def _last_ranking(self, state: TableState) -> list[Incident] | None:
        """Return the last ranking where it will do: at first, and to open a row. Ranking is costly."""
        if not self.loaded and self.starting_over and self._is_plain_list(state):
            return self.services.incidents
        if state.opened != self._opened_before and not self.starting_over:
            return list(self._incidents.values())
        return None

    def accept(self, answer: Answer[Incidents]) -> None:
        is_first = not self.loaded
        super().accept(answer)
        self._follow_into_group()
        if self._asked_for_all and self._revision is not None:
            self.services.share_ranking(list(self._incidents.values()), self._revision)
            self._causes_seen = self._causes_counted()
        if is_first and self._is_old:  # its worst problem may have been repaired a moment ago
            self.come_back()

    def _follow_into_group(self) -> None:
        """Move the cursor to the group that its cause has joined, as when a second job fails alike."""
        if not self.table.rows:
            return
        outermost = self.table.rows[self.table.family(self.table.cursor).start]
        key = self._found.row_key_of.get(outermost.key, outermost.key)
        if key != outermost.key:
            self.table.update(self.answer.rows, keep_gone=False)
            self.move_to(self.table.index_of(key) or 0)

    def _causes_counted(self) -> set[int]:
        return {incident.cause.id for incident in self.services.incidents or ()}

    def keep_up(self) -> None:
        causes = self._causes_counted()
        if self.services.pulse.is_at_rest and self._causes_seen not in (None, causes):
            self._is_old = True  # the clock alone may have done that
        self._causes_seen = causes
        if self._is_old and not self.lane.waiting:
            self.reload()
        super().keep_up()

    def fetch(
        self, state: TableState, known: list[Incident] | None = None, held_at: int = 0
    ) -> Answer[Incidents]:
        incidents = known or self.services.diagnoses.triage(acked_too=self._seen_too, text=state.filter)
        return self._answer(state, incidents, count_affected(incidents), held_at)

    def _fetch_later(self, state: TableState, before: Incidents, held_at: int) -> Answer[Incidents]:
        incidents = self.services.diagnoses.as_of_now(list(before.by_cause.values()))
        if incidents is None:
            return self.fetch(state, None, held_at)
        return self._answer(state, incidents, before.affected, held_at)

    def _answer(
        self, state: TableState, incidents: list[Incident], affected: int, held_at: int
    ) -> Answer[Incidents]:
        groups = in_order(grouped(incidents), state)
        rows = [row for group in groups for row in rows_of_group(self.context, group, state.opened)]
        row_key_of: dict[Hashable, Hashable] = {
            member.cause.id: group.key for group in groups for member in group.members
        }
        held = state.held
        is_dealt_with = held and held.key not in row_key_of and held.key not in row_key_of.values()
        if held and is_dealt_with and not state.coming_back:
            # While the person stays, so does the cursor, and sees how it goes on.
            causes_after = (index for index in range(held_at, len(rows)) if rows[index].parent is None)
            index = next(causes_after, len(rows))
            rows[index:index] = self._as_it_is_now(held)
        by_id = {incident.cause.id: incident for incident in incidents}
        found = Incidents(by_id, affected, row_key_of)
        return Answer(rows, len(incidents), len(self.services.incidents or incidents), extra=found)

    def _as_it_is_now(self, held: Row) -> list[Row]:
        """Return the row of a cause or a group that is a problem no more."""
        if isinstance(held.subject, GroupBundle):
            group = as_it_is_now(self.context, held.subject.group)
            return [Row(held.key, GroupBundle.of(group), gone=True)] if group.members else []
        if isinstance(held.key, int):
            return [Row(row.id, row, gone=True) for row in rows_by_id(self.context, [held.key])]
        return []

    def describe(self, subject: Any, width: int, height: int) -> Aside:
        if not isinstance(subject, GroupBundle):
            return super().describe(subject, width, height)
        group = subject.group
        parts = [styled(group.name, "bold")]
        if group.act_by:
            parts.append(styled(group.act_by.words, "bad"))
        elif group.at_risk:
            parts.append(styled(f"{first_few(group.at_risk, 2)} at risk", "bad"))
        if group.jobs_in_words:
            parts.append(styled(group.jobs_in_words, "quiet"))
        reach = styled(f"A change applies to all {len(group.members):,}; Enter lists them.", "quiet")
        return Aside(dotted(*parts), [*self.explainer.describe_trouble(group.typical), reach])

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.services.pulse.is_absent:
            return super().draw(width, height)
        warning = fit(styled("▲ No engine is running, so nothing starts.", "warn"), width)
        return [warning, *super().draw(width, height - 1)]

    def summary(self, width: int) -> Line:
        incidents = self._incidents.values()
        affected = self._found.affected
        at_risk = {name for incident in incidents for name in incident.at_risk}
        parts = []
        if self._seen_too:
            parts.append(styled("seen ones too", "quiet"))
        if affected:
            parts.append(styled(f"{affected:,} affected", "warn"))
        if at_risk:
            parts.append(styled(f"{count(len(at_risk), 'baseline')} at risk", "bad"))
        return dotted(*parts)

    def do_export(self) -> None:
        self.services.open(ExportDialog(self.services, f"is:problem {self.bar.text}".strip()))

    def do_seen_too(self) -> None:
        self._seen_too = not self._seen_too
        self.start_over()


TABS = {"Root causes": TriagePane}
