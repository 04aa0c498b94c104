"""Adding, extending and lifting holds."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.diagnosis.holds import baselines_broken_by, gaps_in, visible_holds
from batchdeck.diagnosis.names import names_of
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.filters import parse_filter
from batchdeck.model.holds import (
    UNTIL_LIFTED,
    Hold,
    HoldState,
    check_hold_filter,
    check_hold_name,
    parse_coming_moment,
)
from batchdeck.model.instances import Instance, Status
from batchdeck.model.nodes import NODE_IDLE, NodeStatus
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few
from batchdeck.model.times import near
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, subjects, with_names
from batchdeck.scheduling import holds, pauses, runs
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import holds as stored_holds
from batchdeck.store import jobs, learnt, nodes
from batchdeck.store.filters import job_conditions
from batchdeck.store.holds import Cover
from batchdeck.store.transactions import Tx

_MOST_JOBS_NAMED = 8


@record
class AddHold(Request[Hold]):
    """Adds a hold or, given the name of one that has not ended, changes its times."""

    name: str
    where: str | None
    until: str
    start: str | None = None

    action = "hold add"
    needs_engine = False

    def arguments(self) -> list[str]:
        options = [*flag("--where", self.where), *flag("--from", self.start), *flag("--until", self.until)]
        return with_names([self.name], options)

    def prepare(self, tx: Tx, plan: Plan[Hold]) -> None:
        check_hold_name(self.name)
        existing = _unended_named(tx, self.name)
        if existing is None:
            hold = self._with_times(tx, self._new_hold(tx))
        elif objection := self._objection_to_changing(tx, existing):
            plan.refused.append(Refusal(self.name, objection))
            return
        else:
            hold = self._with_times(tx, existing.hold)
        zone = tx.settings.timezone
        change = Change(
            subject=hold,
            key=self._key(hold, tx.now),
            name=self.name,
            after=hold.state(tx.now),
            detail=hold.period_in_words(tx.now, zone),
            id=hold.id or None,
        )
        if existing:
            change.before = existing.hold.state(tx.now)
            change.detail += f"; it was {existing.hold.period_in_words(tx.now, zone)}"
        plan.changes.append(change)

    def _key(self, hold: Hold, now: int) -> tuple[object, ...]:
        """Return what must not change after the plan. `06:00` must not come to mean tomorrow's."""
        starts_at = ends_at = None
        if self.start and not _is_relative(self.start) and hold.starts_at > now:
            starts_at = hold.starts_at
        if not _is_relative(self.until):
            ends_at = hold.ends_at
        return hold.id, starts_at, ends_at

    def _new_hold(self, tx: Tx) -> Hold:
        check_hold_filter(self.where or "")
        deploy = jobs.deploy(tx.db)
        return Hold(
            id=0,
            name=self.name,
            filter=(self.where or "").strip(),
            projects=list(tx.actor.projects),
            starts_at=tx.now,
            ends_at=None,
            lifted=False,
            requested_by=tx.actor.name,
            created_at=tx.now,
            deploy_id=deploy.id if deploy else 0,
        )

    def _objection_to_changing(self, tx: Tx, existing: Cover) -> str | None:
        hold = existing.hold
        if not hold.belongs_to(tx.actor):
            return "a hold that reaches beyond your projects has this name; choose another"
        if self.where and parse_filter(self.where) not in (existing.terms, parse_filter(hold.filter)):
            return (
                "a hold with another filter has this name; choose another, or leave out --where to extend it"
            )
        if hold.is_active(tx.now) and self._typed_start(tx) > tx.now:
            return "it has begun; leave out --from to extend it, or lift it first"
        return None

    def _typed_start(self, tx: Tx) -> int:
        """Return the start that was asked for. A hold does not reach into the past."""
        if not self.start:
            return tx.now
        return max(parse_coming_moment(self.start, tx.now, tx.now, tx.settings.timezone), tx.now)

    def _with_times(self, tx: Tx, hold: Hold) -> Hold:
        zone = tx.settings.timezone
        has_begun = bool(hold.id) and hold.is_active(tx.now)
        if self.start and not has_begun:
            hold = replace(hold, starts_at=self._typed_start(tx))
        if self.until.strip().lower() == UNTIL_LIFTED:
            return replace(hold, ends_at=None)
        earliest = max(hold.starts_at, tx.now)
        ends_at = parse_coming_moment(self.until, earliest, tx.now, zone)
        if ends_at <= earliest:
            raise InvalidInput(
                f"--until {self.until} is {near(ends_at, tx.now, zone)}; "
                f"give a time after {near(earliest, tx.now, zone)}, or `{UNTIL_LIFTED}`."
            )
        return replace(hold, ends_at=ends_at)

    def foresee(self, tx: Tx, plan: Plan[Hold]) -> None:
        for hold in subjects(plan.changes):
            foresee_holding(tx, plan, hold)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Hold]]) -> None:
        for change in changes:
            if change.subject.id:
                stored_holds.save(tx.db, change.subject)
            else:
                change.id = stored_holds.add(tx.db, change.subject)
        pauses.tell_of_holds(tx)


def _is_relative(typed_time: str) -> bool:
    return typed_time.strip().startswith("+")


