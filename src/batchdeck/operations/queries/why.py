"""Why an instance waits, failed, is slow, or was late."""

from collections.abc import Iterator, Sequence
from typing import Any

from batchdeck.diagnosis.blockers import cannot_start_before, describe
from batchdeck.diagnosis.causes import Origins, blockers_of, origins_of
from batchdeck.diagnosis.dangers import ActBy, Dangers
from batchdeck.diagnosis.forecasts import SharedOutlooks
from batchdeck.diagnosis.headlines import headline
from batchdeck.diagnosis.held import Held
from batchdeck.diagnosis.log_tails import log_tail
from batchdeck.diagnosis.node_states import failed_nodes
from batchdeck.diagnosis.precedents import Memory, memory_of
from batchdeck.diagnosis.waits import awaited, describe_wait
from batchdeck.model.blockers import Blocker
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.nodes import node_with_the_error
from batchdeck.model.records import record
from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, visible
from batchdeck.operations.queries.advice import Advice, Remedy
from batchdeck.operations.queries.comparisons.comparing import compare
from batchdeck.operations.queries.comparisons.wording import Summary, summary_of
from batchdeck.operations.queries.remedies import remedies
from batchdeck.operations.queries.rows import InstanceRow, row_of, with_predictions
from batchdeck.operations.queries.time_spent import Spent, time_spent
from batchdeck.scheduling.presence import engine_is_running, engine_is_silent
from batchdeck.store.transactions import Tx

_MOST_CAUSES = 50
_MOST_REMEMBERED = 10  # different errors among the causes
_MOST_COMPARED = 3
_LOG_LINES = 5


@record
class Cause:
    row: InstanceRow
    headline: str
    node: str | None  # the node that failed
    log_tail: Sequence[str]
    remedies: Sequence[Advice]  # the likeliest first
    runbook: str
    memory: Memory | None  # of its error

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
            "seen": _memory_json(self.memory, self.row.job.zone),
        }


def _memory_json(memory: Memory | None, zone: str) -> dict[str, Any] | None:
    if memory is None:
        return None
    last = memory.last
    return {
        "times": memory.times,
        "times_elsewhere": memory.times_elsewhere,
        "instance_id": last.occurrence.instance_id,
        "at": iso(last.occurrence.at, zone),
        "cleared_by": last.cure,
        "user": last.entry.requested_by if last.entry else None,
        "note": last.note,
        "message": memory.words,
    }


@record
class Explanation:
    row: InstanceRow
    headline: str
    blockers: Sequence[tuple[str, str]]  # code and message
    not_before: int | None  # the last upstream slot that it needs, if that is later than now and than its own
    causes: Sequence[Cause]
    more_causes: int
    hidden_causes: int  # in other projects
    changes: Sequence[Summary]  # since it, or a cause, last worked
    spent: Sequence[Spent]
    blocks: int
    at_risk: Sequence[str]  # baselines
    act_by: ActBy | None  # for the most pressing of its root causes
    engine_running: bool
    engine_silent: bool

    @property
    def lacks_engine(self) -> bool:
        """Say whether the instance cannot go on because no engine is running, or because it is silent."""
        return (self.engine_silent or not self.engine_running) and not self.row.instance.finished

    @property
    def earliest_start(self) -> str:
        """Return a sentence on the upstream slots that are still to come, if there are any."""
        if self.not_before is None:
            return ""
        words = cannot_start_before(self.not_before, self.row.now, self.row.slot_zone)
        return f"It {words}, when the last slot that it needs is due."

    def to_json(self) -> dict[str, Any]:
        usual = self.row.instance.run.usual
        return {
            "instance": self.row.to_json(),
            "message": self.headline,
            "blockers": [{"code": code, "message": message} for code, message in self.blockers],
            "not_before": iso(self.not_before, self.row.slot_zone) if self.not_before else None,
            "root_causes": [cause.to_json() for cause in self.causes],
            "root_causes_elsewhere": self.hidden_causes,
            "changes": [summary.to_json() for summary in self.changes],
            "time_spent": [spent.to_json() for spent in self.spent],
            "usual_seconds": usual / 1000 if usual else usual,
            "blocks": self.blocks,
            "baselines_at_risk": list(self.at_risk),
            "act_by": self.act_by.to_json() if self.act_by else None,
            "engine_running": self.engine_running,
        }


