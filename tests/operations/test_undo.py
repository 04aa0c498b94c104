"""Undo puts things back as they were, as far as nothing has run on them."""

from contextlib import nullcontext

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import Forbidden, NotFound
from batchdeck.model.people import Role
from batchdeck.model.policies import Catchup
from batchdeck.model.times import Period
from batchdeck.operations import plans
from batchdeck.operations.changes import adjustments, job_states, nodes
from batchdeck.operations.changes.backfills import StartBackfill, StopBackfills
from batchdeck.operations.changes.engine import PauseEngine, ResumeEngine
from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.changes.instances import Continue, Pause, Resume, Retry, Stop, Succeed
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.queries.alerts import list_alerts
from batchdeck.operations.queries.audit import audit_trail
from batchdeck.store import history, needs, tables
from batchdeck.store import nodes as stored_nodes
from support import plan_law, slicing
from support.plan_law.states import all_instances
from support.world import refs

sqlite_only = pytest.mark.sqlite_only
TWO_NODES = "nodes: [{name: a, run: sleep 1h; output n=1}, {name: b, run: sleep 1h, after: [a]}]"


def picture(world):
    """Return all that an undo must put back."""
    with world.transactions.read() as tx:
        found = {"paused": tx.state.paused, "jobs": [(job.name, job.state) for job in tx.all_jobs()]}
        for key, instance in all_instances(tx).items():
            instance.watch, instance.run.flow_revision = None, 0
            states = [state for state in stored_nodes.states(tx.db, key) if state != type(state)(state.name)]
            found[key] = (instance, states, needs.of(tx.db, key), history.runs_of(tx.db, instance))
        return found


def reasons(plan):
    return " ".join(refusal.reason for refusal in plan.refused)


def undo(world, *args, **options):
    done = plan_law.apply_and_check(world, Undo(*args, **options))
    world.settle()
    return done


@pytest.fixture
def home(world):
    """At 02:30, something is in each status, and the only place is taken."""
    world.settings("resource_groups: {default: {slots: 1}, side: {slots: 9}}")
    world.daily("good", "run: output n=1")
    world.daily("bad", "run: exit 1")
    world.daily("below", "depends_on: [bad]")
    world.daily("doomed", "depends_on: [{job: bad, on_failure: cancel}]")
    world.daily("asks", "confirm: true")
    world.daily("after_asks", "depends_on: [{job: asks, on_failure: cancel}]")
    world.daily(
        "stuck", "nodes: [{name: a, run: exit 1, on_failure: suspend}, {name: b, run: x, after: [a]}]"
    )
    world.daily("busy", TWO_NODES, cron="10 2 * * *")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    return world


def last(job):
    return refs(f"{job}@2026-03-02")


WRONG = [
    Stop(Targets(where="status:waiting")),
    Stop(last("asks")),
    Stop(last("stuck")),
    Succeed(last("bad")),
    Succeed(last("stuck")),
    Succeed(last("asks"), force=True),
    Rerun(last("good")),
    Rerun(last("bad"), downstream=True),
    Rerun(last("below"), force=True),
    Pause(last("busy")),
    Freeze(last("asks")),
    Retry(last("stuck")),
    Continue(last("stuck")),
    adjustments.Confirm(last("asks")),
    adjustments.Release(last("below")),
    adjustments.Release(last("doomed")),
    adjustments.SetPriority(last("busy"), 9),
    adjustments.Move(last("asks"), "side"),
    adjustments.Expedite(last("asks")),
    adjustments.Ack(last("bad")),
    adjustments.Ack(last("bad"), "2h"),
    nodes.SkipNode(last("busy"), ("b",)),
    nodes.PauseNode(last("busy"), ("b",)),
    nodes.SucceedNode(last("stuck"), ("a",)),
    job_states.PauseJobs(JobTargets(("asks",))),
    job_states.FreezeJobs(JobTargets(("asks",))),
    PauseEngine(),
    PauseEngine("side"),
]


