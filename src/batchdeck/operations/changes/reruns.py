"""Rerun: which instances, from which node, with which parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import TopologicalSorter

from batchdeck.diagnosis.causes import held_back_by, made_stale_by, walk
from batchdeck.diagnosis.wording import names_of
from batchdeck.model.definitions import Job
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.expressions import evaluate_all
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import FINISHED, MOST_MADE_AT_ONCE, SLOT_KINDS, UNDER_WAY, Instance, Status
from batchdeck.model.needs import Link
from batchdeck.model.nodes import NodeState
from batchdeck.model.people import Role
from batchdeck.model.reruns import (
    FROM_FAILED,
    FROM_FIRST,
    Choice,
    WaitChoice,
    ignores_wait,
    kept_nodes,
    rerun_guard,
    why_from_first,
)
from batchdeck.model.text import count, first_few, non_empty
from batchdeck.model.times import Period
from batchdeck.operations.changes.instances import wrong_status
from batchdeck.operations.finding import Targets, instance_named, job_named, visible
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.reruns import Rerunning, rerun
from batchdeck.scheduling.runs import has_seen_target
from batchdeck.store import instances, needs, nodes
from batchdeck.store.needs import Edge
from batchdeck.store.transactions import Tx


def _stands(_edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.standing


def _stands_in_same_cycle(edge: Edge, _origin: Instance, to: Instance) -> bool:
    return to.standing and edge.link == Link.SAME_CYCLE


def _unmet_outside(tx: Tx, members: Sequence[Instance]) -> list[Instance]:
    """Only the first members are asked, which is where a large rerun would stall."""
    inside = {one.id for one in members}
    asked = (one for one in members[:200] if one.kind in SLOT_KINDS)
    answers = (slot.answer for one in asked for slot in StoredFacts(tx, one).unmet_upstream())
    return list({one.id: one for one in answers if one and one.id not in inside}.values())


@dataclass(frozen=True)
class Rerun(Request):
    targets: Targets  # with a period, its REFs are job names
    period: Period | None = None
    start: str = FROM_FAILED  # or FROM_FIRST, or a node
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    resume: bool = False
    params: str = "original"  # or "latest"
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

    def arguments(self) -> list[str]:
        return [
            *self.targets.arguments(),
            *(self.period.words() if self.period else []),
            *flag("--from", None if self.start == FROM_FAILED else self.start),
            *flag("--only", ",".join(self.only) or None),
            *flag("--skip", ",".join(self.skip) or None),
            *flag("--resume", self.resume),
            *flag("--params", None if self.params == "original" else self.params),
            *flag("--downstream", self.downstream),
            *flag("--upstream", self.upstream),
            *flag("--depth", self.depth),
            *flag("--jobs", ",".join(self.jobs) or None),
            *flag("--except", ",".join(self.leave_out) or None),
            *flag("--parallel", self.parallel),
            *flag("--wait-for-files", self.wait_for_files),
            *flag("--ignore-files", self.ignore_files),
            *flag("--force", self.force),
        ]

    def required_role(self) -> Role:
        return Role.ADMIN if self.force and self.downstream else Role.OPERATOR

    def objection(self, instance: Instance, definition: Job) -> str | None:
        """Asks no database, so a screen may call it."""
        if instance.status == Status.WAITING:
            return None if self.force else "it is waiting and has not run; --force starts it regardless"
        if instance.status not in FINISHED:
            return wrong_status(instance, self.action, ["finished"])
        if self.force or instance.dry_run:
            return None
        return rerun_guard(definition.rerun, has_run=instance.has_run, succeeded=instance.successful)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        self._check_flags()
        seeds = self._seeds(tx, plan)
        if self.start not in (FROM_FAILED, FROM_FIRST) and len(seeds) > 1:
            raise InvalidInput("--from NODE is for one instance; with several, use --from failed or first.")
        related = self._related(tx, seeds)
        members = self._members(tx, plan, seeds, related)
        parents = self._parents(tx, [*seeds, *related]) if len(members) > 1 else {}
        seed_ids = {one.id for one in seeds}
        may_keep_nodes = [one.id for one in members.values() if not one.successful or self.only]
        stored = nodes.states_of_many(tx.db, may_keep_nodes)
        in_order = {key: parents.get(key, []) for key in sorted({*members, *parents})}
        for one in (members[key] for key in TopologicalSorter(in_order).static_order() if key in members):
            direct = parents.get(one.id, [])
            outside = [key for key in direct if key not in members]
            beyond = reachable(outside, lambda key: () if key in members else parents.get(key, ()))
            member = Rerunning(
                one, after=[members[key] for key in beyond if key in members and key != one.id]
            )
            has_upstream = bool(member.after) or len(outside) < len(direct)
            detail = self._choose_nodes(tx, member, stored.get(one.id, []), one.id in seed_ids, has_upstream)
            detail += self._choose_params(tx, member)
            key = (one.id, one.run.number, one.status, tx.job(one.job_id).version, detail)
            plan.change(tx, one, Status.WAITING, detail, key=key, subject=member)

    def foresee(self, tx: Tx, plan: Plan) -> None:
        members = [change.subject.instance for change in plan.changes]
        held = held_back_by(tx, [replace(one, status=Status.WAITING, reason=None) for one in members])
        were_held = {one.id for one in held_back_by(tx, members)}
        plan.effect(tx, "on success, releases", [one for one in held if one.id in were_held])
        plan.effect(tx, "holds up", [one for one in held if one.id not in were_held and one.slot <= tx.now])
        plan.effect(tx, "makes stale", made_stale_by(tx, members))
        if not self.force:
            plan.effect(tx, "first waits for", _unmet_outside(tx, members))

        real = [(one, tx.definition(tx.job(one.job_id))) for one in members if not one.dry_run]
        plan.notes += self._notes_on_files(tx, [instance for instance, job in real if job.wait_for])
        if confirming := sum(job.confirm for _, job in real):
            plan.notes.append(f"{count(confirming, 'instance')} will wait for a new confirmation.")
        if len(members) > 1:
            pace = f"{self._parallel()} at a time" if self._parallel() else "up to max_active at once"
            plan.notes.append(f"They run in dependency order, {pace}.")

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        rerun(
            tx,
            [change.subject for change in changes],
            parallel=self._parallel(),
            force=self.force,
            files=self._wait_choice(),
            command=self.command()[:4000],
        )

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

    def _parallel(self) -> int | None:
        return self.parallel or (1 if self.downstream or self.upstream else None)

    def _check_flags(self) -> None:
        if (self.depth or self.jobs) and not (self.downstream or self.upstream):
            raise InvalidInput("--depth and --jobs narrow --downstream or --upstream; give one of those too.")
        if self.only and (self.skip or self.start != FROM_FAILED):
            raise InvalidInput("--only names exactly what runs; leave out --skip and --from.")
        if self.wait_for_files and self.ignore_files:
            raise InvalidInput("--wait-for-files and --ignore-files exclude each other.")
        if self.params not in ("original", "latest"):
            raise InvalidInput("--params is original or latest.")

    def _seeds(self, tx: Tx, plan: Plan) -> list[Instance]:
        if not self.period:
            return self.targets.resolve(tx, plan)
        if not self.targets.refs or any("@" in name for name in self.targets.refs):
            raise InvalidInput("A period goes with a job's name: rerun JOB --biz FROM..TO.")
        seeds = []
        for job in (job_named(tx, name) for name in dict.fromkeys(self.targets.refs)):
            standing = instances.answers(tx.db, job.id, *self.period.bounds(job.zone, tx.now), None).values()
            if not (due := [one for one in standing if one.slot <= tx.now or one.finished or self.force]):
                raise NotFound(
                    f"Job {job.name} has no instances to rerun in that period; `backfill start` makes them."
                )
            seeds += sorted(due, key=lambda one: one.slot)
        return seeds

    def _related(self, tx: Tx, seeds: list[Instance]) -> list[Instance]:
        found: list[Instance] = []
        if self.upstream:
            found += walk(tx, seeds, _stands_in_same_cycle, downstream=False, depth=self.depth)
        if self.downstream:
            found += walk(tx, seeds, _stands, downstream=True, depth=self.depth)
        return found

    def _members(
        self, tx: Tx, plan: Plan, seeds: list[Instance], related: list[Instance]
    ) -> dict[int, Instance]:
        chosen_jobs = {job_named(tx, name).id for name in self.jobs}
        left_out = {instance_named(tx, ref).id for ref in self.leave_out}
        wanted = [one for one in related if not chosen_jobs or one.job_id in chosen_jobs]
        plan.effect(tx, "passes over unfinished", [one for one in wanted if one.status in UNDER_WAY])
        wanted = [
            o
            for o in wanted
            if o.finished or (self.force and o.status == Status.WAITING and o.slot <= tx.now)
        ]
        in_reach = visible(tx, wanted)
        if len(in_reach) < len(wanted):
            plan.notes.append(
                f"{count(len(wanted) - len(in_reach), 'instance')} in other projects will not be rerun."
            )
        members = {}
        for one in (*seeds, *in_reach):
            if one.id not in left_out:
                definition = tx.definition(tx.job(one.job_id))
                if reason := self.objection(one, definition):
                    plan.refuse(tx, one, reason)
                else:
                    members[one.id] = one
        for one in seeds:
            if one.id in members and (reason := self._node_objection(tx.definition(tx.job(one.job_id)))):
                plan.refuse(tx, members.pop(one.id), reason)
        if seeds and not any(one.id in members or one.id in left_out for one in seeds):
            return {}  # what hangs on a refused start is not rerun without it
        if len(members) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"This would rerun more than {MOST_MADE_AT_ONCE:,} instances; narrow it.")
        return members

    def _node_objection(self, definition: Job) -> str | None:
        named = non_empty(*self.only, *self.skip, self.start not in (FROM_FAILED, FROM_FIRST) and self.start)
        for name in named:
            if name not in definition.graph.by_name:
                return f'its job has no node "{name}"{suggestion(name, definition.graph.by_name)}'
        if definition.graph.by_name.keys() <= set(self.skip):
            return "that would skip every node; use succeed"
        return None

    @staticmethod
    def _parents(tx: Tx, known: list[Instance]) -> dict[int, list[int]]:
        ids = {one.id for one in known}
        parents: dict[int, list[int]] = {}
        for edge in needs.edges(tx.db, list(ids), downstream=False):
            if edge.upstream in ids:
                parents.setdefault(edge.downstream, []).append(edge.upstream)
        return parents

    def _choose_nodes(
        self, tx: Tx, member: Rerunning, states: list[NodeState], is_seed: bool, has_upstream: bool
    ) -> str:
        instance = member.instance
        latest = tx.definition(tx.job(instance.job_id))
        if instance.off_day or latest.dry_run:
            return "dry run"
        choice = Choice(self.start, self.only, self.skip, self.resume)
        if not is_seed:  # the named nodes are the starting job's
            choice = Choice(
                FROM_FIRST if self.start == FROM_FIRST else FROM_FAILED, (), self.skip, self.resume
            )
        cause = why_from_first(instance, tx.graph_of(instance), latest.graph, upstream_reruns=has_upstream)
        member.kept, detail = kept_nodes(
            choice, latest.graph, states, has_ended=instance.finished, from_first=cause
        )
        return detail

    def _choose_params(self, tx: Tx, member: Rerunning) -> str:
        instance = member.instance
        definition = tx.definition(tx.job(instance.job_id))
        original = instance.run.params if instance.run.params is not None else instance.run.overrides or {}
        member.overrides = (original or None) if self.params == "original" else None
        if not original:
            return ""
        latest = evaluate_all(definition.params, instance.slot, instance.slot_date, definition.zone)
        used, other = (original, latest) if self.params == "original" else (latest, original)
        label = "latest" if self.params == "original" else "was"
        differing = [
            f"{n}={used[n]} ({label}: {other[n]})" for n in latest if original.get(n, latest[n]) != latest[n]
        ]
        return f"; {first_few(differing)}" if differing else ""
