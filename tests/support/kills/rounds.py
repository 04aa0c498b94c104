"""One round: so many blows beside the work, then ordinary commands until all has succeeded."""

import random
import signal
import time
from collections import Counter

from support.kills import blows, commands
from support.kills.promises import broken_promises
from support.kills.stage import Broken, pause, until

SIZE = 100
_EVERYWHERE = dict.fromkeys([*commands.CHANGES, "sql", "sync", "asker"], 3) | {"python": 4, "shell": 8}
# How many of a round's blows each kind gets, by the layout of its homes.
SHARES = {
    "serve": _EVERYWHERE | {"wrapper": 14, "masker": 12, "engine": 26, "standby": 12},
    "dashboard": _EVERYWHERE | {"wrapper": 30, "masker": 25, "dashboard": 9},
    "cluster": _EVERYWHERE
    | {"wrapper": 12, "masker": 8, "engine": 5, "standby": 3, "failover": 9}
    | dict.fromkeys(blows.GUARDS, 9),
}
# Of the kinds in one lane, only one is dealt with at a time.
_LANES = dict.fromkeys(commands.CHANGES, "command")
_LANES |= dict.fromkeys(["engine", "standby", "failover"], "serve")
_LOOK_AHEAD = 15
_TICK_SECONDS = 0.08
_BETWEEN_BLOWS_SECONDS = 0.3  # in one lane, so that some work gets through
_MOST_REPAIRS = 3


def layout_of(seed):
    return list(SHARES)[seed % len(SHARES)]


class Round:
    def __init__(self, stage, seed, size, kinds):
        self.dealt = Counter()
        self._stage = stage
        self._dice = random.Random(seed)
        shares = {kind: share for kind, share in SHARES[stage.layout].items() if not kinds or kind in kinds}
        deck = list(Counter(shares).elements())
        self._dice.shuffle(deck)
        self._deck = (deck * size)[:size]

    def play(self):
        """Return the promises that were broken."""
        stage = self._stage
        try:
            for _ in self._steps():
                time.sleep(_TICK_SECONDS)
                stage.family.look()
                stage.check_services()
            return broken_promises(stage)
        except Broken as broken:
            for member in stage.family.members:
                stage.note(f"left: {member.pid} {member.kind} {member.words[-3:]}")
            return [str(broken)]
        finally:
            stage.family.close()

    def _steps(self):
        yield from self._stage.open()
        yield from self._deal_all()
        self._stage.note("settling")
        yield from self._settle()
        yield from self._stage.close()

    def _deal_all(self):
        feeding = self._stage.feed()
        under_way = {}
        while self._deck or under_way:
            next(feeding)
            for kind in self._deck[:_LOOK_AHEAD]:
                lane = _LANES.get(kind, kind)
                if lane not in under_way:
                    self._deck.remove(kind)
                    under_way[lane] = self._deal(kind, random.Random(self._dice.random()))
            for lane, blow in list(under_way.items()):
                if next(blow, "done") == "done":
                    del under_way[lane]
            yield

    def _deal(self, kind, dice):
        number = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGSTOP])
        deal = commands.interrupt if kind in commands.CHANGES else blows.deal
        yield from deal(self._stage, kind, number, dice)
        self.dealt[f"{kind} {number.name}"] += 1
        yield from pause(_BETWEEN_BLOWS_SECONDS)

    def _settle(self):
        stage = self._stage
        for _ in range(_MOST_REPAIRS):
            yield from until(self._has_come_to_rest, "all accepted work to end")
            failed = stage.ask("select id from instances where status = 'failed' and kind != 'subjob'")
            if not failed:
                return
            yield from stage.command("rerun", *(key for (key,) in failed), "-y")
        raise Broken("instances keep failing though the blows have ended")

    def _has_come_to_rest(self):
        counts = self._stage.ask(
            "select j.name, status, count(*) from instances i join jobs j on j.id = i.job_id "
            "where kind != 'scheduled' and j.name != 'unconfirmed' group by j.name, status"
        )
        made = Counter()
        for job, status, number in counts:
            if status not in ("success", "failed"):
                return False
            made[job] += number
        return all(made[job] >= len(names) for job, names in self._stage.workload.dropped.items())
