"""What each try of the large demo's history does. Its luck depends only on which try it is."""

from dataclasses import dataclass
from datetime import date, datetime
from random import Random

from batchdeck.cli.large_demo.warehouse import FLAKY, layer_of
from batchdeck.engine.acting import Act, next_tick
from batchdeck.model.nodes import Launch
from batchdeck.model.times import MINUTE, SECOND, local

_USUAL_MINUTES = {"ods": 6, "dwd": 9, "dws": 11, "ads": 5, "push": 2, "rt": 1.5, "events": 0.5}
_FLAKY_SHARE = 0.2  # of first tries
_FAILS_AFTER = 20 * SECOND


@dataclass
class Conditions:
    """How things stand in the warehouse. The story changes them as it goes."""

    errors: dict[str, str]  # by job: what each of its tries fails with
    slowness: float = 1


class WarehouseScript:
    def __init__(self, conditions: Conditions, zone: str, today: date) -> None:
        self._conditions = conditions
        self._zone = zone
        self._today = today

    def __call__(self, launch: Launch, now: int) -> Act:
        job, node = launch.builtins["BATCHDECK_JOB"], launch.builtins["BATCHDECK_NODE"]
        slot = datetime.fromisoformat(launch.builtins["BATCHDECK_SCHEDULED_AT"])
        days_ago = (self._today - slot.date()).days
        habit = Random(f"{job} {node}")
        luck = Random(f"{job} {node} {days_ago} {slot:%H:%M} {launch.builtins['BATCHDECK_TRY']}")

        usual = _USUAL_MINUTES[layer_of(job)] * MINUTE * habit.lognormvariate(0, 0.45)
        if node != "main":  # one of several
            usual /= 2
        growth = 1 - days_ago / 100
        length = round(usual * growth * luck.lognormvariate(0, 0.15) * self._conditions.slowness)
        rows = round(habit.randint(2000, 90_000) * growth * luck.uniform(0.9, 1.1))

        if launch.type == "sql":
            return _query(str(launch.config["query"]), length)
        error = self._conditions.errors.get(job)
        if job in FLAKY and launch.builtins["BATCHDECK_TRY"] == "1" and luck.random() < _FLAKY_SHARE:
            error = f"connection reset by peer after {rows // 3} rows"
        opening = self._line(now, f"INFO starting {job} for {launch.builtins['BATCHDECK_BIZ_DATE']}")
        if error:
            length = round(_FAILS_AFTER * luck.uniform(1, 2))
            return Act(length, opening + self._ending(now + length, f"ERROR {error}"), exit_code=1)
        log = opening + self._ending(now + length, f"INFO wrote {rows} rows")
        return Act(length, log, outputs={"rows": str(rows)})

    def _ending(self, moment: int, outcome: str) -> str:
        end = next_tick(moment)
        return self._line(end, outcome) + self._line(end, "INFO closing connections")

    def _line(self, moment: int, text: str) -> str:
        return f"{local(moment, self._zone):%H:%M:%S} {text}\n"


def _query(query: str, length: int) -> Act:
    """Return what the SQL node really says, so that a rerun fails with the same error."""
    if "net_amount" in query:
        return Act(SECOND, f"-- query:1\n{query}\nquery:1 failed: no such column: net_amount\n", exit_code=1)
    return Act(length, f"-- query:1\n{query}\n-- 1 row in {length / SECOND:.3f} s\n")