@sqlite_only
def test_each_request_is_undone_and_redone_exactly(home):
    """The place is taken, so nothing that a request lets go can start. Dependants follow by themselves."""
    home.act(nodes.PauseNode(last("stuck"), ("b",)))
    for request in WRONG:
        before = picture(home)
        home.do(request)
        after = picture(home)
        assert after != before, request.command()
        first = undo(home)
        assert (reasons(first), picture(home)) == ("", before), request.command()
        assert home.do(Undo(first.audit_id)).applied, request.command()
        assert statuses(picture(home)) == statuses(after), request.command()
        undo(home)
        assert picture(home) == before, request.command()


def statuses(found):
    return {
        key: (value[0].status, value[0].run.number) if isinstance(key, int) else value
        for key, value in found.items()
    }


def test_a_sliced_rerun_is_withdrawn_in_slices(home):
    before = picture(home)
    with slicing.in_slices(home):
        rerun = home.act(Rerun(Targets(where="job:good,bad,doomed"), parallel=2))
        assert len(home.rows(f"audit:{rerun.audit_id}")) == 3
        assert audit_trail(home.context, most=1)[0].progress == {"waiting": 3}
        undo(home)
    assert picture(home) == before
    assert [row.entry.undone for row in audit_trail(home.context, most=2)] == [False, True]


@sqlite_only
def test_dependants_that_a_stop_canceled_come_back_without_alerts(home):
    home.settings(
        """
        resource_groups: {default: {slots: 1}, side: {slots: 9}}
        channels: {ops: {url: "json://127.0.0.1:9"}}
        alerts: [{name: all, on: [failed, recovered, success], to: [ops]}]"""
    )
    home.deploy()
    home.act(Stop(last("asks")))
    assert home.state("after_asks@last") == "canceled:upstream_failed"
    undo(home)
    assert (home.state("asks@last"), home.state("after_asks@last")) == ("waiting:confirm", "waiting:upstream")
    for request in (Succeed(last("bad")), Rerun(last("bad")), Rerun(last("good")), Retry(last("stuck"))):
        home.act(request)
        undo(home)
    assert list_alerts(home.context, 10) == []


@sqlite_only
def test_what_has_run_stays_and_becomes_stale(world):
    world.daily("a", "run: sleep 1m")
    world.daily("b", "depends_on: [a]", "run: sleep 1h")
    world.daily("c", "depends_on: [b]")
    world.daily("d", "depends_on: [c]")
    world.deploy()
    world.executor.failing.add("a")
    world.run_until("2026-03-02T03:00")
    world.act(Succeed(last("a")))
    world.run_for("2h")
    done = undo(world)
    assert [(effect.verb, effect.total) for effect in done.effects] == [("makes stale", 3)]
    assert world.statuses() == ["failed", "success", "success", "success"]
    assert len(world.rows("is:stale")) == 3
    undo(world, done.audit_id)
    assert (world.state("a@last"), world.rows("is:stale")) == ("forced_success", [])

    world.executor.failing.clear()
    world.act(Rerun(last("a"), downstream=True))
    world.run_for("10m")
    done = undo(world)
    assert "has run since" in reasons(done) and "use stop" in reasons(done)
    assert [row.instance.run.number for row in world.rows()] == [2, 2, 1, 1]
    world.run_for("2h")
    assert [row.job.name for row in world.rows("is:stale")] == ["c", "d"]

    world.act(Rerun(last("b"), downstream=True))
    world.act(job_states.FreezeJobs(JobTargets(("a",))))
    world.act(Stop(last("b")))
    assert "batchdeck rerun" in reasons(undo(world))


