"""Lists and counts cost the same however many ordinary successes are stored, and stay true."""

import pytest
from sqlalchemy import event

from batchdeck.model.people import Role
from batchdeck.model.times import DAY
from batchdeck.operations.changes.adjustments import Move
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries import listing
from batchdeck.operations.queries.listing import Query
from batchdeck.operations.queries.report import report
from batchdeck.operations.queries.timelines import Question, timeline
from batchdeck.scheduling.cleanup import clean_up
from batchdeck.store.tables import events, instances

RARE = (
    "kind:backfill",
    "kind:test,manual",
    "!kind:scheduled",
    "!status:success",
    "by:ada",
    "is:mine",
    "is:dry",
    "is:slow",
    "is:retried",
    "is:problem",
    "error:timeout",
    "group:heavy",
    "version:2,3",
    "version:1 is:problem",
    "version:1 status:failed",
    "version:1 kind:backfill",
    "version:1 ran:-1h",
    "version:1 error:timeout",
    "version:1 is:slow",
    "version:1 is:retried",
    "version:1 by:ada",
    "version:1 job:young",
    "ran:-1h",
    "ran:2001-01-01",
    "job:young status:success",
    "is:problem,stale",
    "project:default is:problem",
    "project:default is:dry",
    "old is:stale",
    "node:main !status:success",
)


@pytest.fixture
def home(world):
    world.daily("old")
    world.job("young", "run: echo")
    world.deploy()
    world.run_until("2026-03-02T03:00")
    return world


def add_successes(world, days):
    """Copy the one success of `old` to so many days before the oldest instance."""
    with world.transactions.write() as tx:
        rows = tx.db.execute(instances.select().order_by(instances.c.slot)).mappings().all()
        oldest = {name: value for name, value in rows[0].items() if name != "id"}
        for back in range(1, days + 1):
            moved = {name: oldest[name] - back * DAY for name in ("slot", "started_at", "ended_at")}
            row = oldest | moved | {"day": oldest["day"] - back}
            [key] = tx.db.execute(instances.insert(), row).inserted_primary_key
            tx.db.execute(
                events.insert().values(instance_id=key, run=1, at=row["ended_at"], status="success")
            )


def steps_of(world, ask):
    """Count the steps of SQLite's virtual machine."""
    steps = []

    def watch(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    ask()  # fills the caches
    with world.transactions.read() as tx:
        engine = tx.db.engine
    event.listen(engine, "checkout", watch)
    ask()
    event.remove(engine, "checkout", watch)
    return len(steps)


@pytest.mark.sqlite_only
def test_no_usual_question_reads_the_history(home):
    questions = {text: lambda text=text: home.rows(text) for text in RARE}
    questions["status"] = lambda: listing.counts_of_all_due(home.context)
    questions["report"] = lambda: report(home.context)
    overview = Query("project:default", overview=True)
    questions["overview"] = lambda: listing.counts(home.context, overview)
    questions["upwards"] = lambda: listing.page(home.context, Query(), 3, after=(0, 0), backwards=True)
    questions["timeline"] = lambda: timeline(home.context, Question(filter="project:default"))

    def costs_after(days):
        add_successes(home, days)
        return {name: steps_of(home, ask) for name, ask in questions.items()}

    short, long = costs_after(15), costs_after(30)
    assert all(short.values())
    assert long == short


def test_the_quick_counts_are_those_of_the_list(home):
    home.daily("dry", "dry_run: true", cron="0 4 * * *")
    home.job("broken", "run: exit 1")
    home.deploy()
    add_successes(home, 3)
    home.act(RunJob("broken"))
    home.run_until("2026-03-02T05:00")

    for _ in range(2):
        assert listing.counts_of_all_due(home.context) == listing.counts(home.context, Query(), None)
        assert listing.counts_of_all_due(home.context)["success"] == 4
        home.now -= DAY // 2  # a success now lies in the future
    for text in RARE:  # each database accepts its SQL
        home.rows(text)


def test_the_quick_counts_of_a_person_keep_to_their_projects(home):
    home.daily("pay", "project: bank")
    home.daily("dry", "dry_run: true", cron="0 4 * * *")
    home.job("broken", "run: exit 1")
    home.deploy()
    home.act(RunJob("broken"))
    home.run_until("2026-03-03T05:00")
    home.do(AddUser(User("bo", Role.VIEWER, ["bank"], "ssh-ed25519 AAAA")))
    banker = home.as_user("bo")
    assert listing.counts_of_all_due(banker) == listing.counts(banker, Query(), None) == {"success": 1}


def test_a_page_of_retries_is_the_same_when_they_are_too_many_to_gather(home, monkeypatch):
    home.job("broken", "run: exit 1\nretries: 1\nretry_delay: 1s")
    home.deploy()
    for _ in range(3):
        home.act(RunJob("broken"))
        home.run_for("1m")
    gathered = [row.id for row in home.rows("is:retried")]
    assert len(gathered) == 3
    monkeypatch.setattr("batchdeck.store.shortcuts._MOST_GATHERED", 1)
    assert [row.id for row in home.rows("is:retried")] == gathered


@pytest.mark.parametrize("most_jobs", [0, 50])
def test_a_group_or_version_is_found_however_an_instance_came_by_it(home, monkeypatch, most_jobs):
    def jobs_of(text):
        return sorted(row.job.name for row in home.rows(f"kind:manual {text}"))

    monkeypatch.setattr("batchdeck.store.shortcuts._MOST_JOBS_READ", most_jobs)
    home.settings("resource_groups: {heavy: {slots: 1}}")
    home.job("former", "run: echo\nresource_group: heavy")
    home.deploy()
    home.act(RunJob("former"))
    home.run_for("1m")
    home.job("former", "run: echo")
    home.deploy()
    home.act(RunJob("former"))
    home.do(RunJob("young"))
    home.act(Move(Targets(("young@last",)), "heavy"))
    home.run_for("1m")

    assert jobs_of("group:heavy") == ["former", "young"]
    assert jobs_of("group:default") == jobs_of("!group:heavy") == ["former"]
    assert jobs_of("version:2") == ["former"]
    assert jobs_of("version:1") == ["former", "young"]


def test_ran_finds_runs_that_were_far_from_their_slots(home):
    add_successes(home, 9)
    with home.transactions.write() as tx:
        late = instances.update().where(instances.c.slot < home.now - 8 * DAY)
        tx.db.execute(late.values(started_at=home.now - 2000, ended_at=home.now - 1000))
    assert len(home.rows("ran:-10m")) == 2
    assert len(home.rows("ran:-2h")) == 3


def test_a_clean_up_looks_only_at_the_logs_that_have_grown_old_since_the_last(home):
    def looked_at():
        ids = []
        clean_up(home.transactions, lambda _, attempt: bool(ids.append(attempt.id)))
        return ids

    home.run_until("2026-03-03T03:00")
    home.now += 6 * DAY
    assert looked_at() == [1]
    assert looked_at() == []
    home.now += DAY
    assert looked_at() == [2]
