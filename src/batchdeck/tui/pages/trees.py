"""The dependency tree of an instance, a job or a workflow."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count as counter
from itertools import islice
from typing import TYPE_CHECKING, Any

from batchdeck.model.cron import Cycle
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import count
from batchdeck.operations.queries import listing, trees
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.workflows import WorkflowRow
from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import Line, joined, styled
from batchdeck.tui.kit.table import Row
from batchdeck.tui.pages.branches import TreeItem, grow, prune, rows_of, walk
from batchdeck.tui.pages.lineage import LineagePane
from batchdeck.tui.pages.nodes import NodesPane
from batchdeck.tui.pages.tree_pane import INSTANCE_COLUMNS, STATUS, Shape, TreePane, name_of, status_of
from batchdeck.tui.subjects import Bundle, Unseen, job_of

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_MOST_OPENED_UNASKED = 300
_MOST_PEEKED_INTO = 40
_MOST_IN_WORKFLOW = 20_000
_GROUPS: dict[str, Callable[[Any], str]] = {
    "status": status_of,
    "project": lambda one: _job(one).project,
    "owner": lambda one: _job(one).owner or "no owner",
    "priority": lambda one: f"priority {(one.instance if isinstance(one, InstanceRow) else one).priority}",
}


def _job(subject: object) -> JobRecord:
    job = job_of(subject)
    assert job
    return job


def open_tree(deck: "Dashboard", subject: InstanceRow | Unseen | JobRecord | WorkflowRow) -> None:
    tabs: dict[str, Callable[[], Pane[Any]]]
    if isinstance(subject, WorkflowRow):
        tabs = {f"Business date {subject.biz_date}": partial(WorkflowTree, deck, subject)}
    else:
        ref = subject.name if isinstance(subject, JobRecord) else subject.id
        tabs = {"Dependencies": partial(DependencyTree, deck, ref), "Nodes": partial(NodesPane, deck, ref)}
        tabs |= {"Lineage": partial(LineagePane, deck, job.name)} if (job := job_of(subject)) else {}
    deck.open(Page(deck, Tabs(tabs), [subject.name]))


@dataclass(frozen=True)
class TreeOptions:
    """How the tree is being looked at."""

    centre: int | str  # an instance's id, or a job's name
    analysis: str = ""  # the only side that is shown, narrowed to what blocks or is affected
    group: str = ""
    everything: bool = False


class DependencyTree(TreePane):
    name = "tree"

    def __init__(self, deck: "Dashboard", centre: int | str) -> None:
        self._first = self._options = TreeOptions(centre)
        super().__init__(deck)

    def columns(self) -> Sequence[Column]:
        if isinstance(self._options.centre, int):
            return self.name_column("job"), *INSTANCE_COLUMNS

        def of_job(name: str) -> Column:
            return Column(
                name, lambda one: getattr(one, name) or "" if isinstance(one, JobRecord) else "", "quiet"
            )

        return self.name_column("job"), STATUS, *map(of_job, ("cycle", "workflow", "project", "owner"))

    def question(self) -> Callable[[], Answer]:
        return partial(self.fetch, self.state(), self._options)

    def fetch(self, state: TableState, options: TreeOptions | None = None) -> Answer:
        options = options or self._options
        centre = self._neighbours(options.centre, "up").subject
        shape = Shape(extra=centre.name)
        sides: dict[str, list[Row]] = {"up": [], "down": []}
        for side in [options.analysis] if options.analysis else sides:
            root = self._grow(TreeItem(centre.id, centre), side, state, options)
            root.key = "centre"
            shape.learn([root], upward=side == "up")
            sides[side] = rows_of(root.children, "centre", upward=side == "up")
        return self.answer_with([*sides["up"], Row("centre", centre), *sides["down"]], shape, "centre")

    def _neighbours(self, of: int | str, side: str) -> trees.Branch[Any]:
        if isinstance(of, int):
            return trees.instance_neighbours(self.context, of, downstream=side == "down")
        return trees.job_neighbours(self.context, of, downstream=side == "down")

    def _grow(self, root: TreeItem, side: str, state: TableState, options: TreeOptions) -> TreeItem:
        among = None
        if options.analysis and isinstance(options.centre, int):
            among = (trees.blocking_ids if side == "up" else trees.affected_ids)(self.context, options.centre)
        unasked, opens_all = counter(), bool(options.everything or options.analysis or state.filter)

        def is_open(item: TreeItem) -> bool:
            if item is root or item.key in state.opened:
                return item is root or state.opened[item.key]
            # Cross-cycle links lead on through all of history, so only a person or an analysis opens them.
            wanted = (
                opens_all
                and (among is not None or not item.dashed)
                and (item.members is None or state.filter)
            )
            return item.open_at_first or bool(wanted and next(unasked) < _MOST_OPENED_UNASKED)

        def children_of(item: TreeItem) -> list[TreeItem]:
            if not isinstance(subject := item.subject, (InstanceRow, JobRecord)):
                return []
            branch = self._neighbours(subject.id if isinstance(subject, InstanceRow) else subject.name, side)
            items = [
                TreeItem(child.subject.id, child.subject, child.cross_cycle)
                for child in branch.children
                if among is None or child.subject.id in among
            ]
            items = _grouped(items, item.identity, options.group)
            if branch.hidden:
                words = f"{branch.hidden:,} in other projects"
                items.append(TreeItem((item.identity, "hidden"), words, members=[], open_at_first=True))
            return items

        grow([root], children_of, is_open, side)
        self._find_leaves(root, side)
        if state.filter:
            root.children = prune(
                root.children, lambda item: state.filter.lower() in name_of(item.subject).lower()
            )
        return root

    def _find_leaves(self, root: TreeItem, side: str) -> None:
        """Takes the arrow from closed rows that lead nowhere. Jobs are asked first: that is cheap."""

        @cache
        def leads_on(of: int | str) -> bool:
            branch = self._neighbours(of, side)
            return bool(branch.children or branch.hidden)

        closed = (item for item in walk([root]) if item.open is False and item.members is None)
        for item in islice(closed, _MOST_PEEKED_INTO):
            one = item.subject
            if not (leads_on(_job(one).name) or (isinstance(one, InstanceRow) and leads_on(one.id))):
                item.open = None

    def accept(self, answer: Answer) -> None:
        super().accept(answer)
        if self.deck.page.pane is self:
            self.deck.page.trail = [self.shape.extra]  # the centre's name

    def summary(self, width: int) -> Line:
        options = self._options
        analysis = {"up": "what blocks it", "down": "what it affects"}.get(options.analysis, "")
        words = [
            styled(text, "warn")
            for text in (analysis, f"by {options.group}" if options.group else "")
            if text
        ]
        return self.legend(width, joined(words, " · "))

    def _look(self, options: TreeOptions) -> None:
        self._options, self.opened = options, {}
        self.start_over()

    def _analyse(self, side: str) -> None:
        self._look(replace(self._options, analysis="" if self._options.analysis == side else side))

    def do_blockers(self) -> None:
        self._analyse("up")

    def do_affected(self) -> None:
        self._analyse("down")

    def do_open_all(self) -> None:
        self._look(replace(self._options, everything=not self._options.everything))

    def do_group(self) -> None:
        items = [
            Item(group.capitalize() or "Nothing", partial(self._look, replace(self._options, group=group)))
            for group in ("", *_GROUPS)
        ]
        self.deck.open(Menu(self.deck, "Group by", items))

    def do_centre(self) -> None:
        if isinstance(subject := self.selection().current, (InstanceRow, JobRecord)):
            self._look(
                replace(
                    self._options, centre=subject.id if isinstance(subject, InstanceRow) else subject.name
                )
            )

    def do_reset(self) -> None:
        self.bar.set("")
        self._look(self._first)


def _bundled(name: str, identity: Hashable, items: list[TreeItem], *, open_at_first: bool) -> TreeItem:
    bundle = Bundle(name, [item.subject for item in items])
    return TreeItem(identity, bundle, all(item.dashed for item in items), items, open_at_first)


def _folded(items: list[TreeItem], parent: Hashable) -> list[TreeItem]:
    """The many instances of an hour or minute job become one row."""
    by_job: dict[str, list[TreeItem]] = {}
    for item in items:
        by_job.setdefault(name_of(item.subject), []).append(item)
    folded = []
    for name, own in by_job.items():
        if len(own) > 1 and _job(own[0].subject).cycle in (Cycle.HOUR, Cycle.MINUTE):
            folded.append(_bundled(f"{name} ({len(own):,})", (parent, name), own, open_at_first=False))
        else:
            folded += own
    return folded


def _grouped(items: list[TreeItem], parent: Hashable, group: str) -> list[TreeItem]:
    if not group:
        return _folded(items, parent)
    groups: dict[str, list[TreeItem]] = {}
    for item in items:
        groups.setdefault(_GROUPS[group](item.subject), []).append(item)
    return [
        _bundled(name, (parent, group, name), _folded(own, (parent, name)), open_at_first=True)
        for name, own in sorted(groups.items())
    ]


class WorkflowTree(TreePane):
    """A workflow's jobs in their order, each as its instances of one business date."""

    name = "tree"

    def __init__(self, deck: "Dashboard", workflow: WorkflowRow) -> None:
        super().__init__(deck)
        self._workflow = workflow

    def columns(self) -> Sequence[Column]:
        return self.name_column("job"), *INSTANCE_COLUMNS

    def fetch(self, state: TableState) -> Answer:
        query = listing.Query(f"{self._workflow.filter} !is:dry", everything=True, descending=False)
        by_job: dict[str, list[InstanceRow]] = {}
        for _, row in listing.page(self.context, query, _MOST_IN_WORKFLOW, explain=False):
            if row.instance.standing:
                by_job.setdefault(row.job.name, []).append(row)
        for row in listing.rows_by_id(self.context, [own[0].id for own in by_job.values() if len(own) == 1]):
            by_job[row.job.name] = [row]
        below: dict[str, list[tuple[str, bool]]] = {name: [] for name in by_job}
        for name, own in sorted(by_job.items()):
            for need in own[-1].definition.depends_on:
                if need.job in by_job:
                    below[need.job].append((name, need.offset > 0))

        def item(name: str, dashed: bool = False) -> TreeItem:
            own = by_job[name]
            return TreeItem(name, own[0] if len(own) == 1 else Bundle(f"{name} ({len(own):,})", own), dashed)

        led_to = {name for links in below.values() for name, dashed in links if not dashed}
        roots = [item(name) for name in sorted(by_job) if name not in led_to]
        grow(
            roots,
            lambda one: [item(*link) for link in below[str(one.identity)]],
            lambda one: state.opened.get(one.key, True),
        )
        roots = prune(roots, lambda one: state.filter.lower() in str(one.identity).lower())
        shape = Shape(extra=len(by_job))
        shape.learn(roots)
        return self.answer_with(rows_of(roots), shape)

    def summary(self, width: int) -> Line:
        return self.legend(width, styled(count(self.shape.extra or 0, "job"), "quiet"))
