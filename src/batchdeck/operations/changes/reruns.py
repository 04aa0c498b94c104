"""The rerun request: its flags, and from which node each of its members runs again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from batchdeck.model.closing import fate_of_teardowns
from batchdeck.model.decisions import Work
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.guards import Veto, notes_on_force, refusal_for
from batchdeck.model.instances import (
    FINISHED,
    MOST_MADE_AT_ONCE,
    Instance,
    Status,
)
from batchdeck.model.item_inputs import Given
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, parts_in
from batchdeck.model.owed_teardowns import states_for_latest
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.reported_parts import has_changed
from batchdeck.model.reruns import (
    FROM_FAILED,
    FROM_FIRST,
    Choice,
    WaitChoice,
    kept_nodes,
    why_from_first,
)
from batchdeck.model.teardowns import set_up_again
from batchdeck.model.text import first_few, non_empty
from batchdeck.model.times import Period
from batchdeck.operations.changes.instance_request import wrong_status
from batchdeck.operations.changes.rerun_foresight import (
    add_effects,
    notes_on_changed_files,
    notes_on_gaps,
    notes_on_waits,
)
from batchdeck.operations.changes.rerun_members import Selection
from batchdeck.operations.changes.rerun_order import (
    in_dependency_order,
    parents_among,
    waited_for_besides_needs,
)
from batchdeck.operations.changes.rerun_pace import notes_on_pace
from batchdeck.operations.changes.rerun_params import (
    ParamsChoice,
    changed_params,
    check_params,
    differing_params,
    overrides_for,
    params_on_rerun,
)
from batchdeck.operations.changes.rerun_subjobs import parents_in_words, subjobs_in_words
from batchdeck.operations.context import MOST_COMMAND_CHARACTERS
from batchdeck.operations.finding import Targets, job_named
from batchdeck.operations.request import Change, Plan, Request, comma_flag, flag, instance_change, subjects
from batchdeck.scheduling import guards
from batchdeck.scheduling.file_heirs import heirs_of, nodes_left
from batchdeck.scheduling.inputs import upstream_outputs_on_rerun
from batchdeck.scheduling.reruns import Rerunning, Terms, awaits_new_data, rerun, work_of
from batchdeck.scheduling.rollbacks import has_rolled_back_results
from batchdeck.scheduling.teardowns import (
    children_going_on,
    children_left_behind,
    removed_teardowns,
    teardowns_owed_below,
    unfinished_teardowns,
)
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx


def _vetoes_against(
    tx: Tx, instance: Instance, kept: Sequence[NodeState], heirs: Mapping[int, int]
) -> list[Veto]:
    vetoes = guards.against_rerun(tx, instance, kept)
    if instance.id in heirs:
        left = nodes_left(tx.latest_definition(instance).graph, kept)
        vetoes += guards.against_loading_again(tx, instance, heirs[instance.id], left, kept)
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
        if self._start_node is not None and len(seeds) > 1:
            raise InvalidInput("--from NODE is for one instance; with several, use --from failed or first.")
        related = selection.related(tx, seeds)
        members = self._members(tx, plan, seeds, selection.candidates(tx, plan, seeds, related))
        parents = parents_among(tx, [*seeds, *related]) if len(members) > 1 else {}
        seed_ids = {seed.id for seed in seeds}
        node_states = self._states_to_choose_from(tx, members.values())
        heirs = heirs_of(tx, members.values())

        for instance in in_dependency_order(members, parents):
            after = waited_for_besides_needs(tx, instance, members, parents)
            needs_a_member = bool(after) or any(key in members for key in parents.get(instance.id, ()))
            states = node_states.get(instance.id, [])
            kept, detail = self._choose_nodes(
                tx,
                instance,
                states,
                is_seed=instance.id in seed_ids,
                upstream_reruns=needs_a_member or self._would_mix_data(tx, instance, states),
            )
            reason = self._teardown_objection(tx, instance, states, kept)
            reason = reason or self._veto(tx, instance, kept, heirs)
            if reason:
                plan.refuse(tx, members.pop(instance.id), reason)
                continue
            check_params(tx, instance, self.params)
            subject = Rerunning(instance, kept, overrides_for(tx, instance, self.params), after)
            plan.changes.append(self._change(tx, subject, detail))
        if selection.every_seed_is_refused(tx, seeds, members):
            plan.changes.clear()  # what hangs on a refused start is not rerun without it

    def _states_to_choose_from(self, tx: Tx, members: Iterable[Instance]) -> Mapping[int, list[NodeState]]:
        """Return the nodes of each member that may keep some. Most that succeeded simply start afresh."""
        reads_every_run = bool(self.only or self.skip) or is_part(self.start)
        may_keep_nodes = [
            member.id
            for member in members
            if not member.successful or reads_every_run or tx.latest_definition(member).graph.teardowns
        ]
        return nodes.states_of_many(tx.db, may_keep_nodes)

    def _would_mix_data(self, tx: Tx, instance: Instance, states: Sequence[NodeState]) -> bool:
        """Say whether it has results to keep, and first waits for new data from outside this rerun."""
        has_results = any(state.holds_work for state in states)
        return has_results and not self.force and awaits_new_data(tx, instance)

    def _veto(
        self, tx: Tx, instance: Instance, kept: Sequence[NodeState], heirs: Mapping[int, int]
    ) -> str | None:
        if self.force:
            return None
        vetoes = _vetoes_against(tx, instance, kept, heirs)
        return refusal_for(vetoes) if vetoes else None

    def _change(self, tx: Tx, subject: Rerunning, detail: str) -> Change[Rerunning]:
        instance = subject.instance
        detail = "; ".join(
            [detail, *subjobs_in_words(tx, instance, subject.kept), *parents_in_words(tx, instance)]
        )
        if differing := differing_params(tx, instance, self.params):
            detail += f"; {first_few(differing)}"
        if subject.stays_stale:
            detail += "; stays stale, as it keeps older results"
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
    def _start_node(self) -> str | None:
        return None if self.start in (FROM_FAILED, FROM_FIRST) else self.start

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
            if reason := self._node_objection(tx, seed):
                plan.refuse(tx, members.pop(seed.id), reason)
        if len(members) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"This would rerun more than {MOST_MADE_AT_ONCE:,} instances; narrow it.")
        return members

    def _node_objection(self, tx: Tx, seed: Instance) -> str | None:
        written = tx.latest_definition(seed).graph
        for name in non_empty(*self.only, *self.skip, self._start_node):
            if name in written.by_name or (name in self.skip and name in removed_teardowns(tx, seed)):
                continue
            if not is_part(name) or written_name(name) not in written.by_name:
                return f'its job has no node "{name}"{suggestion(name, written.by_name)}'
            whole = written_name(name)
            parts = tx.graph_of(seed).parts.get(whole, {})
            if name not in parts or not written.by_name[whole].may_have_parts:
                return f'its last run had no node "{name}"{suggestion(name, parts.keys() - {name})}'
            if name in self.only and written.by_name[whole].reports_parts:
                state = tx.node_state(seed, whole)
                if not state.has_all_parts:
                    return f"{whole} ended before it had listed all its parts; use --only {whole}"
                if has_changed(written.by_name[whole], state):
                    return f"{whole} has changed, so none of its parts stands; use --only {whole}"
        if written.by_name.keys() <= set(self.skip):
            return "that would skip every node; use succeed"
        return None

    def _teardown_objection(
        self, tx: Tx, instance: Instance, states: Sequence[NodeState], kept: Sequence[NodeState]
    ) -> str | None:
        removed = [name for name in removed_teardowns(tx, instance) if name not in self.skip]
        if removed:
            return (
                f"it still owes the teardown {first_few(removed)}, which its job no longer has; deploy that "
                f"again, or tear down by hand and add --skip {','.join(removed)}"
            )
        if reason := self._objection_to_new_values(tx, instance, kept):
            return reason
        for caller, child in children_going_on(tx, kept):
            if removed_teardowns(tx, child):
                return (
                    f"{caller} would go on with instance {child.id}, which still owes a teardown that "
                    "its job no longer has; rerun or succeed that first"
                )
        for caller, child in children_left_behind(tx, instance, states, kept):
            if unfinished_teardowns(tx, child):
                return (
                    f"{caller} would start a new subjob while instance {child.id} still owes a teardown; "
                    "rerun or succeed that first"
                )
        if not self.skip:
            return None
        for state in set_up_again(tx.latest_definition(instance).graph, kept):
            if state.status == NodeStatus.SKIPPED and state.name in self.skip:
                return f"that would set up again without the teardown {state.name}; skip its set-up too"
        return None

    def _objection_to_new_values(self, tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> str | None:
        """Keep an owed teardown from aiming at something else. To name it in --only is to mean just that."""
        named = set(map(written_name, self.only))
        owed = [state.name for state in kept if state.reason == NodeReason.STILL_OWED]
        if not owed or named.intersection(owed):
            return None
        changed = changed_params(tx, instance, self.params)
        if not changed:
            return None
        return (
            f"the teardown {first_few(owed)} is still owed, and would get another {first_few(changed)} than "
            f"its set-up had; rerun with --only {','.join(owed)} --params original first"
        )

    def _choose_nodes(
        self, tx: Tx, instance: Instance, states: list[NodeState], *, is_seed: bool, upstream_reruns: bool
    ) -> tuple[list[NodeState], str]:
        """Return the node states that the new run starts with, and that in words."""
        latest = tx.latest_definition(instance)
        if latest.is_dry_run(off_day=instance.off_day):
            return [], "dry run"
        choice = Choice(self.start, self.only, self.skip, self.resume)
        if not is_seed:  # the named nodes are the starting job's
            choice = replace(choice, start=FROM_FAILED if self._start_node else self.start, only=())
        cause = why_from_first(
            instance,
            choice,
            tx.written_graph_of(instance),
            latest.graph,
            upstream_reruns=upstream_reruns,
            rolled_back=has_rolled_back_results(
                tx, instance, states, keeps_params=self.params == ParamsChoice.ORIGINAL
            ),
        )
        states = states_for_latest(
            states, tx.written_graph_of(instance), latest.graph, instance.run.params or {}
        )
        given = self._given_to(tx, instance) if parts_in(states) else None
        kept, words = kept_nodes(
            choice,
            latest.graph,
            states,
            has_ended=instance.finished,
            from_first=cause,
            given=given,
            guarded=self._guarded_items(tx, instance, states),
        )
        skipped = {state.name for state in kept if state.status == NodeStatus.SKIPPED}
        passed_over = [state for state in states if skipped & {state.name, written_name(state.name)}]
        given_up = removed_teardowns(tx, instance) + teardowns_owed_below(tx, instance, passed_over)
        return kept, "; ".join(non_empty(words, fate_of_teardowns(given_up, given_up=True)))

    def _guarded_items(self, tx: Tx, instance: Instance, states: Sequence[NodeState]) -> list[str]:
        if self.force:
            return []
        graph = tx.latest_definition(instance).graph.with_parts(parts_in(states))
        return list(guards.against_outdated_items(tx, instance, graph, states))

    def _given_to(self, tx: Tx, instance: Instance) -> Given | None:
        upstream = upstream_outputs_on_rerun(tx, instance)
        if upstream is None:
            return None
        return Given(params_on_rerun(tx, instance, self.params), upstream)
