"""The large demo's incidents are there, and real commands repair them."""

from collections import Counter

from batchdeck.cli.large_demo.story import FEWEST_DAYS, build_large_demo
from batchdeck.home.paths import Home


def test_its_incidents_are_open_and_can_be_repaired(shell, tmp_path):
    home = Home(tmp_path / "large")
    build_large_demo(home, days=FEWEST_DAYS)
    shell.env |= {"BATCHDECK_HOME": str(home.root)}

    def listed(text):
        return shell.json("instances", text, "--limit", "0")

    failed = listed("status:failed")
    assert sorted(Counter(instance["signature"] for instance in failed).values()) == [1, 1, 39]
    assert Counter(instance["reason"] for instance in listed("status:canceled")) == {
        "missed": 56,
        "stopped": 18,
    }
    assert len(shell.json("jobs", "reads:crmdb")) == 12
    assert len(listed("downstream-of:ods_orders biz:-4d..-2d status:success")) == 267
    night = shell.json("timeline", "job:dwd_fx_rates")["instances"]
    ended = [run for bar in night for run in bar["runs"] if run["ended_at"]]
    assert {run["phases"][-1]["doing"] for run in ended} == {"running"}
    assert "renewed the vault's token" in shell("audit").stdout

    shell("rerun", "--where", "status:failed", "-y")
    shell.drain()
    lasting = {instance["job"]: instance["signature"] for instance in listed("status:failed")}
    assert lasting.keys() == {"dwd_payments", "push_items"}
    assert lasting.items() <= {instance["job"]: instance["signature"] for instance in failed}.items()
