"""A job under a new name is the same job, for everything that knew it by the old one."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.times import Period
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.job_states import PauseJobs
from batchdeck.operations.changes.planned import PlanBackfill
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import JobTargets
from batchdeck.store import alerts, audit, jobs
from support.world import refs


def remove(world, *names):
    for name in names:
        (world.home.root / "jobs" / f"{name}.yaml").unlink()


def move(world, old, new):
    folder = world.home.root / "jobs"
    (folder / f"{old}.yaml").rename(folder / f"{new}.yaml")


def ids(world):
    with world.context.reading() as tx:
        return {job.name: job.id for job in jobs.matching(tx.db)}


def outcomes(plan):
    return {change.name: str(change.after) for change in plan.changes}


def roll_back(world):
    return world.do(Deploy.rollback(world.context))


@pytest.mark.parametrize("key", ["", "renamed_from: x"])
def test_a_renamed_job_still_blocks_and_is_still_paused_and_guarded(world, key):
    world.daily("x", "rerun: never", "run: exit 1")
    world.daily("down", "depends_on: x")
    world.deploy()
    world.run_for("3h")
    world.act(PauseJobs(JobTargets(("x",))))
    remove(world, "x")
    world.daily("y", key, "rerun: never", "run: exit 1")
    world.daily("down", "depends_on: y")
    done = world.deploy()
    world.settle()
    assert (outcomes(done), done.effects) == ({"down": "changed", "y": "renamed"}, [])
    states = [world.state(ref) for ref in ("y@today", "y@tomorrow", "down@today")]
    assert states == ["failed", "waiting:job_paused", "waiting:upstream"]
    assert "rerun: never" in world.plan(Rerun(refs("y@today"))).refused[0].reason
    with pytest.raises(NotFound, match="x was renamed, and is now y"):
        world.row("x@today")
    with world.context.reading() as tx:
        entries = audit.entries(tx.db, tx.actor, job_id=tx.job("y").id)
    assert [entry.action for entry in entries] == ["deploy", "job pause", "deploy"]
    assert not world.deploy().changes


def test_jobs_that_depend_on_each_other_are_renamed_together_without_a_key(world):
    world.daily("a")
    world.daily("b", "depends_on: a")
    world.deploy()
    before = ids(world)
    remove(world, "a", "b")
    world.daily("c")
    world.daily("d", "depends_on: c")
    world.deploy()
    assert ids(world) == {"c": before["a"], "d": before["b"]}


def test_twins_are_refused_until_each_new_file_says_what_it_is(world):
    world.daily("x")
    world.deploy()
    remove(world, "x")
    world.daily("y")
    world.daily("z")
    with pytest.raises(
        InvalidInput, match=r"jobs/y.yaml: it is unclear.*`renamed_from: x`.*`renamed_from: none`"
    ):
        world.deploy()
    world.daily("y", "renamed_from: none")
    assert outcomes(world.deploy()) == {"y": "added", "z": "renamed"}


@pytest.mark.parametrize(
    ("old", "new", "dependency"),
    [
        ("run: one", "run: one\nowner: kim", ""),
        ("run: one", "run: two", "depends_on: {}"),
        ("run: one\nrerun: never", "run: two", ""),
        ("run: one\ndescription: Pays", "run: two\ndescription: Pays", ""),
        ("run: one", "run: one\nowner: kim\nrenamed_from: mistyped", ""),
    ],
)
def test_a_rename_with_an_edit_needs_the_key(world, old, new, dependency):
    world.daily("x", old)
    world.daily("other", dependency.format("x"))
    world.deploy()
    remove(world, "x")
    world.daily("y", new)
    world.daily("other", dependency.format("y"))
    with pytest.raises(InvalidInput, match="unclear whether y"):
        world.deploy()
    world.daily("y", new.removesuffix("renamed_from: mistyped"), "renamed_from: x")
    assert outcomes(world.deploy())["y"] == "renamed"


@pytest.mark.parametrize("new", ["run: something else", "renamed_from: none"])
def test_an_unrelated_job_is_added_beside_a_removal(world, new):
    world.daily("x")
    world.deploy()
    remove(world, "x")
    world.daily("y", new)
    assert outcomes(world.deploy()) == {"x": "removed", "y": "added"}


@pytest.mark.parametrize("key", ["renamed_from: none", "renamed_from: long_gone"])
def test_an_old_key_in_a_moved_file_does_not_hide_the_rename(world, key):
    world.daily("x", key)
    world.deploy()
    move(world, "x", "y")
    assert outcomes(world.deploy()) == {"y": "renamed"}


def test_a_key_that_stays_does_not_take_the_job_that_reuses_the_old_name(world):
    world.daily("x")
    world.deploy()
    move(world, "x", "y")
    world.deploy()
    world.daily("y", "renamed_from: x")
    world.daily("x", "run: other")
    assert outcomes(world.deploy()) == {"x": "added"}
    assert not world.deploy().changes


def test_keys_from_another_home_do_nothing(world):
    world.daily("a", "renamed_from: b", "run: one")
    world.daily("b", "renamed_from: a", "run: two")
    world.deploy()
    assert not world.deploy().changes


def test_a_swap_moves_a_dependant_whose_file_stays_the_same_and_survives_a_rollback(world):
    world.daily("a", "run: exit 1")
    world.daily("b")
    world.daily("down", "depends_on: a")
    world.deploy()
    world.run_for("3h")
    before = ids(world)
    swapped = before | {"a": before["b"], "b": before["a"]}
    world.daily("b", "renamed_from: a", "run: exit 1")
    world.daily("a", "renamed_from: b")
    done = world.deploy()
    assert [(effect.verb, effect.ids) for effect in done.effects] == [
        ("releases", [world.row("down@today").id])
    ]
    world.settle()
    assert (ids(world), world.state("down@today")) == (swapped, "success")
    assert not world.deploy().changes
    roll_back(world)
    assert ids(world) == before
    world.deploy()
    assert ids(world) == swapped


def test_a_chain_with_a_new_job_at_its_start_is_rolled_back_whole(world):
    world.daily("a", "run: one")
    world.daily("b", "run: two")
    world.deploy()
    before = ids(world)
    world.daily("c", "renamed_from: b", "run: two")
    world.daily("b", "renamed_from: a", "run: one")
    world.daily("a", "run: three")
    with pytest.raises(InvalidInput, match="a still has a file"):
        world.deploy()
    world.daily("a", "renamed_from: none", "run: three")
    assert outcomes(world.deploy()) == {"a": "added", "b": "renamed", "c": "renamed"}
    new_id = ids(world)["a"]
    assert outcomes(roll_back(world)) == {"a": "renamed", "b": "renamed", "a.removed": "removed"}
    assert ids(world) == before | {"a.removed": new_id}
    world.run_for("3h")
    assert sorted(world.ran("{0.job} {0.launch.config[run]}")) == ["a one", "b two"]


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"y": "renamed_from: x\nproject: sales"}, "belongs to the project default"),
        ({"y": "renamed_from: x", "z": "renamed_from: x"}, "renamed from x too"),
        ({"other": "renamed_from: x"}, "other is a deployed job itself"),
    ],
)
def test_a_key_cannot_take_over_what_is_not_its_own(world, files, complaint):
    world.daily("x")
    world.daily("other")
    world.deploy()
    remove(world, "x")
    for name, text in files.items():
        world.daily(name, text)
    with pytest.raises(InvalidInput, match=complaint):
        world.deploy()


def test_a_run_under_way_keeps_its_output_names_and_finds_its_renamed_subjob(world):
    def write(up, child):
        world.daily(up, "run: output rows=7")
        world.job(child, "run: child")
        nodes = f"- {{name: wait, run: sleep 1h}}\n- {{name: use, after: wait, run: cat $OUT_{up}_main_rows}}"
        world.daily(
            "parent", f"depends_on: {up}", "nodes:", nodes, f"- {{name: call, after: use, job: {child}}}"
        )

    write("up", "child")
    world.deploy()
    world.run_until("2026-03-02T02:30")
    remove(world, "up", "child")
    write("source", "helper")
    assert any("now arrive as OUT_source_" in note for note in world.deploy().notes)
    world.job("child", "run: exit 1")
    world.deploy()
    world.restart()
    world.run_for("26h")
    assert world.statuses("job:parent,helper") == ["success"] * 4
    params = [process.launch.params for process in world.executor.started if process.node == "use"]
    assert params == [{"OUT_up_main_rows": "7"}, {"OUT_source_main_rows": "7"}]


def test_a_planned_backfill_follows_the_rename(world):
    world.daily("x")
    world.daily("down", "depends_on: x")
    world.deploy()
    spec = BackfillSpec("x", Period(biz="2026-02-20"), jobs=("down",))
    world.act(PlanBackfill(spec, "2026-03-02T01:00"))
    remove(world, "x", "down")
    world.daily("y")
    world.daily("below", "depends_on: y")
    world.deploy()
    world.run_for("90m")
    assert world.ran() == ["y", "below"]


def test_an_alert_rule_with_the_old_name_still_alerts(world):
    world.settings("""
        channels: {chat: "json://127.0.0.1/"}
        alerts: [{name: page, on: failed, to: chat, where: "job:x"}]
    """)
    world.daily("x", "run: exit 1")
    world.deploy()
    move(world, "x", "y")
    assert any("is read as `job:y`" in note for note in world.deploy().notes)
    assert not world.deploy().changes
    world.run_for("3h")
    instance_id = world.row("y@today").id
    with world.context.reading() as tx:
        assert [alert.rule for alert in alerts.about(tx.db, instance_id)] == ["page"]


@pytest.mark.parametrize("key", ["renamed_from: none", "renamed_from: other"])
def test_a_key_that_was_deployed_without_an_edit_is_spent_too(world, key):
    world.daily("x", "run: one")
    world.deploy()
    world.daily("x", "run: one", key)
    world.deploy()
    world.daily("other", "run: two")
    world.deploy()
    before = ids(world)
    move(world, "x", "y")
    remove(world, "other")
    assert outcomes(world.deploy()) == {"y": "renamed", "other": "removed"}
    assert ids(world)["y"] == before["x"]


def test_a_spent_none_in_a_moved_and_edited_file_is_refused_with_a_way_out(world):
    world.daily("x", "renamed_from: none")
    world.deploy()
    remove(world, "x")
    world.daily("y", "renamed_from: none", "owner: kim")
    with pytest.raises(InvalidInput, match=r"`renamed_from: y` if it is not that job.*counts no more"):
        world.deploy()
    world.daily("y", "renamed_from: y", "owner: kim")
    assert outcomes(world.deploy()) == {"x": "removed", "y": "added"}


def test_a_swap_needs_keys_and_can_be_swapped_back_with_the_same_ones(world):
    def deploy(a, b, *, keys):
        world.daily("a", f"run: {a}", "renamed_from: b" if keys else "")
        world.daily("b", f"run: {b}", "renamed_from: a" if keys else "")
        world.deploy()
        return ids(world)

    before = deploy("one", "two", keys=False)
    with pytest.raises(InvalidInput, match=r"whether a is a new name.*same definition"):
        deploy("two", "one", keys=False)
    assert deploy("two", "one", keys=True) == {"a": before["b"], "b": before["a"]}
    assert deploy("one", "two", keys=True) == before
    assert deploy("three", "four", keys=True) == before


def test_a_moved_file_with_a_new_job_under_its_old_name_needs_keys(world):
    world.daily("x", "run: one")
    world.deploy()
    move(world, "x", "old")
    world.daily("x", "run: two")
    with pytest.raises(InvalidInput, match="whether old is a new name"):
        world.deploy()
    world.daily("old", "run: one", "renamed_from: none")
    assert outcomes(world.deploy()) == {"old": "added", "x": "changed"}


def test_a_rename_over_two_deploys_is_noticed_and_a_rollback_gives_the_name_back(world):
    world.daily("pay", "run: pay")
    world.daily("other")
    world.deploy()
    before = ids(world)
    remove(world, "pay")
    world.deploy()
    world.daily("pay2", "run: pay")
    with pytest.raises(InvalidInput, match="`renamed_from: pay`"):
        world.deploy()
    world.daily("pay2", "run: pay", "owner: kim")
    assert "pay2 runs the same as the removed pay" in world.plan(Deploy.of_files(world.context)).notes[0]
    world.daily("pay2", "run: pay", "renamed_from: pay")
    assert outcomes(world.deploy()) == {"pay2": "renamed"}
    assert outcomes(roll_back(world)) == {"pay": "removed"}
    assert ids(world) == before
    assert outcomes(world.deploy()) == {"pay2": "renamed"}


def test_another_default_shell_does_not_hide_a_rename(world):
    world.daily("x", "shell: bash -e")
    world.deploy()
    remove(world, "x")
    world.daily("y")
    assert outcomes(world.deploy()) == {"y": "renamed"}
