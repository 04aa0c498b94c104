"""Inventing the settings and the job files."""

import json
import re

from batchdeck.model.calendars import OnHoliday
from support.simulation.features import Feature

WORKFLOWS = ("north", "south")
EVENTS = ("ready", "late")
GLOBS = ("drop/*.csv", "drop/*.csv", "drop/a.*")
NODES = ("main", "n0", "n1", "n2", "n3", "list", "each", "down", "tell")
WRITES_A_LIST = "find items"
ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata")
GUARDS = ("always", "always", "always", "if_failed", "never")
FOR_EACH = [{"for_each": []}, {"for_each": ["a", "b"]}, {"for_each": ["c", "b", "a"], "parallel": 1}]
CALLS = [{}, {"timeout": "8m"}, {"params": {"size": "${rows}"}}, {"params": {"size": 2}, "timeout": "1h"}]
CRONS = (
    "30 2 * * *",
    "30 1 * * *",
    "0 23 * * *",
    "0 */6 * * *",
    "15 2,14 * * *",
    "0 4 * * MON,THU",
    "0 3 1,L * *",
    "0 5 * * SAT",
)
_DRY_RUN = "dry_run: true\n"


class Inventor:
    """A job names only those before it in `names`, so there is no circle, and none needs the last."""

    def __init__(self, world):
        self._world = world
        self._dice = world.dice
        self._chance = world.chance
        self._is_scheduled = {}  # by its place in `names`; a job stays so, as others depend on it
        self.names = [f"j{n}" for n in range(self._dice.randint(3, 7))]
        self.zone = self._dice.choice(ZONES)

    def invent_all(self):
        self._invent_child()
        for name in self.names:
            self.invent(name)
        if Feature.TRIGGERS in self._world.features:
            self._invent_follower()
        self._invent_settings()
        if Feature.DRY_RUNS in self._world.features:
            for name in self._dice.sample([*self.names, "child"], 2):
                self.switch_dry_run(name)

    def switch_dry_run(self, name):
        file = self.file_of(name)
        text = file.read_text()
        if _DRY_RUN in text:
            file.write_text(text.replace(_DRY_RUN, ""))
        else:
            file.write_text(text + _DRY_RUN)

    def file_of(self, name):
        return self._world.home.root / "jobs" / f"{name}.yaml"

    def rename(self, old, new):
        self.names[self.names.index(old)] = new
        self.file_of(old).rename(self.file_of(new))
        for file in (*self._world.home.job_files(), self._world.home.settings_file):
            file.write_text(re.sub(rf"\b{old}\b", new, file.read_text()))

    def _invent_settings(self):
        settings = {
            "resource_groups": {"default": self._dice.randint(1, 4), "side": 2},
            "retention": {"instances": "4d"},
            "calendars": {"work": {"weekdays": ["mon", "tue", "wed", "thu", "fri"]}},
        }
        promised = list(filter(self.is_scheduled, self.names[:-1]))[-2:]
        if promised and Feature.BASELINES in self._world.features:
            baseline = {"name": "morning", "jobs": promised, "by": self._dice.choice(["07:00", "26:00"])}
            settings["baselines"] = [baseline | {"margin": "30m", "priority": 8}]
        self._world.settings("\n".join(f"{key}: {json.dumps(value)}" for key, value in settings.items()))

    def _invent_follower(self):
        """Add a job whose source runs as a subjob. Any of the others might call that, and close a circle."""
        sources = ["child", *self._dice.sample(self.names[:-1], self._dice.choice([0, 0, 1]))]
        self._world.job("jfollower", f"trigger: {json.dumps({'after': sources})}", "run: sleep 10m")

    def _invent_child(self):
        pick = self._dice.choice
        self._world.job(
            "child",
            f"rerun: {pick(GUARDS)}",
            "params: {size: {type: int, default: 1}}",
            "nodes:",
            f"  - {{name: n0, run: sleep {pick(['5m', '3h'])}}}",
            f"  - {{name: n1, after: n0, run: sleep 5m, on_failure: {pick(['fail', 'suspend', 'ignore'])}}}",
        )

    def invent(self, name):
        self._world.job(
            name, *(f"{key}: {json.dumps(value)}" for key, value in self._invent_job(name).items())
        )

    def _invent_job(self, name):
        pick, earlier = self._dice.choice, self.names[: self.names.index(name)]
        schedule = {"cron": pick(CRONS), "timezone": pick([self.zone] * 4 + [pick(ZONES)])}
        schedule |= {"catchup": pick(["all", "all", "latest", "none"])} | (
            {"calendar": "work", "on_holiday": pick(list(OnHoliday))} if self._chance(0.2) else {}
        )
        job = {
            "schedule": schedule,
            "params": {"rows": pick(["0", "1", "2", "3", "4", "5"])},
            "workflow": pick(WORKFLOWS),
            "depends_on": [
                {
                    "job": other,
                    "match": pick(["auto", "auto", "day", "window", "latest"]),
                    "offset": pick([0, 0, 0, 1, 2]),
                    "on_failure": pick(["wait", "wait", "cancel", "continue"]),
                    **pick([{}, {}, {"node": "n0"}]),
                }
                for other in self._dice.sample(earlier, min(len(earlier), pick([0, 1, 1, 2])))
            ],
            "depends_on_past": self._chance(0.2),
            "overlap": pick(["queue", "queue", "allow", "skip"]),
            "max_active": pick([1, 2, 5]),
            "lock": pick([[]] * 7 + [["a"], ["b"], ["a", "b"]]),
            "priority": pick(range(10)),
            "resource_group": pick(["default", "default", "side"]),
            "rerun": pick(GUARDS),
            "confirm": self._chance(0.08),
            "nodes": [self._invent_node(place) for place in range(pick([1, 1, 2, 4]))],
        }
        if self._chance(0.1):
            job["wait_for"] = [{"path": "flag", "every": "2h", "timeout": "5h"}]
            if len(earlier) % 2:
                job["wait_for"].append({"run": "ready", "every": "3h"})
        if self._chance(0.15):
            job["max_runtime"] = pick(["15m", "3h"])
        if self._chance(0.2):
            job["nodes"] += self._invent_found_list()
        if self._chance(0.3):
            job["nodes"] += self._invent_clean_up(job["nodes"])
        if Feature.TRIGGERS in self._world.features:
            self._give_trigger(name, job)
        return job

    def _give_trigger(self, name, job):
        job["depends_on"] = [need for need in job["depends_on"] if self.is_scheduled(need["job"])]
        if not self._is_scheduled.setdefault(self.names.index(name), self._chance(0.5)):
            for key in ("schedule", "depends_on", "depends_on_past"):
                del job[key]
        if "schedule" not in job or self._chance(0.6):
            job["trigger"] = self._invent_trigger(self.names[: self.names.index(name)])

    def is_scheduled(self, name):
        return self._is_scheduled.get(self.names.index(name), True)

    def _invent_trigger(self, earlier):
        pick = self._dice.choice
        if earlier and self._chance(0.45):
            return {"after": self._dice.sample(earlier, min(len(earlier), pick([1, 1, 2])))}
        if self._chance(0.5):
            return {"event": pick(EVENTS)}
        return {"file": pick(GLOBS), "every": pick(["40m", "2h"]), "settle": pick(["0s", "10m", "1h"])}

    def _invent_found_list(self):
        """Return a node that writes a list, and one that runs for each item of it."""
        each = {"name": "each", "after": "list", "for_each": "${OUT_list_items}", "run": "sleep 10m"}
        each |= {"parallel": self._dice.choice([1, 2]), "retries": self._dice.choice([0, 1])}
        return [{"name": "list", "run": WRITES_A_LIST}, each]

    def _invent_clean_up(self, nodes):
        """Return a teardown of one of the nodes, and a node with a `run_if`."""
        names = [node["name"] for node in nodes]
        teardown = {
            "name": "down",
            "teardown_of": self._dice.choice(names),
            "retries": self._dice.choice([0, 1]),
        }
        teardown |= self._dice.choice(
            [{"run": "sleep 10m"}, {"run": "sleep 10m", "after": names[-1]}, {"job": "child"}]
        )
        run_if = self._dice.choice(["always", "failure"])
        return [
            teardown,
            {"name": "tell", "after": self._dice.choice([*names, "down"]), "run_if": run_if, "run": "x"},
        ]

    def _invent_node(self, place):
        pick = self._dice.choice
        work = [{"run": f"sleep {length}"} for length in ("1s", "10m", "10m", "2h")] + [
            {"noop": True},
            {"job": "child", **pick(CALLS)},
        ]
        work.append({"run": "sleep 10m", "resource_group": pick(["default", "side"])})
        return pick(work) | {
            "name": f"n{place}",
            "after": [f"n{n}" for n in range(place) if self._chance(0.6)],
            "retries": pick([0, 0, 2]),
            "retry_delay": pick(["30s", ["0s", "20m"], ["2h", "1m"]]),
            "on_failure": pick(["fail", "fail", "abort", "ignore", "suspend", "suspend"]),
            **pick([{}] * 8 + [{"when": "false"}, {"when": "true"}, {"timeout": "3h"}]),
            **pick([{}] * 10 + FOR_EACH),
        }
