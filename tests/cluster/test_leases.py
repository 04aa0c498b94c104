"""Workers through outages, kills and stops. They keep good work, and no retry runs beside its old self."""

import os
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest
from sqlalchemy import text

from batchdeck.executors.celery.folder import WorkerFolder
from batchdeck.home.paths import Home
from batchdeck.scheduling.presence import this_host
from batchdeck.store import remote
from support.cluster import PARKED, A
from support.shell import is_alive, until_file, wait_for

SUCCESS = (0, None)
LOST = (None, "lost")
_TELL_IF_BESIDE = (
    "touch trace; "
    "for pid in $(cat trace); do grep -qs '^State:.[^Z]' /proc/$pid/status && echo beside >> trace; done"
)
RETRIED = (PARKED.replace("run: ", f"run: {_TELL_IF_BESIDE}; "), "retries: 1", "retry_delay: 0")


def folders(cluster):
    return [WorkerFolder(Home(cluster.path), path.name) for path in cluster.path.glob(".batchdeck/workers/*")]


def watchdog_of(cluster):
    [folder] = folders(cluster)
    return psutil.Process(folder.watchdog_on_duty())


def keeper_of(cluster):
    [folder] = folders(cluster)
    session = int(folder.keeper_lock.read_text().split()[0])
    for process in psutil.process_iter(["cmdline"]):
        if (process.info["cmdline"] or [])[:1] == ["/bin/sh"]:
            with suppress(ProcessLookupError):
                if os.getsid(process.pid) == session:
                    return process
    raise AssertionError("there is no keeper")


def wait_for_round_of_watchdog(cluster):
    """Wait until the watchdog has made a whole round, from one new pulse to the next."""
    [folder] = folders(cluster)
    pulses = set()

    def has_pulsed_twice():
        pulses.add(folder.pulse.read_text())
        return len(pulses) > 2

    wait_for(has_pulsed_twice)


def is_retried_alone(cluster):
    wait_for(lambda: len(cluster.read()) > 1)
    cluster.write("go")
    wait_for(lambda: len(cluster.endings()) == 2)
    return "beside" not in cluster.read() and cluster.endings() == [LOST, SUCCESS]


def test_a_try_outlives_an_outage_in_which_another_times_out(cluster):
    link = cluster.relay_to(cluster.postgres)
    slow = "trap 'exit 0' TERM; echo $$ > slow; while :; do sleep 0.05; done"
    cluster.launch(
        f'nodes: [{{name: good, run: "{PARKED[5:]}"}}, {{name: slow, run: "{slow}", timeout: 2s}}]',
        workers=1,
        link=link,
    )
    [good] = wait_for(lambda: cluster.read("slow") and cluster.read())
    link.silence()
    wait_for(lambda: not is_alive(cluster.read("slow")[0]))
    assert is_alive(good)
    cluster.write("go")
    wait_for(lambda: not is_alive(good))
    link.cut()
    link.mend()
    wait_for(lambda: len(cluster.endings()) == 2)
    assert cluster.endings() == [SUCCESS, (0, "timeout")]


def test_time_in_which_the_store_takes_no_writes_is_not_counted_as_silence(cluster):
    cluster.settings(lease="2s")
    link = cluster.relay_to(cluster.postgres)
    cluster.launch(PARKED, workers=1, link=link)
    [pid] = wait_for(cluster.read)
    link.cut()  # so that the engine is the first to write again
    cluster.write("go")
    wait_for(lambda: not is_alive(pid))

    def set_read_only(value):
        with cluster.store.glance() as db:
            db.execute(text(f"ALTER SYSTEM SET default_transaction_read_only = {value}"))
            db.execute(text("SELECT pg_reload_conf()"))

    set_read_only("on")
    try:
        past_the_lease_and_its_grace = time.monotonic() + 8
        wait_for(lambda: time.monotonic() > past_the_lease_and_its_grace)
    finally:
        set_read_only("off")
    heartbeat = cluster.ask("SELECT heartbeat_at FROM state")
    wait_for(lambda: cluster.ask("SELECT heartbeat_at FROM state") != heartbeat)
    link.mend()
    assert wait_for(cluster.endings) == [SUCCESS]


