"""Where credentials, and other people's values, must not end up."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from batchdeck.jobfiles.channel_urls import holds_credential
from batchdeck.operations.credentials import file_without_credentials
from support.shell import past, schedule

RELEASED = Path(__file__).parents[1] / "store/released/0001"
WITH_TOKEN = "mmost://127.0.0.1:9/hunter2token"


@pytest.mark.parametrize(
    ("url", "is_private"),
    [
        (WITH_TOKEN, True),
        ("json://ann:hunter2@127.0.0.1/", True),
        ("json://127.0.0.1/?+Authorization=Bearer%20abc", True),
        ("json://127.0.0.1/?+X-Api-Key=abc", True),
        ("form://127.0.0.1/?token=abc", True),
        ("json://ann@127.0.0.1:8080/batch?method=put", False),
        ("mailto://127.0.0.1:25?from=batch@example.com&to=ops@example.com", False),
        ("syslog://", False),
    ],
)
def test_which_channel_urls_hold_a_credential(url, is_private):
    assert holds_credential(url) == is_private


@pytest.mark.parametrize(
    "chat",
    [f" {WITH_TOKEN}", f" {{url: '{WITH_TOKEN}'}}", f"\n    url: {WITH_TOKEN}", f" >-\n    {WITH_TOKEN}"],
)
def test_a_settings_file_stays_valid_without_its_credentials(chat):
    text = f"# was {WITH_TOKEN}\nchannels:\n  chat:{chat}\n  hook: json://127.0.0.1/\n"
    clean = file_without_credentials(text.encode())
    assert b"hunter2" not in clean
    assert yaml.safe_load(clean) == {
        "channels": {"chat": {"secret": "CHAT_URL"}, "hook": "json://127.0.0.1/"}
    }


def test_a_credential_that_an_earlier_release_stored_is_not_backed_up_and_goes_with_the_next_deploy(shell):
    def with_token(name):
        return (RELEASED / name).read_text().replace("json://127.0.0.1:9/", WITH_TOKEN)

    shutil.copytree(RELEASED / "jobs", shell.path / "jobs", dirs_exist_ok=True)
    shell.write("batchdeck.yaml", with_token("batchdeck.yaml"))
    store = shell.write(".batchdeck/batchdeck.db")
    with closing(sqlite3.connect(store)) as db:
        db.executescript(with_token("store.sql"))
    shell("backup", "all.zip")
    with zipfile.ZipFile(shell.path / "all.zip") as archive:
        assert not [name for name in archive.namelist() if b"hunter2" in archive.read(name)]

    refusal = shell("deploy", "-y", status=2).stderr
    assert "holds a credential" in refusal and "hunter2" not in refusal
    shell.write("secrets.env", f"CHAT={WITH_TOKEN}", mode=0o600)
    shell.write("batchdeck.yaml", with_token("batchdeck.yaml").replace(f"'{WITH_TOKEN}'", "{secret: CHAT}"))
    shell("deploy", "-y")
    with closing(sqlite3.connect(store)) as db:
        assert "hunter2" not in "".join(db.iterdump())


def test_init_adds_to_a_gitignore(shell):
    shell.write(".gitignore", "*.pyc\n.batchdeck/")
    shell("init")
    assert shell.read(".gitignore") == ["*.pyc", ".batchdeck/", "secrets.env", "/exports/"]


def test_a_crontabs_passwords_go_to_secrets_env(shell):
    shell.write("secrets.env", "DB_PASSWORD=taken", mode=0o644)
    variables = [f"HOME={shell.path}", "DB_PASSWORD=hunter2'$x\\", "api.token=hunter3", "BYPASS=1"]
    command = "MYSQL_PWD='hunter 4' printenv MYSQL_PWD DB_PASSWORD BYPASS > trace"
    shell.write("tab", "\n".join([*variables, f"@daily {command}", ""]))
    assert "chmod 600" in shell("import", "crontab", "tab", "-y", status=1).stderr
    (shell.path / "secrets.env").chmod(0o600)
    assert "hunter" not in shell("import", "crontab", "tab", "-y").stdout
    [job] = (shell.path / "jobs").iterdir()
    assert "hunter" not in job.read_text() and "BYPASS:" in job.read_text()
    assert shell.json("import", "crontab", "tab", "--dry-run")["changes"] == []
    shell("deploy", "-y")
    shell("run", job.stem, "--wait")
    assert shell.read() == ["hunter 4", "hunter2'$x\\", "1"]


def test_a_logs_header_only_names_the_outputs_of_another_project(shell):
    writes = 'run: echo total={} >> "$BATCHDECK_OUTPUT"'
    shell.job("wages", schedule(), "project: payroll", writes.format("ninety"))
    shell.job("orders", schedule(), "project: sales", writes.format("thirty"))
    reads = 'run: test -n "$OUT_wages_main_total"'
    shell.job("report", schedule(), "project: sales", "depends_on: [wages, orders]", reads)
    shell.play()
    test = shell.json("test", "report", "--biz", past(-1), "--wait")["id"]
    for ref in (f"report@{past()}", test):
        log = shell("logs", ref).stdout
        assert "thirty" in log and "ninety" not in log
