import csv
import io

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import InvalidInput
from batchdeck.model.times import Period
from batchdeck.operations import exports
from batchdeck.operations.changes.adjustments import Ack, Confirm
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.upkeep import CleanUp
from batchdeck.operations.queries import lineage, listing, report, trees, triage, why, workflows
from batchdeck.operations.queries.history import history_of
from batchdeck.operations.queries.listing import Query
from support.world import refs


@pytest.fixture
def shop(world):
    world.daily(
        "Load_100", "project: sales", "tags: core", "owner: '=cmd|x'", "run: echo no such table; exit 4"
    )
    world.daily("sum", "depends_on: Load_100", "workflow: night")
    world.daily("drop", "depends_on: {job: Load_100, on_failure: cancel}")
    world.daily("mail", "depends_on: [sum, drop]", "nodes: {name: send, python: x}")
    world.daily("gate", "confirm: true", "workflow: night")
    world.daily("Wöchentlich", cron="0 2 * * SUN")
    world.deploy()
    world.run_for("3h")
    return world


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("load", "Load_100"),
        ("_", "Load_100"),
        ("%", ""),
        ("job:load_100", ""),
        ("status:failed,canceled", "Load_100 drop"),
        ("!waiting:upstream !project:sales", "drop gate"),
        ("workflow:night !gate", "sum"),
        ("tag:core creator:ada cycle:day group:default version:1 kind:scheduled", "Load_100"),
        ("type:python", "mail"),
        ("node:send", "mail"),
        ("WÖCH is:dry biz:2026-03-01", "Wöchentlich"),
        ("is:future sum time:tomorrow..", "sum"),
        ("time:-30m", ""),
        pytest.param(
            f"!id:{','.join(map(str, range(100, 3000)))} job:{'x,' * 2000}gate", "gate", id="thousands"
        ),
        ("is:problem", "Load_100 drop gate"),
    ],
)
def test_filters(shop, text, expected):
    assert " ".join(sorted(row.job.name for row in shop.rows(text))) == expected


@pytest.mark.parametrize("sort", listing.SORTS)
def test_pages_cover_every_row_once_in_either_direction(shop, sort):
    query = Query(everything=True, sort=sort)
    whole = listing.page(shop.context, query, 100)
    assert [row.id for page in listing.stream(shop.context, query, 5, explain=False) for row in page] == [
        r.id for _, r in whole
    ]
    before = listing.page(shop.context, query, 100, after=whole[4][0], backwards=True)
    assert [row.id for _, row in before] == [row.id for _, row in whole[3::-1]]


def test_the_overview_keeps_old_problems_until_they_are_seen(shop):
    shop.run_for("2d")
    old = Query("job:Load_100 time:..2026-03-02", overview=True)
    assert listing.counts(shop.context, old) == {"failed": 1}
    shop.act(Ack(refs("Load_100@2026-03-02")))
    assert not listing.counts(shop.context, old)


def test_why_follows_blockers_to_the_root_and_names_the_cure(shop):
    [cause] = why.why(shop.context, "mail@last").causes
    assert (cause.row.job.name, cause.headline, cause.log_tail) == (
        "Load_100",
        "main: exit 4: no such table",
        ["no such table"],
    )
    assert cause.commands[0] == "batchdeck rerun Load_100@2026-03-02T02:00"