def test_a_claim_whose_answer_is_lost_is_given_back(cluster):
    link = cluster.relay_to(cluster.postgres)
    link.cut_before_answer_to(b"COMMIT", after=b"claimed_at")
    cluster.launch("run: echo ran >> trace", workers=0)
    cluster.start_worker(link=link)
    wait_for(lambda: link.is_cut)
    assert cluster.ask("SELECT worker IS NOT NULL FROM remote_tries") == [(True,)] and not cluster.read()
    link.mend()
    assert wait_for(cluster.endings) == [SUCCESS] and cluster.read() == ["ran"]


def test_a_worker_that_is_killed_in_an_outage_is_reported_when_the_store_is_back(cluster):
    link = cluster.relay_to(cluster.postgres)
    cluster.launch(*RETRIED, workers=1, link=link)
    [pid] = wait_for(cluster.read)
    link.cut()
    cluster.workers[0].kill()
    wait_for(lambda: not is_alive(pid))
    link.mend()
    assert wait_for(cluster.endings) == [LOST]
    wait_for(lambda: not folders(cluster))


def test_a_try_that_has_ended_is_neither_timed_out_nor_stopped_while_its_log_is_shipped(cluster):
    link = cluster.relay_to(cluster.postgres)
    flood = f"run: echo $$ >> trace; {until_file('go')}; head -c 9000000 /dev/zero; echo finished"
    cluster.launch(flood, "timeout: 2s", "retries: 1", "retry_delay: 0", workers=1, link=link)
    [pid] = wait_for(cluster.read)
    past_its_timeout = time.monotonic() + 2.5
    link.silence()
    cluster.write("go")
    wait_for(lambda: not is_alive(pid) and time.monotonic() > past_its_timeout)
    cluster("stop", A, "-y")
    wait_for(lambda: cluster.ask("SELECT 1 FROM tries WHERE signaled_at IS NOT NULL"))
    link.mend()
    assert wait_for(cluster.endings) == [SUCCESS]
    log = remote.StoredLog(cluster.store, 1)
    assert log.size() > 9_000_000 and log.read(log.size() - 9, 9) == b"finished\n"


def test_a_worker_needs_no_lock_and_keeps_its_tries_without_its_watchdog(cluster):
    cluster.launch(PARKED, workers=1)
    wait_for(cluster.read)
    [folder] = folders(cluster)
    for blow in (signal.SIGSTOP, signal.SIGKILL):  # one that the keeper started would just be continued
        watchdog = watchdog_of(cluster)
        watchdog.send_signal(blow)
        wait_for(lambda struck=watchdog: folder.watchdog_on_duty() != struck.pid)
    with cluster.store.write() as (db, _):
        cluster.write("go")
        wait_for(lambda: remote.offers(db)[1].result)
        assert remote.StoredLog(cluster.store, 1).read(0, 10_000).endswith(b"finished\n")
    assert wait_for(cluster.endings) == [SUCCESS] and len(cluster.read()) == 1
    cluster.workers[0].terminate()
    assert cluster.workers[0].wait() == 0
    assert not folders(cluster) and not cluster.ask("SELECT name FROM workers")


def test_the_try_of_a_worker_that_is_killed_with_its_watchdog_is_retried_alone(cluster):
    cluster.launch(*RETRIED, workers=1)
    wait_for(cluster.read)
    keeper = keeper_of(cluster)
    keeper.suspend()
    wait_for_round_of_watchdog(cluster)  # a signal takes a moment, so the status alone would prove nothing
    assert keeper.status() != psutil.STATUS_STOPPED
    watchdog_of(cluster).kill()
    cluster.workers[0].kill()
    wait_for(cluster.endings)
    assert not is_alive(cluster.read()[0])
    cluster.start_worker()
    assert is_retried_alone(cluster)


def test_the_try_of_a_silent_worker_is_retried_alone_when_its_lease_ends(cluster):
    cluster.settings(lease="2s")
    link = cluster.relay_to(cluster.postgres)
    cluster.launch(*RETRIED, workers=1, link=link)
    wait_for(cluster.read)
    link.cut()
    wait_for(cluster.endings)
    assert not is_alive(cluster.read()[0])
    link.mend()
    assert is_retried_alone(cluster)


