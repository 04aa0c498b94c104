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
from batchdeck.tui.dialogs.menus import Item, Menu
from batchdeck.tui.drawing.spans import Line, joined, said
from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.frame.table_pane import Answer, Ask
from batchdeck.tui.pages.branches import Twig, grow, prune, rows_of, walk
from batchdeck.tui.pages.lineage import LineagePane
from batchdeck.tui.pages.nodes import NodesPane
from batchdeck.tui.pages.tree_pane import INSTANCE_COLUMNS, STATUS, Shape, TreePane, name_of, status_of
from batchdeck.tui.subjects import Bundle, Unseen, job_of
from batchdeck.tui.widgets.columns import Column
from batchdeck.tui.widgets.table import Row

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
class Lens:
    """How the tree is being looked at."""

    centre: int | str  # an instance's id, or a job's name
    analysis: str = ""  # the only side that is shown, narrowed to what blocks or is affected
    group: str = ""
    everything: bool = False


class DependencyTree(TreePane):
    name = "tree"

    def __init__(self, deck: "Dashboard", centre: int | str) -> None:
        self._first = self._lens = Lens(centre)
        super().__init__(deck)

    def columns(self) -> Sequence[Column]:
        if isinstance(self._lens.centre, int):
            return self.name_column("job"), *INSTANCE_COLUMNS

        def of_job(name: str) -> Column:
            return Column(
                name, lambda one: getattr(one, name) or "" if isinstance(one, JobRecord) else "", "quiet"
            )

        return self.name_column("job"), STATUS, *map(of_job, ("cycle", "workflow", "project", "owner"))

    def question(self) -> Callable[[], Answer]:
        return partial(self.fetch, self.ask(), self._lens)

    def fetch(self, ask: Ask, lens: Lens | None = None) -> Answer:
        lens = lens or self._lens
        centre = self._neighbours(lens.centre, "up").subject
        shape = Shape(extra=centre.name)
        sides: dict[str, list[Row]] = {"up": [], "down": []}
        for side in [lens.analysis] if lens.analysis else sides:
            root = self._grow(Twig(centre.id, centre), side, ask, lens)
            root.key = "centre"
            shape.learn([root], upward=side == "up")
            sides[side] = rows_of(root.children, "centre", upward=side == "up")
        return self.answer_with([*sides["up"], Row("centre", centre), *sides["down"]], shape, "centre")

    def _neighbours(self, of: int | str, side: str) -> trees.Branch[Any]:
        if isinstance(of, int):
            return trees.instance_neighbours(self.context, of, downstream=side == "down")
        return trees.job_neighbours(self.context, of, downstream=side == "down")

    def _grow(self, root: Twig, side: str, ask: Ask, lens: Lens) -> Twig:
        among = None
        if lens.analysis and isinstance(lens.centre, int):
            among = (trees.blocking_ids if side == "up" else trees.affected_ids)(self.context, lens.centre)
        unasked, opens_all = counter(), bool(lens.everything or lens.analysis or ask.filter)

        def is_open(twig: Twig) -> bool:
            if twig is root or twig.key in ask.opened:
                return twig is root or ask.opened[twig.key]
            # Cross-cycle links lead on through all of history, so only a person or an analysis opens them.
            wanted = (
                opens_all and (among is not None or not twig.dashed) and (twig.members is None or ask.filter)
            )
            return twig.open_at_first or bool(wanted and next(unasked) < _MOST_OPENED_UNASKED)

        def children_of(twig: Twig) -> list[Twig]:
            if not isinstance(subject := twig.subject, (InstanceRow, JobRecord)):
                return []
            branch = self._neighbours(subject.id if isinstance(subject, InstanceRow) else subject.name, side)
            twigs = [
                Twig(child.subject.id, child.subject, child.cross_cycle)
                for child in branch.children
                if among is None or child.subject.id in among
            ]
            twigs = _grouped(twigs, twig.identity, lens.group)
            if branch.hidden:
                words = f"{branch.hidden:,} in other projects"
                twigs.append(Twig((twig.identity, "hidden"), words, members=[], open_at_first=True))
            return twigs

        grow([root], children_of, is_open, side)
        self._find_leaves(root, side)
        if ask.filter:
            root.children = prune(
                root.children, lambda twig: ask.filter.lower() in name_of(twig.subject).lower()
            )
        return root

    def _find_leaves(self, root: Twig, side: str) -> None:
        """Takes the arrow from closed rows that lead nowhere. Jobs are asked first: that is cheap."""

        @cache
        def leads_on(of: int | str) -> bool:
            branch = self._neighbours(of, side)
            return bool(branch.children or branch.hidden)

        closed = (twig for twig in walk([root]) if twig.open is False and twig.members is None)
        for twig in islice(closed, _MOST_PEEKED_INTO):
            one = twig.subject
            if not (leads_on(_job(one).name) or (isinstance(one, InstanceRow) and leads_on(one.id))):
                twig.open = None

    def accept(self, answer: Answer) -> None:
        super().accept(answer)
        if self.deck.page.pane is self:
            self.deck.page.trail = [self.shape.extra]  # the centre's name

    def summary(self, width: int) -> Line:
        lens = self._lens
        analysis = {"up": "what blocks it", "down": "what it affects"}.get(lens.analysis, "")
        words = [said(text, "warn") for text in (analysis, f"by {lens.group}" if lens.group else "") if text]
        return self.legend(width, joined(words, " · "))

    def _look(self, lens: Lens) -> None:
        self._lens, self.opened = lens, {}
        self.start_over()

    def _analyse(self, side: str) -> None:
        self._look(replace(self._lens, analysis="" if self._lens.analysis == side else side))

    def do_blockers(self) -> None:
        self._analyse("up")

    def do_affected(self) -> None:
        self._analyse("down")

    def do_open_all(self) -> None:
        self._look(replace(self._lens, everything=not self._lens.everything))

    def do_group(self) -> None:
        items = [
            Item(group.capitalize() or "Nothing", partial(self._look, replace(self._lens, group=group)))
            for group in ("", *_GROUPS)
        ]
        self.deck.open(Menu(self.deck, "Group by", items))

    def do_centre(self) -> None:
        if isinstance(subject := self.selection().current, (InstanceRow, JobRecord)):
            self._look(
                replace(self._lens, centre=subject.id if isinstance(subject, InstanceRow) else subject.name)
            )

    def do_reset(self) -> None:
        self.bar.set("")
        self._look(self._first)


