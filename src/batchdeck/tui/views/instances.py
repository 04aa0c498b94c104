"""View 1. It holds a window of rows around the cursor, and pages by key through any number."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.filters import INSTANCE_FILTER
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Status
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.listing import COUNTED_AT_MOST, Key, Query
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.dialogs.exports import ExportDialog
from batchdeck.tui.frame import cells
from batchdeck.tui.frame.completion import StoredValues
from batchdeck.tui.frame.table_pane import Answer, TablePane, TableState
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import tally
from batchdeck.tui.kit.spans import Line, first_that_fits, styled
from batchdeck.tui.kit.table import Row
from batchdeck.tui.subjects import Unseen, instance_of

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

UPCOMING = "is:future !is:dry"
SCOPES = {
    "All": "",
    "Scheduled": "kind:scheduled",
    "Backfill": "kind:backfill",
    "Test & manual": "kind:test,manual",
    "Upcoming": UPCOMING,
}
_MOST_NAMED = 300  # marked rows that an export names by id; beyond that it takes the filter


@dataclass(frozen=True)
class Window:
    keys: dict[int, Key]  # where each instance stands in the order
    more_before: bool
    more_after: bool


class InstancesPane(TablePane):
    name = "instances"
    vocabulary = INSTANCE_FILTER
    default_sort = "slot", True
    placeholder = "the last 24 hours and all that is open"
    empty = (
        "No instance in the last 24 hours.\n] shows other kinds and what is coming; / searches all history."
    )

    def __init__(self, deck: "Dashboard", scope: str) -> None:
        super().__init__(deck)
        self._scope = scope
        if scope:
            self.placeholder, self.empty = "filter", "There is no such instance."
        if scope == UPCOMING:
            self.table.sorted_by = "slot", False
        self._values = StoredValues(deck)
        self._window = Window({}, more_before=False, more_after=False)
        self._start: int | str | None = None  # where to start over: an instance, "end", or the top
        self._counting, self._totalling, self._marking = (Lane(deck.background) for _ in range(3))
        self._counts: Counter[str] | None = None
        self._counted: tuple[Query, int] | None = None
        self._total: int | None = None
        self._seeks_worst = not scope

    def columns(self) -> Sequence[Column]:
        return cells.COLUMNS

    def values_of(self, key: str) -> Sequence[str]:
        return self._values.of(key)

    def _query(self, state: TableState) -> Query:
        return Query(
            f"{self._scope} {state.filter}".strip(),
            overview=not state.filter and self._scope in ("", SCOPES["Scheduled"]),
            sort=str(state.order.order) if state.order else "slot",
            descending=state.descending,
        )

    def start_over(self, delay: float = 0, at: int | str | None = None) -> None:
        self._start, self._seeks_worst = at, False
        super().start_over(delay)

    def question(self) -> Callable[[], Answer]:
        state, table = self.state(), self.table
        if state.held and isinstance(state.held.key, int):
            above = table.cursor - table.top
            anchor = state.held.key, self._window.keys.get(state.held.key)
            return partial(self._fetch_around, state, anchor, above + state.height, 2 * state.height - above)
        return partial(self._fetch_start, state, self._start)

    def fetch(self, state: TableState) -> Answer:
        return self._fetch_around(state, None, 0, state.height + 2)

    def _fetch_start(self, state: TableState, start: int | str | None) -> Answer:
        query = self._query(state)
        if start == "end" and (last := listing.page(self.context, query, 1, backwards=True, explain=False)):
            start = last[0][1].id
        if not isinstance(start, int):
            return self.fetch(state)
        return replace(self._fetch_around(state, (start, None), state.height, state.height), start_on=start)

    def _fetch_around(
        self, state: TableState, anchor: tuple[int, Key | None] | None, before: int, after: int
    ) -> Answer:
        """The anchor stays among the rows even if it no longer matches, so the cursor can stay on it."""
        query = self._query(state)
        page = partial(listing.page, self.context)
        own = page(Query(f"id:{anchor[0]}", sort=query.sort), 1) if anchor else []
        key = own[0][0] if own else anchor and anchor[1]
        earlier = page(query, before + 1, after=key, backwards=True) if key else []
        later = page(query, after + 1, after=key)
        found = {row.id: (index, row) for index, row in [*earlier[:before][::-1], *own, *later[:after]]}
        nodes = listing.nodes_by_instance(self.context, [key for key in found if state.opened.get(key)])
        rows = []
        for _, row in found.values():
            rows += [
                Row(row.id, row, open=row.id in nodes),
                *cells.node_lines(row, nodes.get(row.id, ()), row.id),
            ]
        keys = {key: index for key, (index, _) in found.items()}
        return Answer(rows, extra=Window(keys, len(earlier) > before, len(later) > after))

    def accept(self, answer: Answer) -> None:
        self._window = answer.extra
        running = any(
            isinstance(row.subject, InstanceRow) and row.subject.instance.status == Status.RUNNING
            for row in answer.rows
        )
        self.seconds_fresh = 1 if running else 5
        super().accept(answer)
        if self.loaded:
            self._count()

    def keep_up(self) -> None:
        super().keep_up()
        if self.loaded and not self.error:
            self._look_ahead()
            self._count()
        if self._seeks_worst and (incidents := self.deck.monitor.incidents) is not None:
            self._seeks_worst = False
            if incidents and (index := self.table.index_of(incidents[0].cause.id)) is not None:
                self.move(index - self.table.cursor)
            elif incidents:
                self.start_over(at=incidents[0].cause.id)

    def takes(self, key: str) -> bool:
        self._seeks_worst = False  # once someone has taken the keys, the cursor is theirs
        return super().takes(key)

    def _count(self) -> None:
        query, revision = (
            replace(self._query(self.state()), sort="slot", descending=True),
            self.deck.pulse.revision,
        )
        other = not self._counted or self._counted[0] != query
        if other or self._counting.has_rested(0.1 if self._counted != (query, revision) else 5, 20):
            self._counts, self._counted = None if other else self._counts, (query, revision)
            count = partial(listing.counts, self.context)
            self._counting.ask(partial(count, query), partial(setattr, self, "_counts"), lambda _: None)
            if self.bar.text and self._totalling.has_rested(2, 100):
                whole = partial(count, Query(self._scope))
                self._totalling.ask(lambda: whole().total(), partial(setattr, self, "_total"), lambda _: None)

    def count(self) -> Line:
        def spelled(number: int) -> str:
            return f"{number:,}" if number < COUNTED_AT_MOST else f"{COUNTED_AT_MOST:,}+"

        if self._counts is None:
            return []
        matching = self._counts.total()
        of = f" of {spelled(max(self._total, matching))}" if self.bar.text and self._total is not None else ""
        return styled(spelled(matching) + of, "quiet")

    def summary(self, width: int) -> Line:
        counts = self._counts or Counter()
        unwell = {status: number for status, number in counts.items() if status != Status.SUCCESS.value}
        return first_that_fits(width, tally(counts, words=True), tally(counts), tally(unwell))

    def extent(self) -> tuple[float, float]:
        """Rows outside the window are not counted, so beyond it this only says that there are more."""
        table, window = self.table, self._window
        unseen = max((self._counts.total() if self._counts else 0) - len(window.keys), table.height)
        sides = window.more_before + window.more_after
        before = unseen // sides if window.more_before else 0
        total = max(len(table.rows) + (unseen if sides else 0), table.height)
        return (before + table.top) / total, (before + table.top + table.height) / total

    def move(self, lines: int) -> None:
        super().move(lines)
        self._look_ahead()

    def _look_ahead(self) -> None:
        table, window, margin = self.table, self._window, self.height * 2 // 3
        near_start, near_end = table.top < margin, len(table.rows) - table.top - table.height < margin
        if not self.lane.waiting and (
            (window.more_before and near_start) or (window.more_after and near_end)
        ):
            self.reload()

    def do_top(self) -> None:
        if self._window.more_before and not self.table.marks.ranging:
            self.start_over()
        else:
            super().do_top()

    def do_bottom(self) -> None:
        if self._window.more_after and not self.table.marks.ranging:
            self.start_over(at="end")
        else:
            super().do_bottom()

    def do_problems(self) -> None:
        self.bar.toggle("is:problem")

    def do_export(self) -> None:
        query = self._query(self.state())
        text = f"{query.filter} time:-24h".strip() if query.overview else query.filter
        if 0 < len(marked := self.selection().marked) <= _MOST_NAMED:
            text = "id:" + ",".join(map(str, sorted({one.id for one in map(instance_of, marked) if one})))
        self.deck.open(ExportDialog(self.deck, text))

    @property
    def ready(self) -> bool:
        return super().ready and not self._marking.waiting

    def do_mark_all(self) -> None:
        def mark(every: dict[Hashable, object]) -> None:
            known = {row.key: row.subject for row in self.markable() if row.key in every}
            self.table.marks.toggle_all({**known, **every, **known})  # those on screen come first
            if len(every) == MOST_MADE_AT_ONCE:
                self.deck.say(
                    f"At most {MOST_MADE_AT_ONCE:,} can be marked; narrow the filter.", warning=True
                )
            self.catch_up()

        def matching(query: Query) -> dict[Hashable, object]:
            return {key: Unseen(key) for key in listing.matching_ids(self.context, query)}

        self._marking.ask(partial(matching, self._query(self.state())), mark, self.failed)


TABS = {name: partial(InstancesPane, scope=scope) for name, scope in SCOPES.items()}
