"""A home that is moved goes on with its running nodes. A copy leaves them to the original."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from batchdeck.home.footprints import Footprint, is_copy, record_footprint
from batchdeck.home.paths import Home
from support.servers import webhook
from support.shell import Shell, is_alive, past, schedule, until_file, wait_for


@pytest.fixture
def shell_at(shell):
    """Gives shells for further homes, which use the first one's kind of store."""
    made = []

    def make(path):
        made.append(Shell(path, shell.env.get("BATCHDECK_DATABASE")))
        return made[-1]

    yield make
    for other in made:
        other.close()


@pytest.fixture(params=["renamed", "other_disk"])
def new_place(request, tmp_path):
    if request.param == "renamed":
        yield tmp_path / "new home"
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        if Path(folder).stat().st_dev == tmp_path.stat().st_dev:
            pytest.skip("this needs a second file system")
        yield Path(folder) / "new home"


def park(shell, outside, **scripts):
    """Start a job for each script, which runs once `go` appears outside. Return the engine and their pids."""
    for name, keys in scripts.items():
        wait = f"echo $$ > {outside}/{name}; {until_file(outside / 'go')}\n"
        node = {"name": "main", **{key: text.replace("WAIT ", wait) for key, text in keys.items()}}
        shell.job(name, schedule(), f"nodes: {json.dumps([node])}")
    shell.deploy()
    engine = shell.start()
    return engine, {name: wait_for(lambda name=name: shell.read(outside / name))[0] for name in scripts}


@pytest.mark.parametrize("engine_runs", [False, True], ids=["no_engine", "engine"])
def test_a_moved_home_adopts_stops_and_finishes_its_nodes(shell, shell_at, tmp_path, new_place, engine_runs):
    engine, pids = park(
        shell,
        tmp_path,
        writes={"run": 'echo a=1 >> "$BATCHDECK_OUTPUT"; WAIT echo b=2 >> "$BATCHDECK_OUTPUT"; echo late'},
        asks={"when": "WAIT exit 1", "run": "true"},
        stopped={"run": "WAIT true"},
    )
    if not engine_runs:
        engine.terminate()
        engine.wait()
    old_place = shell.path
    subprocess.run(["mv", old_place, new_place], check=True)
    moved = shell_at(new_place)
    is_followed = engine_runs and new_place.parent == tmp_path
    if not is_followed:
        assert engine.wait() == int(engine_runs)
        moved.serve()
    moved("stop", f"stopped@{past()}", "-y")
    wait_for(lambda: "canceled" in moved.statuses())
    assert [is_alive(pid) for pid in pids.values()] == [True, True, False]
    (tmp_path / "go").touch()
    wait_for(lambda: sorted(moved.statuses()) == ["canceled", "success", "success"])
    assert moved.node(f"writes@{past()}")["outputs"] == {"a": "1", "b": "2"}
    assert moved("logs", f"writes@{past()}").stdout.endswith("late\n")
    assert moved.node(f"asks@{past()}")["status"] == "skipped"
    assert not old_place.exists()


def test_outputs_follow_a_rename_and_a_new_home_leaves_their_node_be(shell, shell_at, tmp_path):
    script = 'echo a=1 > draft; mv draft "$BATCHDECK_OUTPUT"; sed -i s/1/2/ "$BATCHDECK_OUTPUT"; WAIT true'
    engine, pids = park(shell, tmp_path, a={"run": script})
    engine.terminate()
    engine.wait()
    moved = shell_at(shell.path.rename(tmp_path / "new home"))
    shell.job("fails", "run: exit 1")  # its try has the same id, and the same path
    shell.deploy()
    shell("run", "fails", "--wait", status=1)
    assert is_alive(pids["a"])
    (tmp_path / "go").touch()
    moved.drain()
    assert moved.node(f"a@{past()}")["outputs"] == {"a": "2"}


@pytest.mark.parametrize("way", ["move", "copy", "restore"])
def test_a_filter_finds_a_file_by_its_path_in_the_new_home(shell, shell_at, tmp_path, way):
    shell.job("a", "outputs: out/o.csv", "run: 'true'")
    shell.deploy()
    new = tmp_path / "New home"
    if way == "restore":
        shell("backup", tmp_path / "b.zip")
        shell_at(new)("restore", tmp_path / "b.zip", "-y")
    else:
        {"move": shutil.move, "copy": shutil.copytree}[way](shell.path, new)
    assert [job["name"] for job in shell_at(new).json("jobs", f'writes:"{new}/out"')] == ["a"]


def test_the_outputs_have_a_path_that_a_container_can_mount(shell):
    shell.job("a", 'run: test "$(realpath "$BATCHDECK_OUTPUT")" = "$BATCHDECK_OUTPUT"')
    shell.deploy()
    assert shell.json("run", "a", "--wait")["status"] == "success"


