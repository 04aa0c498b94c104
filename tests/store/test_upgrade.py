"""What leaving format 0001 does to work that is waiting."""

from batchdeck.scheduling.upgrades import finish_upgrade
from batchdeck.store import instances, needs


def upgrade(world):
    """Takes the needs off waiting work first, as the older rules knew fewer."""
    with world.transactions.write() as tx:
        needs.remove(tx.db, [waiting.id for waiting in instances.not_started(tx.db, tx.job("down").id)])
        finish_upgrade(tx, "0001")


def test_a_slot_that_had_ended_does_not_start_to_block(world):
    world.daily("up", cron="0 1 * * MON")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.executor.failing = {"up"}
    world.run_for("3h")
    upgrade(world)
    world.run_for("8d")
    assert world.statuses("job:down") == ["waiting", *["success"] * 6, "waiting", "waiting"]


def test_waiting_work_needs_a_slot_that_had_not_ended(world):
    world.daily("up", "run: sleep 5h; exit 1", cron="0 1 * * MON")
    world.daily("down", "depends_on: up")
    world.deploy()
    world.run_for("3h")
    upgrade(world)
    world.run_for("1d")
    assert world.statuses("job:down") == ["waiting", "waiting"]
