import getpass
import shlex
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from batchdeck.home.paths import Home
from batchdeck.jobfiles.importers import crontab
from batchdeck.jobfiles.importers.crontab.programs import program_of
from batchdeck.jobfiles.importers.existing import Existing, read_existing
from batchdeck.model.errors import InvalidInput


@pytest.fixture
def convert(tmp_path):
    """Converts a crontab for the home `tmp_path`."""

    def convert(text, system=None, name="tab"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return crontab.convert(tmp_path / name, read_existing(Home(tmp_path), {}), system=system)

    return convert


def jobs_of(imported):
    return [yaml.load(text, yaml.CBaseLoader) for text in imported.files.values()]


def run(job):
    command = [*shlex.split(job["shell"]), "-c", job["run"]]
    return subprocess.run(command, env=job["env"], input="", capture_output=True, text=True)


def test_a_line_becomes_a_stopped_job_with_crons_habits(convert, load):
    imported = convert(
        "\ufeff# m h dom mon dow command\r\n# Backs up\r\n# the shop\r\n"
        " 00\t3 * * Sunday  cd /srv && nice -n 5 ./backup.sh > /dev/null 2>&1\r\n"
    )
    job = load(imported)["backup"]
    assert (job.description, job.schedule.rhythm.cron) == ("Backs up the shop", "00 3 * * Sun")
    assert (job.autostart, job.overlap, job.schedule.catchup) == (False, "allow", "none")
    assert (job.env["PATH"], job.max_active) == ("/usr/bin:/bin", 1000)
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
        ("SHELL=/bin/bash\n@daily seq 99999 | grep -q 5 && echo found$unset", "found\n"),
        ("SHELL=/bin/echo\n@daily it's", "-c it's\n"),
        ("BATCHDECK_HOME=/srv\n@daily echo $BATCHDECK_HOME", "/srv\n"),
        ("@daily eval 'OUT_'DIR=a biz'date=b'; echo $OUT_DIR $bizdate${yyyymmdd}", "a b\n"),
    ],
)
def test_commands_behave_as_under_cron(convert, load, lines, output):
    imported = convert(lines)
    assert len(load(imported)) == 1
    [job] = jobs_of(imported)
    assert run(job).stdout == output


def test_the_engine_keeps_crons_shell(shell):
    trace = shlex.quote(str(shell.path / "trace"))
    shell.write("tab", f"SHELL=/bin/bash\n@daily false; false | echo went on$unset > {trace}\n")
    shell("import", "crontab", "tab", "-y")
    shell("check")
    shell("deploy", "-y")
    shell("run", "echo", "--wait")
    assert shell.read() == ["went on"]


def test_a_command_that_a_bare_percent_cut_short_fails_as_it_did(convert, load):
    imported = convert("@daily dump > $(date +%F).sql")
    assert list(load(imported)) == ["dump"]
    assert run(jobs_of(imported)[0]).returncode == 2
    assert "tab:1" in imported.notes[0]


def test_line_endings_and_trailing_spaces_make_no_difference(convert):
    assert convert("# Hi\r@daily x \r").files == convert("# Hi\n@daily x").files
    assert convert("# nothing").notes == ["tab has no scheduled lines."]