def test_a_copy_is_paused_says_why_and_leaves_tries_and_alerts_to_the_original(shell, shell_at, tmp_path):
    with webhook() as hook:
        shell.write(
            "batchdeck.yaml", f"channels: {{hook: '{hook.url}'}}\nalerts: {{name: r, on: failed, to: hook}}"
        )
        hook.status = 500  # so the alert stays in the outbox
        shell.job("fails", "run: exit 1")
        engine, pids = park(shell, tmp_path, a={"run": "WAIT true"})
        shell("run", "fails")
        wait_for(lambda: hook.requests)
        engine.terminate()
        engine.wait()
        sent_by_original = hook.requests
        subprocess.run(["cp", "-a", shell.path, tmp_path / "copy"], check=True)
        copy = shell_at(tmp_path / "copy")
        copy("run", "a")
        copy.drain()
        assert "is a copy of" in copy("status", status=1).stdout
        assert (copy.node(f"a@{past()}")["reason"], copy.statuses().count("waiting")) == ("lost", 1)
        assert is_alive(pids["a"]) and shell.read(tmp_path / "a") == [pids["a"]]
        (tmp_path / "go").touch()
        copy("engine", "resume", "-y")
        copy.drain()
        assert hook.requests == sent_by_original
    assert "success" in copy.statuses()
    shell.drain()
    assert sorted(shell.statuses()) == ["failed", "success"]


@pytest.mark.parametrize("new_place", ["other_disk"], indirect=True)
def test_of_the_homes_made_from_one_that_has_gone_only_one_goes_on(shell, shell_at, tmp_path, new_place):
    shell.job("a", "run: 'true'")
    shell.play()
    near, far = tmp_path / "copy", new_place.with_name("copy")
    for copy in (near, far):
        subprocess.run(["cp", "-a", shell.path, copy], check=True)
    subprocess.run(["mv", shell.path, new_place], check=True)
    paused = [shell_at(place).json("status", status=1)["paused"] for place in (near, new_place, far)]
    assert paused == [["default"], [], ["default"]]


def test_a_copy_of_the_stores_file_alone_is_paused_too(shell, shell_at, tmp_path):
    shell.job("a", "run: 'true'")
    shell.play()
    copy = shell_at(tmp_path / "copy")
    (copy.path / ".batchdeck").mkdir()
    shutil.copy(shell.path / ".batchdeck/batchdeck.db", copy.path / ".batchdeck")
    assert copy.json("status", status=1)["paused"] == ["default"]


def test_on_postgres_neither_a_copy_nor_a_move_pauses(shell, shell_at, tmp_path, postgres_for_stores):
    shell.env["BATCHDECK_DATABASE"] = postgres_for_stores.new_database()
    engine, _ = park(shell, tmp_path, a={"run": "WAIT true"})
    copy = shell_at(shutil.copytree(shell.path, tmp_path / "copy"))
    assert copy.json("status")["paused"] == []
    assert not list(copy.path.glob(".batchdeck/run/*"))
    engine.terminate()
    engine.wait()
    moved = shell_at(shell.path.rename(tmp_path / "new home"))
    (tmp_path / "go").touch()
    moved.drain()
    assert moved.statuses() == ["success"]


@pytest.fixture
def original(tmp_path):
    home = Home(tmp_path / "original")
    home.state.mkdir(parents=True)
    record_footprint(home)
    probe = tmp_path / "probe"  # a copy is made at a later tick of the file system's clock
    wait_for(lambda: probe.touch() or probe.stat().st_ctime_ns > Footprint.of(home).changed_at)
    return home


@pytest.mark.parametrize(
    ("commands", "place", "expected"),
    [
        ("cp -a original copy", "copy", True),
        ("tar cf all.tar original; mkdir x; tar xf all.tar -C x", "x/original", True),
        ("tar cf all.tar original; rm -r original; tar xf all.tar", "original", True),
        ("cp -a original copy; mv original renamed", "copy", True),
        ("cp -a original copy; mv original renamed", "renamed", False),
        ("mv original renamed; ln -s renamed original", "renamed", False),
        ("cp -a original spare; cp -a original moved; rm -r original", "spare", True),
        ("chmod -R g+r original", "original", False),
    ],
)
def test_what_tells_a_copy_from_a_move(original, tmp_path, commands, place, expected):
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, check=True)
    home = Home(tmp_path / place)
    assert is_copy(Footprint.recorded_in(home), Footprint.of(home), []) == expected


def test_another_mount_or_container_is_no_copy_but_another_machine_is(original):
    present = Footprint.of(original)
    remounted = replace(present, machine="other", root="/nowhere/home", device=present.device + 1)
    renumbered = replace(remounted, inode=present.inode + 1)
    sent_over = replace(renumbered, changed_at=0)
    assert [is_copy(last, present, []) for last in (remounted, renumbered, sent_over)] == [False, False, True]
