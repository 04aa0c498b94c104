"""The rerun request: its flags, and the plan that follows from them."""

from collections.abc import Mapping, Sequence

from batchdeck.model.decisions import Work
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput
from batchdeck.model.guards import Veto, notes_on_force, refusal_for, repeats_in_words
from batchdeck.model.instances import (
    FINISHED,
    MOST_MADE_AT_ONCE,
    Instance,
    Status,
)
from batchdeck.model.nodes import NodeState
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.reruns import (
    FROM_FAILED,
    WaitChoice,
)
from batchdeck.model.text import first_few
from batchdeck.model.times import Period
from batchdeck.operations.changes.instance_request import wrong_status
from batchdeck.operations.changes.rerun_foresight import (
    add_effects,
    notes_on_changed_files,
    notes_on_gaps,
    notes_on_waits,
)
from batchdeck.operations.changes.rerun_members import Selection
from batchdeck.operations.changes.rerun_nodes import NodeSelection
from batchdeck.operations.changes.rerun_order import (
    in_dependency_order,
    parents_among,
    waited_for_besides_needs,
)
from batchdeck.operations.changes.rerun_pace import notes_on_pace
from batchdeck.operations.changes.rerun_params import (
    ParamsChoice,
    check_params,
    differing_params,
    overrides_for,
)
from batchdeck.operations.changes.rerun_subjobs import parents_in_words, subjobs_in_words
from batchdeck.operations.context import MOST_COMMAND_CHARACTERS
from batchdeck.operations.finding import Targets, job_named
from batchdeck.operations.request import Change, Plan, Request, comma_flag, flag, instance_change, subjects
from batchdeck.scheduling import guards
from batchdeck.scheduling.file_heirs import heirs_of, nodes_left
from batchdeck.scheduling.reruns import Rerunning, Terms, rerun, work_of
from batchdeck.store.transactions import Tx


def _vetoes_against(
    tx: Tx, instance: Instance, kept: Sequence[NodeState], heirs: Mapping[int, int]
) -> list[Veto]:
    vetoes = guards.against_rerun(tx, instance, kept)
    if instance.id in heirs:
        left = nodes_left(tx.latest_definition(instance).graph, kept)
        vetoes += guards.against_loading_again(tx, instance, heirs[instance.id], left)
    return vetoes


