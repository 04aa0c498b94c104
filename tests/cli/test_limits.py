"""Input past each limit is refused at once: within a gigabyte of address space, and seconds of CPU."""

import resource

import pytest

ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
FILES = {
    "8 MB": "run: " + "x" * (9 << 20),
    "50 levels": "run: " + "{a: " * 500_000,
    "1,000,000 values": ALIASES,
    "5,000 nodes": "nodes:\n" + "".join(f"- {{name: n{n}, run: x}}\n" for n in range(60_000)),
    "100,000 instances": "schedule: '* * * * *'\nrun: x",
}


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("limit", FILES)
def test_a_deploy_past_a_limit_stores_nothing(shell, limit):
    shell.job("huge", FILES[limit])
    assert limit in shell("deploy", "-y", "--since", "1975-01-01", status=2, preexec_fn=capped).stderr
    assert shell.json("jobs") == []


def test_a_backfill_past_the_limit_makes_nothing(shell):
    shell.job("busy", FILES["100,000 instances"])
    shell("deploy", "-y")
    refused = shell(
        "backfill", "start", "busy", "--biz", "1975-01-01..yesterday", "-y", status=2, preexec_fn=capped
    )
    assert "100,000 instances" in refused.stderr and shell.json("backfill", "list") == []
