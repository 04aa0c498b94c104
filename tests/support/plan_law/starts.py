"""The law for deploys: what newly starts, or gets in line behind its job's runs, is what the plan named."""

from batchdeck.model.blockers import blockers
from batchdeck.model.instances import Status
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import reason_to_cancel
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.lines import in_starting_order
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances
from support.plan_law.states import all_instances, assert_same, ids_said, rehearsal


class Starts:
    """Starts in the store all that can start, given places and an engine, and then rolls that back."""

    def __init__(self, world):
        self.started, self.in_line = set(), set()
        with rehearsal(world) as tx:
            self.known = all_instances(tx)
            waiting = [instance for instance in self.known.values() if instance.status == "waiting"]
            for instance in in_starting_order(tx, waiting):
                self._try_to_start(tx, instances.get(tx.db, instance.id))

    def _kind_of(self, blocker):
        """An event that is behind one in line is in that line too."""
        if blocker.kind == "turn" and any(older.id in self.in_line for older in blocker.others):
            return "overlap"
        return blocker.kind.value

    def _try_to_start(self, tx, instance):
        facts = StoredFacts(tx, instance, group_is_full=False, alone=True)
        kinds = {self._kind_of(blocker) for blocker in blockers(facts)} - {"engine_paused"}
        if (
            kinds - {"overlap", "lock"}
            or guards.is_held_by_freeze(tx, instance)
            or reason_to_cancel(tx, facts)
        ):
            return
        if not instance.run.forced and guards.against_start(tx, instance):
            return
        if kinds:
            self.in_line.add(instance.id)
            return
        self.started.add(instance.id)
        if not instance.dry_run:
            move(tx, [instance], Status.RUNNING, started_at=tx.now)
        elif instance.is_first_triggered_run:  # so that the next event gets its turn
            move(tx, [instance], Status.SUCCESS, started_at=tx.now)


def check(done, before, after):
    others = before.known.keys() - ids_said(done, "releases") - before.started
    assert_same("it lets start", ids_said(done, "lets start"), others & after.started)
    newly_in_line = (others & after.in_line) - before.in_line
    assert_same("it puts in line", ids_said(done, "puts in line"), newly_in_line - ids_said(done, "skips"))