@sqlite_only
def test_a_withdrawn_rerun_is_stale_if_its_upstream_has_run_again(world):
    world.daily("a")
    world.daily("b", "depends_on: [a]", "confirm: true")
    world.daily("c", "depends_on: [b]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(adjustments.Confirm(last("b")))
    world.run_for("1h")
    world.act(Rerun(last("a"), downstream=True))
    assert all("stale" in change.detail for change in undo(world).changes)
    assert [row.job.name for row in world.rows("is:stale")] == ["b", "c"]


@sqlite_only
def test_undo_goes_further_back_and_stops_at_what_others_changed(home):
    home.do(AddUser(User("kim", Role.OPERATOR, [], "ssh-ed25519 AAAA")))
    before = picture(home)
    first = home.act(adjustments.SetPriority(last("asks"), 7))
    home.act(Freeze(last("asks")))
    theirs = home.do(Unfreeze(last("asks"), run=True), context=home.as_user("kim"))
    assert f"kim has changed it since, with #{theirs.audit_id} unfreeze" in reasons(undo(home))
    undo(home, theirs.audit_id)
    assert "undo that first" in reasons(undo(home, first.audit_id))
    undo(home)
    undo(home)
    assert picture(home) == before
    assert "already undone" in reasons(undo(home, first.audit_id))
    assert "user remove" in reasons(undo(home))

    home.act(Stop(last("asks")))
    shown = home.plan(Undo())
    home.act(adjustments.Ack(last("bad")))
    assert not plans.apply(home.context, shown).applied


@sqlite_only
def test_roles_and_projects(home):
    people = {"dev": (Role.DEVELOPER, []), "op": (Role.OPERATOR, []), "far": (Role.OPERATOR, ["other"])}
    for name, (role, projects) in people.items():
        home.do(AddUser(User(name, role, projects, f"ssh-ed25519 AAAA{name}x")))
    stop, pause = home.act(Stop(last("asks"))), home.act(PauseEngine())
    for name, entry, error in (("dev", stop, Forbidden), ("op", pause, Forbidden), ("far", stop, NotFound)):
        with pytest.raises(error):
            home.plan(Undo(entry.audit_id), home.as_user(name))
    refusal = audit_trail(home.context, most=1)[0].entry
    assert "changed nothing" in reasons(home.plan(Undo(refusal.id)))
    assert home.do(Undo(stop.audit_id), context=home.as_user("op")).applied
    home.do(RunTest("good", biz="-2d"), context=home.as_user("dev"))
    assert home.do(Undo(), context=home.as_user("dev")).applied
    assert home.statuses("kind:test") == ["canceled"]


@sqlite_only
def test_guarded_work_needs_force_and_no_slot_runs_twice(world):
    world.daily("pay", "rerun: never", "confirm: true")
    world.daily("load", "confirm: true")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(adjustments.Confirm(last("pay")))
    world.act(Rerun(last("pay"), force=True))
    stop = world.act(Stop(last("pay")))
    refused = undo(world)
    assert "--force" in reasons(refused) and f"undo {stop.audit_id} --force" in refused.notes[1]
    assert undo(world, force=True).applied

    stop = world.act(Stop(last("load")))
    world.act(StartBackfill(BackfillSpec("load", Period(slots="today"))))
    world.act(adjustments.Confirm(Targets(where="kind:backfill")))
    assert "has taken its slot" in reasons(undo(world, stop.audit_id))

    scheduled = world.rows("job:load kind:scheduled")[0].id
    before = picture(world)
    world.act(Succeed(refs(scheduled)))
    assert "stands for its slot again" in undo(world).changes[-1].detail
    assert picture(world) == before

    stop = world.act(Stop(refs("load@2026-03-03")))
    world.job("load", "confirm: true")
    world.deploy()
    assert "off the schedule" in reasons(undo(world, stop.audit_id))


@sqlite_only
def test_backfills_and_runs_that_have_not_started(world):
    world.daily("load", "max_active: 1", "run: sleep 1h")
    world.deploy()
    world.act(StartBackfill(BackfillSpec("load", Period(slots="-3d..-1d"), name="fill")))
    world.act(RunJob("load"))
    undo(world)
    assert world.statuses("kind:manual") == ["canceled"]
    first = undo(world)
    assert "use stop" in reasons(first)
    assert world.statuses("kind:backfill") == ["running", "canceled", "canceled"]
    undo(world, first.audit_id)
    world.act(StopBackfills(("fill",)))
    undo(world)
    world.act(Rerun(Targets(where="kind:backfill status:canceled")))
    world.run_for("5h")
    assert world.statuses("kind:backfill") == ["success"] * 3


@sqlite_only
def test_undoing_a_backfill_stop_leaves_canceled_what_its_upstream_had_canceled(world):
    world.daily("up")
    world.daily("load", "depends_on: [{job: up, on_failure: cancel}]", "confirm: true")
    world.deploy()
    world.executor.failing.add("up")
    world.run_until("2026-03-02T03:00")
    world.act(StartBackfill(BackfillSpec("load", Period(slots="2026-03-01..2026-03-02"), name="fill")))
    world.act(StopBackfills(("fill",)))
    undo(world)
    assert world.statuses("kind:backfill") == ["waiting", "canceled"]


@sqlite_only
def test_an_undo_that_lets_a_failure_stand_again_says_what_that_blocks(world):
    world.daily("up")
    world.daily("load", "depends_on: up")
    world.deploy()
    world.executor.failing.add("up")
    world.run_until("2026-03-02T03:00")
    world.act(PauseEngine())
    world.act(StartBackfill(BackfillSpec("up", Period(slots="2026-03-02"), name="fill")))
    world.act(StopBackfills(("fill",)))
    world.act(Rerun(Targets(where="kind:backfill")))
    assert [effect.verb for effect in undo(world).effects] == ["blocks"]


@sqlite_only
def test_a_member_that_an_undone_backfill_leaves_waiting_still_gets_its_turn(world):
    world.daily("load", "confirm: true")
    world.deploy()
    started = world.act(StartBackfill(BackfillSpec("load", Period(slots="-2d..-1d"))))
    first, second = (change.id for change in started.changes)
    world.act(adjustments.Confirm(refs(second)))
    undo(world, started.audit_id)
    assert world.statuses("kind:backfill") == ["canceled", "waiting"]
    plan_law.apply_and_check(world, Succeed(refs(first), force=True))
    world.run_for("1h")
    assert world.statuses("kind:backfill") == ["forced_success", "success"]


@sqlite_only
def test_a_job_goes_back_with_the_instances_that_were_made_since(world):
    world.daily("load", cron="0 * * * *")
    world.deploy()
    load = JobTargets(("load",))
    world.act(Freeze(refs("load@2026-03-02T05:00")))
    world.act(job_states.FreezeJobs(load))
    world.run_until("2026-03-02T01:30")
    undo(world)
    assert [row.instance.slot for row in world.rows("status:frozen", everything=True)] == [
        world.row("load@2026-03-02T05:00").instance.slot
    ]
    assert world.state("load@2026-03-02T01:00") == "success"

    world.do(job_states.PauseJobs(load), note="wait for Kim")
    world.run_until("2026-03-02T03:30")
    world.do(job_states.ResumeJobs(load))
    world.do(Undo())
    assert "wait for Kim" in " ".join(world.plan(job_states.ResumeJobs(load)).notes)
    world.act(job_states.StopJobs(load))
    undo(world)
    assert world.state("load@2026-03-02T03:00") == "waiting:job_paused"
    world.act(PauseEngine())
    world.act(ResumeEngine())
    undo(world)
    assert picture(world)["paused"] == ["*"]


@sqlite_only
def test_a_subjob_does_not_go_back_behind_its_parent(world):
    world.job("child", "confirm: true")
    world.daily("parent", "nodes: [{name: call, job: child}]")
    world.daily("long", TWO_NODES)
    world.daily("next", "depends_on: [long]")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    world.act(nodes.PauseNode(last("long"), ("b",)))
    assert [effect.verb for effect in undo(world, undo(world).audit_id).effects] == ["blocks"]
    undo(world)
    world.act(Stop(Targets(where="kind:subjob")))
    assert "no longer waits for it" in reasons(undo(world))
    world.act(Pause(last("long")))
    world.run_for("1h")
    world.act(Resume(last("long")))
    undo(world)
    assert (world.state("long@last"), world.nodes("long@last")["b"]) == ("paused", "running")


@sqlite_only
@sqlite_only
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("none", "all", {}),
        ("all", "none", {"misses": ["load"]}),
    ],
)
def test_the_plan_goes_by_the_catchup_that_was_deployed_since_the_stop(world, before, after, expected):
    world.job("load", f'schedule: {{cron: "0 2 * * *", catchup: {before}}}')
    world.deploy()
    world.act(Stop(refs("load@today")))
    world.job("load", f'schedule: {{cron: "0 2 * * *", catchup: {after}}}')
    world.deploy()
    world.run_until("2026-03-02T05:00")
    assert plan_law.effects_by_job(world, Undo(2)) == expected


