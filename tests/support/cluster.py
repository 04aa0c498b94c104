"""A home on real PostgreSQL and Redis, with an engine and workers."""

from contextlib import ExitStack, suppress

import psutil
from sqlalchemy import text

from batchdeck.store.database import Store
from support.relay import Relay
from support.shell import Shell, past, schedule, until_file, wait_for

A = f"a@{past()}"
PARKED = f"run: echo $$ >> trace; echo started; {until_file('go')}; echo finished"


class Cluster(Shell):
    def __init__(self, path, postgres, redis):
        self.postgres = postgres
        self.redis = redis
        self.database = postgres.new_database()
        self.store = Store(self.database)
        self.workers = []
        self._relays = ExitStack()
        super().__init__(path, self.database)
        self.settings()

    def close(self):
        folders = f"{self.path}/.batchdeck/workers"
        for pulse in self.path.glob(".batchdeck/workers/*/pulse"):
            pulse.unlink(missing_ok=True)  # or its keeper would start another watchdog
        for process in psutil.process_iter(["cmdline", "environ"]):
            is_keeper = (process.info["environ"] or {}).get("PULSE", "").startswith(folders)
            if is_keeper or str(self.path) in (process.info["cmdline"] or []):
                with suppress(psutil.Error):
                    process.kill()
        super().close()
        self._relays.close()
        self.store.close()

    def settings(self, more="", lease="5m", broker=None):
        celery = f"celery: {{broker: '{broker or self.redis.url}', lease: {lease}}}"
        groups = "resource_groups: {far: {slots: 4, executor: celery}}"
        self.write("batchdeck.yaml", f"{celery}\n{groups}\n{more}")

    def relay_to(self, server):
        return self._relays.enter_context(Relay(server.port))

    def launch(self, *job, workers=2, link=None):
        self.job("a", schedule(), "resource_group: far", *job)
        self.deploy()
        self.engine = self.start()
        for _ in range(workers):
            self.start_worker(link=link)

    def start_worker(self, *words, link=None):
        """Start a worker, which reaches the store through the relay `link` if there is one."""
        usual = self.env
        if link:
            self.env = usual | {"BATCHDECK_DATABASE": link.reroute(self.database)}
        self.workers.append(self.start("worker", "--group", "far", *words))
        self.env = usual
        return self.workers[-1]

    def ask(self, query):
        """Return the rows of a query, which costs far less than a command."""
        with self.store.glance() as db:
            return [tuple(row) for row in db.execute(text(query))]

    def endings(self):
        """Return the exit code and the reason of each try that has ended."""
        return self.ask("SELECT exit_code, reason FROM tries WHERE ended_at IS NOT NULL ORDER BY id")

    def finishes(self, status="success"):
        self.write("go")
        wait_for(lambda: self.statuses("job:a") == [status], 90)
