"""How much of what an entry changed can be taken back, and why not the rest."""

from dataclasses import replace

from batchdeck.model.guards import Veto
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, SLOT_KINDS, UNSTARTED, Instance, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.journal import (
    HOME,
    About,
    Changed,
    ChangedHold,
    ChangedInstance,
    ChangedJob,
    ChangedPause,
)
from batchdeck.model.nodes import NODE_IDLE, NODE_SUCCESSFUL, NodeStatus
from batchdeck.model.people import Role
from batchdeck.model.reversals import Reversal, changed_nodes
from batchdeck.model.text import elsewhere
from batchdeck.operations.changes.undo_entries import Undone
from batchdeck.operations.changes.undo_holds import objection_to_hold
from batchdeck.operations.changes.vetoes import gets_past
from batchdeck.operations.request import Plan, Refusal
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import was_stopped_with_backfill
from batchdeck.scheduling.file_heirs import heir_of, nodes_left
from batchdeck.scheduling.jobs import in_state
from batchdeck.scheduling.missed_marks import fresh_again, outdated_meanwhile
from batchdeck.scheduling.reversals import Irreversible, reversal_of, reversal_of_making
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import audit, instances, journal, nodes
from batchdeck.store.transactions import Tx


def job_as_before(tx: Tx, change: ChangedJob) -> JobRecord:
    earlier = in_state(tx.job(change.job_id), change.before, tx.now)
    return replace(
        earlier,
        stopped_while_frozen=change.was_stopped_while_frozen,
        paused_before_freeze=change.was_paused_before_freeze,
    )


