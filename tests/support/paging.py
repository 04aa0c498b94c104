"""A World whose alerts go to a real webhook."""

from batchdeck.alerting.courier import Courier


def deliver(world):
    """One round of a courier that is as new as after a restart."""
    courier = Courier(world.transactions)
    courier.watch()
    courier.send_due()
    courier.join()


def run_and_deliver(world, seconds, step=30):
    for _ in range(seconds // step):
        world.run_for(f"{step}s")
        deliver(world)


def tell(world, url, rule="on: failed"):
    world.settings(f"channels: {{hook: '{url}'}}\nalerts: {{name: r, to: hook, {rule}}}")
    world.deploy()
