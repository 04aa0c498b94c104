import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from batchdeck.jobfiles.importers import crontab
from batchdeck.model.errors import InvalidInput


@pytest.fixture
def convert(tmp_path):
    def convert(text, system=False, taken=()):
        (tmp_path / "tab").write_bytes(text.encode())
        return crontab.convert(tmp_path / "tab", system=system, taken=taken)

    return convert


def jobs_of(imported):
    return [yaml.load(text, yaml.CBaseLoader) for text in imported.files.values()]


def output_of(job):
    command = [job.get("shell", "/bin/sh"), "-e", "-c", job["run"]]
    return subprocess.run(command, env=job["env"], input="", capture_output=True, text=True).stdout


def test_a_line_becomes_a_stopped_job_with_crons_habits(convert, load):
    imported = convert(
        "\ufeff# m h dom mon dow command\r\n# Backs up\r\n# the shop\r\n"
        " 00\t3 * * Sunday  cd /srv && nice -n 5 ./backup.sh > /dev/null 2>&1\r\n"
    )
    job = load(imported)["backup"]
    assert (job.description, job.schedule.rhythm.cron) == ("Backs up the shop", "00 3 * * Sun")
    assert (job.autostart, job.overlap, job.schedule.catchup) == (False, "allow", "none")
    assert job.env["PATH"] == "/usr/bin:/bin"
    assert not imported.notes
    assert imported.steps[-1].endswith("job start backup")


@pytest.mark.parametrize(
    ("lines", "output"),
    [
        ("@daily false; echo goes on # here", "goes on\n"),
        (r"@daily echo 100\% '\$' a\\ b", "100% \\$ a b\n"),
        (r"@daily true; cat%$HOME 5\%%END%\n", "$HOME 5%\nEND\n\\n\n"),
        ("A = ' $x '\nB=no # really\n@daily echo \"$A|$B\"\nA=later", " $x |no # really\n"),
        ("SHELL=/bin/bash\n@daily echo {1..2}", "1 2\n"),
        ("SHELL=/bin/echo\n@daily it's", "-c it's\n"),
    ],
)
def test_commands_behave_as_under_cron(convert, lines, output):
    [job] = jobs_of(convert(lines))
    assert output_of(job) == output


def test_line_endings_and_trailing_spaces_make_no_difference(convert):
    assert convert("# Hi\r@daily x \r").files == convert("# Hi\n@daily x").files
    assert convert("# nothing").notes == ["tab has no scheduled lines."]


def test_names_are_safe_and_new(convert):
    imported = convert("@daily /a/x.sh\n@daily python3 ../X.py\n@daily ../..\n", taken=["x"])
    assert list(imported.files) == ["jobs/x_2.yaml", "jobs/X_3.yaml", "jobs/cron_job.yaml"]


def test_what_is_not_carried_over_is_listed_by_line(convert):
    imported = convert("MAILTO=ops\n@reboot x\n61 * * * * x\n0 0 30 2 * x\n* * * * *\nAPI_TOKEN=hunter2\n")
    assert [note.split(":")[1] for note in imported.notes] == list("123456")
    assert "hunter2" not in str(imported.notes)
    assert not imported.files


def test_a_system_crontab_names_users(convert, load):
    imported = convert("CRON_TZ=Asia/Tokyo\nHOME=/srv\n17 * * * * someone report --hourly\n", system=True)
    job = load(imported)["report"]
    assert (job.owner, job.env["LOGNAME"], job.zone, job.workdir) == (
        "someone",
        "someone",
        "Asia/Tokyo",
        "/srv",
    )
    assert "tab:3: cron ran report as someone" in imported.notes[-1]


def test_an_unreadable_file_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Cannot read"):
        crontab.convert(tmp_path / "tab", system=False, taken=())
    (tmp_path / "tab").write_bytes(b"\n# caf\xe9\n")
    with pytest.raises(InvalidInput, match="tab:2: this is not UTF-8"):
        crontab.convert(tmp_path / "tab", system=False, taken=())


OPENINGS = ["", "@daily ", "* * * * * ", "1 2 3 4 ", "# ", "A=", "SHELL=", "HOME=", "CRON_TZ="]
ENDINGS = st.text(" \t%\\'\"#=*/-,:~$1aL.\r\0é\x85\u2028", max_size=12)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(OPENINGS), ENDINGS).map("".join), max_size=6), st.booleans())
def test_any_text_gives_valid_jobs_or_notes(tmp_path_factory, load, lines, system):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes("\n".join(lines).encode())
    imported = crontab.convert(path, system=system, taken=())
    assert len(load(imported)) == len(imported.files)
