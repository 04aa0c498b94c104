"""Running real jobs through past time: the clock runs while there is work, and jumps over the waits."""

import time

from batchdeck.engine.passes import Engine
from batchdeck.engine.scopes import WholeHome
from batchdeck.engine.waiting import Waits
from batchdeck.executors.local.in_process import InProcessExecutor
from batchdeck.executors.looks.looker import Looker
from batchdeck.executors.waker import Waker
from batchdeck.store.transactions import Transactions


class Replay:
    """A clock and an engine, for a home that no other engine knows of yet."""

    def __init__(self, start: int) -> None:
        self._offset = 0
        self.jump_to(start)

    def now(self) -> int:
        return time.monotonic_ns() // 1_000_000 + self._offset

    def jump_to(self, moment: int) -> None:
        self._offset += moment - self.now()

    def run_until(self, transactions: Transactions, end: int) -> None:
        """Run all that falls due up to `end`, and leave the clock no earlier than that."""
        waker = Waker()
        home = transactions.home
        executor = InProcessExecutor(home, waker)
        looker = Looker(home)
        waits = Waits(looker.look, waker.wake)
        engine = Engine(transactions, 0, lambda _: executor, waits, WholeHome())
        while True:
            if engine.step():
                continue
            if engine.tries.by_id or waits.is_busy(self.now()):
                waker.sleep(0.1)
            elif engine.next_at is not None and engine.next_at <= end:
                self.jump_to(max(engine.next_at, self.now()))
            else:
                break
        self.jump_to(max(end, self.now()))
        looker.close()
        waker.close()
