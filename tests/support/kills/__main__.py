"""`python -m support.kills SEED COUNT` deals so many blows, in rounds with the seeds from SEED on."""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.forking import import_ahead
from support.kills.rounds import SHARES, SIZE, Round, layout_of
from support.kills.stage import Stage
from support.postgres import postgres_server
from support.servers import Redis

_KINDS = sorted({kind for shares in SHARES.values() for kind in shares})
_PACKAGES = ("batchdeck.engine", "batchdeck.executors.celery", "batchdeck.tui", "batchdeck.diagnosis")


def main():
    parser = argparse.ArgumentParser(prog="python -m support.kills", description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--layout", choices=SHARES, help="Default: the seeds take turns.")
    parser.add_argument("--kinds", nargs="+", choices=_KINDS, default=[], help="Hit only these.")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("BATCHDECK_")]:
        del os.environ[name]
    os.environ |= {"TZ": "UTC", "LC_ALL": "C.UTF-8", "TERM": "xterm-256color"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a round ends its processes
    import_ahead(*_PACKAGES)

    dealt = Counter()
    failures = 0
    for seed, done in enumerate(range(0, options.count, SIZE), options.seed):
        size = min(SIZE, options.count - done)
        outcome = _play(seed, options.layout or layout_of(seed), size, options.kinds)
        dealt.update(outcome["dealt"])
        failures += bool(outcome["broken"])
    print(f"\n{'':12}{'kills':>7}{'stalls':>7}")
    for kind in _KINDS:
        print(f"{kind:12}{dealt[f'{kind} SIGKILL']:7}{dealt[f'{kind} SIGSTOP']:7}")
    print(f"{dealt.total()} in all. Rounds that failed: {failures}.")
    sys.exit(failures > 0)


def _play(seed, layout, size, kinds):
    """Play a round in a fork, whose descendants do not include the servers. Keep its folder if it fails."""
    folder = Path(tempfile.mkdtemp(prefix=f"kills-{seed}-"))
    began = time.monotonic()
    with _servers(layout, folder) as urls:
        pid = os.fork()
        if pid == 0:
            try:
                played = Round(Stage(folder, layout, *urls), seed, size, kinds)
                outcome = {"broken": played.play(), "dealt": played.dealt}
                (folder / "outcome.json").write_text(json.dumps(outcome))
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        usage = os.wait4(pid, 0)[2]
    outcome = {"broken": ["the round itself crashed"], "dealt": {}}
    if (folder / "outcome.json").exists():
        outcome = json.loads((folder / "outcome.json").read_text())
    cost = f"{time.monotonic() - began:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    result = "\n  ".join([f"FAILED, see {folder}", *outcome["broken"]]) if outcome["broken"] else "ok"
    print(f"seed {seed}, {layout}: {sum(outcome['dealt'].values())} blows, {cost}: {result}", flush=True)
    if not outcome["broken"]:
        shutil.rmtree(folder)
    return outcome


@contextmanager
def _servers(layout, folder):
    """Yield the URLs of the store and the broker, if the layout has them. The store is dumped at the end."""
    if layout != "cluster":
        yield ()
        return
    with ExitStack() as stack:
        postgres = stack.enter_context(postgres_server())
        redis = Redis()
        redis.start()
        stack.callback(redis.stop)
        database = postgres.new_database()
        yield database, redis.url
        (folder / "store.sql").write_text(postgres.dump(database))


if __name__ == "__main__":
    main()
