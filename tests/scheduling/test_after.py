"""When an `after` trigger fires, what its instance reads, and how its links show."""

import pytest
from sqlalchemy import event

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import HOUR, Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs, StartJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob, RunTest
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.reverts import RevertDeploy
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import trees
from batchdeck.operations.queries.jobs import job_rows
from batchdeck.operations.queries.why import why
from batchdeck.scheduling import cleanup
from batchdeck.scheduling.sources import sources_of
from batchdeck.store import need_edges, needs
from support.world import refs

FIRES = "This fires the trigger of x."
FIRES_ON_SUCCESS = "On success, this fires the trigger of x."
X = JobTargets(("x",))
sqlite_only = pytest.mark.sqlite_only


@pytest.fixture
def home(world):
    """`x` follows `orders`, which runs at 02:00, and `rates`, which runs when asked."""
    world.daily("orders", "run: sleep 1m; output n=7")
    world.job("rates", "run: sleep 1m; output eur=2")
    world.job("x", "trigger: {after: [orders, rates]}", "run: echo $OUT_orders_main_n")
    world.deploy()
    return world


def run(world, job, **options):
    world.act(RunJob(job, **options))
    world.run_for("2m")


def fired(world, job="x"):
    return [row.instance for row in world.rows(f"job:{job} kind:triggered", everything=True)]


def waits_for(world):
    return job_rows(world.context, ["x"], explain=True)[0].trigger.waits_for


def test_it_fires_once_for_each_round_of_new_successes(home):
    home.run_until("2026-03-02T03:00")
    assert waits_for(home) == "a new success of rates (none yet); orders has a new success"
    assert FIRES_ON_SUCCESS in home.plan(RunJob("rates")).notes
    run(home, "rates")
    run(home, "rates")
    assert len(fired(home)) == 1
    assert waits_for(home) == "a new success of orders (none since 2026-03-02 03:01); rates has a new success"
    home.restart()
    home.run_until("2026-03-04T03:00")
    assert [str(instance.biz_date) for instance in fired(home)] == ["2026-03-01", "2026-03-02"]
    given = next(process for process in home.executor.started if process.job == "x").launch
    assert "OUT_orders_main_n" in repr(given) and "OUT_rates_main_eur" in repr(given)


@sqlite_only
def test_a_newer_failure_holds_it_until_that_instance_is_repaired(home):

    home.executor.failing |= {"orders@2026-03-02", "orders@2026-03-04"}
    home.run_until("2026-03-04T03:00")
    run(home, "rates")
    assert "held: orders@2026-03-04" in waits_for(home)
    assert "holds the trigger of x" in why(home.context, "orders@2026-03-04").headline
    assert "trigger" not in why(home.context, "orders@2026-03-02").headline
    home.executor.failing.clear()
    assert FIRES_ON_SUCCESS not in home.act(Rerun(refs("orders@2026-03-02"))).notes
    home.act(RunTest("orders", biz="2026-03-03"))
    home.run_for("5m")
    run(home, "orders", biz="2026-02-20")
    forced = home.act(Succeed(refs("orders@2026-03-04")))
    assert "This holds the trigger of x until there is a real success." in forced.notes
    assert not fired(home)
    assert FIRES_ON_SUCCESS in home.act(Rerun(refs("orders@2026-03-04"))).notes
    home.run_for("5m")
    assert len(fired(home)) == 1


def held_by_a_waiting_run(world):
    world.run_until("2026-03-02T03:00")
    world.act(RunJob("rates"))
    world.job("orders", 'schedule: "0 2 * * *"', "confirm: true")
    world.deploy()
    asked = world.act(RunJob("orders"))
    world.run_for("5m")
    assert not fired(world)
    return asked