def foresee_holding(tx: Tx, plan: Plan, hold: Hold) -> None:
    cover = holds.cover_of(tx, hold)
    plan.notes += _notes_on_reach(tx, cover)
    plan.notes += gaps_in(tx, cover)
    plan.notes += _notes_on_unknown_datasets(tx, cover)
    plan.notes += baselines_broken_by(tx, hold)
    running = stored_holds.running_under(tx.db, cover)
    if hold.is_active(tx.now):
        _name_running(tx, plan, running)
    at_risk = [instance for instance in running if _may_run_out_of_time(tx, instance, hold)]
    if at_risk:
        plan.notes.append(
            f"`max_runtime` counts on under a hold, and may fail {names_of(tx, at_risk)} meanwhile."
        )


def _may_run_out_of_time(tx: Tx, instance: Instance, hold: Hold) -> bool:
    """Say whether its `max_runtime` ends during the hold, and it has nodes that the hold would keep back."""
    deadline = runs.deadline_of(tx, instance)
    if deadline is None or not hold.is_active(deadline) or is_part_of_a_teardown(tx, instance):
        return False
    flow = runs.flow_of(tx, instance)
    return bool(set(flow.named(*NODE_IDLE)) - flow.graph.teardown_names)


def _unended_named(tx: Tx, name: str) -> Cover | None:
    return next((cover for cover in holds.unended(tx) if cover.hold.name == name), None)


def _notes_on_reach(tx: Tx, cover: Cover) -> list[str]:
    covered = [tx.job(job_id) for job_id in cover.job_ids(tx.db)]
    names = sorted(job.name for job in covered if not job.removed)
    if not names:
        return ["No job matches this filter, so it holds nothing unless one that does is deployed. Check it."]
    notes = [f"Matches {count(len(names), 'job')}: {first_few(names, _MOST_JOBS_NAMED)}."]
    waiting = stored_holds.count_waiting(tx.db, cover, due_by=cover.hold.ends_at)
    notes.append(f"Holds {count(waiting, 'waiting instance')}, and any that match and are made later.")
    if cover.hold.projects:
        notes.append(f"It reaches only the projects {', '.join(cover.hold.projects)}.")
    return notes


def _notes_on_unknown_datasets(tx: Tx, cover: Cover) -> list[str]:
    if not any(term.key in ("reads", "writes", "uses") for term in cover.terms):
        return []
    covered = {tx.job(job_id).name for job_id in cover.job_ids(tx.db)}
    unknown = learnt.jobs_yet_to_report(tx.db, *job_conditions((), tx.actor))
    names = [name for name in unknown if name not in covered]
    if not names:
        return []
    return [
        f"What dbt reads and writes in {first_few(names, _MOST_JOBS_NAMED)} is not known for sure until "
        "it has run once, so that run is not held. To be sure, add a hold on `type:dbt`."
    ]


def _name_running(tx: Tx, plan: Plan[Hold], running: Sequence[Instance]) -> None:
    busy = [instance for instance in running if _has_running_node(tx, instance)]
    plan.effect(tx, "leaves running", busy)
    busy_ids = {instance.id for instance in busy}
    between_nodes = [
        instance
        for instance in running
        if instance.status == Status.RUNNING
        and instance.id not in busy_ids
        and not is_part_of_a_teardown(tx, instance)
    ]
    plan.effect(tx, "also holds", between_nodes)
    if busy:
        plan.notes.append("What is still running ends its present nodes; later nodes and retries are held.")
    elif not between_nodes:
        plan.notes.append("Nothing that it matches is running.")


def _has_running_node(tx: Tx, instance: Instance) -> bool:
    states = nodes.states(tx.db, instance.id)
    return any(state.status == NodeStatus.RUNNING and not state.stands_for_items for state in states)


@record
class LiftHolds(Request[Hold]):
    names: tuple[str, ...]

    action = "hold lift"

    def arguments(self) -> list[str]:
        return with_names(self.names)

    def prepare(self, tx: Tx, plan: Plan[Hold]) -> None:
        known = {cover.hold.name: cover.hold for cover in visible_holds(tx, holds.unended(tx))}
        for name in dict.fromkeys(self.names):
            hold = known.get(name)
            if hold is None:
                reason = f'there is no active or coming hold named "{name}"{suggestion(name, known)}'
                plan.refused.append(Refusal(name, reason.removesuffix("."), unknown=True))
            elif not hold.belongs_to(tx.actor):
                reason = f"it reaches beyond your projects; ask {hold.requested_by}"
                plan.refused.append(Refusal(name, reason, hold.id))
            else:
                change = Change(
                    subject=hold,
                    key=hold.id,
                    name=name,
                    before=hold.state(tx.now),
                    after=HoldState.LIFTED,
                    detail=f"it was {hold.period_in_words(tx.now, tx.settings.timezone)}",
                    id=hold.id,
                )
                plan.changes.append(change)

    def foresee(self, tx: Tx, plan: Plan[Hold]) -> None:
        foresee_lifting(tx, plan, subjects(plan.changes))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Hold]]) -> None:
        for hold in subjects(changes):
            stored_holds.save(tx.db, hold.as_lifted(tx.now))
        pauses.tell_of_holds(tx)


def foresee_lifting(tx: Tx, plan: Plan, ending: Sequence[Hold]) -> None:
    lifted_ids = {hold.id for hold in ending}
    lifted = [cover for cover in holds.active(tx) if cover.hold.id in lifted_ids]
    staying = [cover for cover in holds.active(tx) if cover.hold.id not in lifted_ids]
    if not lifted:
        return
    plan.effect(tx, "frees", stored_holds.kept_by(tx.db, lifted, tx.now, unless=staying))
    for other in staying:
        shared = stored_holds.count_kept_by(tx.db, lifted, tx.now, other.condition)
        if shared:
            plan.notes.append(f"The hold {other.hold.name} goes on holding {count(shared, 'instance')}.")
