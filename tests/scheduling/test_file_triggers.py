"""Which files fire, on real folders. Their times are set by the fake clock."""

import os
import shutil
import threading
import uuid

import fsspec
import pytest

from batchdeck.diagnosis.triggers import trigger_state
from batchdeck.engine import file_looks, file_starts, file_triggers
from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.spawning import in_background
from batchdeck.engine.waiting import Waits
from batchdeck.executors.looks.interruptions import PendingLook
from batchdeck.executors.looks.looker import Looker
from batchdeck.model.arrivals import Listing
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.settings import Settings
from batchdeck.model.times import HOUR
from batchdeck.model.waits import Look
from batchdeck.operations.changes import deploy_files
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.job_states import PauseJobs, ResumeJobs, StartJobs, StopJobs
from batchdeck.operations.changes.manual_runs import RunJob
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.plans import apply
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.troubles import troubles
from batchdeck.scheduling import triggers
from batchdeck.scheduling.cleanup import clean_up
from batchdeck.scheduling.opening import wall_clock
from batchdeck.scheduling.waits import targets_of
from batchdeck.store import file_watches
from support.shell import wait_for
from support.world import refs

X = JobTargets(("x",))
sqlite_only = pytest.mark.sqlite_only


def watch(world, glob="drop/*.csv", *parts, name="x", every="30s"):
    (world.home.root / "drop").mkdir(exist_ok=True)
    world.job(name, f'trigger: {{file: "{glob}", every: {every}}}', *parts)


def put(world, name, text="1", age=0):
    path = world.home.root / "drop" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, ns=((world.now - age * 1000) * 1_000_000 + 7,) * 2)
    return path


def fired(world, within="1m"):
    """Returns the files of the runs that start in that time."""
    before = len(world.executor.started)
    world.run_for(within)
    started = world.executor.started[before:]
    return [process.launch.builtins["BATCHDECK_FILE"].removeprefix("drop/") for process in started]


def awaited(world):
    with world.transactions.read() as tx:
        return trigger_state(tx, tx.job("x")).waits_for


def handled(world):
    with world.transactions.read() as tx:
        return sorted(file.name for file in file_watches.handled(tx.db, 1))


def revision(world):
    with world.transactions.read() as tx:
        return tx.state.revision


def notes(plan):
    return " ".join(plan.notes)


def test_each_file_fires_once_oldest_first_and_those_of_the_plan_never(world):
    watch(world)
    put(world, "old.csv")
    plan = world.plan(Deploy.of_files(world.context))
    assert "x watches drop/*.csv. It does not fire for the 1 file already there." in plan.notes
    put(world, "z.csv", age=900)
    apply(world.context, plan)
    odd = os.fsdecode(b"-\xff [a]*\n.csv")
    put(world, odd, age=60)
    assert fired(world) == ["z.csv", odd]
    world.restart()
    assert fired(world) == []
    put(world, "old.csv", "2")
    assert fired(world) == ["old.csv"]


@sqlite_only
def test_a_file_fires_once_it_has_settled_and_quiet_looks_write_nothing(world):
    watch(world, every="2s")
    world.deploy()
    for size in range(1, 5):
        put(world, "a.csv", "1" * size)
        assert fired(world, "6s") == []
        assert awaited(world) == "1 file to settle"
    assert fired(world, "7s") == ["a.csv"]
    before = revision(world)
    assert fired(world) == []
    assert (revision(world), awaited(world)) == (before, "a new or changed file")


@sqlite_only
@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("drop/*", ["a.csv"]),
        ("./drop/**", ["a.csv", "sub/b.csv", "sub/deep/c.csv"]),
        ("drop/*/*.csv", ["sub/b.csv"]),
        ("drop/**/c.csv", ["sub/deep/c.csv"]),
        ("drop/.x.tmp", [".x.tmp"]),
    ],
)
def test_hidden_and_partial_files_and_folders_fire_only_if_spelled_out(world, glob, expected):
    watch(world, glob)
    world.deploy()
    for name in ("a.csv", ".x.tmp", "b.csv.part", ".staging/d.csv", "sub/b.csv", "sub/deep/c.csv"):
        put(world, name)
    (world.home.root / "drop/sub/loop").symlink_to("..")
    (world.home.root / "drop/broken.csv").symlink_to("nothing")
    assert fired(world) == expected


