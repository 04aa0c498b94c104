from concurrent.futures import ThreadPoolExecutor

import pytest

from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.operations import plans
from batchdeck.operations.changes.adjustments import Release
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.instances import Stop, Succeed
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.context import Context
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.audit import audit_trail
from batchdeck.store import audit
from support.world import refs


@pytest.fixture
def broken(world):
    world.daily("a", "run: exit 1")
    world.daily("b", "run: exit 1")
    world.daily("after_a", "depends_on: a")
    world.daily("after_both", "depends_on: [a, b]")
    world.deploy()
    world.run_for("3h")
    return world


def test_a_plan_changes_nothing_and_says_what_it_releases(broken):
    [effect] = broken.plan(Succeed(refs("a@last"))).effects
    assert effect.text == "Releases 1 instance: after_a@2026-03-02T02:00"
    assert broken.state("a@last") == "failed"


def test_apply_never_touches_what_the_plan_did_not_show(broken):
    shown = broken.plan(Succeed(Targets(where="status:failed")))
    broken.run_for("1d")
    plans.apply(broken.context, shown)
    assert broken.statuses("job:a,b") == ["forced_success"] * 2 + ["failed"] * 2


def test_of_two_operators_one_wins_and_the_other_is_told(broken):
    grace = Context(broken.transactions, "grace")
    shown = broken.plan(Rerun(refs("a@last")), grace)
    broken.act(Rerun(refs("a@last")))
    assert broken.state("a@last") == "failed"
    done = plans.apply(grace, shown)
    assert not done.applied and "rerun by ada" in done.refused[0].reason


def test_twenty_at_once_rerun_it_once(broken):
    shown = [broken.plan(Rerun(refs("a@last"))) for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        done = list(pool.map(lambda plan: plans.apply(broken.context, plan), shown))
    assert (sum(plan.applied for plan in done), broken.row("a@last").instance.run.number) == (1, 2)


def test_an_operation_and_its_audit_entry_commit_together(broken, monkeypatch):
    monkeypatch.setattr(audit, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        broken.do(Succeed(refs("a@last")))
    assert broken.state("a@last") == "failed"


def test_the_rest_of_a_batch_is_applied(broken):
    done = broken.do(Stop(refs("after_a@last", "a@last", "nobody@last", 999)))
    assert ([change.job.name for change in done.changes], len(done.refused)) == (["after_a"], 3)
    assert [row.entry.action for row in audit_trail(broken.context, "after_a@last")] == ["stop"]


def test_a_release_names_its_dependencies_and_lasts_one_run(broken):
    broken.act(Release(refs("after_both@last"), ("a@last",)))
    assert broken.state("after_both@last") == "waiting:upstream"
    broken.act(Release(refs("after_both@last"), ("b",)))
    assert broken.state("after_both@last") == "success"
    broken.act(Rerun(refs("after_both@last")))
    assert broken.state("after_both@last") == "waiting:upstream"


def test_a_deploy_that_was_overtaken_stores_nothing(world):
    world.job("a")
    shown = world.plan(Deploy.of_files(world.context))
    world.job("b")
    world.deploy()
    assert not plans.apply(world.context, shown).applied


def test_refs(world):
    world.job("h", "schedule: {cron: '0 */12 * * *', timezone: Asia/Tokyo}")
    world.deploy()
    world.run_for("1d")
    world.job("draft")
    assert (
        world.row("h@2026-03-02T12:00").id
        == world.row("h@2026-03-02T03:00Z").id
        == world.row(world.rows()[0].id).id
    )
    assert world.row("h@last").ref == "h@2026-03-03T00:00"
    with pytest.raises(InvalidInput, match="2 slots"):
        world.row("h@2026-03-03")
    with pytest.raises(NotFound, match=r"in jobs/draft\.yaml but not deployed"):
        world.row("draft@last")