def test_why_tells_afterwards_where_the_time_went(shop):
    shop.do(Confirm(refs("gate@last")))
    shop.sleep_until("2026-03-02T03:30")
    shop.settle()
    assert [(one.on, one.length // 60_000) for one in why.why(shop.context, "gate@last").spent] == [
        ("confirm", 60),
        ("no_engine", 30),
    ]


def test_triage_groups_by_root_cause_and_ranks_by_harm(shop):
    assert [(one.cause.job.name, one.blocked) for one in triage.triage(shop.context)] == [
        ("Load_100", 3),
        ("gate", 0),
    ]
    shop.act(Ack(refs("Load_100@last")))
    assert (len(triage.triage(shop.context)), len(triage.triage(shop.context, acked_too=True))) == (1, 2)


def test_a_stopped_instance_is_a_problem_only_if_it_blocks_another(shop):
    shop.act(Stop(refs("sum@last", "gate@last")))
    assert {one.cause.job.name for one in triage.triage(shop.context)} == {"Load_100", "sum"}


def test_slow_is_twice_the_median_and_a_minute_over(world):
    world.daily("a", "run: sleep 10m")
    world.deploy()
    world.run_for("3d")
    world.daily("a", "run: sleep 1h")
    world.deploy()
    world.run_until("2026-03-05T02:20")
    assert world.rows("is:slow") == []
    world.run_for("1s")
    assert [one.cause.why for one in triage.triage(world.context)] == ["slow: usually 10m"]
    world.run_for("1h")
    history = history_of(world.context, "a")
    assert (len(history.runs), history.median, history.p95) == (4, 600_000, 3_150_000)


def test_a_tree_opens_each_instance_once(shop):
    tree = trees.instance_tree(shop.context, "Load_100@last", down=None)
    assert [(one["job"], one["depth"]) for one in trees.flattened(tree.downstream)] == [
        ("drop", 1),
        ("sum", 1),
        ("mail", 2),
    ]
    assert [one["job"] for one in trees.flattened(trees.job_tree(shop.context, "mail").upstream)] == [
        "drop",
        "sum",
        "Load_100",
    ]


def test_workflows_leave_dry_runs_aside(shop):
    counted = [row.to_json() for row in workflows.workflows(shop.context, "2026-03-01")]
    assert [(one["workflow"], one["failed"], one["successful"], one["other"]) for one in counted] == [
        ("default", 1, 0, 2),
        ("night", 0, 0, 2),
    ]


def test_an_export_keeps_formulas_as_text_and_a_bad_filter_leaves_no_file(shop, tmp_path):
    out = io.StringIO()
    assert exports.write_export(shop.context, Query("load"), "csv", out) == 1
    [row] = csv.DictReader(out.getvalue().splitlines())
    assert (row["owner"], row["exit_code"], row["node_status"]) == ("'=cmd|x", "4", "failed")
    with pytest.raises(InvalidInput):
        exports.export_to_file(shop.context, Query("time:x"), "csv", tmp_path / "out.csv")
    done = exports.export_to_file(shop.context, Query(), "jsonl")
    assert [one.path for one in exports.past_exports(shop.context)] == [done.path] and not (
        tmp_path / "out.csv"
    ).exists()


def test_the_report_says_what_failed_what_was_done_and_what_is_open(shop):
    shop.do(Confirm(refs("gate@last")), "fine | <b>by</b> me")
    text = report.report(shop.context).markdown()
    assert "| Load_100@2026-03-02T02:00 | failed | no such table | 3 instances |" in text
    assert r"| ada | confirm | gate@2026-03-02T02:00 | fine \| \<b\>by\</b\> me |" in text


def test_lineage_joins_declared_and_parsed_data_sets(world):
    world.settings("connections: {dw: 'sqlite:///x'}")
    world.job("get", "nodes: {name: n, run: x, outputs: raw.orders}")
    world.job(
        "sum", "nodes: {name: n, sql: {connection: dw, query: insert into totals select * from Raw.Orders}}"
    )
    world.deploy()
    found = lineage.lineage(world.context, "raw.orders")
    assert (found.itself.writers, found.itself.readers, [one.name for one in found.writes]) == (
        ["get"],
        ["sum"],
        ["totals"],
    )


def test_cleanup_keeps_the_last_ten_what_is_needed_and_what_an_offset_reaches(world):
    world.settings("retention: {instances: 1d}")
    for name in ("plain", "needed", "reached"):
        world.daily(name, "run: echo hello")
    world.daily("stuck", "depends_on: needed", "confirm: true")
    world.daily("looks_back", "depends_on: {job: reached, offset: 14}")
    world.deploy()
    world.run_for("20d")
    world.act(RunJob("plain"))
    world.do(CleanUp())
    assert [len(world.rows(f"job:{name}")) for name in ("plain", "needed", "reached")] == [10, 20, 14]
    assert len(list(world.home.logs.rglob("*.log"))) == 44


@pytest.mark.sqlite_only
def test_cleanup_counts_its_open_failures_and_missing_says_that_it_cannot_see_them(world):
    def notes_on_missing(slots):
        return " ".join(world.plan(StartBackfill(BackfillSpec("a", Period(slots=slots), missing=True))).notes)

    world.settings("retention: {instances: 2d}")
    world.daily("a")
    world.deploy()
    world.executor.failing = {"a"}
    world.run_for("2d")
    world.executor.failing = set()
    world.act(Ack(refs("a@2026-03-03")))
    world.run_for("12d")
    assert world.plan(CleanUp()).notes == [
        "4 instances will be deleted, with their logs.",
        "That takes 1 open failure out of triage: a@2026-03-02T02:00.",
    ]
    world.do(CleanUp())
    assert "reaches beyond retention (2d)" in notes_on_missing("2026-03-02..2026-03-04")
    assert notes_on_missing("2026-03-15") == "No slot is missing."


def test_an_old_log_keeps_its_head_and_tail(world):
    world.job("a", "run: echo x")
    world.deploy()
    world.act(RunJob("a"))
    [log] = world.home.logs.rglob("*.log")
    log.write_bytes(b"head" + b"." * (4 << 20) + b"tail")
    world.run_for("8d")
    world.do(CleanUp())
    kept = log.read_bytes()
    assert kept.startswith(b"head") and kept.endswith(b"tail") and len(kept) < 3 << 20
