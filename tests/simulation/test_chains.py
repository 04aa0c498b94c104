"""Reading whole chains in SQL gives the answers of the engine's rule, asked about one instance at a time."""

from collections import defaultdict
from unittest import mock

import pytest

from batchdeck.diagnosis import causes
from batchdeck.diagnosis.held import Held
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import CANCELED_BY_UPSTREAM, UNDER_WAY, Status
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.triage import incidents
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, instances
from batchdeck.store.tables import IS_UNSETTLED
from support.simulation.home import SimulatedHome
from support.simulation.turns import take_a_turn
from support.world import World, refs


def directly_held_by_the_rule(tx, unsettled):
    held = defaultdict(set)
    for instance in unsettled:
        if instance.status == Status.WAITING or instance.reason in CANCELED_BY_UPSTREAM:
            for slot in StoredFacts(tx, instance).unmet():
                if slot.answer:
                    held[slot.answer.id].add(instance.id)
        if instance.waiting_for in ("overlap", "lock"):
            for blocker in causes.blockers_of(tx, instance):
                for other in blocker.others:
                    if blocker.kind == instance.waiting_for and other.status in UNDER_WAY:
                        held[other.id].add(instance.id)
        parent = instance.parent_id and instances.get(tx.db, instance.parent_id)
        if parent and parent.status in UNDER_WAY and not instance.finished:
            held[instance.id].add(parent.id)
    return held


def goes_date_by_date(tx, instance):
    return instance.backfill_id and not backfills.batch(tx.db, instance.backfill_id).parallel


def compare(tx):
    """Return how many instances were found to be held back."""
    unsettled = instances.fetch(tx.db, instances.ALL.where(IS_UNSETTLED))
    by_the_rule = directly_held_by_the_rule(tx, unsettled)
    dry_runs = {instance.id for instance in unsettled if instance.dry_run}
    by_date = {instance.id for instance in unsettled if goes_date_by_date(tx, instance)}
    suspects = [  # the rule above knows nothing of the dates that wait behind those
        instance
        for instance in unsettled
        if by_date.isdisjoint({instance.id, *reachable([instance.id], by_the_rule.__getitem__)})
    ]
    held = Held(tx, suspects)
    counts = held.counts(suspect.id for suspect in suspects)
    for suspect in suspects:
        expected = reachable([suspect.id], by_the_rule.__getitem__) - dry_runs
        assert set(held.ids(suspect.id)) == expected
        assert counts[suspect.id] == len(expected)
        if suspect.status != Status.WAITING:
            assert set(Held(tx, [suspect]).ids(suspect.id)) == expected
    for key, blocked in causes.ordinarily_blocked(tx, unsettled).items():
        slots = StoredFacts(tx, instances.get(tx.db, key)).unmet()
        assert set(blocked.upstream_ids) == {slot.answer and slot.answer.id for slot in slots}
    for instance in unsettled:
        quickly = causes.origins_of(tx, instance)
        with mock.patch.object(causes.chains, "above", return_value=[]):
            assert quickly == causes.origins_of(tx, instance)
    return counts.total()


class QuickHome(SimulatedHome):
    def do(self, request, *, whole=False):
        return World.do(self, request)  # plans have a test of their own


def play(path, seed, database=None):
    world = QuickHome(path, seed, [], database)
    compared = 0
    try:
        world.set_up()
        for turn in range(1, 61):
            take_a_turn(world)
            if turn % 10 == 0:
                with world.context.reading() as tx:
                    compared += compare(tx)
    finally:
        world.close()
    return compared


def test_a_failure_blocks_the_members_of_a_rerun_that_only_keep_their_order(world):
    world.daily("a")
    world.daily("left_out", "depends_on: a")
    world.daily("c", "depends_on: left_out")
    world.daily("d", "depends_on: c")
    world.deploy()
    world.run_for("1d")
    world.executor.failing = {"a.main"}
    world.act(Rerun(refs("a@last"), downstream=True, jobs=("c", "d")))
    world.run_for("1m")
    with world.context.reading() as tx:
        assert incidents(tx)[0].blocked == 2
        compare(tx)


@pytest.mark.sqlite_only
def test_a_suspended_subjob_blocks_its_parent_and_all_that_waits_for_that(world):
    world.job("child", "nodes: [{name: main, run: x, on_failure: suspend}]")
    world.job("parent", 'schedule: "0 2 * * *"', "nodes: [{name: call, job: child}]")
    world.daily("below", "depends_on: parent")
    world.deploy()
    world.executor.failing = {"child.main"}
    world.run_until("2026-03-03T03:00")
    with world.context.reading() as tx:
        [child] = [incident for incident in incidents(tx) if incident.cause.instance.parent_id]
        unsettled = instances.fetch(tx.db, instances.ALL.where(IS_UNSETTLED))
        behind = [other for other in unsettled if causes.root_causes(tx, other)[0].id == child.cause.id]
        assert child.blocked == len(behind) - 1 >= 4  # two dates of each job
        compare(tx)


def test_chains_agree_with_the_rule(tmp_path):
    assert sum(play(tmp_path / str(seed), seed) for seed in (0, 2, 4)) > 40


def test_chains_agree_with_the_rule_on_postgres(tmp_path, postgres_for_stores):
    assert play(tmp_path, 2, postgres_for_stores.new_database()) > 0