@sqlite_only
@pytest.mark.parametrize("way", ["stop", "undo", "deploy"])
def test_it_fires_in_the_commit_that_takes_its_holder_away(home, way):
    asked = held_by_a_waiting_run(home)
    if way == "deploy":
        home.job("x", "trigger: {after: rates}")
        done = home.deploy()
    elif way == "undo":
        done = home.do(Undo(asked.audit_id))
    else:
        done = home.do(Stop(refs(str(asked.changes[0].id))))
    assert FIRES in done.notes
    assert len(fired(home)) == 1


@sqlite_only
def test_undoing_the_request_that_fired_it_leaves_its_instance(home):
    asked = held_by_a_waiting_run(home)
    stopped = home.do(Stop(refs(str(asked.changes[0].id))))
    home.act(Undo(stopped.audit_id))
    assert [instance.status for instance in fired(home)] == ["success"]


@sqlite_only
def test_a_stopped_job_fires_once_it_is_started(home):
    home.act(StopJobs(X))
    run(home, "rates")
    home.run_until("2026-03-03T03:00")
    assert not fired(home)
    assert FIRES in home.do(StartJobs(X)).notes
    assert len(fired(home)) == 1


@sqlite_only
def test_successes_from_before_the_deploy_do_not_count(home):
    home.run_until("2026-03-02T03:00")
    home.act(RunJob("rates"))
    home.job("y", "trigger: {after: orders}")
    home.job("z", "trigger: {after: rates}")
    home.deploy()
    home.act(Rerun(refs("orders@2026-03-02")))
    home.run_for("5m")
    assert (len(fired(home, "y")), len(fired(home, "z"))) == (0, 1)


@sqlite_only
def test_the_next_slot_counts_once_if_it_is_run_early(home):
    run(home, "rates")
    assert FIRES_ON_SUCCESS in home.act(Rerun(refs("orders@2026-03-02"), force=True)).notes
    home.run_for("5m")
    assert len(fired(home)) == 1
    run(home, "rates")
    home.run_until("2026-03-02T03:00")
    assert len(fired(home)) == 1


@sqlite_only
def test_a_subjob_counts_unless_it_serves_a_backfill_or_a_test(home):
    home.daily("caller", "nodes: [{name: call, job: rates}]", cron="0 1 * * *")
    home.job("x", "trigger: {after: rates}")
    home.deploy()
    home.act(StartBackfill(BackfillSpec("caller", Period(biz="2026-02-28"))))
    home.act(RunTest("caller", biz="2026-02-28"))
    home.run_for("10m")
    assert home.ran() == ["rates", "rates"]
    home.run_until("2026-03-02T01:30")
    assert len(fired(home)) == 1


def test_asking_a_source_takes_no_more_statements_after_a_long_backfill_of_its_parent(home):
    home.job("step")
    home.daily("caller", "nodes: [{name: call, job: step}]", cron="0 1 * * *")
    home.job("x", "trigger: {after: step}")
    home.deploy()
    home.run_until("2026-03-02T01:30")

    def statements_after_backfill(dates):
        home.act(StartBackfill(BackfillSpec("caller", Period(biz=dates))))
        statements = []
        with home.transactions.read() as tx:
            sources_of(tx, tx.job("x"))  # fills the caches
            event.listen(tx.db, "before_cursor_execute", lambda *call: statements.append(call))
            sources_of(tx, tx.job("x"))
            return len(statements)

    assert statements_after_backfill("2026-02-01") == statements_after_backfill("2026-02-02..2026-02-06")
    assert home.ran().count("step") == 7
    assert len(fired(home)) == 1


@sqlite_only
def test_a_due_slot_holds_it_before_an_engine_has_made_its_instance(home):
    home.daily("orders", cron="0 2 * * 1")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    home.act(RunJob("rates"))
    home.sleep_until("2026-03-09T03:00")
    home.settle()
    [made] = fired(home)
    assert home.row("orders@2026-03-09").id in made.triggered_by["after"]