def test_names_are_safe_and_new(convert, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/x.yaml").write_text("run: mine")
    imported = convert("@daily /a/x.sh\n@daily python3 ../X.py\n@daily ../..\n")
    assert list(imported.files) == ["jobs/x_2.yaml", "jobs/X_3.yaml", "jobs/cron_job.yaml"]


@pytest.mark.parametrize(
    "command",
    [
        "cd / && report --all",
        "(cd /srv; ./report.sh) >> /var/log/x.log 2>&1",
        "if [ -x /usr/bin/other ]; then /usr/bin/report; fi",
        "if ! grep -q x /etc/y; then report; fi",
        "for d in a b; do report $d; done",
        "test -x /usr/sbin/anacron || { cd / && report; }",
        '[ "$(date +\\%d)" = 01 ] && report',
        "command -v other > /dev/null && report",
        "/usr/bin/flock -n /var/lock/nightly report",
        "flock -w 30 /tmp/lock -c 'cd /srv && ./report.py'",
        "run-one chronic timeout -k 5 1h nice -n 19 ionice -c 3 report",
        "setlock -n /run/x lockrun --lockfile /run/y -- report",
        "sudo -u ann env A=b python3.11 -u report.py",
        "su - ann -c 'report now'",
        "A=1 /srv/venv/bin/python -m report",
        "bash -lc '. ~/.profile; report'",
        "perl -e 'sleep int(rand(60))' && report",
        "sleep $((RANDOM \\% 60)); echo start; mkdir -p out; report | gzip > out/x",
        "pgrep x || java -jar /opt/report.jar",
        "flock -nE 0 /tmp/l /srv/report.sh",
        "sudo -upeg report",
        "dotlockfile -r 0 -p /tmp/l /srv/report.sh",
        "dotlockfile /tmp/l && report",
        "solo -port=3801 /srv/report.sh",
        "/bin/bash -l -c 'cd /app && RAILS_ENV=production bundle exec report a:run'",
        'day="$(date -d "$(cat "a;b")")"; report',
    ],
)
def test_a_job_is_named_after_its_program(command):
    assert program_of(command) == "report"


def test_what_is_not_carried_over_is_listed_by_line(convert):
    imported = convert("MAILTO=ops\n@reboot x\n61 * * * * x\n0 0 30 2 * x\n* * * * *\nAPI_TOKEN=hunter2\n")
    assert [note.split(":")[1] for note in imported.notes[:-1]] == list("12345")
    assert "hunter2" not in str(imported.notes)
    assert not imported.files


def test_a_job_under_an_unknown_zone_fails(convert, load):
    imported = convert("CRON_TZ=Mars/Olympus\n@daily echo ran")
    assert list(load(imported)) == ["echo"]
    done = run(jobs_of(imported)[0])
    assert (done.returncode, done.stdout) == (1, "")
    assert "Mars/Olympus" in done.stderr


def test_a_system_line_runs_as_its_user_or_not_at_all(convert, load):
    lines = f"CRON_TZ=Asia/Tokyo\nHOME=/srv\n17 * * * * someone echo a\n@daily {getpass.getuser()} echo b\n"
    imported = convert(lines, system=True)
    job = load(imported)["echo"]
    assert (job.owner, job.env["LOGNAME"]) == ("someone", "someone")
    assert (job.zone, job.workdir) == ("Asia/Tokyo", "/srv")
    assert "tab:3: cron ran echo as someone" in imported.notes[-1]
    theirs, mine = map(run, jobs_of(imported))
    assert (theirs.returncode, theirs.stdout, mine.stdout) == (1, "", "b\n")
    assert "Run the engine as someone" in theirs.stderr


@pytest.mark.parametrize(
    ("name", "lines", "owners"),
    [
        ("tab", "@daily root cd / && report\n@daily deploy /srv/x.sh", ["root", "deploy"]),
        ("tab", "@daily root report\n@daily appuser mytool export", ["root", "appuser"]),
        ("cron.d/app", "@daily deploy report", ["deploy"]),
        ("etc/crontab", "@daily deploy report", ["deploy"]),
        ("cron/crontabs/ann", "@daily report /srv", ["ann"]),
        ("tab", "@daily php /srv/x.php\n@daily sync\n@daily mail -s hi ops\n@daily report now", [None] * 4),
    ],
)
def test_the_format_is_recognised(convert, name, lines, owners):
    assert [job.get("owner") for job in jobs_of(convert(lines, name=name))] == owners


@pytest.mark.parametrize("lines", ["@daily deploy /srv/x.sh", "@daily root report\n@daily /srv/x.sh"])
def test_a_doubtful_format_is_refused(convert, lines):
    with pytest.raises(InvalidInput, match=r"tab:1: .* may be a user or a program.*--no-system"):
        convert(lines)
    assert jobs_of(convert(lines, system=False))[0]["run"] == lines.splitlines()[0].removeprefix("@daily ")


def test_an_unknown_first_word_fails_its_job_unless_it_is_a_program(convert, tmp_path):
    lines = f"PATH={tmp_path}:/usr/bin:/bin\n@daily appuser mytool export | cat"
    [job] = jobs_of(convert(lines))
    done = run(job)
    assert done.returncode == 1
    assert "--system" in done.stderr
    (tmp_path / "appuser").write_text('#!/bin/sh\necho "$@"')
    (tmp_path / "appuser").chmod(0o755)
    assert run(job).stdout == "mytool export\n"


@pytest.mark.parametrize(
    "commands",
    [["rclone sync /a b:"], ["docker exec app run", "certbot renew"], ["mytool /srv", "/srv/x.sh"]],
)
def test_programs_need_not_be_installed_for_the_import(convert, commands):
    jobs = jobs_of(convert("".join(f"@daily {command}\n" for command in commands)))
    assert [job["run"].splitlines()[-1] for job in jobs] == commands


def test_a_folder_is_read_as_cron_reads_it(shell):
    shell.write("cron.d/first", "A=1\n@daily root /srv/a.sh\n")
    shell.write("cron.d/second", "@daily root /srv/b.sh\n")
    shell.write("cron.d/first.dpkg-old", "@daily root /srv/old.sh\n")
    assert "first.dpkg-old: left out" in shell("import", "crontab", "cron.d", "-y").stdout
    jobs = {file.stem: yaml.safe_load(file.read_text()) for file in (shell.path / "jobs").iterdir()}
    assert {name: "A" in job["env"] for name, job in jobs.items()} == {"a": True, "b": False}
    assert shell.json("import", "crontab", "cron.d", "-y")["changes"] == []


def test_a_second_import_adds_only_new_lines(convert, load, tmp_path):
    lines = "DB=a\n@daily /srv/x.sh\n@daily /srv/x.sh\n"
    assert list(load(convert(lines), tmp_path)) == ["x", "x_2"]
    edited = (tmp_path / "jobs/x.yaml").read_text().replace("name: x", "name: y").replace("x.sh", "y.sh")
    (tmp_path / "jobs/x.yaml").write_text(edited)
    assert convert(lines).files == convert(lines, name="copy").files == {}
    assert "`env` differs" in convert("B=1\n" + lines).notes[0]
    [added] = jobs_of(convert("DB=b\n@daily /srv/x.sh\n" + lines))
    assert (added["name"], added["env"]["DB"]) == ("x_3", "b")
    assert len(convert("DB=b\n@daily /srv/x.sh\n", name="other").files) == 1
    assert "lost their line: y, x_2" in convert("@hourly /srv/x.sh").notes[0]


def test_a_job_that_the_first_version_imported_is_known(convert, tmp_path):
    [job] = jobs_of(convert("@daily /srv/x.sh"))
    del job["shell"]
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/x.yaml").write_text(yaml.dump(job | {"run": "set +e\n/srv/x.sh"}))
    assert convert("@daily /srv/x.sh").notes == ["tab:1: already imported as jobs/x.yaml."]


@pytest.mark.parametrize(
    "line", ["REDISCLI_AUTH=hunter2", "CONN=host=db password=hunter2", "DSN=Uid=me;Pwd=hunter2"]
)
def test_a_password_in_a_variable_stays_out_of_the_job(convert, line):
    imported = convert(f"{line}\nSSH_AUTH_SOCK=/run/agent\n@daily true\n")
    [job] = jobs_of(imported)
    assert job["secrets"] == [line.partition("=")[0]] and "hunter2" not in str(imported.files)


@pytest.mark.parametrize(
    ("command", "is_noted"),
    [
        ("cd /tmp && PGPASSWORD=hunter2 psql", True),
        ("env API_TOKEN='hunter2' true", True),
        ("export TOKEN=hunter2; true", True),
        ("mysql --password=hunter2", True),
        ("psql postgres://me:hunter2@db/shop", True),
        ("PGPASSWORD=hunter2 psql", False),
        ('env TOKEN="$(cat token)" PASSWORD_FILE=/etc/pw true', False),
    ],
)
def test_a_password_that_stays_in_a_command_gets_a_note(convert, command, is_noted):
    notes = " ".join(convert(f"@daily {command}\n").notes)
    assert ("password in `run`" in notes) == is_noted and "hunter2" not in notes


def test_what_is_no_crontab_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Cannot read"):
        crontab.convert(tmp_path / "tab", Existing())
    (tmp_path / "tab").write_bytes(b"\n# caf\xe9\n")
    with pytest.raises(InvalidInput, match="tab:2: this is not UTF-8"):
        crontab.convert(tmp_path / "tab", Existing())
    (tmp_path / "cron.daily").mkdir()
    with pytest.raises(InvalidInput, match="holds scripts"):
        crontab.convert(tmp_path / "cron.daily", Existing())


OPENINGS = ["", "@daily ", "* * * * * ", "1 2 3 4 ", "# ", "A=", "SHELL=", "HOME=", "CRON_TZ="]
ENDINGS = st.text(" \t%\\'\"#=*/-,:~$1aL.\r\0é\x85\u2028", max_size=12)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(OPENINGS), ENDINGS).map("".join), max_size=6), st.booleans())
def test_any_text_gives_valid_jobs_or_notes(tmp_path_factory, load, lines, system):
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes("\n".join(lines).encode())
    imported = crontab.convert(path, Existing(), system=system)
    assert len(load(imported)) == len(imported.files)
