"""A planned backfill that meets a guard or a freeze when it fires."""

import pytest

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.people import Role
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill
from batchdeck.operations.changes.freezes import Freeze
from batchdeck.operations.changes.job_states import FreezeJobs, UnfreezeJobs
from batchdeck.operations.changes.people import AddUser, User
from batchdeck.operations.changes.planned import DismissPlanned, PlanBackfill, RerunPlanned
from batchdeck.operations.changes.tasks import AddTask
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries.backfills import remedy_for, show_backfill
from batchdeck.operations.queries.planned import list_planned
from batchdeck.operations.queries.report import report
from batchdeck.operations.queries.troubles import troubles
from support.paging import deliver, tell
from support.servers import webhook
from support.world import refs

pytestmark = pytest.mark.sqlite_only

TWO_DATES = Period(slots="2026-02-20..2026-02-21")
LATE = "0 22 * * *"


def plan_later(world, period=TWO_DATES, **options):
    world.act(PlanBackfill(BackfillSpec("a", period, name="later", **options), "2026-03-02T05:00"))


def two_jobs(world, *of_b):
    world.daily("a", cron=LATE)
    world.daily("b", "depends_on: a", *of_b, cron=LATE)
    world.deploy()


def freeze(name):
    return FreezeJobs(JobTargets((name,)))


def planned_status(world):
    return list_planned(world.context)[-1].firing.status


@pytest.mark.postgres_too
def test_one_that_is_refused_in_part_is_no_success_anywhere(world):
    two_jobs(world)
    with webhook() as hook:
        tell(world, hook.url)
        plan_later(world, downstream=True)
        world.act(freeze("b"))
        world.run_for("6h")
        deliver(world)
    lacks = "2 of 4 slots, because of the freeze of b: b@2026-02-20T22:00, b@2026-02-21T22:00"
    [message] = hook.messages
    [trouble] = troubles(world.context)
    shown = show_backfill(world.context, "later")
    assert message["title"] == "Planned backfill later was refused in part"
    assert (shown.status, planned_status(world)) == ("partial", "partial")
    assert all(lacks in text for text in (message["message"], trouble.message, shown.refusal))
    assert trouble.commands == ["batchdeck backfill planned dismiss 1"]
    assert f"| planned backfill later | partial | It lacks {lacks}" in report(world.context).markdown()

    assert world.plan(RerunPlanned((1,))).refused  # it would run `a` again
    world.act(DismissPlanned((1,)))
    assert (troubles(world.context), planned_status(world)) == ([], "dismissed")
    assert show_backfill(world.context, "later").refusal == shown.refusal


def test_a_task_says_that_it_left_out_a_slot_which_was_frozen_singly(world):
    two_jobs(world)
    world.act(Freeze(refs("a@2026-03-02")))
    world.act(AddTask("redo", BackfillSpec("a", Period(slots="2026-03-01..2026-03-02")), "0 23 * * *"))
    world.run_until("2026-03-02T23:30")
    [trouble] = troubles(world.context)
    assert "1 of 2 slots, because of the freeze of a@2026-03-02T22:00" in trouble.message


def remedy(context):
    return remedy_for(context, show_backfill(context, "later"))


def test_the_remedy_runs_just_what_is_lacking_though_that_had_succeeded_before(world):
    world.daily("a", "params: {mode: quick}", cron=LATE)
    world.daily("z", "depends_on: a", cron=LATE)
    world.daily("c", "depends_on: z", cron=LATE)
    world.deploy()
    world.act(StartBackfill(BackfillSpec("a", TWO_DATES, downstream=True)))
    plan_later(world, downstream=True, params={"mode": "full"})
    world.act(FreezeJobs(JobTargets(("z", "c"))))
    world.run_for("6h")
    slots = "2026-02-20T22:00:00+00:00..2026-02-21T22:00:00+00:00"
    assert remedy(world.context) == f"batchdeck backfill start z --slots {slots} --jobs c"

    world.act(UnfreezeJobs(JobTargets(("z", "c"))))
    before = len(world.ran())
    world.act(StartBackfill(BackfillSpec("z", Period(slots=slots), jobs=("c",))))
    assert world.ran()[before:] == ["z", "c", "z", "c"]
    assert remedy(world.context) is None


