"""The command that a request prints, and that the audit keeps, makes the same request when it is typed."""

import gc
import inspect
import pkgutil
import shlex
from collections import defaultdict
from dataclasses import MISSING, fields, replace
from importlib import import_module
from typing import get_args

import pytest
from importers.dataarts_exports import job, node, write_export

from batchdeck.cli.invocation import invocation
from batchdeck.cli.main import dispatch, split_globals
from batchdeck.model.alerts import Event
from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.people import Role
from batchdeck.model.policies import Catchup
from batchdeck.model.times import Period
from batchdeck.operations import changes, plans
from batchdeck.operations.backups import back_up
from batchdeck.operations.changes import (
    adjustments,
    alerts,
    backfills,
    backups,
    deploys,
    emits,
    engine,
    freezes,
    given_up,
    holds,
    imports,
    instances,
    job_states,
    manual_runs,
    nodes,
    people,
    planned,
    rerun_params,
    reruns,
    reverts,
    stranded,
    tasks,
    undo,
    upkeep,
)
from batchdeck.operations.finding import JobTargets, Targets
from batchdeck.operations.request import Request
from support.world import World

TARGETS = Targets(("12", "load@2026-03-01T02:00"), 'status:failed owner:"Ann O\'Neil"', everything=True)
JOBS = JobTargets(("load", "report"), "project:shop !tag:old")
NODES = ("extract", "clean")
PARAMS = {"day": "a b=c,d", "mode": "--json"}
NAMES = ("March again", "-1d")  # a backfill's name is any printable text
SPEC = BackfillSpec(
    "load",
    params=PARAMS,
    downstream=True,
    depth=2,
    jobs=("report", "mail"),
    ignore_upstream=True,
    ignore_files=True,
    missing=True,
    parallel=3,
    reverse=True,
    force=True,
)
PERIODS = (Period(biz="2026-02-01..2026-02-03"), Period(slots="-2d..today"))

# The parts of a request whose own fields are options too.
GROUPS_OF_OPTIONS = (Targets, JobTargets, BackfillSpec, Period)
NOT_ON_THE_COMMAND_LINE = {
    *(f"RevertDeploy.{name}" for name in ("since", "restores", "allow_empty")),  # other deploys' options
    # The store says those.
    *(f"RevertDeploy.{name}" for name in ("renaming", "objections", "repair", "restores_pass_env")),
    "Deploy.found",  # the files that its plan saw
    "RevertDeploy.found",
    "Deploy.expected",  # the data sets that its plan read
    "RevertDeploy.expected",
    "StartBackfill.spec.projects",  # they are the actor's
    "PlanBackfill.spec.projects",
    "AddTask.spec.projects",
    "StartBackfill.spec.last",  # only a task counts dates back from its firing
    "PlanBackfill.spec.last",
    "AddTask.spec.name",  # a task's backfills are named after the task
}


def on_instances():
    plain = (instances.Pause, freezes.Freeze, stranded.Abandon)
    for kind in (*plain, adjustments.Confirm, adjustments.Expedite):
        yield kind(TARGETS)
    yield adjustments.Ack(TARGETS, duration="2h")
    yield instances.Retry(TARGETS, resume=True, force=True)
    for kind in (instances.Stop, instances.Succeed, instances.Continue, instances.Resume):
        yield kind(TARGETS, force=True)
    yield freezes.Unfreeze(TARGETS, run=True, force=True)
    yield adjustments.Release(TARGETS, sources=("extract@2026-03-01", "17"), ignore_files=True)
    yield adjustments.SetPriority(TARGETS, priority=0)
    yield adjustments.Move(TARGETS, group="heavy")
    for kind in (nodes.SucceedNode, nodes.SkipNode, nodes.ResumeNode):
        yield kind(TARGETS, NODES, force=True)
    yield undo.Undo()
    yield undo.Undo(12, force=True)
    yield nodes.PauseNode(TARGETS, NODES)
    yield nodes.RetryNode(TARGETS, NODES, resume=True, force=True)
    for period in PERIODS:
        yield reruns.Rerun(
            TARGETS,
            period=period,
            start="clean",
            only=NODES,
            skip=("mail", "2"),
            resume=True,
            params=rerun_params.ParamsChoice.LATEST,
            downstream=True,
            upstream=True,
            depth=2,
            jobs=("report", "mail"),
            leave_out=("13", "mail@last"),
            parallel=3,
            wait_for_files=True,
            ignore_files=True,
            force=True,
        )


def on_jobs():
    for kind in (job_states.PauseJobs, job_states.StopJobs, job_states.FreezeJobs, job_states.UnfreezeJobs):
        yield kind(JOBS)
    yield job_states.StartJobs(JOBS, with_upstream=True)
    yield job_states.ResumeJobs(JOBS, catchup=Catchup.LATEST)
    yield emits.Emit("-ready", "--json", PARAMS)
    yield manual_runs.RunJob("load", PARAMS, biz="-3d", force=True)
    yield manual_runs.RunTest("load", PARAMS, biz="2026-02-01", at="04:30", name="--home", force=True)
    events = (Event.UNFINISHED, Event.OVERRUN)
    yield alerts.AddNotification(JOBS, events, ("mail", "pager"), "06:00", "2h", 3, "10m", "23:00-07:00")
    yield alerts.RemoveNotifications(("3", "load"))
    yield given_up.ResendAlerts(("3", "pager"))
    yield given_up.DismissAlerts(("3", "pager"))


