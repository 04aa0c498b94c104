"""Holds: what they keep back, what they spare, and how they end."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import Forbidden, InvalidInput
from batchdeck.model.people import Role
from batchdeck.model.times import Period
from batchdeck.operations import plans
from batchdeck.operations.changes.adjustments import Ack, Move
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.holds import AddHold, LiftHolds
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.tasks import AddTask
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import why
from batchdeck.operations.queries.baselines import baselines
from batchdeck.operations.queries.engine import is_idle, pulse
from batchdeck.operations.queries.holds import list_holds, long_hold_on
from batchdeck.operations.queries.triage import triage
from support.paging import run_and_deliver, tell
from support.plan_law import effects_by_job
from support.servers import webhook
from support.world import at, refs

TWO_STEPS = "nodes: [{name: a, run: sleep 10m}, {name: b, run: work, after: [a]}]"


def lift(*names):
    return LiftHolds(names)


def test_a_hold_keeps_back_every_kind_of_work_and_frees_only_that(world):
    reads = "nodes: [{name: a, run: work, inputs: [crm.users]}]"
    world.daily("crm", reads)
    world.daily("paused", reads)
    world.daily("shop")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    world.executor.started.clear()
    world.act(PauseJobs(JobTargets(("paused",))))
    plan = world.act(AddHold("upgrade", "reads:crm", "lifted"))
    assert "Matches 2 jobs: crm, paused." in plan.notes

    rerun = world.act(Rerun(refs("crm@2026-03-02")))
    assert "leaves on hold" in [effect.verb for effect in rerun.effects]
    manual_id = world.act(RunJob("crm")).changes[0].id
    world.act(RunTest("crm", biz="-3d"))
    backfill = world.act(StartBackfill(BackfillSpec("crm", Period(slots="-5d..-4d"))))
    [held] = [effect for effect in backfill.effects if effect.verb == "leaves on hold"]
    assert held.text == "Leaves on hold 2 instances: crm@2026-02-25T02:00, crm@2026-02-26T02:00"
    world.daily("later", reads)
    world.deploy()
    world.run_until("2026-03-03T03:00")

    assert world.ran() == ["shop"]
    assert world.state("later@2026-03-03") == "waiting:hold"
    assert world.row(manual_id).why == "on hold: upgrade until it is lifted"
    assert why.why(world.context, manual_id).causes[0].commands[0].startswith("batchdeck hold lift upgrade")
    assert long_hold_on(world.context, manual_id).name == "upgrade"
    assert is_idle(world.context)
    assert [hold["name"] for hold in pulse(world.context).to_json()["holds"]] == ["upgrade"]
    assert [row.held for row in list_holds(world.context)] == [8]

    world.act(lift("upgrade"))
    assert sorted(world.ran()) == [*["crm"] * 6, "later", "shop"]
    assert world.state("paused@2026-03-03") == "waiting:job_paused"
    assert [row.state for row in list_holds(world.context, ended_too=True)] == ["lifted"]


def test_a_run_under_way_starts_no_later_node_and_no_retry(world):
    world.daily("steps", "tags: [db]", TWO_STEPS)
    world.daily("flaky", "tags: [db]", "retries: 1", "retry_delay: 10m", "run: exit 1")
    world.deploy()
    world.run_until("2026-03-03T02:05")
    world.executor.started.clear()
    plan = world.act(AddHold("db", "tag:db", "06:00"))
    assert [effect.text for effect in plan.effects] == [
        "Leaves running 1 instance: steps@2026-03-03T02:00",
        "Also holds 1 instance: flaky@2026-03-03T02:00",
    ]

    world.run_until("2026-03-03T05:59")
    assert world.ran() == []
    assert world.statuses("waiting:hold") == ["running", "running"]
    assert world.row("steps@2026-03-03").why == "on hold: db until today 06:00"
    assert world.rows("is:problem time:today") == []

    world.run_until("2026-03-03T06:00")
    assert sorted(world.ran("{0.job}.{0.node}")) == ["flaky.main", "steps.b"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("where", ["job:often", "job:child"])
def test_a_run_that_was_held_is_no_problem_unless_it_then_hangs(world, where):
    world.job("child", "run: sleep 1h")
    nodes = "nodes: [{name: a, run: sleep 2m}, {name: b, job: child, after: [a]}]"
    world.daily("often", nodes, cron="*/10 * * * *")
    world.deploy()
    world.run_until("2026-03-02T00:11")
    world.act(AddHold("db", where, "01:00"))
    for moment in ("00:59", "01:00:30"):
        world.run_until(f"2026-03-02T{moment}")
        assert world.rows("is:problem") == []
    world.run_until("2026-03-02T01:30")
    assert world.statuses("is:problem job:often") == ["running"]


@pytest.mark.sqlite_only
def test_a_parent_outwaits_its_held_subjob(world):
    world.job("child")
    world.daily("parent", "nodes: [{name: call, job: child, timeout: 10m}]")
    world.deploy()
    world.act(AddHold("child", "job:child", "04:00"))
    world.run_until("2026-03-02T03:59")
    assert (world.state("parent@last"), world.ran()) == ("running", [])
    assert long_hold_on(world.context, world.row("parent@last").id) is None  # it ends within a minute
    world.run_until("2026-03-02T04:00")
    assert world.state("parent@last") == "success"


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("catchup", "has_engine"), [("none", True), ("none", False), ("latest", False)])
def test_no_slot_is_missed_or_skipped(world, catchup, has_engine):
    schedule = f'schedule: {{cron: "*/10 * * * *", catchup: {catchup}}}'
    world.job("often", schedule, "overlap: skip", "run: sleep 6m")
    world.deploy()
    world.run_until("2026-03-02T00:08")
    world.act(AddHold("pause", "often", "+1h"))
    if not has_engine:
        world.sleep_until("2026-03-02T01:09")
    world.run_until("2026-03-02T03:08")
    assert set(world.statuses()) == {"success"}
    assert world.ran("{0.slot}") == sorted(world.ran("{0.slot}"))


@pytest.mark.sqlite_only
def test_a_job_that_is_slower_than_its_schedule_skips_again_afterwards(world):
    world.daily("slow", "overlap: skip", "run: sleep 25m", cron="*/10 * * * *")
    world.deploy()
    world.act(AddHold("pause", "slow", "00:35"))
    world.run_until("2026-03-02T05:00")
    assert set(world.statuses("time:..2026-03-02T00:35")) == {"success"}
    assert len(world.rows("status:waiting")) == 1


@pytest.mark.sqlite_only
def test_no_slot_is_skipped_downstream_of_held_work(world):
    world.daily("top", cron="*/10 * * * *")
    world.daily("middle", "depends_on: top", cron="*/10 * * * *")
    world.daily("bottom", "depends_on: middle", "overlap: skip", "run: sleep 3m", cron="*/10 * * * *")
    world.deploy()
    world.act(AddHold("db", "job:top", "00:55"))
    world.run_until("2026-03-02T01:35")
    assert set(world.statuses()) == {"success"}


@pytest.mark.sqlite_only
def test_a_held_backfill_makes_no_live_slot_skipped(world):
    world.daily("often", "overlap: skip", TWO_STEPS.replace("10m", "2m"), cron="*/10 * * * *")
    world.deploy()
    world.run_until("2026-03-02T00:05")
    world.act(StartBackfill(BackfillSpec("often", Period(slots="2026-03-01T12:00"))))
    world.act(AddHold("repairs", "kind:backfill", "+1h"))
    world.run_until("2026-03-02T02:05")
    assert set(world.statuses()) == {"success"}


@pytest.mark.sqlite_only
@pytest.mark.parametrize("has_engine", [True, False])
def test_a_wait_gets_its_whole_time_after_the_hold(world, has_engine):
    world.daily("load", "wait_for: {path: /in/a.csv, timeout: 1h}")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    world.do(AddHold("disk", "job:load", "04:00"))
    if not has_engine:
        world.sleep_until("2026-03-02T04:10")
    world.run_until("2026-03-02T04:59")
    assert world.state("load@last") == "waiting:file"
    world.run_until("2026-03-02T05:01")
    assert world.state("load@last") == "failed:file_timeout"


def test_holds_overlap_begin_later_and_are_extended(world):
    world.daily("first")
    world.daily("below", "depends_on: first")
    world.daily("other")
    world.deploy()
    world.act(AddHold("one", "downstream-of:first", "+2h", start="01:00"))
    world.act(AddHold("two", "!job:first biz:yesterday", "lifted"))
    world.run_until("2026-03-02T02:30")
    assert world.ran() == ["first"]

    assert world.act(lift("two")).notes == ["The hold one goes on holding 1 instance."]
    assert world.ran() == ["first", "other"]
    assert world.plan(AddHold("one", "job:other", "05:00")).refused
    extension = world.act(AddHold("one", None, "05:00"))
    assert extension.changes[0].detail == "until today 05:00; it was until today 03:00"
    world.run_until("2026-03-02T04:59")
    assert world.state("below@last") == "waiting:hold"
    world.sleep_until("2026-03-02T05:00")
    assert list_holds(world.context) == []
    world.settle()
    assert world.state("below@last") == "success"


@pytest.mark.sqlite_only
def test_a_hold_follows_a_rename_and_lets_go_of_what_no_longer_matches(world):
    world.settings("resource_groups: {default: {slots: 4}, side: {slots: 1}}")
    world.daily("old")
    world.daily("tagged", "tags: [db]", "run: one")
    world.daily("moved", "resource_group: side", "run: two")
    world.deploy()
    for name, where in {"a": "job:old", "b": "tag:db", "c": "group:side"}.items():
        world.act(AddHold(name, where, "lifted"))
    world.run_until("2026-03-02T03:00")
    (world.home.root / "jobs" / "old.yaml").unlink()
    world.daily("new", "renamed_from: old")
    world.daily("tagged", "run: one")
    world.deploy()
    world.act(Move(refs("moved@last"), "default"))
    assert sorted(world.ran()) == ["moved", "tagged"]
    assert list_holds(world.context)[0].filter == "job:new"


@pytest.mark.sqlite_only
def test_a_hold_stays_on_the_name_that_a_removed_job_leaves_to_another(world):
    world.daily("x", "run: one")
    world.daily("k", "run: two")
    world.deploy()
    world.act(AddHold("h", "job:x", "lifted"))
    world.act(AddTask("weekly", BackfillSpec("x", last=7), None))
    (world.home.root / "jobs" / "x.yaml").unlink()
    world.deploy()
    (world.home.root / "jobs" / "k.yaml").unlink()
    world.daily("x", "renamed_from: k", "run: two")
    notes = world.deploy().notes
    assert "The hold h now also matches 1 job: x." in notes
    assert "Stays with x.removed, and will not run the job that is now x: task weekly." in notes
    world.run_until("2026-03-02T03:00")
    assert (list_holds(world.context)[0].filter, world.ran()) == ("job:x", [])

    done = world.do(Deploy.rollback(world.context))
    assert "The hold h no longer matches 1 job: k." in done.notes
    assert [effect.ids for effect in done.effects if effect.verb == "frees"] == [[world.row("k@last").id]]
    world.run_for("1h")
    assert (list_holds(world.context)[0].filter, world.ran()) == ("job:x", ["k"])


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("where", "said"), [("old", []), ("job:new", ["The hold h now also matches 1 job: new."])]
)
def test_the_plan_of_a_rename_reads_a_hold_as_it_will_be(world, where, said):
    world.daily("old")
    world.deploy()
    world.act(AddHold("h", where, "lifted"))
    (world.home.root / "jobs" / "old.yaml").unlink()
    world.daily("new", "renamed_from: old")
    assert [note for note in world.deploy().notes if note.startswith("The hold")] == said
    world.run_until("2026-03-02T03:00")
    assert world.ran() == []


@pytest.mark.sqlite_only
def test_the_plan_names_the_baselines_that_it_breaks(world):
    world.settings('baselines: [{name: finance, jobs: [report], by: "07:00", margin: 30m}]')
    world.daily("load", "run: sleep 1h")
    world.daily("report", "depends_on: load", "run: sleep 1h")
    world.deploy()
    world.run_until("2026-03-03T00:00")

    def warnings(until):
        return [note for note in world.plan(AddHold("db", "job:load", until)).notes if "baseline" in note]

    assert warnings("04:00") == []
    assert warnings("04:45")[0].startswith("Endangers the baseline finance")
    assert warnings("06:00") == [
        "Breaks the baseline finance, due today 07:00: it would finish today 08:00 at the earliest."
    ]
    assert warnings("lifted") == [
        "Breaks the baseline finance, due today 07:00, unless it is lifted in time."
    ]
    world.act(AddHold("db", "job:load", "06:00"))
    [row] = baselines(world.context)
    assert (row.state, row.predicted_at) == ("at_risk", at("2026-03-03T08:00"))
    assert row.reason == "delayed by the hold db"


@pytest.mark.sqlite_only
def test_times_and_filters_are_checked(world):
    world.home.settings_file.write_text("timezone: Asia/Tokyo")  # where it is 09:00
    world.daily("load")
    world.deploy()

    def period(until, start=None):
        return world.plan(AddHold("db", "load", until, start)).changes[0].detail

    assert period("06:00") == "until tomorrow 06:00"
    assert period("10:00") == "until today 10:00"
    assert period("10:00", start="22:00") == "from today 22:00 until tomorrow 10:00"
    assert period("+1d") == "until tomorrow 09:00"
    assert world.plan(AddHold("db", "job:laod", "+1h")).notes[0].startswith("No job matches")
    assert world.plan(lift("db")).refused[0].unknown
    for request, words in (
        (AddHold("db", "status:failed", "+1h"), 'cannot go by "status:"'),
        (AddHold("db", " ", "+1h"), "Say what to hold"),
        (AddHold("db", "load", "yesterday"), "give a time after today 09:00"),
        (AddHold("db", "load", "soon"), "is not a time"),
        (AddHold("a/b", "load", "+1h"), "not a name for a hold"),
    ):
        with pytest.raises(InvalidInput, match=words):
            world.plan(request)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("until", ["+2h", "lifted", "08:00"])
def test_a_start_that_passes_after_the_plan_does_not_slip_to_tomorrow(world, until):
    world.daily("load")
    world.deploy()
    world.run_until("2026-03-02T05:58")
    shown = world.plan(AddHold("db", "load", until, start="06:00"))
    world.run_until("2026-03-02T06:01")
    done = plans.apply(world.context, shown)
    assert done.refused and not list_holds(world.context)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("start", [None, "+1h", "06:00"])
def test_a_plan_of_a_hold_still_applies_a_minute_later(world, start):
    world.daily("load")
    world.deploy()
    shown = world.plan(AddHold("db", "load", "+2h", start))
    world.run_for("1m")
    assert plans.apply(world.context, shown).applied


def test_an_acknowledgement_for_a_time_runs_out(world):
    world.daily("load", "run: exit 1")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert world.act(Ack(refs("load@last"), "2h")).changes[0].detail == "marked as seen until today 05:00"
    world.sleep_until("2026-03-02T04:59")
    assert triage(world.context) == []
    world.sleep_until("2026-03-02T05:00")
    assert len(triage(world.context)) == 1
    world.act(Ack(refs("load@last")))
    world.sleep_until("2026-03-02T23:00")
    assert triage(world.context) == []


@pytest.mark.sqlite_only
def test_a_person_holds_and_lifts_only_within_their_projects(world):
    world.daily("sales", "project: sales", "tags: [db]")
    world.daily("bank", "project: bank", "tags: [db]")
    world.deploy()
    world.do(AddUser(User("kim", Role.OPERATOR, ["sales"], "ssh-ed25519 AAAA")))
    world.do(AddUser(User("lee", Role.VIEWER, [], "ssh-ed25519 BBBB")))
    kim = world.as_user("kim")
    world.do(AddHold("kims", "tag:db", "lifted"), note="new disks", context=kim)
    world.run_until("2026-03-02T03:00")
    assert world.ran() == ["bank"]

    world.act(AddHold("secret", "job:bank", "lifted"))
    world.act(AddHold("wide", "job:bank,sales", "lifted"))
    seen = [(row.hold.name, row.filter, row.held, row.note) for row in list_holds(kim)]
    assert seen == [("kims", "tag:db", 1, "new disks"), ("wide", None, 1, None)]
    plan = world.plan(lift("kims", "wide", "secret"), kim)
    assert [(refusal.name, refusal.unknown) for refusal in plan.refused] == [
        ("wide", False),
        ("secret", True),
    ]
    assert world.plan(AddHold("wide", None, "+1m"), kim).refused
    with pytest.raises(Forbidden):
        world.plan(lift("kims"), world.as_user("lee"))


@pytest.mark.sqlite_only
def test_each_end_is_alerted_once_ten_minutes_before(world):
    world.daily("load")
    with webhook() as hook:
        tell(world, hook.url)
        world.act(AddHold("db", "load", "00:30"))
        run_and_deliver(world, 19 * 60, step=60)
        assert hook.messages == []
        run_and_deliver(world, 5 * 60, step=60)
        world.act(AddHold("db", None, "00:45"))
        run_and_deliver(world, 25 * 60, step=60)
    assert [message["title"] for message in hook.messages] == [
        "The hold db ends at 2026-03-02 00:30 UTC",
        "The hold db ends at 2026-03-02 00:45 UTC",
    ]
    assert "batchdeck hold add db --until +1h" in hook.messages[0]["message"]


@pytest.mark.sqlite_only
def test_reminders_come_back_after_an_acknowledgement_for_a_time(world):
    world.daily("load", "run: exit 1")
    with webhook() as hook:
        tell(world, hook.url, "on: failed, repeat: {times: 1, every: 5m}")
        world.run_until("2026-03-02T02:00")
        run_and_deliver(world, 60, step=30)
        world.act(Ack(refs("load@last"), "20m"))
        run_and_deliver(world, 18 * 60, step=120)
        assert len(hook.messages) == 1
        run_and_deliver(world, 4 * 60, step=120)
    assert hook.messages[1]["title"].endswith("(reminder 1)")


@pytest.mark.sqlite_only
def test_the_plan_says_what_its_filter_leaves_out(world):
    world.settings("connections: {crm: 'sqlite:///crm.db'}")
    world.job("query", "nodes: [{name: a, sql: {connection: crm, query: select * from users}}]")
    world.job("purge", "nodes: [{name: a, sql: {connection: crm, query: delete from leads}}]")
    world.job("shell", "nodes: [{name: a, run: work, inputs: [crm.users]}]")
    world.deploy()

    def notes(where):
        return " ".join(world.plan(AddHold("crm", where, "+1h")).notes)

    assert "Matches 2 jobs: query, shell." in notes("reads:crm")
    assert "connection: purge. To hold all, use the filter `uses:crm`." in notes("reads:crm")
    assert "connection: shell." in notes("connection:crm")
    assert "connection: query." in notes("reads:public.users")
    assert "Leaves out" not in notes("uses:crm")
    assert "No job matches job:shel." in notes("job:query,shel")
    assert "No job matches job:shel." in notes("uses:crm !job:shel")


def test_a_deploy_says_what_leaves_and_enters_a_hold_and_a_started_run_stays(world):
    world.daily("started", "tags: [db]", TWO_STEPS)
    world.daily("queued", "tags: [db]", "run: one", cron="6 2 * * *")
    world.daily("entering", "confirm: true", "run: two")
    world.deploy()
    world.run_until("2026-03-02T02:05")
    world.act(AddHold("db", "tag:db", "lifted"))
    world.run_until("2026-03-02T02:07")
    world.executor.started.clear()
    world.daily("started", TWO_STEPS)
    world.daily("queued", "run: one", cron="6 2 * * *")
    world.daily("entering", "tags: [db]", "run: two")
    plan = world.act(Deploy.of_files(world.context))
    assert [effect.text for effect in plan.effects] == [
        "Frees 1 instance: queued@2026-03-02T02:06",
        "Puts on hold 1 instance: entering@2026-03-02T02:00",
        "Lets start 1 instance: queued@2026-03-02T02:06",
    ]
    assert plan.notes[:3] == [
        "The hold db no longer matches 2 jobs: queued, started.",
        "It goes on holding what has already started: started@2026-03-02T02:00.",
        "The hold db now also matches 1 job: entering.",
    ]
    world.daily("another")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    assert world.ran() == ["queued"]
    assert list_holds(world.context)[0].held == 2
    world.act(lift("db"))
    assert world.state("started@last") == "success"


@pytest.mark.sqlite_only
def test_a_deploy_that_drops_a_link_frees_the_jobs_below_it(world):
    world.daily("top")
    world.daily("middle", "depends_on: top")
    world.job("helper")
    world.daily("bottom", "depends_on: middle", "nodes: [{name: a, job: helper}]")
    world.deploy()
    world.act(AddHold("db", "downstream-of:top kind:manual", "lifted"))
    manual_id = world.act(RunJob("helper")).changes[0].id
    world.daily("middle")
    plan = world.act(Deploy.of_files(world.context))
    ids = {effect.verb: effect.ids for effect in plan.effects}
    assert ids["frees"] == ids["lets start"] == [manual_id]
    assert world.ran() == ["helper"]


@pytest.mark.sqlite_only
def test_a_wait_outlasts_a_hold_on_the_writer_of_its_file(world):
    writes = "nodes: [{name: a, run: work, outputs: ['./out/${dt}.csv']}]"
    world.daily("writer", "params: {dt: $bizdate}", writes)
    world.daily("reader", "wait_for: {path: 'out/${yyyymmdd}.csv', timeout: 1h}")
    world.daily("stranger", "wait_for: {path: in/a.csv, timeout: 1h}")
    world.deploy()
    world.act(AddHold("disk", "job:writer", "04:30"))
    world.run_until("2026-03-02T05:29")
    assert (world.state("reader@last"), world.state("stranger@last")) == (
        "waiting:file",
        "failed:file_timeout",
    )
    world.run_until("2026-03-02T05:31")
    assert world.state("reader@last") == "failed:file_timeout"


@pytest.mark.sqlite_only
def test_a_deploys_plan_knows_which_slots_an_ended_hold_spares(world):
    world.daily("x", "workflow: south", "overlap: skip", "confirm: true", "run: sleep 1h")
    world.daily("other", "workflow: north")
    world.deploy()
    world.run_until("2026-03-04T03:00")
    world.act(AddHold("north", "workflow:north", "+10m"))
    world.run_for("1h")
    world.daily("x", "workflow: north", "overlap: skip", "run: sleep 1h")
    assert "skips" not in effects_by_job(world, Deploy.of_files(world.context, None))
    world.settle()
    assert world.statuses("job:x")[:3] == ["running", "waiting", "waiting"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(("old", "new", "skipped"), [("free", "held", []), ("held", "free", ["x"])])
def test_a_deploys_plan_spares_slots_by_their_new_upstream(world, old, new, skipped):
    world.daily("free")
    world.daily("held")
    world.daily("x", f"depends_on: [{old}]", "overlap: skip", "confirm: true", "run: sleep 1h")
    world.deploy()
    world.act(AddHold("up", "job:held", "2026-03-04T02:30"))
    world.run_until("2026-03-04T05:00")
    world.daily("x", f"depends_on: [{new}]", "overlap: skip", "run: sleep 1h")
    assert effects_by_job(world, Deploy.of_files(world.context, None)).get("skips", []) == skipped
    world.settle()
    assert world.statuses("job:x").count("canceled") == len(skipped)
