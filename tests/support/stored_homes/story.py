"""What the people of a stored home did. Every node leaves a line in `trace`, so tests can count runs."""

from support.shell import until_file, wait_for

TRACE = 'echo "$BATCHDECK_JOB.$BATCHDECK_NODE $BATCHDECK_BIZ_DATE" >> trace'
ONE_DAY = 'schedule: {cron: "0 2 * * *", end: 2026-03-01}'
TWO_DAYS = 'schedule: {cron: "0 2 * * *", end: 2026-03-02}'
SETTINGS = """
    timezone: UTC
    retention: {instances: 36500d, full_logs: 36500d, audit: 36500d}
    channels: {hook: {secret: HOOK_URL}}
    alerts: {name: failures, where: "job:broken", on: failed, to: hook}
    connections: {shop: "sqlite:///shop.db"}
"""


def node(name, command="true", **keys):
    return {"name": name, "run": f"{TRACE}; {command}", **keys}


def job(shell, name, *lines, nodes=None):
    """A Python list is also YAML, as long as none of its texts holds a single quote."""
    shell.job(name, *lines, f"nodes: {nodes or [node('main')]}")


def deploy(shell):
    shell("deploy", "-y", "--since", "2026-03-01")


def make_history(shell):
    """Leave work in every state in which it can rest."""
    shell.write("batchdeck.yaml", SETTINGS)
    query = {"name": "query", "sql": {"connection": "shop", "query": "select :dt"}}
    script = {"name": "script", "python": "print(6 * 7)"}
    get = node("get", 'echo "token $TOKEN"; echo rows=7 >> "$BATCHDECK_OUTPUT"')
    job(shell, "load", TWO_DAYS, "secrets: TOKEN", 'params: {dt: "${yyyymmdd}"}', nodes=[get, query, script])
    job(shell, "report", TWO_DAYS, "depends_on: load", nodes=[node("main", 'test "$OUT_load_get_rows" = 7')])
    job(shell, "lenient", ONE_DAY, "shell: /bin/sh", nodes=[node("main", 'false | cat; echo "$NEVER_SET"')])
    job(shell, "flaky", ONE_DAY, nodes=[node("main", "test $BATCHDECK_TRY = 2", retries=1, retry_delay=0)])
    job(shell, "broken", ONE_DAY, nodes=[node("main", "cat mended")])
    job(shell, "blocked", ONE_DAY, "depends_on: [broken, load]")
    stuck = [node("first", "cat mended", on_failure="suspend"), node("second", after="first")]
    job(shell, "suspended", ONE_DAY, nodes=stuck)
    job(shell, "child", nodes=stuck)
    job(shell, "parent", ONE_DAY, nodes=[{"name": "call", "job": "child"}, node("last", after="call")])
    job(shell, "approved", ONE_DAY, "confirm: true")
    job(shell, "awaiting", ONE_DAY, "wait_for: {path: arrived, every: 1s}")
    job(shell, "frozen", ONE_DAY)
    job(shell, "resting", ONE_DAY)
    deploy(shell)
    shell("freeze", "frozen@2026-03-01", "-y", "-m", "not before the audit")
    shell("job", "pause", "resting", "-y")
    shell.drain()

    job(shell, "report", TWO_DAYS, "depends_on: load", "owner: finance")
    shell("deploy", "-y", "-m", "give it an owner")
    shell("rerun", "load@2026-03-01", "--from", "first", "-y", "-m", "the source was corrected")
    shell.drain()

    key = shell.write("night-shift.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==")
    shell("user", "add", "night-shift", "--role", "operator", "--key", key, "-y")
    shell("notify", "add", "report", "--on", "failed", "--to", "hook", "-y")
    shell("backfill", "task", "add", "last-week", "load", "--last", "7", "-y")
    shell("backfill", "start", "load", "--biz", "2026-02-01", "--at", "2099-01-01 00:00", "-y")


def use_the_second_format(shell):
    """Leave history and waiting work of what format 0002 added."""
    job(shell, "on_event", "trigger: {event: delivered}", "lock: ledger")
    job(shell, "follower", "trigger: {after: on_event}")
    job(shell, "on_file", 'trigger: {file: "incoming/*.csv", settle: 0}')
    each = node("each", 'test "$item" = orders || cat mended', for_each=["orders", "refunds"])
    job(shell, "tables", ONE_DAY, nodes=[node("up"), each | {"after": "up"}, node("down", teardown_of="up")])
    job(shell, "locker", ONE_DAY, "lock: vault", nodes=[node("main", "cat mended", on_failure="suspend")])
    job(shell, "held", ONE_DAY)
    job(shell, "old_name", ONE_DAY, "owner: sales")
    deploy(shell)
    shell("hold", "add", "works", "--where", "job:held", "--until", "2099-01-01 00:00", "-y")
    shell("emit", "delivered", "--key", "first", "-y")
    shell.write("incoming/first.csv", "id")
    shell.drain()

    (shell.path / "jobs/old_name.yaml").unlink()
    job(shell, "new_name", ONE_DAY, "owner: sales", "renamed_from: old_name")
    job(shell, "locked_out", ONE_DAY, "lock: vault")
    deploy(shell)
    shell("succeed", "broken@2026-03-01", "-y")
    shell("undo", "-y")
    shell("priority", "blocked@2026-03-01", "9", "-y")
    shell.drain()


def kill_the_engine_at_work(shell):
    """Leave three nodes running with no engine: a backfill's, a paused instance's, and one that will fail."""
    goes_on = until_file("go")
    job(shell, "monthly", ONE_DAY, "autostart: false", nodes=[node("main", goes_on)])
    job(shell, "paused", ONE_DAY, nodes=[node("first", goes_on), node("second", after="first")])
    slow = f'echo before; {goes_on}; echo after; echo rows=9 >> "$BATCHDECK_OUTPUT"; exit 3'
    job(shell, "slow", ONE_DAY, nodes=[node("main", slow)])
    deploy(shell)
    shell("backfill", "start", "monthly", "--biz", "2026-02-01..2026-02-03", "--name", "february", "-y")
    engine = shell.serve()
    running = {"monthly.main 2026-02-01", "paused.first 2026-02-28", "slow.main 2026-02-28"}
    wait_for(lambda: running <= set(shell.read()))
    wait_for(lambda: "before" in shell("logs", "slow@2026-03-01").stdout.splitlines())
    shell("pause", "paused@2026-03-01", "-y")
    engine.kill()
    engine.wait()
    shell("run", "lenient", "--biz", "2026-02-10", "-y")
