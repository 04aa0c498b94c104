"""`job unfreeze` takes back the job's freeze, and nothing that was there before it."""

import pytest

from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, StopJobs, UnfreezeJobs
from batchdeck.operations.changes.undo import Undo
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import why
from batchdeck.store import tables
from support import advice as law
from support.world import refs

PAY = JobTargets(("pay",))


@pytest.fixture
def home(world):
    world.daily("pay")
    world.deploy()
    return world


def test_what_was_frozen_singly_stays_frozen(home):
    home.do(Freeze(refs("pay@2026-03-03", "pay@2026-03-08")), note="bank holiday")
    home.act(Freeze(refs("pay@2026-03-02")))
    home.act(Unfreeze(refs("pay@2026-03-02")))
    home.act(FreezeJobs(PAY))
    home.run_for("1m")
    [change] = home.do(UnfreezeJobs(PAY)).changes
    assert change.detail == "thaws 1 not yet due; 2 frozen singly stay frozen"
    home.run_for("2d")
    assert home.ran() == ["pay"]
    assert "bank holiday" in home.row("pay@2026-03-08").why


def change_the_time(home):
    home.daily("pay", cron="0 3 * * *")
    home.deploy()


def remove_and_put_back(home):
    (home.home.root / "jobs/pay.yaml").unlink()
    home.do(Deploy.of_files(home.context, allow_empty=True))
    home.daily("pay")
    home.deploy()


def unfreeze_and_undo(home):
    home.act(Unfreeze(refs("pay@2026-03-02"), force=True))
    home.act(Undo())


def lose_the_audit(home):
    with home.transactions.write() as tx:
        for table in (tables.journal, tables.audit_targets, tables.audit):
            tx.db.execute(table.delete())


@pytest.mark.sqlite_only
@pytest.mark.parametrize("under_job_freeze", [False, True])
@pytest.mark.parametrize("mishap", [change_the_time, remove_and_put_back, unfreeze_and_undo, lose_the_audit])
def test_a_single_freeze_stays_one_and_keeps_its_note(home, mishap, under_job_freeze):
    if under_job_freeze:
        home.act(FreezeJobs(PAY))
    home.do(Freeze(refs("pay@2026-03-02")), note="bank holiday")
    home.run_for("1m")
    mishap(home)
    home.do(FreezeJobs(PAY))
    [change] = home.do(UnfreezeJobs(PAY)).changes
    assert "1 frozen singly stay frozen" in change.detail
    assert "bank holiday" in home.row("pay@2026-03-02").why


@pytest.mark.sqlite_only
def test_a_date_that_was_ended_ahead_of_a_new_time_stays_frozen(home):
    home.act(Freeze(refs("pay@2026-03-08")))
    home.act(Succeed(refs("pay@2026-03-08"), force=True))
    change_the_time(home)
    home.act(FreezeJobs(PAY))
    home.act(UnfreezeJobs(PAY))
    assert home.row("pay@2026-03-08T03:00").instance.status == "frozen"


@pytest.mark.sqlite_only
def test_a_single_freeze_under_that_of_the_job_can_be_undone(home):
    home.act(FreezeJobs(PAY))
    home.act(Freeze(refs("pay@2026-03-02")))
    assert home.plan(Freeze(refs("pay@2026-03-02"))).refused
    [change] = home.do(Undo()).changes
    assert change.detail == "no longer frozen singly"
    home.act(UnfreezeJobs(PAY))
    assert home.row("pay@2026-03-02").instance.status == "waiting"


def stop_and_undo(home):
    home.act(StopJobs(PAY))
    home.act(Undo())


def freeze_afresh_and_undo(home):
    entries = [home.do(request(PAY)).audit_id for request in (UnfreezeJobs, ResumeJobs, FreezeJobs)]
    for entry in reversed(entries):
        home.act(Undo(entry))


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "mishap", [remove_and_put_back, stop_and_undo, freeze_afresh_and_undo, lose_the_audit]
)
def test_a_pause_under_a_freeze_is_not_forgotten(home, mishap):
    home.act(PauseJobs(PAY))
    home.act(FreezeJobs(PAY))
    mishap(home)
    assert home.do(UnfreezeJobs(PAY)).changes[0].after == "paused"


@pytest.mark.sqlite_only
def test_a_pause_outlasts_each_freeze_on_top_of_it(home):
    home.act(PauseJobs(PAY))
    for _ in range(2):
        home.act(FreezeJobs(PAY))
        [change] = home.do(UnfreezeJobs(PAY)).changes
        assert change.after == "paused"
    home.run_for("3h")
    assert home.ran() == []

    home.act(ResumeJobs(PAY))
    home.run_for("1h")
    assert home.ran() == ["pay"]
    home.act(FreezeJobs(PAY))
    assert home.do(UnfreezeJobs(PAY)).changes[0].after == "active"


@pytest.mark.sqlite_only
def test_it_is_not_advised_for_what_was_frozen_singly(home):
    home.act(Freeze(refs("pay@2026-03-02")))
    home.act(FreezeJobs(PAY))
    law.check(home, "pay@2026-03-02")
    [cause] = why.why(home.context, "pay@2026-03-02").causes
    assert cause.commands[0].startswith("batchdeck unfreeze pay@")