@sqlite_only
def test_the_plan_goes_by_the_needs_that_were_deployed_since_the_stop(world):
    world.daily("broken", "run: exit 1")
    world.daily("load")
    world.deploy()
    world.act(Stop(refs("load@today")))
    world.daily("load", "depends_on: {job: broken, on_failure: cancel}")
    world.deploy()
    world.run_until("2026-03-02T05:00")
    assert plan_law.effects_by_job(world, Undo(2)) == {"cancels for their upstream": ["load"]}


def test_holds_and_deploys(world):
    world.daily("load")
    world.deploy()
    assert "deploy --revert 1" in reasons(undo(world))
    world.act(AddHold("db", "job:load", "03:00"))
    world.act(AddHold("db", None, "09:00"))
    world.act(LiftHolds(("db",)))
    details = [undo(world).changes[0].detail for _ in range(2)]
    assert "09:00" in details[0] and "03:00" in details[1]
    world.run_until("2026-03-02T02:30")
    assert world.state("load@last") == "waiting:hold"
    assert [effect.verb for effect in world.act(Undo()).effects] == ["frees"]
    assert world.state("load@last") == "success"


def test_undoing_an_ack_brings_its_reminders_back(world):
    world.settings("channels: {ops: 'json://127.0.0.1:1'}\nalerts: {name: r, to: ops, on: [failed]}")
    world.daily("load", "run: exit 1")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    with world.transactions.write() as tx:
        tx.db.execute(tables.alerts.update().values(repeat=1, due_at=tx.now + 1000))
    before = list_alerts(world.context, 1)[0].alert
    for duration in (None, "2h"):
        world.act(adjustments.Ack(last("load"), duration))
        assert list_alerts(world.context, 1)[0].alert != before
        undo(world)
        assert list_alerts(world.context, 1)[0].alert == before


