"""An executor for `world` in which a `run: build` node stands in for a type that reports parts."""

from dataclasses import dataclass, field

from batchdeck.model import node_types
from batchdeck.model.graphs import reachable
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import Result
from batchdeck.model.part_reports import Message, as_line
from batchdeck.model.parts import log_tag
from batchdeck.model.times import MINUTE
from support.world import FakeExecutor

# Each part takes a minute. `report` follows `orders`, whose check is `unique`.
PARTS = {
    "raw": {},
    "orders": {"after": ["raw"], "checks": ["unique"]},
    "unique": {"after": ["orders"]},
    "people": {},
    "report": {"after": ["orders"]},
}


@dataclass
class Progress:
    data: bytes

    def size(self):
        return len(self.data)

    def read(self, offset, length):
        return self.data[offset : offset + length]


@dataclass
class Builder(FakeExecutor):
    """Runs the parts one after the other, for the command `build`."""

    parts: dict = field(default_factory=lambda: dict(PARTS))
    broken: set = field(default_factory=set)
    silent: set = field(default_factory=set)  # these never report an end
    exit_code: int = 0
    announces: bool = True
    each_takes: int = MINUTE
    built: list = field(default_factory=list)  # the keys of each try
    lines: dict = field(default_factory=dict)  # by try, each with its moment

    def start(self, attempt, launch):
        is_new = attempt.id not in self.processes
        super().start(attempt, launch)
        if not is_new or not launch.config["run"].startswith("build"):
            return
        keys = [key for key in self.parts if key not in launch.parts.done]
        if launch.parts.only_wanted:
            checks = {check for key in launch.parts.wanted for check in self.parts[key].get("checks", ())}
            keys = [key for key in keys if key in launch.parts.wanted or key in checks]
        following = {*launch.parts.starts, *reachable(launch.parts.starts, self._followers)}
        spared = set(launch.parts.former_followers) - following
        chosen = following.union(keys).difference(spared, launch.parts.skipped)
        keys = [key for key in self.parts if key in chosen]
        self.built.append(keys)
        now = self.world.now
        lines = self.lines[attempt.id] = []

        def report(key, status, **more):
            fields = {
                "key": key,
                "status": status,
                "selector": f"id.{key}",
                **self.parts.get(key, {}),
                **more,
            }
            lines.append((now, as_line(Message(parts=[fields], is_whole_list=False))))

        if self.announces:
            for key in keys:
                report(key, "waiting", is_afresh=True)
            for key in spared:
                report(key, "waiting", is_kept=True)
            for key in launch.parts.wanted.keys() - self.parts.keys():
                report(key, "waiting", is_gone=True)
            lines.append((now, as_line(Message(parts=[], is_whole_list=True))))
        failed = set()
        for key in keys:
            if failed.intersection(self.parts[key].get("after", ())):
                failed.add(key)
                report(key, "upstream_failed")
                continue
            report(key, "running", started_at=now)
            now += self.each_takes
            if key in self.broken:
                failed.add(key)
                report(key, "failed", ended_at=now, error=f"no column in {key}")
            elif key not in self.silent:
                report(key, "success", ended_at=now)
        process = self.processes[attempt.id]
        process.ends_at, process.result = now, Result(self.exit_code)
        log = self.world.home.log_of(attempt.id)
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text("".join(f"{log_tag(key)}{key} in try {attempt.id}\n" for key in keys) + "Done.\n")

    def _followers(self, key):
        return [other for other, part in self.parts.items() if key in part.get("after", ())]

    def progress_of(self, attempt):
        process = self.processes.get(attempt.id)
        until = min(self.world.now, process.ends_at) if process else 0
        return Progress("".join(line for at, line in self.lines[attempt.id] if at <= until).encode())


def building(world):
    node_types.TYPES_THAT_REPORT_PARTS.add(NodeType.SHELL)
    world.executor = Builder(world)
    yield world.executor
    node_types.TYPES_THAT_REPORT_PARTS.remove(NodeType.SHELL)


def go_to(world, time):
    """Jump from minute to minute, as the engine would look four times a second."""
    while world.now < world.now - world.now % (1440 * MINUTE) + (int(time[:2]) * 60 + int(time[3:])) * MINUTE:
        world.now += MINUTE
        world.settle()
