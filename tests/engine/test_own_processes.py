"""Each of Batchdeck's own processes is killed or suspended in turn, and no try runs beside its old self."""

import json
import signal
import sys

import psutil
import pytest

from support.shell import is_alive, past, schedule, until_file, wait_for

# A second try notes which processes of the first are still there. Each job has files of its own.
BESIDE = 'for pid in $(cat $BATCHDECK_JOB.first); do grep -s "^State:.[^Z]" /proc/$pid/status || true; done'
SCRIPT = f"""
if [ $BATCHDECK_TRY = 2 ]; then {BESIDE} > $BATCHDECK_JOB.beside; exit 0; fi
(setsid sh -c 'echo $$ >> $BATCHDECK_JOB.first; {until_file("go")}' &)
echo $$ >> $BATCHDECK_JOB.first
{until_file("go")}
"""
ENDLESS = "with recursive n(x) as (select 1 union all select x + 1 from n) select count(*) from n"
# How many generations each lies above the process that writes its pid.
ABOVE_RUN = {"command": 0, "masker": 1, "wrapper": 2}
ABOVE_WHEN = {"condition": 0, "asker": 1, "asker_masker": 2, "asker_wrapper": 3}


def start_one_job_for_each(shell, **keys):
    """Return the engine and, by the name of its job, the process that the job is about."""
    shell.write("batchdeck.yaml", "resource_groups: {default: {slots: 10}}")
    shell.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    for name in ABOVE_RUN:
        node = {"name": "main", "run": SCRIPT, **keys}
        shell.job(name, schedule(), f"nodes: {json.dumps([node])}", "secrets: KEY")
    for name in ABOVE_WHEN:
        node = {"name": "main", "when": SCRIPT, "run": "true", **keys}
        shell.job(name, schedule(), f"nodes: {json.dumps([node])}", "secrets: KEY")
    shell.deploy()
    victims = {}
    engine = shell.start()
    for name, generations in (ABOVE_RUN | ABOVE_WHEN).items():
        wait_for(lambda name=name: len(shell.read(f"{name}.first")) == 2)
        writers = [psutil.Process(int(pid)) for pid in shell.read(f"{name}.first")]
        [command] = [process for process in writers if "BATCHDECK_TRY = 2" in process.cmdline()[-1]]
        victims[name] = [command, *command.parents()][generations]
    return engine, victims


def first_pids(shell, names):
    return [pid for name in names for pid in shell.read(f"{name}.first")]


def test_whichever_process_is_killed_the_retry_starts_alone(shell):
    _, victims = start_one_job_for_each(shell, retries=1, retry_delay=0)
    for victim in victims.values():
        victim.kill()
    wait_for(lambda: shell.statuses().count("success") == len(victims) - 2)
    orphaned = ["wrapper", "asker_wrapper"]  # their work is let finish
    assert all(map(is_alive, first_pids(shell, orphaned)))
    shell.write("go")
    wait_for(lambda: shell.statuses() == ["success"] * len(victims))
    for name in victims:
        assert (name, (shell.path / f"{name}.beside").read_text()) == (name, "")


@pytest.mark.parametrize("ending", ["stop", "timeout"])
def test_whichever_process_is_suspended_the_try_still_ends_on_term(shell, ending):
    engine, victims = start_one_job_for_each(shell, timeout="4s" if ending == "timeout" else "1h")
    for process in (engine, *victims.values()):
        process.send_signal(signal.SIGSTOP)
    engine.kill()
    engine.wait()
    if ending == "stop":
        shell("stop", "--where", "status:running", "-y")
    shell.drain()
    assert set(shell.statuses()) == {"canceled" if ending == "stop" else "failed"}
    assert not any(map(is_alive, first_pids(shell, victims)))
    assert shell.node(f"command@{past()}")["exit_code"] == 128 + signal.SIGTERM


def test_a_suspended_helper_is_continued_and_a_suspended_command_is_not(shell):
    _, victims = start_one_job_for_each(shell)
    for victim in victims.values():
        victim.suspend()
    shell.write("go")
    wait_for(lambda: shell.statuses().count("success") == len(victims) - 2)
    for name in ("command", "condition"):
        assert victims[name].status() == psutil.STATUS_STOPPED
        victims[name].resume()
    wait_for(lambda: shell.statuses() == ["success"] * len(victims))


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "suspended"])
def test_the_program_of_a_sql_node_never_passes_for_a_success(shell, sent):
    shell.write("batchdeck.yaml", "connections: {db: 'sqlite:///dw.db'}")
    shell.write("dw.db")
    node = {"name": "main", "sql": {"connection": "db", "query": ENDLESS}}
    shell.job("a", f"nodes: {json.dumps([node])}")
    shell.deploy()
    shell("run", "a")
    engine = psutil.Process(shell.start().pid)

    def programs():
        return [child for child in engine.children(recursive=True) if child.cmdline()[:1] == [sys.executable]]

    wait_for(lambda: any("batchdeck.nodes" in program.cmdline() for program in programs()))
    [program] = programs()
    program.send_signal(sent)
    if sent == signal.SIGSTOP:
        shell("stop", "a@last", "-y")
    wait_for(lambda: shell.statuses() in (["failed"], ["canceled"]))
    assert not is_alive(program.pid)


@pytest.mark.parametrize("failure", ["exit 3", 'echo nonsense > "$BATCHDECK_OUTPUT"'])
def test_a_failed_node_ends_with_what_it_left_running_after_that_had_its_say(shell, failure):
    script = f"(sleep 0.1; echo last words) &\nenv -i /bin/sh -c '{until_file('never')}' &\necho $! > trace\n"
    shell.job("a", f"run: {json.dumps(script + failure)}")
    shell.deploy()
    shell("run", "a", "--wait", status=1)
    assert not is_alive(shell.read()[0])
    assert "last words" in shell("logs", "a@last").stdout


def test_a_suspended_engine_starts_nothing_twice_and_is_not_replaced(shell):
    shell.job("a", f"run: echo x >> trace; {until_file('go')}", "retries: 1")
    shell.deploy()
    shell("run", "a")
    engine = shell.start()
    wait_for(shell.read)
    engine.send_signal(signal.SIGSTOP)
    shell.start()
    wait_for(lambda: "standing by" in "".join(shell.read("engines.log")))
    shell.write("go")
    engine.send_signal(signal.SIGCONT)
    wait_for(lambda: shell.statuses() == ["success"])
    assert shell.read() == ["x"]
