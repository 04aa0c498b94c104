import pytest

from batchdeck.model.errors import NotFound
from batchdeck.model.times import Period
from batchdeck.operations.changes.adjustments import Confirm
from batchdeck.operations.changes.rerun_params import ParamsChoice
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries import details
from support.world import refs

pytestmark = pytest.mark.sqlite_only

STEPS = """
    nodes:
      - {name: a, run: echo first}
      - {name: b, run: x, after: a}
      - {name: c, run: x, after: b}
      - {name: d, run: x, after: c}"""
LAST = refs("j@last")


def played(world, days=1, failing=()):
    world.deploy()
    world.executor.failing = set(failing)
    world.run_for(f"{days * 24 - 12}h")
    world.executor.failing = set()
    world.executor.started.clear()


@pytest.mark.parametrize(
    ("failing", "flags", "nodes"),
    [
        (["j.c"], {}, "cd"),
        (["j.c"], {"start": "first"}, "abcd"),
        (["j.c"], {"start": "b"}, "bcd"),
        (["j.c"], {"skip": ("c",)}, "d"),
        ([], {}, "abcd"),
        ([], {"start": "c"}, "abcd"),
        ([], {"only": ("d", "b")}, "bd"),
    ],
)
def test_where_a_rerun_starts(world, failing, flags, nodes):
    world.daily("j", STEPS)
    played(world, failing=failing)
    world.act(Rerun(LAST, **flags))
    assert ("".join(world.ran("{0.node}")), world.state("j@last")) == (nodes, "success")


def test_running_only_other_nodes_does_not_mend_a_failure(world):
    world.daily("j", STEPS)
    played(world, failing=["j.c"])
    world.act(Rerun(LAST, only=("a",)))
    assert (world.ran("{0.node}"), world.state("j@last")) == (["a"], "failed")
    world.act(Rerun(LAST, only=("c",)))
    assert list(world.nodes("j@last").values()) == ["success", "success", "success", "skipped"]


@pytest.mark.parametrize(("keys", "failing"), [("", "j.extra"), (", for_each: [eu, us]", "j.extra[us]")])
def test_running_only_other_nodes_leaves_an_ignored_failure_as_it_was(world, keys, failing):
    world.daily("j", f"nodes: [{{name: a, run: x}}, {{name: extra, run: x, on_failure: ignore{keys}}}]")
    played(world, failing=[failing])
    before = world.nodes("j@last")
    world.act(Rerun(LAST, only=("a",)))
    assert (world.ran("{0.node}"), world.state("j@last")) == (["a"], "failure_ignored")
    assert world.nodes("j@last") == before


def test_changed_node_names_send_it_to_the_first_node(world):
    world.daily("j", STEPS)
    played(world, failing=["j.c"])
    world.daily("j", STEPS.replace("name: d", "name: e"))
    world.deploy()
    assert "nodes have changed" in world.act(Rerun(LAST)).changes[0].detail
    assert "".join(world.ran("{0.node}")) == "abce"


def test_every_run_keeps_its_logs(world):
    world.daily("j", STEPS)
    played(world, failing=["j.b"])
    world.act(Rerun(LAST))
    logs = details.logs_of(world.context, "j@last")
    assert [(one.attempt.node, one.attempt.run) for one in logs.chosen()] == [
        ("a", 1),
        ("b", 2),
        ("c", 2),
        ("d", 2),
    ]
    assert [one.attempt.exit_code for one in logs.chosen("b", run=1)] == [1]


def test_the_plan_shows_where_parameters_differ(world):
    world.daily("j", "params: {v: old}")
    played(world)
    world.daily("j", "params: {v: new, w: added}")
    world.deploy()
    assert "v=old (latest: new)" in world.act(Rerun(LAST)).changes[0].detail
    world.act(Rerun(LAST, params=ParamsChoice.LATEST))
    assert [process.launch.params for process in world.executor.started] == [
        {"v": "old", "w": "added"},
        {"v": "new", "w": "added"},
    ]


@pytest.fixture
def line(world):
    world.daily("j", "run: sleep 1m", cron="0 3 * * *")
    world.daily("mid", "depends_on: j", "run: sleep 1m")
    world.daily("end", "depends_on: mid", "run: sleep 1m", cron="0 1 * * *")
    world.daily("next", "depends_on: {job: j, offset: 1}", "run: sleep 1m")
    played(world, days=3)
    return world


def ran(world):
    world.run_for("1h")
    return [f"{process.job}{process.slot[9]}" for process in world.executor.started]