def _bundled(name: str, identity: Hashable, twigs: list[Twig], *, open_at_first: bool) -> Twig:
    bundle = Bundle(name, [twig.subject for twig in twigs])
    return Twig(identity, bundle, all(twig.dashed for twig in twigs), twigs, open_at_first)


def _folded(twigs: list[Twig], parent: Hashable) -> list[Twig]:
    """The many instances of an hour or minute job become one row."""
    by_job: dict[str, list[Twig]] = {}
    for twig in twigs:
        by_job.setdefault(name_of(twig.subject), []).append(twig)
    folded = []
    for name, own in by_job.items():
        if len(own) > 1 and _job(own[0].subject).cycle in (Cycle.HOUR, Cycle.MINUTE):
            folded.append(_bundled(f"{name} ({len(own):,})", (parent, name), own, open_at_first=False))
        else:
            folded += own
    return folded


def _grouped(twigs: list[Twig], parent: Hashable, group: str) -> list[Twig]:
    if not group:
        return _folded(twigs, parent)
    groups: dict[str, list[Twig]] = {}
    for twig in twigs:
        groups.setdefault(_GROUPS[group](twig.subject), []).append(twig)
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

    def fetch(self, ask: Ask) -> Answer:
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

        def twig(name: str, dashed: bool = False) -> Twig:
            own = by_job[name]
            return Twig(name, own[0] if len(own) == 1 else Bundle(f"{name} ({len(own):,})", own), dashed)

        led_to = {name for links in below.values() for name, dashed in links if not dashed}
        roots = [twig(name) for name in sorted(by_job) if name not in led_to]
        grow(
            roots,
            lambda one: [twig(*link) for link in below[str(one.identity)]],
            lambda one: ask.opened.get(one.key, True),
        )
        roots = prune(roots, lambda one: ask.filter.lower() in str(one.identity).lower())
        shape = Shape(extra=len(by_job))
        shape.learn(roots)
        return self.answer_with(rows_of(roots), shape)

    def summary(self, width: int) -> Line:
        return self.legend(width, said(count(self.shape.extra or 0, "job"), "quiet"))
