"""Real PostgreSQL, Redis, an engine and two workers."""

import json
import shutil
import signal
from collections import Counter

import psutil
import pytest

from batchdeck.executors.celery.broker import TASK, celery_app, queue_name
from batchdeck.store import remote
from batchdeck.store.database import Store
from support.postgres import postgres_server
from support.servers import Redis, webhook
from support.shell import Shell, is_alive, past, schedule, until_file, wait_for

A = f"a@{past()}"
PARKED = f"run: echo $$ >> trace; echo started; {until_file('go')}; echo finished"


class Cluster(Shell):
    def __init__(self, path, postgres, redis):
        self.postgres, self.redis, self.database = postgres, redis, postgres.new_database()
        super().__init__(path, self.database)
        self.settings()

    def settings(self, more=""):
        self.write(
            "batchdeck.yaml",
            f"celery: {{broker: '{self.redis.url}'}}\nresource_groups: "
            f"{{far: {{slots: 4, executor: celery}}}}\n{more}",
        )

    def launch(self, *job, workers=2):
        self.job("a", schedule(), "resource_group: far", *job)
        self.deploy()
        self.engine = self.start()
        self.workers = [self.start("worker", "--group", "far") for _ in range(workers)]

    def worker_of(self, pid):
        parents = {process.pid for process in psutil.Process(int(pid)).parents()}
        return next(worker for worker in self.workers if worker.pid in parents)

    def finishes(self, status="success"):
        self.write("go")
        wait_for(lambda: self.statuses("job:a") == [status], 90)


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, postgres):
    redis = Redis()
    redis.start()
    made = Cluster(tmp_path / "home", postgres, redis)
    yield made
    made.close()
    redis.stop()


def test_every_node_type_runs_on_a_worker_with_outputs_and_secrets(cluster):
    cluster.write("secrets.env", "KEY=tangerine-42\n", 0o600)
    cluster.settings("connections: {dw: 'sqlite:///dw.db'}")
    cluster.job("child", "resource_group: far", "run: echo child >> trace")
    with webhook() as hook:
        steps = [
            {"run": 'echo "$KEY"; echo n=7 >> "$BATCHDECK_OUTPUT"'},
            {"sql": {"connection": "dw", "query": "create table t as select :OUT_s0_n as n"}},
            {
                "sync": {
                    "from": {"connection": "dw", "query": "select * from t"},
                    "to": {"csv": "t.csv"},
                    "mode": "replace",
                }
            },
            {"python": "print(open('t.csv').read().split(), file=open('trace', 'a'))"},
            {"http": hook.url.replace("json:", "http:")},
            {"job": "child"},
        ]
        nodes = [step | {"name": f"s{n}", "after": [f"s{n - 1}"] * (n > 0)} for n, step in enumerate(steps)]
        cluster.launch("secrets: KEY", f"nodes: {json.dumps(nodes)}")
        cluster.finishes()
    assert "'7']" in cluster.read()[0] and (cluster.read()[1], hook.requests) == ("child", 1)
    assert cluster("logs", A, "s0").stdout.endswith("\n***\n")
    wait_for(lambda: len(cluster.json("status")["groups"][1]["workers"]) == 2)


def test_a_try_says_that_it_waits_for_a_worker_and_can_be_stopped_meanwhile(cluster):
    cluster.launch(PARKED, "timeout: 1ms", workers=0)
    wait_for(lambda: "waits for a worker" in cluster("why", A).stdout)
    assert "no worker" in cluster("status").stdout
    cluster("stop", A, "-y")
    cluster.finishes("canceled")
    assert cluster.read() == []


def test_logs_are_live_and_a_timeout_reaches_the_worker(cluster):
    cluster.launch(PARKED, "timeout: 4s")
    wait_for(lambda: "started" in cluster("logs", A).stdout)
    wait_for(lambda: cluster.statuses() == ["failed"])
    assert cluster.node(A)["reason"] == "timeout" and not is_alive(cluster.read()[0])


def test_move_sends_an_instance_to_the_workers(cluster):
    cluster.job("near", "run: echo $BATCHDECK_TRY_MARK >> trace")
    cluster.deploy()
    cluster("move", cluster.json("run", "near")["id"], "far", "-y")
    cluster.launch("run: 'true'", workers=1)
    assert "/workers/" in wait_for(cluster.read)[0]


def test_a_message_delivered_many_times_runs_once(cluster):
    cluster.launch(PARKED)
    wait_for(cluster.read)
    store = Store(cluster.database)
    with store.read() as (db, state):
        [offer] = remote.offers(db).values()
    store.close()
    for _ in range(6):
        celery_app(cluster.redis.url).send_task(TASK, [offer.token], queue=queue_name(state.identity, "far"))
    cluster.finishes()
    assert len(cluster.read()) == 1


def test_a_broker_that_restarts_empty_loses_no_try(cluster):
    cluster.launch(PARKED, workers=0)
    wait_for(lambda: cluster.statuses() == ["running"])
    cluster.redis.stop()
    cluster.redis.start()
    cluster.start("worker", "--group", "far")
    cluster.finishes()
    cluster.redis.stop()
    cluster("run", "a")
    cluster.redis.start()
    wait_for(lambda: len(cluster.read()) == 2, 90)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_dead_workers_try_is_lost_and_retried_never_beside_itself(cluster, blow):
    beside = (
        "for pid in $(cat trace); do grep -qs '^State:.[^Z]' /proc/$pid/status && echo beside >> trace; done"
    )
    cluster.launch(PARKED.replace("run: ", f"run: touch trace; {beside}; "), "retries: 1", "retry_delay: 0")
    [pid] = wait_for(cluster.read)
    cluster.worker_of(pid).send_signal(blow)
    wait_for(lambda: len(cluster.read()) > 1, 90)
    cluster.finishes()
    assert len(cluster.read()) == 2 and cluster.node(A)["tries"] == 2


def test_a_database_restart_and_a_killed_engine_mid_run(cluster):
    nodes = [{"name": "park", "run": PARKED[5:]}]
    nodes += [
        {"name": f"n{n}", "run": f"echo n{n} >> steps", "after": [f"n{n - 2}"] * (n > 1)} for n in range(150)
    ]
    cluster.launch(f"nodes: {json.dumps(nodes)}")
    wait_for(lambda: len(cluster.read("steps")) > 5)
    cluster.postgres.stop()
    asking = cluster.start("jobs")
    cluster.postgres.start()
    assert asking.wait() == 0
    wait_for(lambda: len(cluster.read("steps")) > 80, 90)
    cluster.engine.kill()
    cluster.start()
    cluster.finishes()
    assert set(Counter(cluster.read("steps")).values()) == {1} and len(cluster.read("steps")) == 150
    assert cluster("logs", A, "park").stdout.endswith("started\nfinished\n")


def test_another_host_needs_a_takeover_which_fences_the_old_engine(cluster, tmp_path):
    cluster.job("near", schedule(), f"run: echo $$ > near; {until_file('never')}")
    cluster.launch(PARKED)
    [near] = wait_for(lambda: cluster.read() and cluster.read("near"))
    other = Shell(tmp_path / "other host", cluster.database)
    assert "not this home's own" in other("jobs", status=1).stderr
    shutil.copy(cluster.path / ".batchdeck/id", other.path / ".batchdeck")
    assert "--takeover" in other("serve", status=1).stderr
    cluster.started.append(other.serve("--takeover"))
    assert cluster.engine.wait() == 1 and not is_alive(near)
    cluster.finishes()
    assert (len(cluster.read()), cluster.node(f"near@{past()}")["reason"]) == (1, "lost")