@pytest.mark.parametrize(
    ("start", "flags", "expected"),
    [
        ("j@2026-03-02", {"downstream": True}, ["j2", "mid2", "next3", "end2"]),
        ("j@2026-03-02", {"downstream": True, "depth": 1}, ["j2", "mid2", "next3"]),
        ("j@2026-03-02", {"downstream": True, "jobs": ("end",)}, ["j2", "end2"]),
        (
            "j@2026-03-02",
            {"downstream": True, "leave_out": ("mid@2026-03-02",), "parallel": 5},
            ["j2", "end2", "next3"],
        ),
        ("end@2026-03-03", {"upstream": True}, ["j3", "mid3", "end3"]),
        ("next@2026-03-03", {"upstream": True}, ["next3"]),
    ],
)
def test_related_instances_run_in_dependency_order(line, start, flags, expected):
    line.act(Rerun(refs(start), **flags))
    assert ran(line) == expected


def test_a_period_goes_oldest_first_and_leaves_nothing_stale(line):
    line.act(Rerun(refs("j"), Period(biz="2026-03-01..2026-03-02"), downstream=True, parallel=1))
    assert ran(line) == ["j2", "mid2", "end2", "next3", "j3", "mid3", "end3", "next4"]
    assert line.rows("is:stale") == []
    with pytest.raises(NotFound, match="Job j has no instances to rerun"):
        line.plan(Rerun(refs("j"), Period(biz="2026-01-01")))


@pytest.mark.parametrize(
    ("keys", "parallel", "at_once"),
    [("", None, 4), ("", 2, 2), ("max_active: 3", None, 3), ("depends_on_past: true", None, 1)],
)
def test_how_many_run_at_once(world, keys, parallel, at_once):
    world.daily("j", "run: sleep 1m", keys)
    played(world, days=8)
    world.act(Rerun(refs(*(f"j@2026-03-0{day}" for day in (2, 4, 6, 8))), parallel=parallel))
    assert len(world.rows("status:running")) == at_once
    assert ran(world) == ["j2", "j4", "j6", "j8"]


def test_a_member_that_waits_for_a_person_does_not_hold_the_turn(world):
    world.daily("j", "run: sleep 1m")
    played(world, days=2)
    world.daily("j", "run: sleep 1m", "confirm: true")
    world.deploy()
    world.act(Rerun(refs("j@2026-03-02", "j@2026-03-03"), parallel=1))
    world.act(Confirm(refs("j@2026-03-03")))
    world.act(Confirm(refs("j@2026-03-02")))
    assert [world.state(row.id) for row in world.rows()] == ["waiting:turn", "running"]
    assert ran(world) == ["j3", "j2"]


@pytest.mark.parametrize(
    ("guard", "failing", "allowed"),
    [("never", ["j"], False), ("if_failed", ["j"], True), ("if_failed", [], False)],
)
def test_the_guard_yields_only_to_force(world, guard, failing, allowed):
    world.daily("j", f"rerun: {guard}")
    played(world, failing=failing)
    assert bool(world.plan(Rerun(LAST)).changes) == allowed
    assert world.plan(Rerun(LAST, force=True)).changes


def test_force_ignores_time_and_outside_upstream_but_keeps_its_own_order(world):
    world.daily("outside", "run: exit 1")
    world.daily("j", "depends_on: outside", "run: sleep 1m")
    world.daily("down", "depends_on: [j, outside]")
    played(world)
    world.act(Rerun(LAST, force=True, downstream=True, parallel=2))
    world.act(Rerun(refs("j@2026-03-03"), force=True))
    assert ran(world) == ["j2", "down2", "j3"]


def test_a_rerun_waits_for_a_file_that_was_never_seen(world):
    world.daily("j", "wait_for: {path: flag, timeout: 1m}")
    played(world)
    assert "so the rerun waits for it" in world.act(Rerun(LAST)).notes[0]
    assert world.state("j@last") == "waiting:file"
    world.run_for("2m")
    for without_the_file in (Rerun(LAST, ignore_files=True), Rerun(LAST, force=True)):
        assert "is not waited for" in world.act(without_the_file).notes[0]
        assert world.state("j@last") == "success"
    world.act(Rerun(LAST))
    assert world.state("j@last") == "waiting:file"


def test_a_rerun_looks_for_a_seen_file_only_if_asked_or_if_its_path_changed(world):
    world.daily("j", "wait_for: {path: flag, timeout: 1m}")
    world.files = {"flag"}
    played(world)
    world.files = set()
    world.act(Rerun(LAST))
    assert world.state("j@last") == "success"
    world.act(Rerun(LAST, wait_for_files=True))
    assert world.state("j@last") == "waiting:file"
    world.files = {"flag"}
    world.run_for("40s")
    world.daily("j", "wait_for: another")
    world.deploy()
    world.act(Rerun(LAST))
    assert world.state("j@last") == "waiting:file"