@sqlite_only
def test_a_folder_that_was_away_fires_nothing_again(world):
    watch(world)
    world.deploy()
    put(world, "a.csv")
    assert fired(world) == ["a.csv"]
    drop, away = world.home.root / "drop", world.home.root / "away"
    drop.rename(away)
    assert fired(world) == []
    [trouble] = troubles(world.context)
    assert trouble.message == "x cannot list drop/*.csv: the folder drop/ does not exist."
    assert "does not exist" in awaited(world)
    drop.mkdir()  # as a bare mount point
    assert fired(world) == []
    world.restart()
    away.replace(drop)
    put(world, "b.csv")
    assert fired(world) == ["b.csv"]
    assert not troubles(world.context)


def test_a_file_that_is_put_back_fires_and_one_that_stays_away_is_forgotten(world):
    watch(world, every="1h")
    world.deploy()
    path = put(world, "a.csv")
    placed = path.stat().st_ctime_ns
    assert fired(world) == ["a.csv"]
    done = path.rename(world.home.root / "a.csv")
    assert fired(world, "1h") == []
    wait_for(lambda: done.chmod(0o644) or done.stat().st_ctime_ns != placed)
    done.rename(path)
    assert fired(world, "1h") == ["a.csv"]
    path.unlink()
    world.run_for("1h")
    world.sleep_until("2026-03-10T00:00")
    world.settle()
    assert handled(world) == []


