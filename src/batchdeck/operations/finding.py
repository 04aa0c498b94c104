"""From what people type (names, REFs, filters) to the jobs, instances and so on that they may see."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from batchdeck.model.alerts import AlertRule
from batchdeck.model.backfills import Batch, Planned, PlannedStatus, Task
from batchdeck.model.errors import InvalidInput, NotFound, NotStoredYet, suggestion
from batchdeck.model.filters import (
    INSTANCE_FILTER,
    JOB_FILTER,
    RELATIVE_KEYS,
    Term,
    Vocabulary,
    asked_keys,
    parse_filter,
)
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Instance
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.periods import SlotRange, point_of, range_between
from batchdeck.model.records import record
from batchdeck.model.refs import SlotRef, parse_ref, slot_ref
from batchdeck.model.slots import Slot
from batchdeck.model.text import first_few
from batchdeck.model.times import MINUTE
from batchdeck.operations.narrowing import each_slot_once, only_standing
from batchdeck.operations.request import Plan, Refusal, flag
from batchdeck.scheduling.decisions import jobs_gaining_instances
from batchdeck.store import alerts, backfills, decisions, instances, jobs, listing, recent_instances
from batchdeck.store.alerts import Notification
from batchdeck.store.branches import branches
from batchdeck.store.filters import Condition, Viewpoint, job_conditions
from batchdeck.store.transactions import Tx

# With one of these, a filter is taken at its word.
_KEYS_THAT_PICK = {"kind", "id", "backfill", "audit", "name"}


def viewpoint(tx: Tx) -> Viewpoint:
    return Viewpoint(tx.actor, tx.settings.timezone, tx.now, tx.db)


def _sees_job(tx: Tx, job_id: int) -> bool:
    return tx.actor.sees(tx.job(job_id).project)


def visible(tx: Tx, found: Iterable[Instance]) -> list[Instance]:
    return [instance for instance in found if _sees_job(tx, instance.job_id)]


def job_named(tx: Tx, name: str) -> JobRecord:
    job = tx.find_job(name)
    if job and tx.actor.sees(job.project):
        return job
    if not tx.actor.at_gate:
        from batchdeck.jobfiles.project import names_in_files

        if path := names_in_files(tx.home).get(name):
            raise NotFound(f"The job {name} is in {path} but not deployed; run `batchdeck deploy`.")
    renamed_id = tx.name_history().last_holders().get(name)
    if renamed_id and _sees_job(tx, renamed_id):
        raise NotFound(f"The job {name} was renamed, and is now {tx.job(renamed_id).name}.")
    known = jobs.values_of_column(tx.db, "name", *job_conditions((), tx.actor))
    raise NotFound(f'There is no job named "{name}"{suggestion(name, known)}')


def instance_named(tx: Tx, ref: str | int) -> Instance:
    parsed = parse_ref(str(ref))
    if isinstance(parsed, int):
        if found := visible(tx, instances.by_ids(tx.db, [parsed])):
            return found[0]
        raise NotFound(f"There is no instance {parsed}.")
    job = job_named(tx, parsed.job)
    if _means_last(parsed):
        return _last_instance(tx, job)
    return _instance_at(tx, job, parsed)


def _means_last(ref: SlotRef) -> bool:
    return ref.when.lower() == "last"


def _last_instance(tx: Tx, job: JobRecord) -> Instance:
    last_slot = job.timetable.previous_real(tx.now + 1)
    if last_slot and _is_owed(tx, job, last_slot):
        raise NotFound(
            f"{slot_ref(job, last_slot.at)} has no instance yet: no engine has run since it came due."
        )
    if found := recent_instances.newest(tx.db, job.id, tx.now, standing=job.cycle is not None):
        return found
    raise NotFound(
        f"No real slot of {job.name} has been due yet; see `batchdeck instances job:{job.name} --all`."
    )


def _instance_at(tx: Tx, job: JobRecord, ref: SlotRef) -> Instance:
    """Return the instance of the one slot that the REF names: the standing one, or else the newest."""
    named = _range_of(tx, job, ref)
    in_range = instances.in_range(tx.db, job.id, named.first, named.last)
    found = [instance for instance in in_range if named.includes_date(instance.slot_date)]
    scheduled = {slot.at for slot in named.slots_of(job)}
    _check_one_slot(job, sorted(scheduled | {instance.slot for instance in found}))
    if not found and not scheduled:
        found = _triggered_at(tx, job, ref, named)
    if not found:
        decision = decisions.find_open(tx.db)
        if decision and job.id in jobs_gaining_instances(tx):
            raise NotStoredYet(f"{job.name} has no instance at {ref.when} so far; {decision.words}.")
        raise NotFound(f"{job.name} has no instance at {ref.when}.")
    return max(found, key=lambda instance: (instance.standing, instance.id))


def _triggered_at(tx: Tx, job: JobRecord, ref: SlotRef, named: SlotRange) -> list[Instance]:
    """Return the triggered instance of that date or minute, if there is one. Several are an error."""
    last = max(named.last, named.first + MINUTE - 1)
    found = instances.triggered_between(tx.db, job.id, named.first, last)
    if len(found) > 1:
        ids = first_few([str(instance.id) for instance in found], 5)
        raise InvalidInput(
            f"{job.name} was triggered {len(found):,} times at {ref.when}; name one by its id: {ids}."
        )
    return found


def _is_owed(tx: Tx, job: JobRecord, slot: Slot) -> bool:
    """Say whether the slot has no instance, and the engine will make one."""
    schedule = tx.schedule_of(job)
    if not schedule or not schedule.covers(slot.at) or job.state == JobState.STOPPED:
        return False
    if slot.at <= jobs.generated_to(tx.db, job.id):
        return False
    return not instances.in_range(tx.db, job.id, slot.at, slot.at)


def future_slot_named(tx: Tx, ref: str) -> tuple[JobRecord, Slot] | None:
    """Return the slot that the REF names, if its instance has yet to be made."""
    found = slot_named(tx, ref)
    if found and _is_owed(tx, *found):
        return found
    return None


def slot_named(tx: Tx, ref: str) -> tuple[JobRecord, Slot] | None:
    """Return the slot that the REF names, whether or not it has an instance."""
    parsed = parse_ref(ref)
    if isinstance(parsed, int) or _means_last(parsed):
        return None
    job = tx.find_job(parsed.job)
    if not job or not tx.actor.sees(job.project):
        return None
    slot = next(_range_of(tx, job, parsed).slots_of(job), None)
    if slot is None:
        return None
    return job, slot


def _range_of(tx: Tx, job: JobRecord, ref: SlotRef) -> SlotRange:
    point = point_of(job, ref.when, tx.now)
    if isinstance(point, date) and (slots := job.timetable.on(point)):
        return SlotRange(slots[0].at, slots[-1].at, point, point)
    return range_between(job, point, point)


def _check_one_slot(job: JobRecord, moments: list[int]) -> None:
    if len(moments) > 1:
        examples = first_few([slot_ref(job, at) for at in moments[:2]], 2, total=len(moments))
        raise InvalidInput(f"{job.name} has {len(moments)} slots that day; add the time: {examples}.")


def checked_terms(tx: Tx, text: str, vocabulary: Vocabulary = INSTANCE_FILTER) -> tuple[Term, ...]:
    """Return the terms of a typed filter, and refuse one that asks for the relatives of an unknown job."""
    terms = parse_filter(text, vocabulary)
    for term in terms:
        if term.key in RELATIVE_KEYS:
            for name in term.values:
                job_named(tx, name)
    return terms


def filter_branches(
    tx: Tx,
    text: str,
    *,
    everything: bool = False,
    future: bool = False,
    overview: bool = False,
    one_page: bool = False,
) -> list[Condition]:
    """Return a filter as SQL conditions; see `store.branches`."""
    return branches(
        checked_terms(tx, text),
        viewpoint(tx),
        everything=everything,
        future=future,
        overview=overview,
        one_page=one_page,
    )


@record
class Targets:
    """Several REFs, or `--where FILTER`. A filter selects what `instances` would list."""

    refs: tuple[str, ...] = ()
    where: str | None = None
    everything: bool = False  # dry runs and future instances too

    @classmethod
    def of(cls, ids: Iterable[int]) -> "Targets":
        return cls(tuple(map(str, ids)))

    def arguments(self) -> list[str]:
        return [*self.refs, *flag("--where", self.where), *flag("--all", self.everything)]

    @property
    def is_workflow(self) -> bool:
        """Say whether it stands for rows of `workflows`, as `workflow:NAME biz:DATE` does."""
        keys = self._asked_keys()
        return {"workflow", "biz"} <= keys and keys.isdisjoint(_KEYS_THAT_PICK)

    def _asked_keys(self) -> set[str]:
        return asked_keys(parse_filter(self.where or ""))

    def resolve(
        self, tx: Tx, plan: Plan, *, future: bool = False, slots_once: bool = False
    ) -> list[Instance]:
        """Return the instances, and add a refusal to the plan for whatever names none.

        With `slots_once`, a filter gives one instance for each slot and no tests, unless it picks others.
        """
        if bool(self.refs) == bool(self.where and self.where.strip()):
            raise InvalidInput(
                "Name the instances with REFs (an id, JOB@DATE, JOB@last), or with --where FILTER."
            )
        if not self.where:
            return self._named(tx, plan)
        if self.is_workflow:  # its row counts the whole date, with what is not due yet
            return only_standing(tx, plan, self._matching(tx, plan, self.where, future=True))
        matching = self._matching(tx, plan, self.where, future)
        if slots_once and self._asked_keys().isdisjoint(_KEYS_THAT_PICK):
            return each_slot_once(tx, plan, matching)
        return matching

    def _matching(self, tx: Tx, plan: Plan, where: str, future: bool) -> list[Instance]:
        conditions = filter_branches(tx, where, everything=self.everything, future=future)
        ids = listing.ids(tx.db, conditions, MOST_MADE_AT_ONCE + 1)
        if len(ids) > MOST_MADE_AT_ONCE:
            raise InvalidInput(f"More than {MOST_MADE_AT_ONCE:,} instances match; narrow the filter.")
        if not ids:
            plan.refused.append(Refusal(where, "no instance matches; --all adds dry and future ones"))
        found = instances.by_ids(tx.db, ids)
        gaining = jobs_gaining_instances(tx)
        if gaining and (not found or any(instance.job_id in gaining for instance in found)):
            plan.may_miss_instances = True
        return found

    def _named(self, tx: Tx, plan: Plan) -> list[Instance]:
        # The dashboard may name thousands of ids, so those are fetched together.
        ids = [parsed for parsed in map(parse_ref, self.refs) if isinstance(parsed, int)]
        by_id = {str(instance.id): instance for instance in visible(tx, instances.by_ids(tx.db, ids))}
        found: dict[int, Instance] = {}
        for ref in self.refs:
            try:
                instance = by_id.get(ref) or instance_named(tx, ref)
                found[instance.id] = instance
            except NotFound as error:
                plan.refused.append(Refusal(ref, str(error), unknown=True))
                if isinstance(error, NotStoredYet):
                    plan.may_miss_instances = True
        return list(found.values())


@record
class JobTargets:
    names: tuple[str, ...] = ()
    where: str | None = None

    def arguments(self) -> list[str]:
        return [*self.names, *flag("--where", self.where)]

    def resolve(self, tx: Tx, plan: Plan) -> list[JobRecord]:
        """Return the jobs, and add a refusal to the plan for whatever names none."""
        if bool(self.names) == bool(self.where and self.where.strip()):
            raise InvalidInput("Name the jobs, or select them with --where FILTER.")
        if self.where:
            found = jobs.matching(tx.db, *job_conditions(checked_terms(tx, self.where, JOB_FILTER), tx.actor))
            if not found:
                plan.refused.append(Refusal(self.where, "no job matches"))
            return found
        found = []
        for name in dict.fromkeys(self.names):
            try:
                found.append(job_named(tx, name))
            except NotFound as error:
                plan.refused.append(Refusal(name, str(error), unknown=True))
        return found


def check_channel(tx: Tx, name: str) -> None:
    if name in tx.settings.channels:
        return
    advice = suggestion(name, tx.settings.channels)
    if advice == ".":  # no channel has a name like it
        advice = "; add it to `channels` and deploy."
    raise InvalidInput(f'There is no channel "{name}"{advice}')


def visible_settings_rules(tx: Tx) -> list[AlertRule]:
    """Return the alert rules of the settings that the actor may see.

    A rule's filter may name any project, so such a rule is hidden from someone limited to a few.
    """
    return [rule for rule in tx.settings.alerts if not (tx.actor.projects and rule.where)]


def visible_notifications(tx: Tx) -> list[Notification]:
    stored = alerts.all_notifications(tx.db)
    return [notification for notification in stored if _sees_job(tx, notification.job_id)]


def visible_backfills(tx: Tx) -> list[Batch]:
    return [batch for batch in backfills.all_backfills(tx.db) if _sees_job(tx, batch.job_id or 0)]


def backfill_named(tx: Tx, name: str) -> Batch:
    batch = backfills.named(tx.db, name)
    if batch and _sees_job(tx, batch.job_id or 0):
        return batch
    names = [other.name or "" for other in visible_backfills(tx)]
    raise NotFound(f'There is no backfill named "{name}"{suggestion(name, names)}')


def visible_planned(tx: Tx, statuses: Sequence[PlannedStatus] = ()) -> list[Planned]:
    found = backfills.all_planned(tx.db, statuses)
    return [_without_others_slots(tx, firing) for firing in found if _sees_job(tx, firing.job_id)]


def _without_others_slots(tx: Tx, firing: Planned) -> Planned:
    """Leave out the names of refused slots, if those may be of jobs that the actor cannot see."""
    if firing.backfill_id and firing.error and not tx.actor.sees_commands_of(firing.requested_by):
        return replace(firing, error="Some slots were refused.")
    return firing


def visible_tasks(tx: Tx) -> dict[str, Task]:
    return {task.name: task for task in backfills.all_tasks(tx.db) if _sees_job(tx, task.job_id)}


def task_named(tx: Tx, name: str) -> Task:
    tasks = visible_tasks(tx)
    if name not in tasks:
        raise NotFound(f'There is no backfill task named "{name}"{suggestion(name, tasks)}')
    return tasks[name]


def check_group(tx: Tx, group: str) -> None:
    if group not in tx.settings.resource_groups:
        raise NotFound(
            f'There is no resource group "{group}"{suggestion(group, tx.settings.resource_groups)}'
        )
