"""Why an instance waits, failed, is slow, or was late."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from batchdeck.diagnosis.causes import blockers_of, held_back_by, root_causes
from batchdeck.diagnosis.wording import describe, failed_nodes, headline, log_tail
from batchdeck.model.instances import Instance, Status
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, visible
from batchdeck.operations.queries.baselines import baselines_at_risk
from batchdeck.operations.queries.remedies import Advice, remedies
from batchdeck.operations.queries.rows import InstanceRow, row_of
from batchdeck.operations.queries.time_spent import Spent, time_spent
from batchdeck.scheduling.presence import engine_is_running
from batchdeck.store.transactions import Tx

_MOST_CAUSES = 50
_LOG_LINES = 5


@dataclass(frozen=True)
class Cause:
    row: InstanceRow
    headline: str
    node: str | None  # the node that failed
    log_tail: Sequence[str]
    remedies: Sequence[Advice]  # the likeliest first
    runbook: str

    @property
    def commands(self) -> list[str]:
        return [remedy.command() for remedy in self.remedies]

    def to_json(self) -> dict[str, Any]:
        return self.row.to_json() | {
            "message": self.headline,
            "node": self.node,
            "log_tail": list(self.log_tail),
            "commands": self.commands,
            "runbook": self.runbook,
        }


@dataclass(frozen=True)
class Explanation:
    row: InstanceRow
    headline: str
    blockers: Sequence[tuple[str, str]]  # code and message
    causes: Sequence[Cause]
    more_causes: int
    hidden_causes: int  # in other projects
    spent: Sequence[Spent]
    blocks: int
    at_risk: Sequence[str]  # baselines
    engine_running: bool

    @property
    def lacks_engine(self) -> bool:
        """Say whether the instance cannot go on because no engine is running."""
        return not self.engine_running and not self.row.instance.finished

    def to_json(self) -> dict[str, Any]:
        usual = self.row.instance.run.usual
        return {
            "instance": self.row.to_json(),
            "message": self.headline,
            "blockers": [{"code": code, "message": message} for code, message in self.blockers],
            "root_causes": [cause.to_json() for cause in self.causes],
            "root_causes_elsewhere": self.hidden_causes,
            "time_spent": [spent.to_json() for spent in self.spent],
            "usual_seconds": usual / 1000 if usual else usual,
            "blocks": self.blocks,
            "baselines_at_risk": list(self.at_risk),
            "engine_running": self.engine_running,
        }


def why(context: Context, ref: str | int) -> Explanation:
    with context.reading() as tx:
        instance = instance_named(tx, ref)
        roots = root_causes(tx, instance)
        if not roots and instance.run.stale:
            roots = [instance]
        seen = visible(tx, roots)
        blockers = blockers_of(tx, instance)
        return Explanation(
            row=row_of(tx, instance),
            headline=headline(tx, instance),
            blockers=[(blocker.kind.value, describe(tx, instance, blocker)) for blocker in blockers],
            causes=[_cause_of(tx, root) for root in seen[:_MOST_CAUSES]],
            more_causes=len(seen[_MOST_CAUSES:]),
            hidden_causes=len(roots) - len(seen),
            spent=time_spent(tx, instance),
            blocks=len(held_back_by(tx, [instance])),
            at_risk=_baselines_put_at_risk(tx, instance),
            engine_running=engine_is_running(tx),
        )


def _baselines_put_at_risk(tx: Tx, instance: Instance) -> list[str]:
    if instance.successful:
        return []
    return baselines_at_risk(tx, [instance]).get(instance.id, [])


def _cause_of(tx: Tx, instance: Instance) -> Cause:
    failed = failed_nodes(tx, instance)
    has_log = instance.status in (Status.FAILED, Status.ABNORMAL, Status.RUNNING)
    return Cause(
        row=row_of(tx, instance),
        headline=headline(tx, instance),
        node=failed[0].name if failed else None,
        log_tail=log_tail(tx, instance, _LOG_LINES) if has_log else [],
        remedies=remedies(tx, instance),
        runbook=tx.latest_definition(instance).runbook,
    )
