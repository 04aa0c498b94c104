import json
import zipfile

import pytest

from support.shell import Shell, past, schedule, until_file, wait_for


@pytest.fixture
def archive(shell, tmp_path):
    """Taken while the engine runs, with one try running."""
    shell.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    shell.job("done", schedule(2), "secrets: KEY", "run: echo said $KEY")
    shell.job("busy", schedule(), f"run: echo x >> trace; {until_file('go')}")
    shell.deploy()
    shell.serve()
    wait_for(lambda: shell.read() and shell.statuses("job:done") == ["success"] * 2)
    shell("backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_a_home_comes_back_whole_and_paused_on_either_database(shell, archive, tmp_path, bare_database):
    with zipfile.ZipFile(archive) as opened:
        assert not [name for name in opened.namelist() if b"tangerine" in opened.read(name)]
    new = Shell(tmp_path / "new", bare_database)
    new("restore", archive, "-y")
    assert new.json("instances", "job:done") == shell.json("instances", "job:done")
    assert new("logs", f"done@{past()}").stdout.endswith("said ***\n")
    assert new.node(f"busy@{past()}")["reason"] == "lost"
    assert [entry["action"] for entry in new.json("audit")] == ["restore", "deploy"]
    assert new.json("deploy", "--dry-run")["changes"] == []

    new.write("secrets.env", "KEY=x\n", 0o600)
    assert new.json("run", "done")["id"] == 4
    new.drain()
    assert new.statuses("kind:manual") == ["waiting"]
    new("engine", "resume", "-y")
    new.drain()
    assert new.statuses("kind:manual") == ["success"]
    new("restore", archive, "-y", status=1)

    new("backup", tmp_path / "again.zip")
    back = Shell(tmp_path / "back")
    back("restore", tmp_path / "again.zip", "-y")
    assert back.json("instances") == new.json("instances")


def test_a_damaged_or_newer_archive_changes_nothing(archive, tmp_path):
    data, new = archive.read_bytes(), Shell(tmp_path / "new")
    for damaged in (data[: len(data) // 2], data[:300] + bytes(40) + data[340:]):
        (tmp_path / "bad.zip").write_bytes(damaged)
        assert "damaged" in new("restore", tmp_path / "bad.zip", "-y", status=2).stderr
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as newer:
        newer.writestr(
            "batchdeck-backup.json", json.dumps({"revision": "9999", "at": 0, "jobs": 0, "ids": {}})
        )
    assert "newer" in new("restore", tmp_path / "newer.zip", "-y", status=1).stderr
    assert [path.name for path in new.path.iterdir()] == ["jobs"]


def test_restore_keeps_both_settings_files_and_says_when_postgres_becomes_sqlite(tmp_path, bare_database):
    old, new = Shell(tmp_path / "old", bare_database), Shell(tmp_path / "new")
    old.write("batchdeck.yaml", "timezone: Asia/Tokyo\n")
    old.job("x", "run: 'true'")
    old("deploy", "-y")
    old("backup", tmp_path / "backup.zip")
    new.write("batchdeck.yaml", "timezone: UTC\n")
    notes = " ".join(new.json("restore", tmp_path / "backup.zip", "-y")["notes"])
    assert "beside it as batchdeck.archived.yaml" in notes
    assert ("this home will use SQLite" in notes) == bool(bare_database)
    assert new.read("batchdeck.yaml") == ["timezone: UTC"]
    assert new.read("batchdeck.archived.yaml") == ["timezone: Asia/Tokyo"]