def why(
    context: Context, ref: str | int, *, comparing: bool = True, outlooks: SharedOutlooks | None = None
) -> Explanation:
    """Without `comparing`, it leaves out what has changed, for which whole logs are read."""
    with context.reading() as tx:
        instance = instance_named(tx, ref)
        origins = origins_of(tx, instance)
        roots = origins.causes
        seen = visible(tx, roots)
        blockers = blockers_of(tx, instance)
        (row,) = with_predictions(tx, [row_of(tx, instance)])
        causes = _causes_of(tx, seen[:_MOST_CAUSES])
        at_risk, act_by = _stakes_for_baselines(tx, instance, seen, outlooks)
        return Explanation(
            row=row,
            headline=headline(tx, instance),
            blockers=list(_in_words(tx, instance, blockers)),
            not_before=_not_before(instance, origins),
            causes=causes,
            more_causes=len(seen[_MOST_CAUSES:]),
            hidden_causes=len(roots) - len(seen),
            changes=_changes(tx, row, causes) if comparing else [],
            spent=time_spent(tx, instance),
            blocks=len(list(Held(tx, [instance]).ids(instance.id))),
            at_risk=at_risk,
            act_by=act_by,
            engine_running=engine_is_running(tx),
            engine_silent=engine_is_silent(tx),
        )


def _in_words(tx: Tx, instance: Instance, blockers: Sequence[Blocker]) -> Iterator[tuple[str, str]]:
    """Yield the code and the message of each blocker. Each wait gets a line of its own."""
    for blocker in blockers:
        if blocker.kind == BlockerKind.WAIT_FOR:
            for target in awaited(tx, instance):
                code = blocker.kind.value if target.path else target.kind.key
                yield code, describe_wait(tx, instance, target)
        else:
            yield blocker.kind.value, describe(tx, instance, blocker)


def _changes(tx: Tx, row: InstanceRow, causes: Sequence[Cause]) -> list[Summary]:
    """Return what has changed for the first causes, and for the instance itself unless all went well."""
    subjects = {cause.row.id: cause.row for cause in causes[:_MOST_COMPARED]}
    if row.instance.status != Status.SUCCESS or row.instance.is_slow(tx.now):
        subjects.setdefault(row.id, row)
    shown = [line for cause in causes for line in (*cause.log_tail, cause.row.instance.error or "")]
    summaries = []
    for subject in subjects.values():
        is_a_subjob_of_another = subject.instance.parent_id in subjects  # whose summary includes it
        if subject.instance.dry_run or is_a_subjob_of_another:
            continue
        summary = summary_of(compare(tx, subject.instance, most_logs=1), subject.ref, shown)
        if summary:
            summaries.append(summary)
    return summaries


def _not_before(instance: Instance, origins: Origins) -> int | None:
    """Return the time that it must wait for, unless its own `time` blocker says as much."""
    if instance.status != Status.WAITING or origins.not_before is None:
        return None
    if origins.not_before <= instance.slot and not instance.run.ignore_time:
        return None
    return origins.not_before


def _stakes_for_baselines(
    tx: Tx, instance: Instance, roots: Sequence[Instance], outlooks: SharedOutlooks | None
) -> tuple[list[str], ActBy | None]:
    """Return the endangered baselines that wait for it, and the latest moment to clear its causes."""
    if instance.successful:
        return [], None
    dangers = Dangers(tx, [instance], outlooks)
    return dangers.baselines(instance), dangers.act_by(*roots)


def _causes_of(tx: Tx, roots: Sequence[Instance]) -> list[Cause]:
    """Explain each root. A remedy or an error's past that several share is given once, with the first."""
    causes = []
    given: set[str] = set()
    remembered: set[str] = set()  # signatures
    for root in roots:
        fresh = [advice for advice in remedies(tx, root) if _bare_command(advice) not in given]
        given.update(map(_bare_command, fresh))
        memory = None
        if root.signature and root.signature not in remembered and len(remembered) < _MOST_REMEMBERED:
            remembered.add(root.signature)
            memory = memory_of(tx, root)
        causes.append(_cause_of(tx, root, fresh, memory))
    return causes


def _bare_command(advice: Advice) -> str:
    if isinstance(advice, Remedy):
        return advice.request.command()
    return advice.command()


def _cause_of(tx: Tx, instance: Instance, advice: Sequence[Advice], memory: Memory | None) -> Cause:
    failed = failed_nodes(tx, instance)
    has_log = instance.status in (Status.FAILED, Status.ABNORMAL, Status.RUNNING)
    return Cause(
        row=row_of(tx, instance),
        headline=headline(tx, instance),
        node=(node_with_the_error(failed) or failed[0]).name if failed else None,
        log_tail=log_tail(tx, instance, _LOG_LINES) if has_log else [],
        remedies=advice,
        runbook=tx.latest_definition(instance).runbook,
        memory=memory,
    )
