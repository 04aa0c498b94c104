"""The real engine, operations and store in one process, on a fake clock and a fake executor."""

import re
import textwrap
from dataclasses import dataclass, field
from datetime import datetime

from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.waiting import Waits
from batchdeck.executors.base import Running
from batchdeck.home.paths import Home
from batchdeck.model.nodes import Launch, NodeReason, Result
from batchdeck.model.times import moment_of, parse_duration
from batchdeck.model.waits import Look
from batchdeck.operations import plans
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries import details, listing
from batchdeck.operations.queries.listing import Query
from batchdeck.store import people
from support.quick_stores import open_quickly


def at(text):
    """A moment, from an ISO time that is in UTC unless it says otherwise."""
    return moment_of(datetime.fromisoformat(text if re.search(r"[+Z]|T.*-", text) else text + "+00:00"))


def refs(*names):
    return Targets(tuple(map(str, names)))


@dataclass
class Process:
    launch: Launch
    started_at: int
    ends_at: int
    result: Result

    @property
    def job(self):
        return self.launch.builtins["BATCHDECK_JOB"]

    @property
    def node(self):
        return self.launch.builtins["BATCHDECK_NODE"]

    @property
    def slot(self):
        return self.launch.builtins["BATCHDECK_SCHEDULED_AT"][:16]

    @property
    def instance_id(self):
        return int(self.launch.builtins["BATCHDECK_INSTANCE_ID"])


@dataclass
class FakeExecutor:
    """Reads `sleep 5m`, `echo TEXT`, `output k=v` and `exit 3` in a node's command, and `when: "false"`.

    A node also fails while `failing` holds its job, `job.node` or `job@date`.
    """

    world: "World"
    origin: str = "boot 1"
    failing: set = field(default_factory=set)
    processes: dict = field(default_factory=dict)
    started: list = field(default_factory=list)

    def start(self, attempt, launch):
        if attempt.id in self.processes:
            return
        command = str(launch.config.get("run", ""))
        length = sum(map(parse_duration, re.findall(r"sleep ([\w.]+)", command)))
        process = Process(launch, self.world.now, self.world.now + length, Result())
        process.result = self.outcome(process, command)
        self.processes[attempt.id] = process
        self.started.append(process)
        if said := re.findall(r"echo ([^;\n]*)", command):
            log = self.world.home.log_of(attempt.id)
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_text("".join(line + "\n" for line in said))

    def outcome(self, process, command):
        if process.launch.when == "false":
            return Result(reason=NodeReason.WHEN)
        if {
            process.job,
            f"{process.job}.{process.node}",
            f"{process.job}@{process.slot[:10]}",
        } & self.failing:
            return Result(1)
        code = re.search(r"exit (\d+)", command)
        return Result(int(code[1]) if code else 0, outputs=dict(re.findall(r"output (\w+)=(\w+)", command)))

    def refresh(self, open_tries):
        return None

    def poll(self, attempt):
        process = self.processes.get(attempt.id)
        if process is None:
            return None if attempt.origin == self.origin else Result(reason=NodeReason.LOST)
        return process.result if self.world.now >= process.ends_at else Running(attempt.started_at)

    def signal(self, attempt, *, kill):
        process = self.processes.get(attempt.id)
        if process and process.ends_at > self.world.now:
            process.ends_at, process.result = self.world.now, Result(143)

    def forget(self, attempt):
        self.processes.pop(attempt.id, None)

    def close(self):
        pass

    def reboot(self):
        for process in self.processes.values():
            process.ends_at = min(process.ends_at, self.world.now)
        self.origin += "+"
        self.processes.clear()