@sqlite_only
def test_a_revert_that_would_close_a_circle_is_refused(home):
    home.job("x", "")
    home.deploy()
    home.job("rates", "trigger: {after: x}")
    home.deploy()
    [refusal] = home.plan(RevertDeploy.of(home.context, 2)).refused
    assert "rates -> x -> rates" in refusal.reason


@sqlite_only
def test_missed_slots_hold_nothing(home):
    home.job("orders", "schedule: {cron: '0 2 * * *', catchup: none}")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    home.sleep_until("2026-03-03T12:00")
    run(home, "rates")
    assert home.state("orders@2026-03-03") == "canceled:missed"
    assert len(fired(home)) == 1


@sqlite_only
def test_a_clock_that_steps_back_loses_and_doubles_nothing(home):
    home.job("x", "trigger: {after: rates}")
    home.job("y", "trigger: {after: x}")
    home.deploy()
    for _ in range(3):
        run(home, "rates")
        home.now -= 5 * HOUR
    assert (len(fired(home)), len(fired(home, "y"))) == (3, 3)


@sqlite_only
def test_a_flood_only_puts_it_off(home, monkeypatch):
    monkeypatch.setattr("batchdeck.scheduling.triggers.MOST_WAITING", 1)
    home.job("x", "trigger: {after: rates}")
    home.deploy()
    home.act(PauseJobs(X))
    run(home, "rates")
    run(home, "rates")
    assert waits_for(home) == "room among its waiting instances"
    home.act(ResumeJobs(X))
    assert [instance.status for instance in fired(home)] == ["success", "success"]


def test_a_source_that_is_made_again_makes_it_stale_and_reruns_follow_the_links(home):
    home.job("y", "trigger: {after: x}")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    run(home, "rates")
    [x], [y] = fired(home), fired(home, "y")
    rates = str(home.row("rates@last").id)
    done = home.act(Rerun(refs(rates)))
    assert [effect.ids for effect in done.effects if effect.verb == "makes stale"] == [[x.id, y.id]]
    home.run_for("5m")
    assert [instance.run.stale for instance in (*fired(home), *fired(home, "y"))] == [True, True]
    for request in (Rerun(refs(rates), downstream=True), Rerun(refs(str(y.id)), upstream=True)):
        home.executor.started.clear()
        home.act(request)
        assert home.state(x.id) == "waiting:upstream"
        assert "rates" in {cause.row.job.name for cause in why(home.context, y.id).causes}
        home.run_for("5m")
        assert home.ran()[-2:] == ["x", "y"]
        assert [instance.run.stale for instance in (*fired(home), *fired(home, "y"))] == [False, False]


def test_a_backfill_fires_nothing_but_makes_its_readers_stale(home):
    home.job("x", "trigger: {after: orders}")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    home.act(StartBackfill(BackfillSpec("orders", Period(biz="2026-03-01"))))
    home.run_for("5m")
    assert [instance.run.stale for instance in fired(home)] == [True]


def test_retention_keeps_what_a_waiting_instance_will_read(home):
    home.settings("retention: {instances: 1d}")
    home.act(PauseJobs(X))
    home.deploy()
    run(home, "rates")
    home.run_until("2026-03-16T03:00")
    cleanup.clean_up(home.transactions, lambda *_: False)
    slots = [row.instance.slot_date.day for row in home.rows("job:orders status:success", everything=True)]
    assert slots[:2] == [2, 7]


@sqlite_only
def test_finding_what_a_success_fired_does_not_read_the_later_firings_of_its_day(home):
    home.job("x", "trigger: {after: rates}")
    home.deploy()

    def steps_after(firings):
        for _ in range(firings):
            run(home, "rates")
        [first_source] = min(fired(home), key=lambda instance: instance.id).triggered_by["after"]
        steps = []
        with home.transactions.read() as tx:
            need_edges.edges(tx.db, [first_source], downstream=True)  # fills the caches
            sqlite = tx.db.connection.driver_connection
            sqlite.set_progress_handler(lambda: steps.append(1), 1)
            assert len(need_edges.edges(tx.db, [first_source], downstream=True)) == 1
            sqlite.set_progress_handler(None, 1)
        return len(steps)

    assert steps_after(2) == steps_after(5)


