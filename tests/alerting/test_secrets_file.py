"""A flaw in secrets.env harms only what needs its name."""

import pytest

from batchdeck.home.paths import Home
from batchdeck.home.secrets import read_secrets
from batchdeck.home.secrets_file import read_secrets_file
from batchdeck.model.errors import InvalidInput
from support.servers import webhook
from support.shell import schedule


@pytest.mark.parametrize(
    "flawed",
    [
        b"plum-77",
        b"the key is plum-77",
        b"BAD: plum-77",
        b'BAD="plum-77',
        b"BAD='plum-77' and more",
        b"BAD=plum-77\xe9",
        b"BAD=plum\x00-77",
        b"BAD=plum-77\nBAD=plum-78",
    ],
)
def test_the_lines_around_a_flaw_still_count(tmp_path, flawed):
    file = tmp_path / "secrets.env"
    file.write_bytes(b"# caf\xe9\nBEFORE=1\n\n" + flawed + b'\nNEXT=2\nQUOTED="two\nlines"\n')
    file.chmod(0o600)
    home = Home(tmp_path)
    good = {"BEFORE": "1", "NEXT": "2", "QUOTED": "two\nlines"}
    assert read_secrets(home, good) == good
    [flaw] = read_secrets_file(home).flaws
    assert flaw.line == 4 + flawed.count(b"\n")
    with pytest.raises(InvalidInput, match=f"secrets.env:{flaw.line}") as refusal:
        read_secrets(home, ["BAD"])
    assert "plum" not in str(refusal.value)


def test_with_a_stray_line_jobs_run_alerts_arrive_and_every_overview_says_so(shell):
    with webhook() as hook:
        shell.write("secrets.env", f'BAD="plum-77\nHOOK={hook.url}\nKEY=tangerine-42\n', 0o600)
        shell.write(
            "batchdeck.yaml", "channels: {hook: {secret: HOOK}}\nalerts: {name: r, on: failed, to: hook}"
        )
        shell.job("fine", schedule(), "secrets: KEY", "run: test $KEY")
        shell.job("leaks", schedule(), "run: cat secrets.env; exit 1")
        shell.play()
    assert shell.statuses("job:fine") == ["success"]
    [message] = hook.messages
    assert "BAD=" in message["message"] and "plum" not in message["message"]
    for done in (shell("check", status=2), shell("status", status=1), shell("triage")):
        said = done.stdout + done.stderr
        assert "secrets.env:1" in said and "plum" not in said
