"""`lock`: one instance at a time across jobs, in a fair order."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.locks import MOST_OVERTAKEN
from batchdeck.model.times import Period
from batchdeck.operations.changes import deploys
from batchdeck.operations.changes.adjustments import Expedite, SetPriority
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.queries import why
from batchdeck.operations.queries.triage import triage
from batchdeck.parsing.problems import InvalidFiles
from support import plan_law
from support.world import refs

TWO_STEPS = "nodes: [{name: a, run: sleep 10m}, {name: b, after: a, run: sleep 10m}]"
CALLING = "nodes: [{name: work, run: sleep 10s}, {name: call, after: work, job: %s}]"


def test_a_lock_lasts_a_whole_run_and_goes_by_priority(world):
    world.daily("first", "lock: ledger", TWO_STEPS)
    for name, priority in (("low", 1), ("high", 9), ("urged", 0), ("middle", 5)):
        world.daily(name, "lock: ledger", f"priority: {priority}", "run: sleep 10m", cron="5 2 * * *")
    world.daily("other", "lock: Ledger", cron="5 2 * * *")
    world.deploy()
    world.run_until("2026-03-02T02:15")
    assert world.state("high@last") == "waiting:lock"
    assert "locked by first@" in world.row("high@last").why
    assert [cause.row.id for cause in why.why(world.context, "low@last").causes] == [
        world.row("first@last").instance.id
    ]
    assert "holds the lock ledger (4 in line)" in world.row("first@last").why
    assert [(incident.cause.job.name, incident.blocked) for incident in triage(world.context)] == [
        ("first", 4)
    ]

    world.act(Expedite(refs("urged@last")))
    world.restart()
    world.run_until("2026-03-02T04:00")
    assert world.ran() == ["first", "other", "first", "urged", "high", "middle", "low"]
    starts = [process.started_at for process in world.executor.started if process.job != "other"]
    assert len(set(starts)) == 6


@pytest.mark.sqlite_only
def test_a_suspended_holder_keeps_the_lock_and_no_undo_gives_it_back(world):
    world.daily("stuck", "lock: ledger", "nodes: [{name: a, run: exit 1, on_failure: suspend}]")
    world.job("fix", "lock: ledger", "run: sleep 1h")
    world.deploy()
    world.run_until("2026-03-02T02:15")
    world.act(RunJob("fix"))
    assert "locked by stuck@" in world.row("fix@last").why
    stopping = world.act(Stop(refs("stuck@last")))
    assert world.state("fix@last") == "running"
    assert "has taken its lock" in str(world.plan(Undo(stopping.audit_id)).refused)


@pytest.mark.sqlite_only
def test_one_that_needs_two_locks_is_not_starved_by_those_that_need_one(world):
    world.daily("left", "lock: a", "run: sleep 10m", cron="0,10,20,30 2 * * *")
    world.daily("right", "lock: b", "run: sleep 10m", cron="5,15,25,35 2 * * *")
    world.daily("both", "lock: [a, b]", "run: sleep 1m", cron="6 2 * * *")
    world.deploy()
    world.run_until("2026-03-02T02:12")
    assert "needs the lock a, in line after both@" in world.row("left@last").why
    world.run_until("2026-03-02T04:00")
    assert world.ran()[:3] == ["left", "right", "both"]
    assert len(world.ran()) == 9


@pytest.mark.sqlite_only
def test_a_stream_of_urgent_work_lets_the_longest_waiting_through(world):
    world.daily("busy", "lock: a", "priority: 9", "overlap: allow", "run: sleep 2m", cron="* 2 * * *")
    world.daily("meek", "lock: a", "priority: 0", cron="1 2 * * *")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    assert world.ran().index("meek") == 2 + MOST_OVERTAKEN


@pytest.mark.sqlite_only
def test_slots_behind_a_lock_are_skipped_as_overlap_says(world):
    world.daily("long", "lock: a", "run: sleep 45m")
    world.daily("often", "lock: a", "overlap: skip", cron="10,20,30,40 2 * * *")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert world.statuses("job:often")[:4] == ["success", "canceled", "canceled", "success"]


@pytest.mark.sqlite_only
def test_subjobs_share_their_parents_lock_and_stand_behind_no_one(world):
    calls = (
        "nodes: [{name: a, run: sleep 10m}, {name: b, after: a, job: child}, {name: c, after: a, job: twin}]"
    )
    world.daily("parent", "lock: a", calls)
    world.daily("child", "lock: [a, b]", "run: sleep 10m", cron="5 2 * * *")
    world.job("twin", "lock: a", "run: sleep 10m")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert world.ran() == ["parent", "child", "twin", "child"]
    assert len({process.started_at for process in world.executor.started}) == 4
    assert world.state("parent@last") == "success"


@pytest.mark.sqlite_only
def test_runs_that_could_wait_for_each_other_are_refused(world):
    world.job("x", "lock: a", "nodes: [{name: n, job: takes_b}]")
    world.job("y", "lock: b", "nodes: [{name: n, job: takes_a}]")
    world.job("takes_a", "lock: a")
    world.job("takes_b", "lock: b")
    with pytest.raises(InvalidFiles, match=r"x.yaml:1.*x takes the lock a and then, by a subjob, the lock b"):
        world.deploy()
    world.job("x", "lock: [a, b]", "nodes: [{name: n, job: takes_b}]")
    world.job("y", "lock: [a, b]", "nodes: [{name: n, job: takes_a}]")
    assert world.deploy().applied


@pytest.mark.sqlite_only
def test_a_stopped_holder_keeps_the_lock_through_its_teardown_and_a_backfill_goes_last(world):
    down = "{name: down, after: work, teardown_of: up, run: sleep 10m}"
    world.daily(
        "holder",
        "lock: a",
        f"nodes: [{{name: up, run: work}}, {{name: work, after: up, run: sleep 5h}}, {down}]",
    )
    world.daily("live", "lock: a", "priority: 0", cron="10 2 * * *")
    world.daily("repair", "lock: a", "priority: 9", "run: sleep 1m", cron="0 9 * * *")
    world.deploy()
    world.run_until("2026-03-02T02:05")
    plan = world.act(StartBackfill(BackfillSpec("repair", Period(biz="2026-02-20..2026-02-22"), parallel=3)))
    assert any("does not lift a lock" in note for note in plan.notes)
    world.run_until("2026-03-02T02:15")
    world.act(Stop(refs("holder@last")))
    world.run_for("5m")
    assert world.state("live@last") == "waiting:lock"
    world.run_for("1h")
    assert world.ran()[3:] == ["live", "repair", "repair", "repair"]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"old": ["lock: a", CALLING % "takes_b"]}, {"old": []}, "old takes the lock a and then"),
        ({"old": ["lock: a", CALLING % "takes_b"]}, {"old": None, "takes_b": None}, "old takes the lock a"),
        (
            {"old": ["lock: a", "nodes: [{name: call, job: middle}]"], "middle": [CALLING % "takes_b"]},
            {"middle": []},
            "old takes the lock a .* let middle@",
        ),
        (
            {"old": [CALLING % "takes_b"]},
            {"old": [], "takes_b": [CALLING % "old"]},
            "old takes the job old and then, by a subjob, the job old",
        ),
    ],
)
def test_a_deploy_that_could_deadlock_with_a_run_under_way_is_refused(world, before, after, words):
    world.job("takes_a", "lock: a")
    world.job("takes_b", "lock: b")
    for name, lines in before.items():
        world.job(name, *lines)
    world.deploy()
    world.act(RunJob("old"))
    world.run_for("1s")
    world.job("new", "renamed_from: none", "lock: b", CALLING % "takes_a")
    for name, lines in after.items():
        if lines is None:
            (world.home.root / "jobs" / f"{name}.yaml").unlink()
        else:
            world.job(name, *lines)
    with pytest.raises(BatchdeckError, match=f"could deadlock: .*{words}"):
        world.deploy()
    world.run_for("5m")
    assert world.state("old@last") == "success"
    assert world.deploy().applied


@pytest.mark.sqlite_only
def test_a_subjob_that_has_succeeded_keeps_no_deploy_back(world):
    world.job("takes_a", "lock: a")
    world.job("takes_b", "lock: b")
    world.job("old", "lock: a", "nodes: [{name: call, job: takes_b}, {name: n, after: call, run: sleep 1h}]")
    world.deploy()
    world.act(RunJob("old"))
    world.run_for("5m")
    world.job("old", "lock: a")
    world.job("new", "lock: b", CALLING % "takes_a")
    assert world.deploy().applied


@pytest.mark.sqlite_only
def test_a_revert_to_jobs_that_could_deadlock_with_later_ones_is_refused(world):
    world.job("takes_a", "lock: a")
    world.job("takes_b", "lock: b")
    world.job("x", "lock: a", CALLING % "takes_b")
    world.deploy()
    world.job("x", "lock: a")
    world.deploy()
    world.job("y", "lock: b", CALLING % "takes_a")
    world.deploy()
    with pytest.raises(BatchdeckError, match=r"could deadlock: x takes the lock a .* the same `lock`"):
        world.act(RevertDeploy.of(world.context, 2))


@pytest.mark.sqlite_only
def test_a_deadlock_across_a_deploy_is_named_at_once_with_its_remedy(world, monkeypatch):
    # As if the run had started while the deploy was being stored.
    monkeypatch.setattr(deploys, "refuse_deadlocks", lambda tx, deployment: None)
    world.job("takes_a", "lock: a")
    world.job("takes_b", "lock: b")
    world.job("old", "lock: a", CALLING % "takes_b")
    world.deploy()
    world.act(RunJob("old"))
    world.job("old", "lock: [a, c]")
    world.job("new", "lock: b", CALLING % "takes_a")
    assert "The lock c does not cover what has already started: old@" in str(world.deploy().notes)
    world.act(RunJob("new"))
    assert triage(world.context) == []
    world.run_for("15s")
    problems = {incident.cause.job.name: incident.cause.why for incident in triage(world.context)}
    assert problems["old"].startswith("deadlock: it and new@")
    assert problems["new"].startswith("deadlock: it and old@")
    for asked in ("old@last", "takes_a@last"):
        causes = why.why(world.context, asked).causes
        assert {cause.row.job.name for cause in causes} == {"old", "new"}
        assert all(cause.commands[0].startswith("batchdeck stop") for cause in causes)
    stopping = world.act(Stop(refs("old@last")))
    assert "This frees the lock a. Next in line: takes_a@" in str(stopping.notes)
    world.run_for("5m")
    assert world.state("new@last") == "success"


@pytest.mark.parametrize("is_paused_first", [True, False])
def test_no_lock_is_kept_for_a_node_whose_group_is_paused(world, is_paused_first):
    world.settings("resource_groups: {default: 4, db: 1}")
    world.job("hog", "resource_group: db", "run: sleep 1h")
    world.job("x", "lock: a", "nodes: [{name: load, resource_group: db, run: work}]")
    world.job("y", "lock: a")
    world.deploy()
    requests = [RunJob("hog"), RunJob("x"), RunJob("y")]
    requests.insert(1 if is_paused_first else 3, PauseEngine("db"))
    for request in requests:
        world.act(request)
    world.run_for("5m")
    assert world.ran() == ["hog", "y"]
    world.act(ResumeEngine("db"))
    world.act(RunJob("y"))
    world.run_for("2h")
    assert world.ran() == ["hog", "y", "x", "y"]


@pytest.mark.sqlite_only
def test_a_subjob_that_its_parent_timed_out_blames_no_operator(world):
    world.job("slow", "lock: a", "run: sleep 1h")
    world.job("parent", "nodes: [{name: call, job: slow, timeout: 1m}]")
    world.deploy()
    world.act(RunJob("parent"))
    world.run_for("5m")
    assert "the timeout of its parent's node stopped it" in world.row("slow@last").why


@pytest.mark.sqlite_only
def test_a_plan_starts_the_oldest_slot_of_a_job_whatever_its_priority(world):
    world.daily("x", "lock: ledger", "overlap: skip", "confirm: true", "priority: 8", "run: sleep 1h")
    world.deploy()
    world.run_until("2026-03-04T03:00")
    oldest, middle, newest = (row.id for row in world.rows("job:x")[:3])
    world.act(SetPriority(refs(oldest), 2))
    world.daily("x", "lock: ledger", "overlap: skip", "priority: 8", "run: sleep 1h")
    done = plan_law.apply_and_check(world, deploys.Deploy.of_files(world.context, None))
    said = {effect.verb: effect.ids for effect in done.effects}
    assert said == {"lets start": [oldest], "skips": [middle], "puts in line": [newest]}
    world.settle()
    assert world.statuses("job:x")[:3] == ["running", "canceled", "waiting"]
