"""Rerun: which instances, from which node, with which parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from batchdeck.diagnosis.causes import walk
from batchdeck.diagnosis.wording import names_of
from batchdeck.model.blockers import unmet_needs
from batchdeck.model.decisions import Work
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.expressions import evaluate_all
from batchdeck.model.graphs import reachable
from batchdeck.model.guards import notes_on_force, refusal_for
from batchdeck.model.instances import (
    FINISHED,
    MOST_MADE_AT_ONCE,
    SLOT_KINDS,
    UNDER_WAY,
    UNSTARTED,
    Instance,
    Status,
)
from batchdeck.model.jobs import JobRecord
from batchdeck.model.needs import Link
from batchdeck.model.nodes import NodeState
from batchdeck.model.people import Role
from batchdeck.model.periods import range_of
from batchdeck.model.reruns import (
    FROM_FAILED,
    FROM_FIRST,
    Choice,
    WaitChoice,
    can_succeed,
    ignores_wait,
    kept_nodes,
    why_from_first,
)
from batchdeck.model.text import count, first_few, non_empty
from batchdeck.model.times import Period
from batchdeck.model.words import Word
from batchdeck.operations.changes.foresight import most_at_once, notes_on_limits, take_slots
from batchdeck.operations.changes.gaps import notes_on_period
from batchdeck.operations.changes.instances import wrong_status
from batchdeck.operations.context import MOST_COMMAND_CHARACTERS
from batchdeck.operations.finding import Targets, instance_named, job_named, visible
from batchdeck.operations.narrowing import note_left_out
from batchdeck.operations.request import Change, Plan, Request, comma_flag, flag, instance_change, subjects
from batchdeck.scheduling import guards
from batchdeck.scheduling.reruns import Rerunning, Terms, facts_on_rerun, rerun, work_of
from batchdeck.scheduling.rollbacks import has_rolled_back_results, without_rolled_back_values
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.versions import has_seen_target
from batchdeck.store import instances, needs, nodes
from batchdeck.store.needs import Edge
from batchdeck.store.transactions import Tx

_MOST_ASKED_FOR_UPSTREAM = 200

Parents = Mapping[int, list[int]]  # by an instance's id, the ids of the instances that it needs


class ParamsChoice(Word):
    """Which values a rerun gives its job's parameters."""

    AUTO = "auto"  # the original ones, except those that a rolled-back version gave
    ORIGINAL = "original"  # those of the run before
    LATEST = "latest"  # those of the job's present definition

    @classmethod
    def parse(cls, text: str) -> "ParamsChoice":
        try:
            return cls(text.lower())
        except ValueError:
            raise InvalidInput("--params is auto, original or latest.") from None