@record
class Rerun(Request[Rerunning]):
    """Run instances again. `rerun_members.py` says what its seeds and members are."""

    targets: Targets  # with a period, its REFs are job names
    period: Period | None = None
    start: str = FROM_FAILED  # or FROM_FIRST, or a node
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    resume: bool = False
    params: ParamsChoice = ParamsChoice.AUTO
    downstream: bool = False
    upstream: bool = False
    depth: int | None = None
    jobs: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()  # REFs
    parallel: int | None = None
    wait_for_files: bool = False
    ignore_files: bool = False
    force: bool = False

    action = "rerun"
    is_divisible = True

    def arguments(self) -> list[str]:
        return [
            *self.targets.arguments(),
            *(self.period.words() if self.period else []),
            *flag("--from", None if self.start == FROM_FAILED else self.start),
            *comma_flag("--only", self.only),
            *comma_flag("--skip", self.skip),
            *flag("--resume", self.resume),
            *flag("--params", None if self.params == ParamsChoice.AUTO else self.params),
            *flag("--downstream", self.downstream),
            *flag("--upstream", self.upstream),
            *flag("--depth", self.depth),
            *comma_flag("--jobs", self.jobs),
            *comma_flag("--except", self.leave_out),
            *flag("--parallel", self.parallel),
            *flag("--wait-for-files", self.wait_for_files),
            *flag("--ignore-files", self.ignore_files),
            *flag("--force", self.force),
        ]

    def required_role(self) -> Role:
        return Role.ADMIN if self.force and self.downstream else Role.OPERATOR

    def objection(self, instance: Instance, definition: Job) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if instance.status == Status.WAITING:
            if self.force:
                return None
            return "it is waiting and has not run; --force starts it regardless"
        if instance.status not in FINISHED:
            return wrong_status(instance, self.action, ["finished"])
        return None

    def prepare(self, tx: Tx, plan: Plan[Rerunning]) -> None:
        self._check_flags()
        selection = self._selection()
        seeds = selection.seeds(tx, plan)
        if self._nodes.start_node is not None and len(seeds) > 1:
            raise InvalidInput("--from NODE is for one instance; with several, use --from failed or first.")
        related = selection.related(tx, seeds)
        members = self._members(tx, plan, seeds, selection.candidates(tx, plan, seeds, related))
        parents = parents_among(tx, [*seeds, *related]) if len(members) > 1 else {}
        seed_ids = {seed.id for seed in seeds}
        node_states = self._nodes.states_to_choose_from(tx, members.values())
        heirs = heirs_of(tx, members.values())

        for instance in in_dependency_order(members, parents):
            after = waited_for_besides_needs(tx, instance, members, parents)
            needs_a_member = bool(after) or any(key in members for key in parents.get(instance.id, ()))
            states = node_states.get(instance.id, [])
            gets_new_data = needs_a_member or self._nodes.would_mix_data(tx, instance, states)
            kept, detail = self._nodes.choose(
                tx, instance, states, is_seed=instance.id in seed_ids, upstream_reruns=gets_new_data
            )
            if reason := self._objection_to_nodes(tx, instance, states, kept, heirs):
                plan.refuse(tx, members.pop(instance.id), reason)
                continue
            check_params(tx, instance, self.params)
            subject = Rerunning(instance, kept, overrides_for(tx, instance, self.params), after)
            subject.may_restart = self._may_restart(tx, instance, states, kept, heirs)
            plan.changes.append(self._change(tx, subject, detail, gets_new_data=gets_new_data))
        if selection.every_seed_is_refused(tx, seeds, members):
            plan.changes.clear()  # what hangs on a refused start is not rerun without it

    def _objection_to_nodes(
        self,
        tx: Tx,
        instance: Instance,
        states: Sequence[NodeState],
        kept: Sequence[NodeState],
        heirs: Mapping[int, int],
    ) -> str | None:
        reason = self._nodes.teardown_objection(tx, instance, states, kept)
        if reason or self.force:
            return reason
        vetoes = _vetoes_against(tx, instance, kept, heirs)
        return refusal_for(vetoes) if vetoes else None

    def _may_restart(
        self,
        tx: Tx,
        instance: Instance,
        states: list[NodeState],
        kept: Sequence[NodeState],
        heirs: Mapping[int, int],
    ) -> bool:
        """Say whether this request would run all nodes, and be accepted, if the upstream were being rerun."""
        is_plain = not (self.only or self.skip or self.resume or self.force)
        if not is_plain or not any(state.holds_work for state in kept):
            return False
        if any(dependency.node for dependency in tx.latest_definition(instance).depends_on):
            return False  # a plan cannot always tell whether a dbt model is built again
        afresh, _ = self._nodes.choose(tx, instance, states, is_seed=False, upstream_reruns=True)
        return not self._objection_to_nodes(tx, instance, states, afresh, heirs)

    def _change(self, tx: Tx, subject: Rerunning, detail: str, *, gets_new_data: bool) -> Change[Rerunning]:
        instance = subject.instance
        detail = "; ".join(
            [detail, *subjobs_in_words(tx, instance, subject.kept), *parents_in_words(tx, instance)]
        )
        if self.force and (guarded := guards.guarded_nodes(tx, instance, subject.kept)):
            detail += f"; --force {repeats_in_words(guarded)}"
        if differing := differing_params(tx, instance, self.params):
            detail += f"; {first_few(differing)}"
        if (instance.run.stale or gets_new_data) and subject.keeps_older_results(tx):
            fate = "stays stale" if instance.run.stale else "becomes stale"
            detail += f"; {fate}, as it keeps older results"
        key = (instance.id, instance.run.number, instance.status, tx.job(instance.job_id).version, detail)
        return instance_change(tx, instance, Status.WAITING, detail, subject=subject, key=key)

    def foresee(self, tx: Tx, plan: Plan[Rerunning]) -> None:
        members = [subject.instance for subject in subjects(plan.changes)]
        first_waits = add_effects(tx, plan, members, force=self.force)
        plan.notes += notes_on_waits(tx, members, self._wait_choice())
        plan.notes += notes_on_changed_files(tx, subjects(plan.changes), force=self.force)
        plan.notes += notes_on_pace(tx, subjects(plan.changes), self._terms(), first_waits=first_waits)
        if self.period:
            for name in dict.fromkeys(self.targets.refs):
                plan.notes += notes_on_gaps(tx, job_named(tx, name), self.period)
        if self.force:
            heirs = heirs_of(tx, members)
            passed = []
            for subject in subjects(plan.changes):
                passed += _vetoes_against(tx, subject.instance, subject.kept, heirs)
            plan.notes += notes_on_force(passed)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Rerunning]]) -> None:
        rerun(tx, subjects(changes), self._terms(), self.command()[:MOST_COMMAND_CHARACTERS])

    def divide(self, tx: Tx, changes: Sequence[Change[Rerunning]], size: int) -> Work:
        return work_of(tx, subjects(changes), self._terms(), self.command()[:MOST_COMMAND_CHARACTERS], size)

    def _terms(self) -> Terms:
        return Terms(self.parallel, self.force, self._wait_choice(), self.downstream or self.upstream)

    def _wait_choice(self) -> WaitChoice:
        if self.wait_for_files:
            return WaitChoice.AWAIT
        if self.ignore_files or self.force:
            return WaitChoice.IGNORE
        return WaitChoice.AWAIT_IF_UNSEEN

    @property
    def _nodes(self) -> NodeSelection:
        return NodeSelection(self.start, self.only, self.skip, self.resume, self.params, self.force)

    def _check_flags(self) -> None:
        if (self.depth or self.jobs) and not (self.downstream or self.upstream):
            raise InvalidInput("--depth and --jobs narrow --downstream or --upstream; give one of those too.")
        if self.only and (self.skip or self.start != FROM_FAILED):
            raise InvalidInput("--only names exactly what runs; leave out --skip and --from.")
        if self.wait_for_files and self.ignore_files:
            raise InvalidInput("--wait-for-files and --ignore-files exclude each other.")

    def _selection(self) -> Selection:
        return Selection(
            targets=self.targets,
            period=self.period,
            downstream=self.downstream,
            upstream=self.upstream,
            depth=self.depth,
            jobs=self.jobs,
            leave_out=self.leave_out,
            force=self.force,
        )

    def _members(
        self, tx: Tx, plan: Plan[Rerunning], seeds: list[Instance], candidates: list[Instance]
    ) -> dict[int, Instance]:
        """Return the instances that run again, by id, and refuse those that may not."""
        members = {}
        for instance in candidates:
            if reason := self.objection(instance, tx.latest_definition(instance)):
                plan.refuse(tx, instance, reason)
            else:
                members[instance.id] = instance
        for seed in seeds:
            if seed.id not in members:
                continue
            if reason := self._nodes.objection(tx, seed):
                plan.refuse(tx, members.pop(seed.id), reason)
        if len(members) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"This would rerun more than {MOST_MADE_AT_ONCE:,} instances; narrow it.")
        return members