def on_backfills():
    for name, period in zip(NAMES, PERIODS, strict=True):
        yield backfills.StartBackfill(replace(SPEC, period=period, name=name))
        yield planned.PlanBackfill(replace(SPEC, period=period, name=name), at="+2h")
        yield tasks.AddTask(name, replace(SPEC, period=period), cron="0 6 * * MON")
        yield tasks.RunTask(name)
        yield tasks.SavePlanned(4, name)
    yield tasks.AddTask("weekly", replace(SPEC, last=7))
    yield tasks.RemoveTasks(NAMES)
    yield backfills.StopBackfills(NAMES)
    yield planned.RerunPlanned((4, 5), force=True)
    for kind in (planned.PausePlanned, planned.ResumePlanned, planned.RerunPlanned, planned.DismissPlanned):
        yield kind((4, 5))


def on_the_home(world, folder):
    yield engine.PauseEngine("heavy")
    yield engine.ResumeEngine("heavy")
    yield engine.StopEngine()
    yield holds.AddHold("upgrade", "reads:crm !tag:old", "+2h", start="22:00")
    yield holds.LiftHolds(("upgrade", "disks"))
    yield upkeep.CleanUp()
    yield deploys.Deploy.of_files(world.context, since="yesterday", allow_empty=True)
    yield deploys.Deploy.rollback(world.context)
    yield reverts.RevertDeploy.of(world.context, 2)

    back_up(world.context, folder / "a backup.zip")
    yield backups.Restore.of(folder / "a backup.zip")

    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5"
    (folder / "kim.pub").write_text(key)
    yield people.AddUser(people.User("kim", Role.OPERATOR, ["shop", "bank"], key), folder / "kim.pub")
    yield people.RemoveUsers(("kim", "lee"))

    (folder / "crontab").write_text("0 2 * * * root /bin/true\n")
    for system in (True, False, None):
        yield imports.Import.of_crontab(world.context, folder / "crontab", system=system)
    export = write_export(folder, job("imported", node("work")))
    yield imports.Import.of_dataarts(world.context, export, hosts=["etl=local"])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home with two deploys, so that one can be rolled back."""
    world = World(tmp_path_factory.mktemp("home"))
    for name in ("load", "report"):
        world.daily(name)
        world.deploy()
    yield world
    world.close()


@pytest.fixture(scope="module")
def examples(home, tmp_path_factory):
    return [
        *on_instances(),
        *on_jobs(),
        *on_backfills(),
        *on_the_home(home, tmp_path_factory.mktemp("files")),
    ]


class Parsed(Exception):
    """Carries a request out of the command line, before it is planned."""


@pytest.fixture
def parse(home, monkeypatch):
    def intercept(_context, request, *_, **__):
        raise Parsed(request)

    def parse(command):
        program, *words = shlex.split(command)
        assert program == "batchdeck"
        try:
            dispatch(split_globals(words)[0])
        except Parsed as parsed:
            return parsed.args[0]
        except SystemExit:
            return None

    monkeypatch.setattr(plans, "plan", intercept)
    monkeypatch.setattr(plans, "apply_unseen", intercept)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    prepared = {"home_name": str(home.home.root), "home": home.home, "context": home.context}
    monkeypatch.setattr(invocation, "__dict__", vars(invocation) | prepared)
    return parse


def all_requests():
    for module in pkgutil.walk_packages(changes.__path__, f"{changes.__name__}."):
        import_module(module.name)
    found, parents = set(), [Request]
    while parents:
        children = parents.pop().__subclasses__()
        found.update(children)
        parents += children
    own = {kind for kind in found if kind.__module__.startswith("batchdeck.")}
    return {kind for kind in own if hasattr(kind, "action") and not inspect.isabstract(kind)}


def options_of(record, path):
    """Yield the path of each field, and whether it differs from its default."""
    for field in fields(record):
        value = getattr(record, field.name)
        default = field.default if field.default_factory is MISSING else field.default_factory()
        yield f"{path}.{field.name}", value != default
        if isinstance(value, GROUPS_OF_OPTIONS):
            yield from options_of(value, f"{path}.{field.name}")


def test_every_command_parses_to_its_request(examples, parse):
    assert [request.command() for request in examples if parse(request.command()) != request] == []


def test_every_request_has_an_example(examples):
    assert {type(request) for request in examples} == all_requests()


def test_every_field_is_set_in_an_example(examples):
    is_set = defaultdict(bool)
    for request in examples:
        for path, differs in options_of(request, type(request).__name__):
            is_set[path] |= differs
    assert {path for path in is_set if not is_set[path]} == NOT_ON_THE_COMMAND_LINE


def test_every_request_names_its_subject():
    """Mypy takes a bare `Request` as one of any subject, and would then check nothing."""
    for kind in all_requests():
        bases = [base for parent in kind.__mro__ for base in vars(parent).get("__orig_bases__", ())]
        assert any(get_args(base) and not base.__parameters__ for base in bases), kind