def words_of(world, done):
    return next(row.action_in_words for row in audit_trail(world.context) if row.entry.id == done.audit_id)


def test_a_rerun_counts_and_stops_only_its_own_runs(world):
    world.daily("a")
    for name in "bcd":
        world.daily(name, "confirm: true")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(adjustments.Confirm(Targets(where="job:b,c,d biz:-1d")))
    world.run_for("1h")
    first = world.act(Rerun(Targets(where="status:success")))
    world.run_for("1h")
    world.act(PauseEngine())
    second = world.act(Rerun(last("a")))
    world.act(Stop(last("d")))
    assert (words_of(world, first), words_of(world, second)) == ("rerun 1/4, 1 canceled", "rerun 0/1")
    stop = world.do(Stop(Targets(where=f"audit:{first.audit_id} status:waiting")))
    assert [change.job.name for change in stop.changes] == ["b", "c"]
    assert f"has rerun it since, with #{second.audit_id}" in reasons(stop)

    assert len(undo(world, first.audit_id).changes) == 3  # one's own stops are not in the way
    undo(world, second.audit_id)
    assert world.statuses() == ["success"] * 4
    assert (words_of(world, first), words_of(world, second)) == ("rerun (partly undone)", "rerun (undone)")

    frozen = world.do(Freeze(refs("a@2026-03-03", "b@2026-03-03")), note="ask Kim")
    world.act(adjustments.SetPriority(refs("b@2026-03-03"), 9))
    undo(world, frozen.audit_id)
    assert "ask Kim" in " ".join(world.plan(Unfreeze(refs("b@2026-03-03"))).notes)


