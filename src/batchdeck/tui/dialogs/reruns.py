"""The rerun dialog: every parameter, and a tick-tree of what goes with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.parts import is_part
from batchdeck.model.reruns import FROM_FAILED, FROM_FIRST
from batchdeck.model.text import count, first_few
from batchdeck.model.times import Period, stamp
from batchdeck.operations import plans
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.tui.dialogs.instances import InstancesSubject, targets_of
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.kit.spans import Span, fit, gap, styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree
from batchdeck.tui.services import ChangeServices
from batchdeck.tui.statuses import badge
from batchdeck.tui.subjects import NodeOf, Selection, job_names

_MOST_TICKED = 2000  # of marked instances; the tree takes a plan of its own


_ARROWS = {"upstream": Span("↑ ", "up"), "chosen": Span("◆ ", "busy"), "downstream": Span("↓ ", "down")}


def open_rerun(services: ChangeServices, subjects: Sequence[InstancesSubject]) -> None:
    """Open the rerun dialog for instances or workflows."""
    targets, what = targets_of(subjects)
    start = _start_at(services.selection())
    nodes = []
    if isinstance(subjects[0], InstanceRow) and len(targets.refs) == 1:
        debt = subjects[0].debt
        if debt and start == FROM_FAILED:  # another instance has done its work, so it only tears down
            services.open(RerunDialog(services, Targets((debt.ref,)), debt.name, only=debt.teardowns))
            return
        nodes = list(subjects[0].graph.by_name)
    if nodes and is_part(start):
        nodes.append(start)
    services.open(RerunDialog(services, targets, what, nodes, start=start))


def open_rerun_of_period(services: ChangeServices, jobs: Sequence[JobRecord]) -> None:
    names = job_names(jobs)
    services.open(RerunDialog(services, Targets(names), first_few(names), by_period=True))


def _start_at(selection: Selection) -> str:
    """Return where the rerun starts. Asked for on a node, it must not pass that node over."""
    match list(islice(selection.chosen(), 2)):
        case [NodeOf(node=node)]:
            return node.node.name
    return FROM_FAILED


class RerunDialog(PlanDialog):
    nothing = "No instance selected."

    def __init__(
        self,
        services: ChangeServices,
        targets: Targets,
        what: str,
        nodes: Sequence[str] = (),
        *,
        start: str = FROM_FAILED,
        only: Sequence[str] = (),
        by_period: bool = False,
    ) -> None:
        self._targets, self._by_period = targets, by_period
        self._dates = Choice("Dates", "a", ["business", "slots"])
        self._period = Entry("Period", "b", "FROM..TO", "yesterday")
        self._downstream = Toggle("Downstream", "d", "what needs it")
        self._upstream = Toggle("Upstream", "u", "what it needs")
        named = [name for name in nodes if name not in (FROM_FAILED, FROM_FIRST) and len(nodes) > 1]
        self._start = Choice("From node", "f", [FROM_FAILED, FROM_FIRST, *named])
        if start in (FROM_FIRST, *named):
            self._start.value = start
        self._params = Choice("Params", "p", [choice.value for choice in ParamsChoice])
        self._only = Entry("Only", "o", "these nodes", ",".join(only), suggestions=lambda: nodes)
        self._skip = Entry("Skip", "s", "these nodes", suggestions=lambda: nodes)
        self._depth = Entry("Depth", "h", "any")
        self._parallel = Entry("Parallel", "l", "as the plan says")
        self._resume = Toggle("Resume", "e", "at failed SQL")
        self._files = Choice("Check waits", "w", ["if unseen", "yes", "no"])
        self._force = Toggle("Force", "F", "ignore time, waits, upstream, guards and freezes", wide=True)
        self._tree = TickTree("Jobs and instances", "t", ticked=True)
        self._candidates = Lane(services.background)
        self._offered_for: Rerun | None = None  # the request whose instances are in the tree
        self._dates.shown = self._period.shown = by_period
        fields = [
            *(self._dates, self._period),
            *(self._downstream, self._upstream, self._start, self._params, self._only, self._skip),
            *(self._depth, self._parallel, self._resume, self._files, self._force, self._tree),
        ]
        super().__init__(services, "Rerun", what, self._rerun, fields)

    def _chosen_period(self) -> Period | None:
        if not self._by_period:
            return None
        if self._dates.value == "business":
            return Period(biz=self._period.text)
        return Period(slots=self._period.text)

    def _rerun(self) -> Rerun:
        everything = Rerun(
            self._targets,
            self._chosen_period(),
            downstream=self._downstream.on,
            upstream=self._upstream.on,
            depth=self._depth.number,
            force=self._force.on,
        )
        if everything != self._offered_for:
            self._offered_for = everything
            find = partial(_ticks, self.services.context, everything)
            self._candidates.ask(find, self._offer, self._offer_nothing)
        return replace(
            everything,
            start=self._start.value,
            only=self._only.words,
            skip=self._skip.words,
            resume=self._resume.on,
            params=ParamsChoice(self._params.value),
            leave_out=tuple(str(key) for key in self._tree.leaves() if not self._tree.is_ticked(key)),
            parallel=self._parallel.number,
            wait_for_files=self._files.value == "yes",
            ignore_files=self._files.value == "no",
        )

    def _offer(self, ticks: list[Tick]) -> None:
        self._tree.offer(ticks)
        self.changed_unasked()

    def _offer_nothing(self, error: Exception) -> None:
        if not isinstance(error, InvalidInput):  # the plan below fails in the same way, and shows that
            self.services.background.log_failure(error)
        self._offer([])


def _ticks(context: Context, request: Rerun) -> list[Tick]:
    """Return what would be rerun, by job, in the order upstream, chosen, downstream."""
    targets = request.targets
    several = request.period or targets.where or 1 < len(targets.refs) <= _MOST_TICKED
    if not (request.upstream or request.downstream or several):
        return []
    groups = _ticks_by_side_and_job(context, request)
    name_width = max((Span(job).width for _, job in groups), default=0) + 2
    roots = []
    for side, job in sorted(groups, key=lambda group: list(_ARROWS).index(group[0])):
        ticks = groups[side, job]
        name = [_ARROWS[side], *fit(styled(job, "bold"), name_width)]
        if len(ticks) == 1:
            roots.append(Tick(ticks[0].key, [*name, *ticks[0].line]))
        else:
            total = Span(count(len(ticks), "instance"), "quiet")
            roots.append(Tick((side, job), [*name, total], ticks, open=False))
    return roots


def _ticks_by_side_and_job(context: Context, request: Rerun) -> dict[tuple[str, str], list[Tick]]:
    """Plan each side by itself, to learn which side brings in each instance."""
    sides = {"chosen": replace(request, upstream=False, downstream=False, depth=None)}
    if request.upstream:
        sides["upstream"] = replace(request, downstream=False)
    if request.downstream:
        sides["downstream"] = replace(request, upstream=False)
    seen: set[int | None] = set()
    groups: dict[tuple[str, str], list[Tick]] = {}
    for side, part in sides.items():
        for change in plans.plan(context, part).changes:
            if change.id not in seen and change.job and change.slot:
                seen.add(change.id)
                when = stamp(change.slot, change.job.zone_at(change.slot))
                line = [Span(when), gap(2), *badge(str(change.before))]
                groups.setdefault((side, change.job.name), []).append(Tick(change.id, line))
    return groups