@sqlite_only
def test_a_copy_that_keeps_whole_seconds_is_the_same_file(world):
    watch(world)
    path = put(world, "a.csv")
    world.deploy()
    path.unlink()
    path.write_text("1")
    os.utime(path, (world.now // 1000,) * 2)
    assert fired(world) == []


@sqlite_only
def test_a_rename_an_edit_or_a_wider_glob_loses_no_file_and_doubles_none(world):
    watch(world)
    put(world, "old.csv")
    world.deploy()
    put(world, "a.csv")
    put(world, "old.txt")
    (world.home.root / "jobs/x.yaml").unlink()
    watch(world, "drop/*.csv", "renamed_from: x", name="y", every="10s")
    assert "watches" not in notes(world.deploy())
    watch(world, "drop/*", "renamed_from: x", name="y")
    assert "not fire for the 1 file already there. Nothing changes for the 2 files" in notes(world.deploy())
    assert fired(world) == ["a.csv"]
    world.do(Deploy.rollback(world.context))
    put(world, "b.csv")
    put(world, "b.txt")
    assert fired(world) == ["b.csv"]


def test_a_restored_job_begins_anew_and_a_removed_one_keeps_no_files(world):
    watch(world)
    world.job("other")
    put(world, "a.csv")
    world.deploy()
    world.settle()
    (world.home.root / "jobs/x.yaml").unlink()
    world.deploy()
    put(world, "b.csv")
    assert fired(world) == []
    clean_up(world.transactions, lambda *_: False)
    with world.transactions.read() as tx:
        assert not file_watches.handled(tx.db, tx.job("x").id)
    assert "the 2 files already there" in notes(world.do(Deploy.rollback(world.context)))
    put(world, "c.csv")
    assert fired(world) == ["c.csv"]


@sqlite_only
def test_since_lets_the_files_from_that_date_fire(world):
    watch(world)
    put(world, "old.csv", age=3 * 86400)
    put(world, "a.csv", age=3600)
    assert "It fires for the 1 file modified from 2026-03-01 on." in notes(world.deploy("2026-03-01"))
    assert fired(world) == ["a.csv"]


def move_clock_past(world, path):
    """For rules that read when a file was placed, which no one can set."""
    wait_for(lambda: wall_clock() > path.stat().st_ctime_ns // 1_000_000 + 30)
    world.now = wall_clock()


@sqlite_only
def test_older_files_do_not_fire_if_the_deploy_could_not_list_them(world, monkeypatch):
    watch(world)
    move_clock_past(world, put(world, "old.csv"))
    monkeypatch.setattr(deploy_files, "list_files", lambda *_: Listing(error="Stale file handle"))
    assert "It cannot be listed now: Stale file handle." in notes(world.deploy())
    put(world, "a.csv", age=86400)
    assert fired(world) == ["a.csv"]


def test_a_stopped_job_passes_over_what_arrives_and_a_paused_one_does_not(world):
    watch(world)
    world.deploy()
    world.act(StopJobs(X))
    path = put(world, "a.csv")
    assert fired(world) == []
    move_clock_past(world, path)
    world.do(StartJobs(X))
    world.do(PauseJobs(X))
    put(world, "b.csv")
    assert fired(world) == []
    world.do(ResumeJobs(X))
    assert fired(world) == ["b.csv"]


@sqlite_only
def test_files_wait_for_room_and_then_fire_in_order(world, monkeypatch):
    monkeypatch.setattr(triggers, "MOST_WAITING", 3)
    monkeypatch.setattr(file_looks, "_FIRED_PER_TRANSACTION", 2)
    watch(world)
    world.deploy()
    world.do(PauseJobs(X))
    names = [put(world, f"{9 - number}.csv", age=99 - number).name for number in range(7)]
    assert fired(world) == []
    assert (len(world.rows()), awaited(world)) == (3, "room for 4 more files")
    before = revision(world)
    world.run_for("2m")
    assert revision(world) == before
    world.do(ResumeJobs(X))
    assert fired(world, "2m") == names


def test_a_failed_commit_loses_no_file_and_a_second_engine_doubles_none(world, monkeypatch):
    watch(world)
    world.deploy()
    world.settle()
    first = world.engine
    put(world, "a.csv", age=60)
    with monkeypatch.context() as broken:
        broken.setattr(file_watches, "save", lambda *_: 1 / 0)
        assert fired(world) == []
        assert "internal error" in awaited(world)
    world.restart()
    assert fired(world) == ["a.csv"]
    world.engine = first
    assert fired(world) == []


@sqlite_only
def test_a_listing_that_hangs_is_a_trouble_and_holds_up_nothing(world, monkeypatch):
    watch(world)
    world.job("other")
    world.deploy()
    entered, answer = threading.Event(), threading.Event()
    listing = file_triggers.list_files

    def hang(*arguments):
        entered.set()
        answer.wait()
        return listing(*arguments)

    monkeypatch.setattr(file_triggers, "list_files", hang)
    waits = Waits(world.look, lambda: None)
    world.engine = Engine(world.transactions, 0, lambda _: world.executor, waits, WholeHome(), in_background)
    world.settle()
    entered.wait()
    world.act(RunJob("other"))
    world.run_for("1m")
    assert world.ran() == ["other"]
    assert [trouble.message for trouble in troubles(world.context)] == [
        "x cannot list drop/*.csv: it does not answer."
    ]
    assert not world.engine.file_triggers.is_busy
    answer.set()
    wait_for(lambda: not troubles(world.context) and world.engine.file_triggers.next_at)


@sqlite_only
def test_a_url_is_watched_by_this_hosts_clock(world):
    folder = f"memory://{uuid.uuid4().hex}"
    memory = fsspec.filesystem("memory")
    memory.pipe(f"{folder}/old.csv", b"1")
    watch(world, f"{folder}/**/*.csv")
    world.deploy()
    memory.pipe(f"{folder}/[b]/a.csv", b"1")
    assert fired(world, "9s") == []
    assert fired(world, "2s") == [f"{folder}/[b]/a.csv"]
    assert fired(world) == []
    memory.rm(folder, recursive=True)


@sqlite_only
def test_a_password_shows_nowhere_and_a_new_one_begins_no_new_watch(world, monkeypatch):
    monkeypatch.setenv("PW", "hunter22")
    monkeypatch.setenv("NEW_PW", "hunter23")
    watch(world, "ftp://ada:${PW}@127.0.0.1:1/in/*.csv", "secrets: [PW]")
    said = notes(world.deploy())
    world.settle()
    with world.transactions.read() as tx:
        said += str(trigger_state(tx, tx.job("x")))
    said += troubles(world.context)[0].message
    assert said.count("ftp://ada:***@127.0.0.1:1/in/*.csv") == 3
    assert "hunter22" not in said
    watch(world, "ftp://ada:${NEW_PW}@127.0.0.1:1/in/*.csv", "secrets: [NEW_PW]")
    assert "watches" not in notes(world.deploy())


@sqlite_only
@pytest.mark.parametrize(
    ("node", "warns"),
    [
        ('run: touch "$BATCHDECK_FILE"', True),
        ('run: sed -i s/a/b/ "${BATCHDECK_FILE}"', True),
        ('run: sort "$BATCHDECK_FILE" > "drop/sorted-$BATCHDECK_RUN.csv"', True),
        ('run: mv "$BATCHDECK_FILE" "$BATCHDECK_FILE.done.csv"', True),
        ("workdir: drop\nrun: cp ../a out.csv", True),
        ("nodes: [{name: a, run: work, outputs: drop/out.csv}]", True),
        ('run: mv "$BATCHDECK_FILE" "$BATCHDECK_FILE.done"', False),
        ('run: mv "$BATCHDECK_FILE" drop/done/', False),
        ('run: wc -l < "$BATCHDECK_FILE" > out/lines.csv 2>&1', False),
    ],
)
def test_a_job_that_writes_what_it_watches_is_warned(world, node, warns):
    watch(world, "drop/*.csv", node)
    warnings = Deploy.of_files(world.context).project.warnings
    assert any("which this trigger watches" in warning for warning in warnings) == warns


def fire_while_paused(world, *parts, every="30s"):
    watch(world, "drop/*.csv", *parts, every=every)
    world.deploy()
    world.do(PauseJobs(X))
    path = put(world, "a.csv", age=60)
    assert fired(world) == []
    assert world.statuses() == ["waiting"]
    return path


@sqlite_only
@pytest.mark.parametrize("every", ["2s", "1h"])
@pytest.mark.parametrize("node", ["run: work", "nodes: [{name: call, job: child}]"])
def test_an_instance_waits_for_its_changed_file_to_settle_and_loads_it_once(world, every, node):
    world.job("child")
    fire_while_paused(world, node, every=every)
    world.do(ResumeJobs(X))
    for size in range(2, 6):
        put(world, "a.csv", "1" * size)
        assert fired(world, "6s") == []
        assert world.state("x@last") == "waiting:settle"
        if size == 3:
            world.restart()
    assert world.row("x@last").why == "its file is still changing"
    assert fired(world, "30s") == ["a.csv"]
    assert fired(world, "61m" if every == "1h" else "1m") == []
    assert world.statuses("job:x") == ["success"]


def test_a_waiting_instance_stands_for_new_contents(world):
    fire_while_paused(world)
    put(world, "a.csv", "22")
    assert fired(world) == []
    world.do(ResumeJobs(X))
    assert fired(world) == ["a.csv"]
    assert world.statuses() == ["success"]


@sqlite_only
def test_the_last_look_comes_after_the_wait_for_a_place_and_does_not_lose_it(world):
    world.settings("resource_groups: {default: {slots: 1}}")
    watch(world, "drop/*.csv", "priority: 5", every="1h")
    world.job("other", "run: sleep 1m", "overlap: allow", "max_active: 9", "priority: 1")
    world.deploy()
    world.do(PauseJobs(X))
    put(world, "a.csv", age=60)
    for _ in range(4):
        world.act(RunJob("other"))
        world.run_for("1s")
    world.act(ResumeJobs(X))
    assert world.state("x@last") == "waiting:resources"
    put(world, "a.csv", "22")
    world.run_for("5m")
    assert world.ran() == ["other", "other", "x", "other", "other"]


@sqlite_only
def test_an_instance_whose_file_has_gone_fails_until_it_has_run_once(world):
    fire_while_paused(world).unlink()
    world.act(ResumeJobs(X))
    assert world.state("x@last") == "failed:file_gone"
    world.act(Rerun(refs("x@last")))
    assert (world.state("x@last"), world.ran()) == ("failed:file_gone", [])
    path = put(world, "a.csv")
    world.do(Rerun(refs("x@last")))
    assert fired(world, "2m") == ["a.csv"]
    path.unlink()
    world.do(Rerun(refs("x@last")))
    assert fired(world) == ["a.csv"]


def lose_its_file(world, *, is_stopped=False):
    """Returns the instance, which has ended without starting."""
    fire_while_paused(world).unlink()
    if is_stopped:
        world.act(Stop(refs("x@last")))
    world.act(ResumeJobs(X))
    world.run_for("1m")
    return world.row("x@last").instance


def advice(world, instance):
    with world.transactions.read() as tx:
        return [remedy.request.action for remedy in remedies(tx, instance)]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("part", ["rerun: never", "confirm: true"])
def test_a_file_that_comes_back_does_not_fire_if_its_instance_is_rerun_first(world, part, force):
    lost = lose_its_file(world)
    watch(world, "drop/*.csv", part)
    world.deploy()
    put(world, "a.csv", age=60)
    assert advice(world, lost) == ["rerun", "succeed"]
    world.do(Rerun(refs(str(lost.id)), force=force))
    world.restart()
    world.run_for("2m")
    assert world.statuses() == ["waiting" if part == "confirm: true" else "success"]


@pytest.mark.parametrize("is_stopped", [False, True])
def test_an_instance_is_not_rerun_once_its_file_has_come_back_and_fired(world, is_stopped):
    lost = lose_its_file(world, is_stopped=is_stopped)
    put(world, "a.csv")
    assert fired(world, "2m") == ["a.csv"]
    heir = world.row("x@last").id
    [refusal] = world.plan(Rerun(refs(str(lost.id)))).refused
    assert f"fired again as instance {heir}" in refusal.reason
    assert advice(world, lost) == (["succeed"] if is_stopped else ["ack", "succeed"])
    assert world.plan(Rerun(refs(str(lost.id)), force=True)).changes
    put(world, "a.csv", "22")
    assert fired(world, "2m") == ["a.csv"]
    assert world.plan(Rerun(refs(str(heir)))).refused
    assert world.plan(Rerun(refs("x@last"))).changes


@sqlite_only
def test_undo_brings_back_no_instance_whose_file_has_fired_again(world):
    fire_while_paused(world)
    stop = world.act(Stop(refs("x@last")))
    put(world, "a.csv", "22")
    world.run_for("2m")
    [refusal] = world.plan(Undo(stop.audit_id)).refused
    assert "its file has fired again" in refusal.reason


@sqlite_only
def test_a_forced_run_starts_without_its_file(world):
    lost = lose_its_file(world)
    world.do(Rerun(refs(str(lost.id)), force=True))
    assert fired(world) == ["a.csv"]


@sqlite_only
def test_an_instance_waits_while_its_file_cannot_be_checked(world, monkeypatch):
    fire_while_paused(world)
    with monkeypatch.context() as broken:
        broken.setattr(file_starts, "find_file", lambda *_: Listing(error="Stale file handle"))
        world.act(ResumeJobs(X))
        assert world.row("x@last").why == "its file cannot be checked: Stale file handle"
    assert fired(world) == ["a.csv"]


@sqlite_only
def test_a_changed_url_is_loaded_once(world):
    folder = f"memory://{uuid.uuid4().hex}"
    memory = fsspec.filesystem("memory")
    memory.mkdir(folder)
    watch(world, f"{folder}/**/*.csv")
    world.deploy()
    world.do(PauseJobs(X))
    memory.pipe(f"{folder}/b/a.csv", b"1")
    assert fired(world) == []
    memory.pipe(f"{folder}/b/a.csv", b"22")
    world.do(ResumeJobs(X))
    assert fired(world, "9s") == []
    assert fired(world, "3m") == [f"{folder}/b/a.csv"]
    memory.rm(folder, recursive=True)


def replace_by_a_copy(path):
    twin = shutil.copy2(path, path.with_name(".twin"))
    wait_for(lambda: twin.chmod(0o644) or twin.stat().st_ctime_ns != path.stat().st_ctime_ns)
    twin.replace(path)


@sqlite_only
def test_another_file_of_the_same_size_and_time_fires_but_no_copied_folder_or_chmod(world):
    watch(world)
    paths = [put(world, name) for name in ("a.csv", "b.csv", "c.csv")]
    world.deploy()
    replace_by_a_copy(paths[0])
    paths[1].chmod(0o600)
    assert fired(world) == ["a.csv"]
    for path in paths:
        replace_by_a_copy(path)
    assert fired(world) == []
    paths[2].unlink()
    assert fired(world) == []
    drop = world.home.root / "drop"
    shutil.copytree(drop.rename(world.home.root / "old"), drop)
    assert fired(world) == []


@sqlite_only
def test_a_growing_file_with_an_old_time_fires_once(world):
    watch(world, every="1s")
    world.deploy()
    world.settle()
    for size in range(1, 5):
        put(world, "a.csv", "1" * size, age=120)
        assert fired(world, "2s") == []
    assert fired(world, "15s") == ["a.csv"]


@sqlite_only
def test_respelling_the_glob_loses_no_file_and_doubles_none(world):
    watch(world)
    put(world, "old.csv")
    world.deploy()
    for number, folder in enumerate(["{home}/drop", "drop", "link", "{home}/link", "./drop"]):
        name = put(world, f"{number}.csv").name
        assert "already there" not in notes(respell(world, folder))
        assert list(map(os.path.basename, fired(world))) == [name]


def respell(world, folder):
    link = world.home.root / "link"
    if not link.exists():
        link.symlink_to("drop")
    watch(world, f"{folder.format(home=world.home.root)}/*.csv")
    return world.deploy()


def test_an_instance_is_not_rerun_once_its_file_has_fired_under_another_spelling(world):
    name = os.fsdecode(b'100%_"\xff\xc3\xa9.csv')
    respell(world, "link")
    world.do(PauseJobs(X))
    path = put(world, name, age=60)
    assert fired(world) == []
    path.unlink()
    world.act(ResumeJobs(X))
    lost = refs(str(world.row("x@last").id))
    put(world, f"{name}.csv")
    assert len(fired(world)) == 1
    assert world.plan(Rerun(lost)).changes
    for size, folder in enumerate(["./drop", "{home}/drop", "{home}/link"], start=2):
        respell(world, folder)
        put(world, name, "1" * size)
        assert len(fired(world)) == 1
        [refusal] = world.plan(Rerun(lost)).refused
        assert f"fired again as instance {world.row('x@last').id}" in refusal.reason


@sqlite_only
@pytest.mark.parametrize("folder", ["{home}/drop", "link"])
@pytest.mark.parametrize("pause", ["0s", "2m"])
def test_a_waiting_instance_stands_for_its_file_under_another_spelling(world, folder, pause):
    fire_while_paused(world)
    respell(world, folder)
    world.settle()
    put(world, "a.csv", "22", age=60)
    world.run_for(pause)
    world.do(ResumeJobs(X))
    assert fired(world, "3m") == ["a.csv"]
    assert world.statuses() == ["success"]


@sqlite_only
def test_any_depth_follows_a_link_to_another_folder_once(world):
    watch(world, "drop/**/*.csv")
    world.deploy()
    put(world, "../other/o.csv")
    put(world, "sub/a.csv")
    for name, target in {
        "link": "../other",
        "twin": "../other",
        "new": "sub",
        "self.csv": "self.csv",
    }.items():
        (world.home.root / "drop" / name).symlink_to(target)
    assert fired(world) == ["link/o.csv", "sub/a.csv"]
    assert not troubles(world.context)


@sqlite_only
def test_a_plan_says_that_the_glob_is_a_folder(world):
    watch(world, "drop")
    assert "write drop/* to watch the files in it" in notes(world.deploy())


@sqlite_only
def test_a_new_file_fires_before_those_of_the_deploy_are_stored(world, monkeypatch):
    watch(world)
    put(world, "old.csv")
    world.deploy()
    put(world, "a.csv", age=60)
    with monkeypatch.context() as slow:
        slow.setattr(file_looks.JobFiles, "store_found", lambda *_, **__: None)
        assert (fired(world), handled(world)) == (["a.csv"], ["drop/a.csv"])
    world.restart()
    put(world, "old.csv", "22")
    assert fired(world) == ["old.csv"]
    world.restart()
    assert fired(world) == []


@sqlite_only
def test_a_password_may_be_a_secret(world, monkeypatch):
    def refuse(url, password, **_):
        logins.add((url, password))
        raise OSError(f"no way to {password}@")

    logins = set()
    monkeypatch.setattr(fsspec, "url_to_fs", refuse)
    monkeypatch.setenv("PW", "a/b@c d")
    waits = 'wait_for: "ftp://ada:${PW}@127.0.0.1:1/${yyyy}"'
    watch(world, "ftp://ada:${PW}@127.0.0.1:1/*.csv", "secrets: [PW]", waits)
    assert "no way to ***@" in notes(world.deploy())
    world.do(RunJob("x"))
    instance = world.row("x@last").instance
    with world.transactions.read() as tx:
        [target] = targets_of(tx, instance)
    assert target.words == "ftp://ada:${PW}@127.0.0.1:1/2026"
    with pytest.raises(BatchdeckError, match=r"no way to \*\*\*@"):
        Looker(world.home).look(target, Settings(), PendingLook())
    assert logins == {(f"ftp://ada@127.0.0.1:1/{end}", "a/b@c d") for end in ("*.csv", "2026")}


@sqlite_only
def test_an_awaited_file_that_comes_with_an_old_time_must_settle_too(world):
    world.job("x", "wait_for: {path: a.csv, every: 1s}")
    world.deploy()
    world.act(RunJob("x"))
    for size in range(3):
        world.looks["a.csv"] = Look(size, changed_at=world.now - 120_000)
        world.run_for("2s")
    assert world.ran() == []
    world.run_for("11s")
    assert world.ran() == ["x"]


@sqlite_only
def test_a_last_look_that_hangs_gives_up_its_place(world):
    world.job("other")
    fire_while_paused(world)
    looks = []
    world.engine.file_starts = file_starts.FileStarts(world.home, looks.append, lambda: None, once=False)
    world.act(ResumeJobs(X))
    world.act(RunJob("other"))
    world.run_for("3s")
    assert (world.ran(), world.row("x@last").why) == (["other"], "its file does not answer")
    looks.pop()()
    assert fired(world) == ["a.csv"]


@sqlite_only
@pytest.mark.parametrize("before_the_step", ["1s", "35s"], ids=["unseen", "settling"])
def test_a_file_fires_in_time_after_the_clock_steps_back(world, before_the_step):
    watch(world)
    world.deploy()
    world.settle()
    put(world, "a.csv")
    assert fired(world, before_the_step) == []
    world.now -= HOUR
    assert fired(world) == ["a.csv"]


@sqlite_only
def test_the_last_look_is_repeated_in_time_after_the_clock_steps_back(world):
    fire_while_paused(world, every="2h")
    world.do(ResumeJobs(X))
    put(world, "a.csv", "changed")
    assert fired(world, "6s") == []
    world.now -= HOUR
    assert fired(world) == ["a.csv"]
