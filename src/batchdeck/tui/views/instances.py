"""View 1: the instances, however many."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import INSTANCE_FILTER
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Status
from batchdeck.model.words import by_word
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.listing import COUNTED_AT_MOST, Query
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.paged_pane import Anchor, End, PagedPane, Placed, Position, Window
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.columns import Column, Sort
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, first_that_fits, styled
from batchdeck.tui.services import PaneServices, QueryServices
from batchdeck.tui.statuses import tally
from batchdeck.tui.subjects import Unseen, instance_of

UPCOMING = "is:future !is:dry"
SCOPES = {
    "All": "",
    "Scheduled": "kind:scheduled,triggered",
    "Backfill": "kind:backfill",
    "Test & manual": "kind:test,manual",
    "Upcoming": UPCOMING,
}
_MOST_NAMED = 300  # marked rows that an export names by id; beyond that it takes the filter
_SECONDS_BEFORE_PREDICTIONS = 0.02  # in which the first rows are drawn
_FINISH = Column("finish", lambda row: row.finish_in_brief, "quiet", needs=100)


def _took_or_finish(row: InstanceRow) -> Line:
    """Return the predicted finish if there is one, for a table too narrow to give that a column."""
    if row.prediction and row.prediction.at:
        return styled(f"→{row.finish_in_brief}", "quiet")
    if row.instance.run.started_at is None:
        return styled(row.finish_in_brief, "quiet")
    return cells.took(row)


class Counts:
    """How many instances match. Counting is costly, so it is done apart from the rows, and less often."""

    def __init__(self, services: QueryServices, scope: str) -> None:
        self._services, self._scope = services, scope
        self._counting = Lane(services.background)
        self._totalling = Lane(services.background)
        self._query: Query | None = None
        self._revision: int | None = None
        self._last_overview: tuple[object, Counter[str]] = None, Counter()  # a sign, and the counts at it
        self.by_status: Counter[str] | None = None  # None until they are known
        self.total: int | None = None  # with no filter

    def keep_up(self, query: Query, *, filtered: bool) -> None:
        revision = self._services.pulse.revision
        if query != self._query:
            self.by_status = None
        elif not self._is_due():
            return
        self._query, self._revision = query, revision
        count = self._count
        if query.overview and self._services.pulse.is_at_rest:
            count = self._count_overview
        self._counting.ask(partial(count, query), self._keep_counts, self._failed)
        if filtered and self._totalling.has_rested(2, 100):
            self._totalling.ask(partial(self._count, Query(self._scope)), self._keep_total, self._failed)

    def _is_due(self) -> bool:
        pulse = self._services.pulse
        if pulse.revision != self._revision:
            return self._counting.has_rested(0.1, 20)
        return self._counting.has_grown_old(5, 20, at_rest=pulse.is_at_rest)

    def _count(self, query: Query) -> Counter[str]:
        return by_word(listing.counts(self._services.context, query))

    def _count_overview(self, query: Query) -> Counter[str]:
        """Keep the last counts while they hold, as counting reads all that waits."""
        last_sign, counts = self._last_overview
        sign = self._services.diagnoses.sign_of_overview()
        if sign != last_sign:
            counts = self._count(query)
            self._last_overview = sign, counts
        return counts

    def _keep_counts(self, counts: Counter[str]) -> None:
        self.by_status = counts

    def _keep_total(self, counts: Counter[str]) -> None:
        self.total = counts.total()

    def _failed(self, error: Exception) -> None:
        if not isinstance(error, InvalidInput):  # the table fails on the same filter, and shows that
            self._services.background.log_failure(error)


class InstancesPane(PagedPane[InstanceRow]):
    name = "instances"
    vocabulary = INSTANCE_FILTER
    most_counted, most_marked = COUNTED_AT_MOST, MOST_MADE_AT_ONCE
    default_sort = Sort("slot", descending=True)
    placeholder = "the last 24 hours and all that is open"
    empty = (
        "No instance in the last 24 hours.\n] shows other kinds and what is coming; / searches all history."
    )

    def __init__(self, services: PaneServices, scope: str) -> None:
        super().__init__(services)
        self._scope = scope
        if scope:
            self.placeholder, self.empty = "filter", "There is no such instance."
        if scope == UPCOMING:
            self.table.sorted_by = Sort("slot")
        self._values = StoredValues(services)
        self._counts = Counts(services, scope)
        self._seeks_worst = not scope  # whether the cursor has yet to go to the worst problem

    def columns(self) -> Sequence[Column]:
        at = [column.name for column in cells.COLUMNS].index("took")
        took = replace(cells.COLUMNS[at], brief=_took_or_finish, brief_title="took/end")
        return (*cells.COLUMNS[:at], took, _FINISH, *cells.COLUMNS[at + 1 :])

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def _query(self, state: TableState) -> Query:
        return Query(
            f"{self._scope} {state.filter}".strip(),
            overview=not state.filter and self._scope in ("", SCOPES["Scheduled"]),
            sort=str(state.order.order) if state.order else "slot",
            descending=state.descending,
        )

    def start_over(self, delay: float = 0, at: int | End = End.TOP) -> None:
        self._seeks_worst = False
        super().start_over(delay, at)

    def question_around(self, state: TableState, anchor: Anchor, above: int) -> Callable[[], Answer[Window]]:
        """Also ask whether the marked instances still match, and after an absence the cursor's."""
        fetch_window = super().question_around(state, anchor, above)
        asked_after = self._marked_at_hand()
        if state.coming_back:
            asked_after.add(anchor.id)

        def fetch_again() -> Answer[Window]:
            departed = frozenset(asked_after - self._still_matching(state, asked_after))
            has_lost_its_row = state.coming_back and anchor.id in departed
            answer = self.fetch(state) if has_lost_its_row else fetch_window()
            return replace(answer, extra=replace(answer.extra or Window(), departed=departed))

        return fetch_again

    def _marked_at_hand(self) -> set[int]:
        """Return the instances in the window that are marked, or have a marked node."""
        keys = (row.parent or row.key for row in self.table.rows if row.key in self.table.marks)
        return {key for key in keys if isinstance(key, int)}

    def _still_matching(self, state: TableState, ids: set[int]) -> set[int]:
        if not ids:
            return set()
        query = self._query(state)
        narrowed = replace(query, filter=f"id:{','.join(map(str, ids))} {query.filter}")
        return set(listing.matching_ids(self.context, narrowed))

    def departed(self, answer: Answer[Window]) -> Collection[Hashable]:
        window = answer.extra or Window()
        return self.table.keys_within(lambda key: key in window.departed)

    def beyond(
        self, state: TableState, position: Position | None, most: int, *, backwards: bool = False
    ) -> list[Placed[InstanceRow]]:
        found = listing.page(self.context, self._query(state), most, after=position, backwards=backwards)
        return [Placed(row.id, key, row) for key, row in found]

    def anchored(self, state: TableState, anchor: Anchor) -> Placed[InstanceRow] | None:
        """Return it even if it no longer matches, so that the cursor can stay on it."""
        found = listing.page(self.context, Query(f"id:{anchor.id}", sort=self._query(state).sort), 1)
        return next((Placed(row.id, key, row) for key, row in found), None)

    def all_matching(self, state: TableState) -> dict[Hashable, object]:
        return {key: Unseen(key) for key in listing.matching_ids(self.context, self._query(state))}

    def rows_of(self, state: TableState, found: Sequence[Placed[InstanceRow]]) -> list[Row]:
        instances = [placed.item for placed in found]
        if self.loaded:  # predictions take as long as the rows, so the first ones do not wait for them
            instances = listing.predicted(self.context, instances)
        opened = [instance.id for instance in instances if state.opened.get(instance.id)]
        nodes = listing.nodes_by_instance(self.context, opened)
        rows = []
        for instance in instances:
            rows.append(Row(instance.id, instance, open=instance.id in nodes))
            rows += cells.node_lines(instance, nodes.get(instance.id, ()), instance.id)
        return rows

    def accept(self, answer: Answer[Window]) -> None:
        running = any(
            isinstance(row.subject, InstanceRow) and row.subject.instance.status == Status.RUNNING
            for row in answer.rows
        )
        self.seconds_fresh = 1 if running else 5
        super().accept(answer)
        if self.loaded:
            self._keep_counting()
        else:
            self.reload(_SECONDS_BEFORE_PREDICTIONS)

    def keep_up(self) -> None:
        super().keep_up()
        if self.loaded and not self.error:
            self._keep_counting()
        incidents = self.services.incidents
        if self._seeks_worst and incidents is not None:
            self._seeks_worst = False
            if incidents:
                self._go_to(incidents[0].cause.id)

    def _go_to(self, instance_id: int) -> None:
        index = self.table.index_of(instance_id)
        if index is None:
            self.start_over(at=instance_id)
        else:
            self.move_to(index)

    def takes(self, key: str) -> bool:
        self._seeks_worst = False  # once someone has taken the keys, the cursor is theirs
        return super().takes(key)

    def _keep_counting(self) -> None:
        in_any_order = replace(self._query(self.state()), sort="slot", descending=True)
        self._counts.keep_up(in_any_order, filtered=bool(self.bar.text))

    def numbers(self) -> tuple[int | None, int | None]:
        if self._counts.by_status is None:
            return None, None
        matching, total = self._counts.by_status.total(), self._counts.total
        if self.bar.text and total is not None:
            return matching, max(total, matching)
        return matching, None

    def summary(self, width: int) -> Line:
        counts = self._counts.by_status or Counter()
        unwell = {status: number for status, number in counts.items() if status != Status.SUCCESS.value}
        return first_that_fits(width, tally(counts, words=True), tally(counts), tally(unwell))

    def do_problems(self) -> None:
        self.bar.toggle("is:problem")

    def do_export(self) -> None:
        from batchdeck.tui.dialogs.exports import ExportDialog  # the first frame does without dialogs

        self.services.open(ExportDialog(self.services, self._filter_to_export()))

    def _filter_to_export(self) -> str:
        marked = self.selection().marked
        if 0 < len(marked) <= _MOST_NAMED:
            ids = sorted({instance.id for instance in map(instance_of, marked) if instance})
            return "id:" + ",".join(map(str, ids))
        query = self._query(self.state())
        if query.overview:
            return f"{query.filter} time:-24h".strip()
        return query.filter


TABS = {name: partial(InstancesPane, scope=scope) for name, scope in SCOPES.items()}
