"""What people ask of the home meanwhile: `why`, and how the baselines stand."""

import random
from collections import defaultdict

from batchdeck.operations.queries.baselines import baseline_rows
from batchdeck.store import instances
from batchdeck.store.tables import IS_UNSETTLED
from support import advice

_UNSETTLED = instances.ALL.where(IS_UNSETTLED).order_by("id")
_STALE = instances.ALL.where(instances.ALL.selected_columns.stale).order_by("id")
_MOST_ASKED = 2


class Questions:
    """It has dice of its own, so a seed plays the same without it."""

    def __init__(self, world, seed):
        self._world = world
        self._dice = random.Random(f"questions {seed}")
        self._asked = set()

    def ask_why(self):
        """Check the advice for situations that are new. One that was asked about seldom tells more."""
        by_situation = defaultdict(list)
        with self._world.transactions.read() as tx:
            for instance in (*instances.fetch(tx.db, _UNSETTLED), *instances.fetch(tx.db, _STALE)):
                by_situation[_situation(tx, instance)].append(instance.id)
        new = [situation for situation in by_situation if situation not in self._asked]
        chosen = self._dice.sample(new, min(len(new), _MOST_ASKED))
        if by_situation and not chosen and self._dice.random() < 0.3:
            chosen = [self._dice.choice(list(by_situation))]
        for situation in chosen:
            self._asked.add(situation)
            instance_id = self._dice.choice(by_situation[situation])
            advice.check(self._world, instance_id, comparing=self._dice.random() < 0.2)
            self._world.count("why: asked, and its advice tried")

    def check_baselines(self):
        with self._world.transactions.read() as tx:
            for row in baseline_rows(tx, self._dice.choice(["today", "yesterday"])):
                _check_baseline(tx, row)
                self._world.count(f"baseline: seen {row.state}")


def _situation(tx, instance):
    return (
        (instance.job_id, tx.job(instance.job_id).state, instance.kind, instance.is_due(tx.now)),
        (instance.status, instance.reason, instance.waiting_for, instance.run.ending, instance.run.stale),
    )


def _check_baseline(tx, row):
    promised = []
    for job in map(tx.job, row.baseline.jobs):
        for instance in instances.in_range(tx.db, job.id, 0, row.deadline - 1):
            if instance.standing and instance.slot_date == row.day and not instance.dry_run:
                promised.append(instance)
    if row.state == "met":
        for instance in promised:
            is_done = (
                instance.successful or instance.run.number > 1 or instance.reason in ("missed", "skipped")
            )
            assert is_done, f"a baseline is met, though {instance.id} is {instance.status}"
    if row.state == "breached":
        assert row.deadline <= max([tx.now, *(one.run.ended_at or 0 for one in promised)]), "breached early"
    if row.state == "safe":
        assert tx.now <= row.deadline, "a baseline is safe after its deadline"