@pytest.mark.parametrize(("frozen", "has_remedy"), [(("02", "03"), True), (("02", "04"), False)])
def test_there_is_no_remedy_that_would_repeat_a_slot(world, frozen, has_remedy):
    world.daily("a", "params: {mode: quick}")
    world.deploy()
    world.act(Freeze(refs(*(f"a@2026-03-{day}" for day in frozen))))
    spec = BackfillSpec("a", Period(slots="2026-03-02..2026-03-05"), name="later", params={"mode": "full"})
    world.act(PlanBackfill(spec, "2026-03-04T05:00"))
    world.run_until("2026-03-06T00:00")
    slots = "2026-03-02T02:00:00+00:00..2026-03-03T02:00:00+00:00"
    exact = f"batchdeck backfill start a --slots {slots} --param mode=full"
    assert remedy(world.context) == (exact if has_remedy else None)


def test_refused_slots_of_other_projects_are_not_named(world):
    two_jobs(world, "project: secret")
    plan_later(world, downstream=True)
    world.act(freeze("b"))
    world.run_for("6h")
    world.do(AddUser(User("kim", Role.OPERATOR, ["default"], "ssh-ed25519 AAAA")))
    context = world.as_user("kim")
    [trouble] = troubles(context)
    assert trouble.message.endswith("in part. Some slots were refused.")
    assert show_backfill(context, "later").refusal == "Some slots were refused."
    assert remedy(context) is None


@pytest.mark.parametrize("is_forced", [True, False])
def test_one_that_is_wholly_refused_is_a_trouble_until_its_rerun(world, is_forced):
    two_jobs(world)
    plan_later(world)
    world.act(freeze("a"))
    world.run_for("6h")
    [trouble] = troubles(world.context)
    assert trouble.commands[0] == "batchdeck backfill planned rerun 1 --force"
    [refusal] = world.plan(RerunPlanned((1,))).refused
    assert "it would fail again" in refusal.reason

    if not is_forced:
        world.act(UnfreezeJobs(JobTargets(("a",))))
    done = world.act(RerunPlanned((1,), force=is_forced))
    assert ("--force passes the freeze of a." in done.notes) == is_forced
    assert (world.ran(), troubles(world.context), planned_status(world)) == (["a", "a"], [], "submitted")


def test_a_rerun_is_advised_only_for_after_the_cause_is_mended(world):
    two_jobs(world)
    plan_later(world, Period(slots="2026-03-02"))  # that slot is not due when it fires
    world.run_for("6h")
    [trouble] = troubles(world.context)
    assert trouble.message.endswith("Mend that before a rerun.") and world.plan(RerunPlanned((1,))).refused
    world.run_for("1d")
    world.act(RerunPlanned((1,)))
    assert (troubles(world.context), planned_status(world)) == ([], "submitted")


def test_many_failed_firings_take_few_lines(world):
    two_jobs(world)
    world.act(AddTask("redo", BackfillSpec("a", last=1), "0 6 * * *"))
    world.act(freeze("a"))
    world.run_for("5d")
    *_, last = found = troubles(world.context)
    assert (len(found), last.message) == (4, "The same goes for 2 earlier planned backfills.")
    assert len(list_planned(world.context, last.commands[0].split()[-1])) == 5
    [banner] = troubles(world.context, brief=True)
    assert banner.message.startswith("5 planned backfills failed")


@pytest.mark.parametrize(
    ("request_", "force", "is_warned"),
    [
        (freeze("a"), True, True),
        (freeze("child"), True, True),
        (freeze("other"), True, False),
        (freeze("a"), False, False),
        (Freeze(refs("a@2026-03-02")), True, True),
        (Freeze(refs("a@2026-03-05")), True, False),
    ],
)
def test_a_freeze_names_the_forced_backfill_that_will_pass_it(world, request_, force, is_warned):
    world.daily("a", "nodes: {name: call, job: child}")
    world.job("child")
    world.daily("other")
    world.deploy()
    plan_later(world, Period(slots="2026-03-02"), force=force)
    notes = [note for note in world.plan(request_).notes if "later has --force" in note]
    assert [note.endswith("batchdeck backfill planned pause 1") for note in notes] == [True] * is_warned


def test_a_freeze_names_a_forced_task(world):
    two_jobs(world)
    world.act(AddTask("redo", BackfillSpec("a", last=1, force=True, downstream=True), "0 6 * * SUN"))
    assert "The task redo has --force, so it may run b all the same" in world.plan(freeze("b")).notes[0]