@pytest.mark.parametrize("guards", [0, 1, 2], ids=["alone", "with its watchdog", "with its keeper too"])
def test_a_suspended_worker_is_continued_and_keeps_results_and_timeouts(cluster, guards):
    slow = f"{{name: slow, run: '{until_file('never')}', timeout: 2s}}"
    cluster.launch(f'nodes: [{{name: good, run: "{PARKED[5:]}"}}, {slow}]', workers=1)
    wait_for(cluster.read)
    for process in [watchdog_of(cluster), keeper_of(cluster)][:guards] + cluster.workers:
        process.send_signal(signal.SIGSTOP)
    cluster.write("go")
    if guards == 2:
        cluster.start_worker()
    wait_for(lambda: len(cluster.endings()) == 2)
    assert cluster.endings() == [SUCCESS, (128 + signal.SIGTERM, "timeout")]


def test_why_does_not_say_that_a_started_try_waits_for_a_worker(cluster):
    link = cluster.relay_to(cluster.postgres)
    cluster.launch(PARKED, workers=1, link=link)
    wait_for(cluster.read)
    link.cut()
    with cluster.store.write_apart() as db:
        remote.retire_worker(db, folders(cluster)[0].worker)  # as if it had been silent for long
    assert "is silent" in " ".join(cluster("why", A).stdout.split())


def test_a_worker_whose_home_is_moved_says_so_and_leaves_no_try_running(cluster, tmp_path):
    cluster.launch(PARKED, workers=1)
    [pid] = wait_for(cluster.read)
    moved = cluster.path.rename(tmp_path / "moved")
    assert cluster.workers[0].wait() == 1 and not is_alive(pid)
    said = (moved / "engines.log").read_text()
    assert "start a worker in its new place" in said and "cannot go on" not in said


def test_the_next_worker_on_a_host_reports_for_one_that_was_killed_with_all_its_guards(cluster, tmp_path):
    cluster.launch(*RETRIED, workers=1)
    wait_for(cluster.read)
    [folder] = folders(cluster)
    copy = shutil.copytree(cluster.path, tmp_path / "copy")
    assert not WorkerFolder.left_behind(Home(copy), this_host())
    watchdog = watchdog_of(cluster)
    watchdog.suspend()
    folder.dismiss_guardians()
    watchdog.kill()
    cluster.workers[0].kill()
    cluster.start_worker()
    assert is_retried_alone(cluster)


def test_the_engine_passes_over_a_row_that_a_hung_worker_has_locked(cluster):
    cluster.launch(PARKED, workers=0)
    [(token,)] = wait_for(lambda: cluster.ask("SELECT token FROM remote_tries"))
    with cluster.store.glance() as hung, cluster.store.glance() as engine:
        hung.exec_driver_sql("BEGIN")
        assert remote.claim(hung, [token], "hung", 0)
        remote.cancel_unclaimed(engine, [1])
        assert not remote.claim(engine, [token], "another", 0)
        hung.exec_driver_sql("COMMIT")
        remote.cancel_unclaimed(engine, [1])
        silent = remote.offers(engine)[1]
        assert (silent.worker, silent.result) == ("hung", None)

        hung.exec_driver_sql("BEGIN")
        remote.lock_worker(hung, "hung")
        remote.beat(hung, "hung", [1])
        wait_for(lambda: remote.give_up(engine, silent) or cluster.endings())
        hung.invalidate()
    assert cluster.endings() == [LOST]


def test_a_worker_ignores_celerys_variables_and_is_not_listed_behind_a_silent_link(cluster):
    link = cluster.relay_to(cluster.redis)
    cluster.settings("pass_env: CELERY_BROKER_URL", broker=link.reroute(cluster.redis.url))
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE"):
        cluster.env[f"CELERY_{name}"] = "theirs://"
    cluster.launch("run: echo $CELERY_BROKER_URL >> trace", workers=1)
    assert wait_for(cluster.read) == ["theirs://"]
    wait_for(lambda: cluster.ask("SELECT name FROM workers"))
    link.silence()
    wait_for(lambda: not cluster.ask("SELECT name FROM workers"))
    cluster("run", "a")
    link.mend()
    wait_for(lambda: len(cluster.read()) == 2)
