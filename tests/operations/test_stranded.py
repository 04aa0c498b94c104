"""Tries that the engine has left on another host, and a person's word on them."""

import itertools
from types import SimpleNamespace

import pytest

from batchdeck.diagnosis.readiness import programs_run_by
from batchdeck.engine import tries
from batchdeck.operations.changes.instances import Pause, Stop
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.stranded import Abandon
from batchdeck.operations.queries.engine import is_idle
from batchdeck.operations.queries.triage import triage
from batchdeck.operations.queries.why import why
from batchdeck.scheduling.succession import strand_tries
from batchdeck.store import stranded
from support import advice
from support.plan_law import effects_by_job
from support.world import refs

FIRST = "a@2026-03-02"
OLD_HOST = "old:/srv/home"


def strand(world, *job, work="run: sleep 10m", is_silent=True):
    world.daily("a", work, *job)
    world.deploy()
    world.run_until("2026-03-02T02:01")
    with world.transactions.write() as tx:
        strand_tries(tx, OLD_HOST, ["local"], is_silent=is_silent)
    world.executor.reboot()
    world.restart()


def test_nothing_runs_beside_a_stranded_try_until_it_is_abandoned(world):
    strand(world, "retries: 1")
    world.run_for("25h")
    assert (world.ran(), world.state("a@2026-03-03")) == (["a"], "waiting:overlap")
    assert world.plan(Rerun(refs(FIRST), force=True)).refused
    [incident] = triage(world.context)
    assert f"stranded on {OLD_HOST}" in incident.cause.why
    report, abandon, *_ = why(world.context, FIRST).causes[0].commands
    assert report.startswith(f"batchdeck serve --standby  # on {OLD_HOST}")
    assert abandon.startswith("batchdeck abandon a@")
    advice.check(world, FIRST)

    world.act(Abandon(refs(FIRST)))
    world.run_for("1h")
    assert world.statuses("job:a") == ["success", "success"] and len(world.ran()) == 3


@pytest.mark.parametrize(
    ("first", "job", "status"),
    [
        (None, "", "failed"),
        (Stop, "retries: 1", "canceled"),
        (Pause, "retries: 1", "paused"),
    ],
)
def test_abandon_does_what_its_plan_says(world, first, job, status):
    strand(world, job)
    if first:
        world.act(first(refs(FIRST)))
    assert "stranded" in triage(world.context)[0].cause.why
    advice.check(world, FIRST)
    [change] = world.act(Abandon(refs(FIRST))).changes
    assert change.after == world.row(FIRST).instance.status == status


@pytest.mark.sqlite_only
def test_an_abandon_that_aborts_the_run_names_the_subjob_that_it_stops(world):
    world.job("child", "run: sleep 9h")
    world.daily("report", "depends_on: [a]")
    nodes = "nodes: [{name: x, run: sleep 10m, on_failure: abort}, {name: y, job: child, after: []}]"
    strand(world, work=nodes)
    assert effects_by_job(world, Abandon(refs(FIRST))) == {"also stops": ["child"], "blocks": ["report"]}


def test_a_stranded_try_keeps_its_place_only_while_its_host_vouches_for_it(world):
    world.settings("resource_groups: {default: {slots: 1}}")
    world.daily("b", cron="5 2 * * *")
    strand(world, is_silent=False)
    world.run_for("10m")
    with world.transactions.write() as tx:
        stranded.vouch_for(tx.db, OLD_HOST, tx.now)
        assert not stranded.free_places(tx.db, tx.now)
    world.settle()
    assert world.state("b@2026-03-02") == "waiting:resources" and world.plan(Abandon(refs(FIRST))).refused
    with world.transactions.write() as tx:
        assert stranded.free_places(tx.db, tx.now + 1)
    world.settle()
    assert world.state("b@2026-03-02") == "success"


@pytest.mark.parametrize(
    ("script", "programs"),
    [
        ("./load.sh --all && X=1 python3 etl/sum.py > out/sum.txt", ["./load.sh", "etl/sum.py"]),
        ("echo 'a; ./b' # ./c\n/opt/bin/d in/e.csv", ["/opt/bin/d"]),
        ("cp a \\\n  out/b", []),
        ("cd etl; ./load.sh", []),
        ("echo true > made.sh; sh made.sh; $TOOLS/run; echo $((6/2))", []),
    ],
)
def test_a_standby_looks_only_for_the_programs_that_a_command_plainly_runs(script, programs):
    assert list(programs_run_by(script)) == programs


def test_a_try_on_a_silent_host_does_not_keep_until_idle_waiting(world):
    strand(world)
    world.settle()
    assert is_idle(world.context)


def test_an_engine_that_stalled_over_its_commit_checks_its_epoch_before_it_starts_a_try(world, monkeypatch):
    world.daily("a")
    world.deploy()
    world.run_until("2026-03-02T01:59")
    world.now += 60_000
    minutes_passing = itertools.count(step=60)
    monkeypatch.setattr(tries, "time", SimpleNamespace(monotonic=lambda: next(minutes_passing)))
    world.step()
    assert (world.state(FIRST), world.ran()) == ("running", [])
    monkeypatch.undo()
    world.settle()
    assert world.ran() == ["a"]