class Scope:
    """Works out `pause`, `holds`, `jobs` and `reversals`, and refuses in the plan what it leaves out."""

    def __init__(self, tx: Tx, plan: Plan, undone: Undone, changed: Changed, *, force: bool) -> None:
        self._tx, self._plan, self._undone, self._changed, self._force = tx, plan, undone, changed, force
        self._hidden = 0
        self._standing: dict[tuple[int, int], Instance] = {}  # for the slots of those that do not stand
        self.needs_force = False
        self._later = journal.later_changes(tx.db, undone.entry.id, [0, *changed.instances, *changed.made])
        self._pass_over_own_stops()
        self.pause = self._pause()
        self.holds = [change for change in changed.holds if self._hold_can_go_back(change)]
        self.jobs = [change for change in changed.jobs if self._job_can_go_back(change)]
        # Instances are judged against their jobs as those will then be.
        self._afterwards = SupposedTx(tx, Supposition(jobs=[job_as_before(tx, job) for job in self.jobs]))
        self.reversals = self._reversals()
        if self._hidden:
            plan.refused.append(Refusal(undone.name, f"it also changed {elsewhere(self._hidden, 'thing')}"))

    def _pass_over_own_stops(self) -> None:
        """Let a person withdraw a run that they have stopped, without first letting it wait again."""
        stopped: dict[int, list[About]] = {}  # by the id of the stop
        for target, later in self._later.items():
            change = self._changed.instances.get(target.instance_id)
            is_own_stop = later.action == "stop" and later.requested_by == self._tx.actor.name
            if is_own_stop and change and _is_a_rerun(change):
                stopped.setdefault(later.id, []).append(target)
        for stop_id, targets in stopped.items():
            for target in targets:
                del self._later[target]
            ids = [target.instance_id for target in targets]
            self._later |= journal.later_changes(
                self._tx.db, self._undone.entry.id, ids, passing_over=stop_id
            )

    def _is_taken_back(self, target: About) -> bool:
        later = self._later.get(target)
        return later is not None and later.undoes == self._undone.entry.id

    def _changed_since(self, target: About) -> str | None:
        later = self._later.get(target)
        if later is None:
            return None
        who = later.requested_by
        if self._tx.actor.projects and not audit.entries(self._tx.db, self._tx.actor, entry_id=later.id):
            return f"{who} has changed it since, with {later.action}; ask {who} to undo that first"
        return f"{who} has changed it since, with #{later.id} {later.action}; undo that first"

    def _is_in_reach(self, job_id: int) -> bool:
        if self._tx.actor.sees(self._tx.job(job_id).project):
            return True
        self._hidden += 1
        return False

    def _pause(self) -> ChangedPause | None:
        change = self._changed.pause
        if change is None or self._is_taken_back(HOME):
            return None
        reason = self._changed_since(HOME)
        if self._tx.actor.projects:
            reason = "it serves every project, so this needs an admin who is not limited to some"
        elif not reason and self._tx.state.paused != change.after:
            reason = "it has been paused or resumed since"
        if reason:
            self._plan.refused.append(Refusal("engine", reason))
            return None
        return change

    def _hold_can_go_back(self, change: ChangedHold) -> bool:
        about = About(hold_id=change.after.id)
        if self._is_taken_back(about):
            return False
        reason = self._changed_since(about) or objection_to_hold(self._tx, change)
        if reason:
            self._plan.refused.append(Refusal(change.after.name, reason))
        return not reason

    def _job_can_go_back(self, change: ChangedJob) -> bool:
        job = self._tx.job(change.job_id)
        if self._is_taken_back(About(job.id)) or not self._is_in_reach(job.id):
            return False
        reason = self._changed_since(About(job.id))
        if job.removed:
            reason = "its file is gone; bring the file back and deploy"
        elif not reason and job.state != change.after:
            reason = f"it has become {job.state} since"
        if reason:
            self._plan.refused.append(Refusal(job.name, reason, job.id))
        return not reason

    def _reversals(self) -> list[Reversal]:
        left_alone = {change.job_id for change in self._changed.jobs} - {job.job_id for job in self.jobs}
        left_alone -= {job_id for job_id in left_alone if self._is_taken_back(About(job_id))}
        found = instances.by_ids(self._tx.db, [*self._changed.instances, *self._changed.made])
        self._standing = instances.standing_for(
            self._tx.db,
            (instance for instance in found if instance.kind in SLOT_KINDS and not instance.standing),
        )
        reversals, marked, displaced = [], [], []
        for current in sorted(found, key=lambda instance: (instance.slot, instance.id)):
            if current.job_id in left_alone or self._is_taken_back(About(current.job_id, current.id)):
                continue
            change = self._changed.instances.get(current.id)
            if change and _only_changed_hands(change):
                displaced.append(current)
            elif change and _was_only_marked_stale(change):
                marked.append(current)
            elif reversal := self._reversal_or_refusal(current):
                reversals.append(reversal)
        # A mark goes only with its cause, and only an undo sets one without data having been made again.
        if self._undone.entry.undoes and reversals and not self._plan.refused:
            reversals += self._clearing_marks(marked, reversals)
        reversals += self._hand_slots_back(reversals, displaced)
        for job in self.jobs:
            reversals += self._following_job(job)
        self._find_outdated(reversals)
        return reversals

    def _clearing_marks(self, marked: list[Instance], causes: list[Reversal]) -> list[Reversal]:
        """Return the reversals of the marks that go with these causes, and of those inherited since."""
        by_id = {
            reversal.current.id: reversal for reversal in map(self._reversal_or_refusal, marked) if reversal
        }
        cause_ids = {reversal.current.id for reversal in causes}
        going = [reversal.current for reversal in by_id.values()]
        clearing = []
        for instance in fresh_again(self._tx, going, cause_ids, self._undone.entry.at):
            if instance.id in by_id:
                clearing.append(by_id[instance.id])
            elif instance.id not in self._changed.instances and self._is_in_reach(instance.job_id):
                clearing.append(Reversal.of_stale_mark(instance))
        return clearing

    def _reversal_or_refusal(self, current: Instance) -> Reversal | None:
        if not self._is_in_reach(current.job_id):
            return None
        try:
            reversal = self._reversal(current)
        except Irreversible as objection:
            self._plan.refuse(self._tx, current, str(objection))
            return None
        if reversal and self._passes_vetoes(reversal):
            return reversal
        return None

    def _reversal(self, current: Instance) -> Reversal | None:
        tx = self._tx
        lack = tx.actor.lacks(Role.OPERATOR)
        if lack and current.private_to != tx.actor.name:
            raise Irreversible(f"it is none of your own tests, so {lack}")
        if reason := self._changed_since(About(current.job_id, current.id)):
            raise Irreversible(reason)
        if current.id not in self._changed.instances:
            return reversal_of_making(tx, current)
        reversal = reversal_of(tx, current, self._changed.instances[current.id], self._undone.entry.at)
        if reversal.revives or reversal.lets_run:
            self._check_it_may_come_back(reversal)
        return reversal

    def _check_it_may_come_back(self, reversal: Reversal) -> None:
        current, restored = reversal.current, reversal.restored
        standing = self._standing.get((current.job_id, current.slot))
        if (
            standing
            and standing.id not in self._changed.instances
            and self._has_taken_over(standing, current)
        ):
            raise Irreversible(f"#{standing.id} has taken its slot since; use rerun to run that slot again")
        if not reversal.revives or restored.status not in UNSTARTED:
            return
        job = self._afterwards.job(current.job_id)
        if job.removed:
            raise Irreversible("its job's file is gone; bring the file back and deploy")
        if restored.is_automatic and job.state == JobState.STOPPED:
            raise Irreversible("its job has been stopped since; use job start first")
        if restored.is_first_scheduled_run and not self._is_on_schedule(job, restored.slot):
            raise Irreversible(
                "a deploy has since taken its slot off the schedule; use rerun to run it anyway"
            )
        if was_stopped_with_backfill(self._tx, restored) and not self._undone.terms.is_about_backfills:
            raise Irreversible("its backfill has been stopped since; use rerun")

    def _is_on_schedule(self, job: JobRecord, slot: int) -> bool:
        schedule = self._tx.schedule_of(job)
        is_past_the_end = slot > self._tx.now and not (schedule and schedule.covers(slot))
        return not is_past_the_end and any(job.timetable.between(slot, slot))

    def _has_taken_over(self, standing: Instance, current: Instance) -> bool:
        has_started_since = (standing.run.started_at or 0) >= self._undone.entry.at
        return has_started_since or self._changed.instances[current.id].after.instance.standing

    def _passes_vetoes(self, reversal: Reversal) -> bool:
        vetoes = self._vetoes(reversal) + self._vetoes_of_work_declared_done(reversal)
        vetoes += self._vetoes_of_heir(reversal)
        if not gets_past(self._tx, self._plan, reversal.current, vetoes, force=self._force):
            self.needs_force = True
            return False
        if vetoes:
            reversal.restored.run = replace(reversal.restored.run, forced=True)
        return True

    def _vetoes(self, reversal: Reversal) -> list[Veto]:
        tx, current = self._afterwards, reversal.current
        if reversal.restored.run.number > current.run.number:
            return guards.against_rerun(tx, current, reversal.nodes or ())
        if reversal.outcome == Status.WAITING:
            is_forced_again = reversal.restored.run.forced and not current.run.forced
            if reversal.moves or is_forced_again:
                return guards.against_thaw(tx, reversal.restored)
        if reversal.outcome != Status.RUNNING or not (reversal.moves or reversal.nodes):
            return []
        to_run = {state.name for state in reversal.nodes or () if state.status in NODE_IDLE}
        states = nodes.states(tx.db, current.id)
        failed = [state for state in states if state.status == NodeStatus.FAILED and state.name in to_run]
        return guards.against_retry(tx, current, failed)

    def _vetoes_of_heir(self, reversal: Reversal) -> list[Veto]:
        tx, current = self._tx, reversal.current
        is_revived_unstarted = reversal.revives and reversal.outcome in UNSTARTED
        heir_id = heir_of(tx, current) if reversal.lets_run or is_revived_unstarted else None
        if heir_id is None:
            return []
        states = reversal.nodes
        if states is None:
            states = nodes.states(tx.db, current.id)
        return guards.against_loading_again(tx, current, heir_id, nodes_left(tx.graph_of(current), states))

    def _vetoes_of_work_declared_done(self, reversal: Reversal) -> list[Veto]:
        """Return the guards of work that a person had declared done or skipped, if it can now start."""
        current = reversal.current
        may_come_back = reversal.restored.reason in CANCELED_BY_UPSTREAM
        if reversal.withdraws_run or not (
            may_come_back or reversal.outcome in (Status.WAITING, Status.RUNNING)
        ):
            return []
        if current.status != Status.FORCED_SUCCESS and reversal.nodes is None:
            return []
        states = nodes.states(self._tx.db, current.id)
        passed = {state.name for state in states if state.status in (*NODE_SUCCESSFUL, NodeStatus.SKIPPED)}
        to_run = {state.name for state in reversal.nodes or () if state.status in NODE_IDLE}
        if current.status != Status.FORCED_SUCCESS and passed.isdisjoint(to_run):
            return []
        vetoes = guards.against_doing_after_all(self._afterwards, current, reversal.nodes or states)
        return [veto for veto in vetoes if veto.guard]

    def _hand_slots_back(self, reversals: list[Reversal], displaced: list[Instance]) -> list[Reversal]:
        """Let those stand again that lost their slot to one which goes back. Return further reversals."""
        going_back = {reversal.current.id: reversal for reversal in reversals}
        bystanders = {instance.id: instance for instance in displaced}
        further = []
        for current in (*(reversal.current for reversal in reversals), *displaced):
            change = self._changed.instances.get(current.id)
            successor = self._standing.get((current.job_id, current.slot))
            if not change or not change.before.instance.standing or not successor:
                continue
            successor_change = self._changed.instances.get(successor.id)
            if not successor_change or not successor_change.after.instance.standing:
                continue
            if current.id in going_back and (successor.id in going_back or successor.id in bystanders):
                going_back[current.id].stands_again = True
            elif successor.id in going_back and not self._changed_since(About(current.job_id, current.id)):
                further.append(reversal_of(self._tx, current, change, self._undone.entry.at))
                further[-1].stands_again = True
        return further

    def _following_job(self, change: ChangedJob) -> list[Reversal]:
        """Return how the instances that were made since follow a job that is frozen again, or no longer."""
        if not change.only_freezes_or_thaws:
            return []
        unstarted = instances.not_started(self._tx.db, change.job_id)
        others = [instance for instance in unstarted if instance.id not in self._changed.instances]
        if change.before == JobState.FROZEN:
            waiting = [other for other in others if other.status == Status.WAITING and not other.run.forced]
            return [Reversal.to_status(instance, Status.FROZEN) for instance in waiting]
        frozen = [other for other in others if other.status == Status.FROZEN and not other.is_frozen_singly]
        made_since = [instance for instance in frozen if instance.created_at > self._undone.entry.at]
        thawing = [Reversal.to_status(instance, Status.WAITING) for instance in made_since]
        return [reversal for reversal in thawing if self._passes_vetoes(reversal)]

    def _find_outdated(self, reversals: list[Reversal]) -> None:
        withdrawn = [reversal for reversal in reversals if reversal.withdraws_run]
        results = [reversal.result for reversal in withdrawn]
        outdated = outdated_meanwhile(self._tx, results, self._undone.entry.at)
        for reversal in withdrawn:
            reversal.is_outdated = reversal.current.id in outdated


def _is_a_rerun(change: ChangedInstance) -> bool:
    return change.after.instance.run.number > change.before.instance.run.number


def _differs_only_in_marks(change: ChangedInstance) -> bool:
    before, after = change.before.instance, change.after.instance
    run = replace(before.run, stale=after.run.stale)
    return replace(before, standing=after.standing, acked=after.acked, run=run) == after


def _only_changed_hands(change: ChangedInstance) -> bool:
    """Say whether all that happened to it is that it lost its slot to another instance, or got it back."""
    is_displaced = change.before.instance.standing != change.after.instance.standing
    return is_displaced and change.before.nodes is None and _differs_only_in_marks(change)


def _was_only_marked_stale(change: ChangedInstance) -> bool:
    before, after = change.before.instance, change.after.instance
    is_marked = after.run.stale and not before.run.stale
    return is_marked and _differs_only_in_marks(change) and not changed_nodes(change)
