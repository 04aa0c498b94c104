"""`job unfreeze` takes back the job's freeze, and nothing that was there before it."""

import pytest

from batchdeck.operations.changes.freezes import Freeze, Unfreeze
from batchdeck.operations.changes.job_states import FreezeJobs, PauseJobs, ResumeJobs, UnfreezeJobs
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.queries import why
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