@sqlite_only
def test_finding_what_an_instance_read_does_not_read_the_others_of_that_moment(world):
    world.job("rates", "run: echo")
    world.job("x", "trigger: {after: rates}", "run: echo")
    world.deploy()

    def steps_after(firings):
        for _ in range(firings):
            world.act(RunJob("rates"))
        reader_id = min(instance.id for instance in fired(world))
        steps = []
        with world.transactions.read() as tx:
            sqlite = tx.db.connection.driver_connection
            for _ in range(2):  # the first round fills the caches
                steps.clear()
                sqlite.set_progress_handler(lambda: steps.append(1), 1)
                assert len(need_edges.edges(tx.db, [reader_id], downstream=False)) == 1
                assert not needs.has_stale_upstream(tx.db, reader_id)
                sqlite.set_progress_handler(None, 1)
        return len(steps)

    assert steps_after(2) == steps_after(5)
    assert [instance.slot for instance in fired(world)] == [world.now] * 7


def test_trees_and_filters_follow_the_links(home):
    home.run_until("2026-03-02T03:00")
    run(home, "rates")
    for tree in (trees.instance_tree(home.context, fired(home)[0].id), trees.job_tree(home.context, "x")):
        links = [(entry["job"], entry["trigger_link"]) for entry in trees.flattened(tree.upstream)]
        assert links == [("orders", True), ("rates", True)]
    assert trees.instance_tree(home.context, "orders@2026-03-02").downstream.children[0].by_trigger
    assert {row.job.name for row in home.rows("downstream-of:rates")} == {"x"}
    assert {row.job.name for row in home.rows("upstream-of:x")} == {"orders", "rates"}


@sqlite_only
def test_a_renamed_source_keeps_its_success(home):
    run(home, "rates")
    (home.home.root / "jobs" / "rates.yaml").unlink()
    home.job("fx", "renamed_from: rates")
    home.job("x", "trigger: {after: [orders, fx]}")
    home.deploy()
    home.run_until("2026-03-02T03:00")
    assert len(fired(home)) == 1


@sqlite_only
@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        ({"x": "trigger: {after: x}"}, r"x.yaml:1.*x would follow itself"),
        ({"x": "trigger: {after: a}\nparams: {p: {required: true}}", "a": ""}, "x.yaml:2.*trigger gives no"),
        ({"x": "trigger: {after: nobody}"}, r"x.yaml:1.*nobody"),
        ({"x": "trigger: {after: a}", "a": "trigger: {after: x}"}, r"a.yaml:1.*a -> x -> a"),
        (
            {"x": "trigger: {after: a}\nschedule: '@daily'", "a": "schedule: '@daily'\ndepends_on: x"},
            r"x.yaml:1.*x -> a -> x",
        ),
        ({"x": "trigger: {after: a}\nnodes: [{name: n, job: a}]", "a": ""}, r"x.yaml:1.*x -> a -> x"),
        ({"x": "trigger: {after: a}", "a": "nodes: [{name: n, job: x}]"}, r"x.yaml:1.*x -> a -> x"),
        ({"x": "trigger: {after: a}\nrun: echo $OUT_a_other_n", "a": ""}, r"x.yaml:2.*OUT_a_other_n"),
    ],
)
def test_deploy_refuses(world, jobs, message):
    for name, text in jobs.items():
        world.job(name, text)
    with pytest.raises(BatchdeckError, match=message):
        world.deploy()


@sqlite_only
def test_a_job_and_its_source_may_call_the_same_subjob(world):
    world.job("shared")
    world.job("a", "nodes: [{name: n, job: shared}]")
    world.job("x", "trigger: {after: a}", "nodes: [{name: n, job: shared}]")
    assert world.deploy().applied