def _stands(_edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.standing


def _stands_in_same_cycle(edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.standing and edge.link == Link.SAME_CYCLE


def _is_to_come(instance: Instance, now: int) -> bool:
    return instance.status in UNSTARTED and not instance.is_due(now)


def _original_params(instance: Instance) -> dict[str, str]:
    """Return the values that the run had or, if it never started, those that it was given."""
    if instance.run.params is not None:
        return instance.run.params
    return instance.run.overrides or {}


def _parents_among(tx: Tx, known: Sequence[Instance]) -> Parents:
    ids = {instance.id for instance in known}
    parents: dict[int, list[int]] = {}
    for edge in needs.edges_from_slots(tx.db, list(ids)):
        if edge.downstream in ids:
            parents.setdefault(edge.downstream, []).append(edge.upstream)
    return parents


def _in_dependency_order(members: Mapping[int, Instance], parents: Parents) -> list[Instance]:
    graph = {key: parents.get(key, []) for key in sorted({*members, *parents})}
    return [members[key] for key in TopologicalSorter(graph).static_order() if key in members]


def _needed_through_others(
    instance: Instance, members: Mapping[int, Instance], parents: Parents
) -> list[Instance]:
    """Return the members that this one needs by way of instances that are not rerun."""

    def parents_unless_member(key: int) -> Sequence[int]:
        return () if key in members else parents.get(key, ())

    outside = [key for key in parents.get(instance.id, ()) if key not in members]
    reached = reachable(outside, parents_unless_member)
    return [members[key] for key in reached if key in members and key != instance.id]


def _hidden_by_its_backfill(
    tx: Tx, instance: Instance, members: Mapping[int, Instance], parents: Parents
) -> list[Instance]:
    """Return the members that it needs but would not wait for, as its backfill has its own of their slots."""
    if not instance.backfill_id:
        return []
    hidden = []
    for parent in (members[key] for key in parents.get(instance.id, ()) if key in members):
        if parent.backfill_id != instance.backfill_id:
            answers = instances.answers(tx.db, parent.job_id, parent.slot, parent.slot, instance.backfill_id)
            if any(answer.backfill_id == instance.backfill_id for answer in answers.values()):
                hidden.append(parent)
    return hidden


def _unmet_outside(tx: SupposedTx, members: Sequence[Instance]) -> list[Instance]:
    """Return the instances outside the rerun that its members still wait for.

    Only the first members are asked, which is where a large rerun would stall.
    """
    member_ids = {member.id for member in members}
    awaited: dict[int, Instance] = {}
    for member in members[:_MOST_ASKED_FOR_UPSTREAM]:
        for blocker in unmet_needs(facts_on_rerun(tx, member)):
            answers = [slot.answer for slot in blocker.slots if slot.answer]
            awaited |= {answer.id: answer for answer in answers if answer.id not in member_ids}
    return list(awaited.values())


def _notes_on_gaps(tx: Tx, job: JobRecord, period: Period) -> list[str]:
    wanted = range_of(job, period, tx.now)
    return notes_on_period(tx, job, replace(wanted, last=min(wanted.last, tx.now)).slots_of(job))


@dataclass(frozen=True)
class Rerun(Request[Rerunning]):
    """Run instances again.

    The *seeds* are the instances that were named. `--upstream` and `--downstream` add *related* ones.
    Those of both that may run again are the *members*.
    """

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
        seeds = self._seeds(tx, plan)
        if self._start_node is not None and len(seeds) > 1:
            raise InvalidInput("--from NODE is for one instance; with several, use --from failed or first.")
        related = self._related(tx, seeds)
        members = self._members(tx, plan, seeds, related)
        parents = _parents_among(tx, [*seeds, *related]) if len(members) > 1 else {}
        seed_ids = {seed.id for seed in seeds}
        may_keep_nodes = [member.id for member in members.values() if not member.successful or self.only]
        node_states = nodes.states_of_many(tx.db, may_keep_nodes)

        for instance in _in_dependency_order(members, parents):
            after = _needed_through_others(instance, members, parents)
            after += _hidden_by_its_backfill(tx, instance, members, parents)
            needs_a_member = bool(after) or any(key in members for key in parents.get(instance.id, ()))
            kept, detail = self._choose_nodes(
                tx,
                instance,
                node_states.get(instance.id, []),
                is_seed=instance.id in seed_ids,
                upstream_reruns=needs_a_member,
            )
            holds = [] if self.force else guards.against_rerun(tx, instance, kept)
            if holds:
                plan.refuse(tx, members.pop(instance.id), refusal_for(holds))
                continue
            if differing := self._differing_params(tx, instance):
                detail += f"; {first_few(differing)}"
            subject = Rerunning(instance, kept, self._overrides(tx, instance), after)
            key = (instance.id, instance.run.number, instance.status, tx.job(instance.job_id).version, detail)
            plan.changes.append(
                instance_change(tx, instance, Status.WAITING, detail, subject=subject, key=key)
            )
        if self._every_seed_is_refused(tx, seeds, members):
            plan.changes.clear()  # what hangs on a refused start is not rerun without it

    def foresee(self, tx: Tx, plan: Plan[Rerunning]) -> None:
        members = [subject.instance for subject in subjects(plan.changes)]
        self._add_effects(tx, plan, members)
        self._add_notes(tx, plan, members)
        if self.force:
            passed = []
            for subject in subjects(plan.changes):
                passed += guards.against_rerun(tx, subject.instance, subject.kept)
            plan.notes += notes_on_force(passed)

    def _add_effects(self, tx: Tx, plan: Plan[Rerunning], members: Sequence[Instance]) -> None:
        oldest_first = sorted(members, key=lambda member: member.id)  # of one slot, the newest will stand
        waiting_again = take_slots(tx, plan, oldest_first, Status.WAITING)
        for member in waiting_again:
            member.dry_run = tx.latest_definition(member).is_dry_run(off_day=member.off_day)
        hopeful_ids = {member.instance.id for member in subjects(plan.changes) if can_succeed(member.kept)}
        going_ahead = [member for member in waiting_again if member.id in hopeful_ids]
        supposition = Supposition(changed=waiting_again, going_ahead=going_ahead)
        plan.add_effects(tx, supposition)
        verb = "starts without" if self.force else "first waits for"
        plan.effect(tx, verb, _unmet_outside(SupposedTx(tx, supposition), members))

    def _add_notes(self, tx: Tx, plan: Plan[Rerunning], members: Sequence[Instance]) -> None:
        real = [member for member in members if not member.dry_run]
        with_file = [member for member in real if tx.latest_definition(member).wait_for]
        plan.notes += self._notes_on_files(tx, with_file)
        confirming = sum(tx.latest_definition(member).confirm for member in real)
        if confirming:
            plan.notes.append(f"{count(confirming, 'instance')} will wait for a new confirmation.")
        if len(members) > 1:
            plan.notes += self._notes_on_pace(tx, members)
        if self.period:
            for name in dict.fromkeys(self.targets.refs):
                plan.notes += _notes_on_gaps(tx, job_named(tx, name), self.period)

    def _notes_on_pace(self, tx: Tx, members: Sequence[Instance]) -> list[str]:
        jobs = [tx.job(job_id) for job_id in dict.fromkeys(member.job_id for member in members)]
        pace = "up to max_active at once"
        if parallel := self._parallel():
            pace = f"{most_at_once(tx, jobs, parallel)} at a time"
        return [f"They run in dependency order, {pace}.", *notes_on_limits(tx, jobs, self.parallel)]

    def carry_out(self, tx: Tx, changes: Sequence[Change[Rerunning]]) -> None:
        rerun(tx, subjects(changes), self._terms(), self.command()[:MOST_COMMAND_CHARACTERS])

    def divide(self, tx: Tx, changes: Sequence[Change[Rerunning]], size: int) -> Work:
        return work_of(tx, subjects(changes), self._terms(), self.command()[:MOST_COMMAND_CHARACTERS], size)

    def _terms(self) -> Terms:
        return Terms(self._parallel(), self.force, self._wait_choice())

    def _wait_choice(self) -> WaitChoice:
        if self.wait_for_files:
            return WaitChoice.AWAIT
        if self.ignore_files or self.force:
            return WaitChoice.IGNORE
        return WaitChoice.AWAIT_IF_UNSEEN

    def _notes_on_files(self, tx: Tx, members: Sequence[Instance]) -> list[str]:
        choice = self._wait_choice()
        if choice == WaitChoice.AWAIT:
            return []
        seen, ignoring, waiting = [], [], []
        for member in members:
            if has_seen_target(tx, member):
                seen.append(member)
            elif ignores_wait(member, choice):
                ignoring.append(member)
            else:
                waiting.append(member)
        notes = (
            (seen, "The file of {} was seen before; --wait-for-files looks for it again."),
            (ignoring, "The file of {} was never seen, and is not waited for."),
            (waiting, "The file of {} was never seen, so the rerun waits for it; --ignore-files does not."),
        )
        return [note.format(names_of(tx, group)) for group, note in notes if group]

    @property
    def _start_node(self) -> str | None:
        return None if self.start in (FROM_FAILED, FROM_FIRST) else self.start

    def _parallel(self) -> int | None:
        """Return how many members run at once, or None for as many as their jobs allow."""
        if self.parallel:
            return self.parallel
        return 1 if self.downstream or self.upstream else None

    def _check_flags(self) -> None:
        if (self.depth or self.jobs) and not (self.downstream or self.upstream):
            raise InvalidInput("--depth and --jobs narrow --downstream or --upstream; give one of those too.")
        if self.only and (self.skip or self.start != FROM_FAILED):
            raise InvalidInput("--only names exactly what runs; leave out --skip and --from.")
        if self.wait_for_files and self.ignore_files:
            raise InvalidInput("--wait-for-files and --ignore-files exclude each other.")

    def _seeds(self, tx: Tx, plan: Plan[Rerunning]) -> list[Instance]:
        if not self.period:
            return self._named_or_matching(tx, plan)
        if not self.targets.refs or any("@" in name for name in self.targets.refs):
            raise InvalidInput("A period goes with a job's name: rerun JOB --biz FROM..TO.")
        seeds = []
        for name in dict.fromkeys(self.targets.refs):
            job = job_named(tx, name)
            wanted = range_of(job, self.period, tx.now)
            answers = instances.answers(tx.db, job.id, wanted.first, wanted.last, None).values()
            standing = [instance for instance in answers if wanted.includes_date(instance.slot_date)]
            due = [
                instance
                for instance in standing
                if instance.slot <= tx.now or instance.finished or self.force
            ]
            if not due:
                raise NotFound(
                    f"Job {job.name} has no instances to rerun in that period; `backfill start` makes them."
                )
            seeds += sorted(due, key=lambda instance: instance.slot)
        return seeds

    def _named_or_matching(self, tx: Tx, plan: Plan[Rerunning]) -> list[Instance]:
        found = self.targets.resolve(tx, plan, slots_once=True)
        if self.force or not self.targets.is_workflow:
            return found
        note_left_out(tx, plan, [other for other in found if _is_to_come(other, tx.now)], lambda _: "future")
        return [instance for instance in found if not _is_to_come(instance, tx.now)]

    def _related(self, tx: Tx, seeds: list[Instance]) -> list[Instance]:
        found: list[Instance] = []
        if self.upstream:
            found += walk(tx, seeds, _stands_in_same_cycle, downstream=False, depth=self.depth)
        if self.downstream:
            found += walk(tx, seeds, _stands, downstream=True, depth=self.depth, by_slot=True)
        # A superseded seed takes its slot back, so the instance that stands there now is not rerun too.
        seed_slots = {(seed.job_id, seed.slot) for seed in seeds if seed.kind in SLOT_KINDS}
        return [instance for instance in found if (instance.job_id, instance.slot) not in seed_slots]

    def _members(
        self, tx: Tx, plan: Plan[Rerunning], seeds: list[Instance], related: list[Instance]
    ) -> dict[int, Instance]:
        """Return the instances that run again, by id, and refuse those that may not."""
        candidates = [*seeds, *self._narrow_related(tx, plan, related)]
        left_out = {instance_named(tx, ref).id for ref in self.leave_out}
        members = {}
        for instance in candidates:
            if instance.id in left_out:
                continue
            if reason := self.objection(instance, tx.latest_definition(instance)):
                plan.refuse(tx, instance, reason)
            else:
                members[instance.id] = instance
        for seed in seeds:
            if seed.id not in members:
                continue
            if reason := self._node_objection(tx.latest_definition(seed)):
                plan.refuse(tx, members.pop(seed.id), reason)
        if len(members) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"This would rerun more than {MOST_MADE_AT_ONCE:,} instances; narrow it.")
        return members

    def _every_seed_is_refused(self, tx: Tx, seeds: list[Instance], members: Mapping[int, Instance]) -> bool:
        left_out = {instance_named(tx, ref).id for ref in self.leave_out}
        return not any(seed.id in members or seed.id in left_out for seed in seeds)

    def _narrow_related(self, tx: Tx, plan: Plan[Rerunning], related: list[Instance]) -> list[Instance]:
        """Return the related instances that are asked for, can start and are within the actor's reach."""
        if self.jobs:
            job_ids = {job_named(tx, name).id for name in self.jobs}
            related = [instance for instance in related if instance.job_id in job_ids]
        under_way = [instance for instance in related if instance.status in UNDER_WAY]
        plan.effect(tx, "passes over unfinished", under_way)
        startable = [instance for instance in related if self._may_start_related(instance, tx.now)]
        in_reach = visible(tx, startable)
        hidden = len(startable) - len(in_reach)
        if hidden:
            plan.notes.append(f"{count(hidden, 'instance')} in other projects will not be rerun.")
        return in_reach

    def _may_start_related(self, instance: Instance, now: int) -> bool:
        if instance.finished:
            return True
        return self.force and instance.status == Status.WAITING and instance.slot <= now

    def _node_objection(self, definition: Job) -> str | None:
        for name in non_empty(*self.only, *self.skip, self._start_node):
            if name not in definition.graph.by_name:
                return f'its job has no node "{name}"{suggestion(name, definition.graph.by_name)}'
        if definition.graph.by_name.keys() <= set(self.skip):
            return "that would skip every node; use succeed"
        return None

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
            tx.graph_of(instance),
            latest.graph,
            upstream_reruns=upstream_reruns,
            rolled_back=has_rolled_back_results(
                tx, instance, states, keeps_params=self.params == ParamsChoice.ORIGINAL
            ),
        )
        return kept_nodes(choice, latest.graph, states, has_ended=instance.finished, from_first=cause)

    def _overrides(self, tx: Tx, instance: Instance) -> dict[str, str] | None:
        """Return the values that the new run takes in place of its definition's."""
        if self.params == ParamsChoice.LATEST:
            return None
        if self.params == ParamsChoice.ORIGINAL:
            return _original_params(instance) or None
        return without_rolled_back_values(tx, instance, _original_params(instance)) or None

    def _differing_params(self, tx: Tx, instance: Instance) -> list[str]:
        """Describe each parameter whose value depends on `--params`, with the value that is not taken."""
        original = _original_params(instance)
        if not original:
            return []
        definition = tx.latest_definition(instance)
        latest = evaluate_all(definition.params, instance.slot, instance.slot_date, tx.zone_of(instance))
        names = [name for name in latest if name in original and original[name] != latest[name]]
        if self.params == ParamsChoice.LATEST:
            return [f"{name}={latest[name]} (was: {original[name]})" for name in names]
        kept = self._overrides(tx, instance) or {}
        descriptions = []
        for name in names:
            if name in kept:
                descriptions.append(f"{name}={original[name]} (latest: {latest[name]})")
            else:
                descriptions.append(f"{name}={latest[name]} (rolled back: {original[name]})")
        return descriptions