@sqlite_only
def test_guarded_work_that_was_declared_done_starts_only_with_force(world):
    world.daily("pay", "rerun: never", "confirm: true")
    world.job("child", "rerun: never")
    world.daily("parent", "confirm: true", "nodes: [{name: call, job: child}]")
    world.daily("steps", "rerun: never", TWO_NODES)
    world.deploy()
    world.run_until("2026-03-02T02:30")
    declared = [Succeed(last(job), force=True) for job in ("pay", "parent")]
    for request in (*declared, nodes.SkipNode(last("steps"), ("b",))):
        world.act(request)
        assert "`rerun: never`; --force" in reasons(undo(world)), request.command()
        assert undo(world, force=True).applied


def test_a_withdrawn_rerun_is_stale_if_a_success_above_it_was_taken_back(world):
    world.daily("a", "run: exit 1")
    world.daily("b", "depends_on: [a]")
    world.daily("c", "depends_on: [b]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    for job in "bc":
        forced = world.act(Succeed(last("a")))
        world.run_for("1h")
        if job == "c":
            world.act(Rerun(last("b"), downstream=True))
            world.run_for("1h")
        pause = world.act(PauseEngine())
        rerun = world.act(Rerun(last(job)))
        for done in (forced, rerun, pause):
            undo(world, done.audit_id)
        assert [row.job.name for row in world.rows("is:stale")] == ["b", "c"]


@sqlite_only
def test_a_plan_says_each_effect_once(world):
    world.daily("a", "confirm: true")
    world.daily("b", "depends_on: [{job: a, on_failure: cancel}]")
    world.daily("c", "depends_on: [{job: b, on_failure: cancel}]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(Stop(last("a")))
    assert {effect.verb: effect.total for effect in undo(world).effects}["lets come back"] == 2
    world.act(Succeed(last("a"), force=True))
    world.run_for("1h")
    assert [effect.total for effect in undo(world).effects if effect.verb == "makes stale"] == [2]

    world.act(job_states.PauseJobs(JobTargets(("a",))))
    world.run_for("2d")
    world.act(job_states.ResumeJobs(JobTargets(("a",)), Catchup.LATEST))
    assert "on success, releases" not in [effect.verb for effect in undo(world).effects]


@sqlite_only
def test_an_entry_that_reaches_into_other_projects_is_refused_as_such(world):
    world.daily("ours", "project: near")
    world.daily("theirs", "project: far")
    world.deploy()
    world.do(AddUser(User("op", Role.OPERATOR, ["near"], "ssh-ed25519 AAAA")))
    pause = world.act(job_states.PauseJobs(JobTargets(("ours", "theirs"))))
    with pytest.raises(Forbidden, match="also changed other projects"):
        world.plan(Undo(pause.audit_id), world.as_user("op"))


@sqlite_only
def test_a_subjob_that_comes_back_in_time_lets_its_parent_go_on(world):
    world.job("child", "confirm: true")
    world.daily("parent", "nodes: [{name: call, job: child}]")
    world.daily("next", "depends_on: [parent]")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    plans.apply(
        world.context, world.plan(Stop(Targets(where="kind:subjob")))
    )  # the engine has not looked yet
    assert [effect.verb for effect in undo(world).effects] == ["on success, releases"]


@sqlite_only
def test_what_is_no_longer_forced_is_not_said_to_be_released(world):
    world.daily("first", "run: exit 1")
    world.daily("other", "confirm: true")
    world.daily("below", "depends_on: [{job: first, on_failure: continue}, other]")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    world.act(PauseEngine())
    world.act(Rerun(last("first"), downstream=True, force=True))
    done = undo(world)
    assert any("no longer forced" in change.detail for change in done.changes)
    assert not done.effects
    assert world.state("below@last") == "waiting:engine_paused"


@pytest.fixture
def running_on_it(world):
    """`mid` runs on the forced success of `up`, and `end` waits for it."""
    world.daily("up", "run: exit 1")
    world.daily("side", "run: sleep 1m")
    world.daily("mid", "depends_on: [up, side]", "run: sleep 1h")
    world.daily("end", "depends_on: [mid]")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.act(Succeed(last("up")))
    world.run_for("10m")
    return world


def stale_jobs(world):
    return sorted(row.job.name for row in world.rows("is:stale"))


@sqlite_only
def test_the_plan_names_what_goes_on_from_a_success_that_is_taken_back(running_on_it):
    done = undo(running_on_it)
    assert [effect.verb for effect in done.effects] == ["makes stale", "leaves running"]
    assert any("can still start, and will be stale too: end@" in note for note in done.notes)


@sqlite_only
@pytest.mark.parametrize("in_slices", [False, True])
def test_a_success_that_comes_back_clears_the_marks_inherited_meanwhile(running_on_it, in_slices):
    world = running_on_it
    done = undo(world)
    world.run_for("2h")
    assert stale_jobs(world) == ["end", "mid"]
    with slicing.in_slices(world) if in_slices else nullcontext():
        again = undo(world, done.audit_id)
    assert stale_jobs(world) == []
    undo(world, again.audit_id)
    assert stale_jobs(world) == ["end", "mid"]


@sqlite_only
def test_a_success_that_comes_back_leaves_marks_that_have_another_cause(running_on_it):
    world = running_on_it
    done = undo(world)
    world.run_for("2h")
    world.act(Rerun(last("side")))
    world.run_for("10m")
    undo(world, done.audit_id)
    assert (world.state("up@last"), stale_jobs(world)) == ("forced_success", ["end", "mid"])


@sqlite_only
def test_a_later_change_that_a_person_cannot_see_is_not_left_to_them(world):
    world.daily("ours", "project: near")
    world.deploy()
    world.do(AddUser(User("op", Role.OPERATOR, ["near"], "ssh-ed25519 AAAA")))
    world.do(AddHold("mine", "job:ours", "+1h"), context=world.as_user("op"))
    world.do(AddHold("mine", None, "+5h"))
    refusal = reasons(world.plan(Undo(), world.as_user("op")))
    assert "ada has changed it since, with hold add; ask ada to undo that first" in refusal


@sqlite_only
def test_its_plan_names_what_needs_a_node_that_has_no_longer_passed(world):
    failing = "{name: a, run: exit 1, on_failure: suspend}"
    world.daily("load", f"nodes: [{failing}, {{name: b, run: sleep 9h, after: a}}]")
    world.daily("report", "depends_on: [{job: load, node: a}]")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    world.act(PauseEngine())
    world.act(nodes.SucceedNode(refs("load@2026-03-02"), ("a",)))
    assert plan_law.effects_by_job(world, Undo()) == {"blocks": ["report"]}


@sqlite_only
def test_a_failed_member_that_stands_again_blocks_no_dates_anew(world):
    world.daily("load", "run: exit 1")
    world.deploy()
    world.run_until("2026-03-03T03:00")
    slot = world.row("load@2026-03-02").id
    world.act(StartBackfill(BackfillSpec("load", Period(slots="-1d..today"))))
    world.run_for("1h")
    world.act(PauseEngine())
    world.act(Rerun(refs(slot)))
    assert plan_law.effects_by_job(world, Undo()) == {}


@sqlite_only
def test_a_member_gets_the_turn_that_came_while_its_withdrawn_rerun_waited(world):
    world.daily("load", "confirm: true")
    world.deploy()
    started = world.act(StartBackfill(BackfillSpec("load", Period(slots="-2d..-1d"))))
    first, second = (change.id for change in started.changes)
    rerun = world.act(Rerun(refs(second), force=True))
    world.act(Succeed(refs(first), force=True))
    undo(world, rerun.audit_id)
    assert world.state(str(second)) == "waiting:confirm"


@sqlite_only
def test_bringing_back_a_resume_misses_only_what_its_catchup_did(world):
    world.job("load", "schedule: {cron: '0 2 * * *', catchup: none}", "run: sleep 1h")
    world.deploy()
    load = JobTargets(("load",))
    world.act(job_states.PauseJobs(load))
    world.run_until("2026-03-03T12:00")
    world.act(PauseEngine())
    world.act(job_states.ResumeJobs(load, catchup=Catchup.LATEST))
    undone = undo(world)
    assert not undo(world, undone.audit_id).effects
    assert world.statuses("job:load")[:2] == ["canceled", "waiting"]
