"""The rerun dialog: every parameter, and a tick-tree of what goes with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeStatus
from batchdeck.model.reruns import FROM_FAILED, FROM_FIRST
from batchdeck.model.text import count, first_few
from batchdeck.model.times import Period, stamp
from batchdeck.operations import plans
from batchdeck.operations.changes.reruns import ParamsChoice, Rerun
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.dialogs.instances import targets_of
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.kit.figures import badge
from batchdeck.tui.kit.spans import Span, fit, gap, styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree
from batchdeck.tui.subjects import NodeOf, Selection

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_MOST_TICKED = 2000  # of marked instances; the tree takes a plan of its own


def open_rerun(deck: "Dashboard", subjects: Sequence[Any]) -> None:
    """Of instances, of workflows, or of jobs over a period."""
    first = subjects[0]
    if isinstance(first, JobRecord):
        names = tuple(dict.fromkeys(job.name for job in subjects))
        deck.open(RerunDialog(deck, Targets(names), first_few(names), by_period=True))
        return
    targets, what = targets_of(subjects)
    alone = isinstance(first, InstanceRow) and len(targets.refs) == 1
    nodes = list(first.graph.by_name) if alone else []
    deck.open(RerunDialog(deck, targets, what, nodes, start=_start_at(deck.page.pane.selection())))


def _start_at(selection: Selection) -> str:
    """Asked for on a node that succeeded, a rerun must not pass that node over."""
    match list(islice(selection.chosen(), 2)):
        case [NodeOf() as one] if one.node.state.status in (NodeStatus.SUCCESS, NodeStatus.FORCED_SUCCESS):
            return one.name
    return FROM_FAILED


class RerunDialog(PlanDialog):
    nothing = "No instance selected."

    def __init__(
        self,
        deck: "Dashboard",
        targets: Targets,
        what: str,
        nodes: Sequence[str] = (),
        *,
        start: str = FROM_FAILED,
        by_period: bool = False,
    ) -> None:
        self._targets, self._by_period = targets, by_period
        self._dates = Choice("Dates", "a", ["business", "slots"])
        self._period = Entry("Period", "b", "FROM..TO", "yesterday")
        self._downstream = Toggle("Downstream", "d", "what needs it")
        self._upstream = Toggle("Upstream", "u", "what it needs")
        named = [name for name in nodes if name not in (FROM_FAILED, FROM_FIRST) and len(nodes) > 1]
        self._start = Choice(
            "From node", "f", [FROM_FAILED, FROM_FIRST, *named], start if start in named else ""
        )
        self._params = Choice("Params", "p", [choice.value for choice in ParamsChoice])
        self._only = Entry("Only", "o", "these nodes", suggestions=lambda: nodes)
        self._skip = Entry("Skip", "s", "these nodes", suggestions=lambda: nodes)
        self._depth = Entry("Depth", "h", "any")
        self._parallel = Entry("Parallel", "l", "as the plan says")
        self._resume = Toggle("Resume", "e", "at failed SQL")
        self._files = Choice("Wait for file", "w", ["if unseen", "yes", "no"])
        self._force = Toggle("Force", "F", "ignore time, files and upstream")
        self._force.wide = True
        self._tree = TickTree("Jobs and instances", "t", ticked=True)
        self._candidates, self._offered_for = Lane(deck.background), Rerun(Targets())
        fields = [
            *([self._dates, self._period] if by_period else []),
            *(self._downstream, self._upstream, self._start, self._params, self._only, self._skip),
            *(self._depth, self._parallel, self._resume, self._files, self._force, self._tree),
        ]
        super().__init__(deck, "Rerun", what, self._rerun, fields)

    def _rerun(self) -> Rerun:
        dates = {"biz" if self._dates.value == "business" else "slots": self._period.text}
        everything = Rerun(
            self._targets,
            Period(**dates) if self._by_period else None,
            downstream=self._downstream.on,
            upstream=self._upstream.on,
            depth=self._depth.number,
            force=self._force.on,
        )
        if everything != self._offered_for:
            self._offered_for = everything
            self._candidates.ask(
                partial(_ticks, self.deck.context, everything), self._offer, lambda _: self._offer([])
            )
        offered = (key for root in self._tree.roots for key in root.leaves())
        return replace(
            everything,
            start=self._start.value,
            only=self._only.words,
            skip=self._skip.words,
            resume=self._resume.on,
            params=ParamsChoice(self._params.value),
            leave_out=tuple(str(key) for key in offered if not self._tree.is_ticked(key)),
            parallel=self._parallel.number,
            wait_for_files=self._files.value == "yes",
            ignore_files=self._files.value == "no",
        )

    def _offer(self, ticks: list[Tick]) -> None:
        self._tree.roots = ticks
        self.changed()


def _ticks(context: Context, request: Rerun) -> list[Tick]:
    """By job, in the order upstream, chosen, downstream."""
    targets = request.targets
    several = request.period or targets.where or 1 < len(targets.refs) <= _MOST_TICKED
    if not (request.upstream or request.downstream or several):
        return []
    alone = replace(request, upstream=False, downstream=False, depth=None)
    parts = {"": alone}
    parts |= {"upstream": replace(request, downstream=False)} if request.upstream else {}
    parts |= {"downstream": replace(request, upstream=False)} if request.downstream else {}
    seen: set[int | None] = set()
    groups: dict[tuple[str, str], list[Tick]] = {}
    for side, part in parts.items():
        for change in plans.plan(context, part).changes:
            if change.id not in seen and change.job and change.slot:
                seen.add(change.id)
                line = [Span(stamp(change.slot, change.job.zone)), gap(2), *badge(str(change.before))]
                groups.setdefault((side, change.job.name), []).append(Tick(change.id, line))
    arrows = {"upstream": Span("↑ ", "up"), "": Span("◆ ", "busy"), "downstream": Span("↓ ", "down")}
    longest = max((Span(job).width for _, job in groups), default=0)
    roots = []
    for (side, job), ticks in sorted(groups.items(), key=lambda group: list(arrows).index(group[0][0])):
        name = [arrows[side], *fit(styled(job, "bold"), longest + 2)]
        if len(ticks) == 1:
            roots.append(Tick(ticks[0].key, [*name, *ticks[0].line]))
        else:
            total = Span(count(len(ticks), "instance"), "quiet")
            roots.append(Tick((side, job), [*name, total], ticks, open=False))
    return roots
