"""The jobs that run while the blows fall. Most are started by a file, which costs no command."""

import json
import sqlite3
from contextlib import closing

SECRET = "tangerine-42"
ROWS = 20_000  # that one try of a `sql` or `sync` node writes
STEADY = ("chain", "flaky", "each", "paired", "ledger", "parent")
ON_WORKERS = ("chain", "each", "ledger")
JOB_FOR = {"sql": "query", "sync": "copy", "python": "script", "asker": "waiter"}  # run only when needed
LOCKED = ("ledger", "flaky")
LISTENERS = ("told", "told_too")
REDEPLOYED = ("chain", "paired", "child")
FOLLOWS = {"second": "first", "third": "second", "work": "create", "total": "list"}

# A stamp has the id of the try. All its processes share a lock, so a later try notices any that is left.
_STAMPED = """\
stamp() {{ echo "$1 ${{BATCHDECK_TRY_MARK##*/}}" >> {folder}/trace; }}
exec 9>> "{folder}/held/{held}"
flock -n 9 || stamp beside
stamp start
echo "${{KEY:-}}"
{work}
stamp end
"""
_PYTHON = """\
import os, time
def stamp(word):
    with open("{folder}/trace", "a") as trace:
        trace.write(word + " " + os.environ["BATCHDECK_TRY_MARK"].rpartition("/")[2] + "\\n")
stamp("start")
print(os.environ["KEY"])
time.sleep(1)
stamp("end")
"""
_NUMBERS = (
    f"with recursive n(x) as (select 1 union all select x + 1 from n where x < {ROWS}) "
    "select :OUT_name_id as instance, x from n"
)


class Workload:
    def __init__(self, folder, home, broker):
        self.dropped = {name: [] for name in (*STEADY, *JOB_FOR.values())}
        self.warehouse = folder / "warehouse.db"
        self._folder = folder
        self._home = home
        self._broker = broker

    def create(self):
        for path in (self._home / "jobs", self._folder / "held", self._folder / "drop"):
            path.mkdir(parents=True)
        (self._folder / "trace").touch()
        (self._home / "secrets.env").touch(0o600)
        (self._home / "secrets.env").write_text(f"KEY={SECRET}\n")
        with closing(sqlite3.connect(self.warehouse)) as db:
            db.execute("pragma journal_mode = wal")
            db.execute("create table loaded (instance integer, x integer)")
        settings = {
            "connections": {"dw": f"sqlite:///{self.warehouse}"},
            "resource_groups": {"default": {"slots": 8}},
        }
        if self._broker:
            settings["celery"] = {"broker": self._broker, "lease": "10s"}
            settings["resource_groups"]["far"] = {"slots": 3, "executor": "celery"}
        (self._home / "batchdeck.yaml").write_text(json.dumps(settings))
        self.write_jobs("first")

    def write_jobs(self, edition):
        for name, job in self._jobs().items():
            if name in self.dropped:
                job["trigger"] = {"file": f"{self._folder}/drop/{name}.*", "every": "1s", "settle": "0s"}
            if name in LOCKED:
                job["lock"] = "books"
            if name in REDEPLOYED:
                job["env"] = {"EDITION": edition}
            if name in ON_WORKERS and self._broker:
                job["resource_group"] = "far"
            (self._home / f"jobs/{name}.yaml").write_text(json.dumps(job, indent=1))

    def drop(self, job):
        name = f"{job}.{len(self.dropped[job]):04}"
        (self._folder / "drop" / name).touch()
        self.dropped[job].append(name)

    def _jobs(self):
        node = self._node
        retried = {"retries": 2, "retry_delay": "0s"}
        masked = retried | {"secrets": ["KEY"]}
        past = {"schedule": {"cron": "0 2 * * *", "end": "2020-12-31"}}
        listing = node("list", "echo 'items=[1, 2, 3]' >> \"$BATCHDECK_OUTPUT\"")
        items = node("item", after="list", for_each="${OUT_list_items}", parallel=2)
        teardown = node("drop", after="work", teardown_of="create", **retried)
        naming = node("name", 'echo "id=$BATCHDECK_INSTANCE_ID" >> "$BATCHDECK_OUTPUT"')
        query = {"connection": "dw", "query": f"insert into loaded {_NUMBERS}"}
        copy = {
            "from": {"connection": "dw", "query": _NUMBERS},
            "to": {"connection": "dw", "table": "loaded"},
            "mode": "append",
        }
        fails_once = 'sleep 0.5; [ "$BATCHDECK_TRY" != 1 ] || exit 3'
        return {
            "chain": masked | {"nodes": [node("first"), node("second"), node("third", when="true")]},
            "flaky": retried | {"nodes": [node("main", fails_once, held="books")]},
            "each": retried | {"nodes": [listing, items, node("total", after="item")]},
            "paired": {"secrets": ["KEY"], "nodes": [node("create"), node("work"), teardown]},
            "ledger": retried | {"nodes": [node("first", held="books"), node("second", held="books")]},
            "parent": retried
            | {"nodes": [node("first"), {"name": "call", "after": "first", "job": "child"}]},
            "child": masked | {"nodes": [node("main")]},
            "query": retried | {"nodes": [naming, {"name": "load", "after": "name", "sql": query}]},
            "copy": retried | {"nodes": [naming, {"name": "load", "after": "name", "sync": copy}]},
            "script": masked | {"nodes": [{"name": "main", "python": _PYTHON.format(folder=self._folder)}]},
            "waiter": {"wait_for": {"run": "sleep 1", "every": "1s"}, "nodes": [node("main", "true")]},
            "told": {"trigger": {"event": "ready"}, "nodes": [node("main")]},
            "told_too": {"trigger": {"event": "ready"}, "nodes": [node("main", "true")]},
            "history": past | {"nodes": [node("main", "true")]},
            "bulk": past | {"dry_run": True, "run": "true"},
            "unconfirmed": past | {"confirm": True, "run": "true"},
        }

    def _node(self, name, work="sleep 0.8", held="$BATCHDECK_INSTANCE_ID.$BATCHDECK_NODE", **keys):
        node = {"name": name, "run": _STAMPED.format(folder=self._folder, held=held, work=work)}
        if name in FOLLOWS:
            node["after"] = FOLLOWS[name]
        return node | keys