class World:
    def __init__(self, path, now="2026-03-02T00:00", database=None):
        """2026-03-02 is a Monday."""
        self.now = at(now)
        self.home = Home(path)
        self.files = set()  # the paths that `wait_for` finds
        self.looks = {}  # what it finds at other paths
        self.executor = FakeExecutor(self)
        self.epoch = 0
        self._database = database
        (path / "jobs").mkdir(parents=True, exist_ok=True)
        self.settings("")
        self.transactions = open_quickly(self.home, lambda: self.now)
        self.context = Context(self.transactions, "ada")
        self.restart()

    def close(self):
        self.context.close()

    def settings(self, text):
        lines = ["timezone: UTC", f"database: {self._database}" * bool(self._database), textwrap.dedent(text)]
        self.home.settings_file.write_text("\n".join(lines))

    def job(self, name, *parts):
        """The parts are YAML. Without `run` or `nodes`, the job gets a node that succeeds at once."""
        text = "\n".join(textwrap.dedent(part) for part in parts)
        text += "" if re.search(r"^(run|nodes):", text, re.MULTILINE) else "\nrun: work"
        (self.home.root / "jobs" / f"{name}.yaml").write_text(text + "\n")

    def daily(self, name, *parts, cron="0 2 * * *"):
        self.job(name, f'schedule: "{cron}"', *parts)

    def deploy(self, since=None):
        return self.do(Deploy.of_files(self.context, since))

    def plan(self, request, context=None):
        return plans.plan(context or self.context, request)

    def do(self, request, note=None, context=None):
        """Plans and applies, with no engine pass."""
        return plans.apply(context or self.context, self.plan(request, context), note)

    def act(self, request):
        """Applies all of it, then lets the engine do what it can at this moment."""
        done = self.do(request)
        assert done.applied and not done.refused, done.refused
        self.settle()
        return done

    def as_user(self, name):
        with self.transactions.read() as tx:
            user = people.find(tx.db, name)
        return Context(self.transactions, name, at_gate=True, key_id=user and user.key_id)

    def restart(self):
        """A new engine, which knows only what is in the store."""
        self._checks = Waits(self.look, lambda: None, spawn=lambda work: work())
        self.engine = Engine(
            self.transactions, self.epoch, lambda kind: self.executor, self._checks, WholeHome()
        )

    def look(self, target, settings, pending):
        path = target.words
        if path in self.files:
            return Look("an old file", changed_at=0)
        return self.looks.get(path, Look())

    def step(self):
        worked = self.engine.step()
        assert not self.engine.fault, self.engine.fault
        return worked

    def settle(self):
        for _ in range(100_000):
            if not self.step() and not self.step():
                return
        raise AssertionError("the engine never came to rest")

    def next_event(self):
        ends = [process.ends_at for process in self.executor.processes.values()]
        return min((at for at in (self.engine.next_at, *ends) if at and at > self.now), default=None)

    def run_until(self, when):
        """With the engine running all the while."""
        end = at(when) if isinstance(when, str) else when
        self.settle()
        while self.now < end:
            self.now = min(self.next_event() or end, end)
            self.settle()

    def run_for(self, duration):
        self.run_until(self.now + parse_duration(duration))

    def sleep_until(self, when):
        """With no engine."""
        self.now = at(when)
        self.restart()

    def rows(self, text="", everything=False):
        """Oldest slot first."""
        query = Query(text, everything, descending=False)
        return [row for _, row in listing.page(self.context, query, 1_000_000)]

    def statuses(self, text="", everything=False):
        return [row.instance.status for row in self.rows(text, everything)]

    def row(self, ref):
        return listing.row_named(self.context, ref)

    def state(self, ref):
        """Its status, with what it waits for or its reason: "waiting:upstream"."""
        instance = self.row(ref).instance
        return ":".join(filter(None, (instance.status, instance.waiting_for or instance.reason)))

    def nodes(self, ref):
        return {row.node.name: row.state.status for row in details.show(self.context, ref).nodes}

    def ran(self, form="{0.job}"):
        """What has started, in order. The format sees a Process."""
        return [form.format(process) for process in self.executor.started]
