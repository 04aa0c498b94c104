"""The handover: what failed, what was done and by whom, and what is open."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from batchdeck.model.backfills import GONE_WRONG, Planned
from batchdeck.model.instances import WITH_FAILED_NODES, Instance
from batchdeck.model.promises import Promise
from batchdeck.model.records import record
from batchdeck.model.text import count, non_empty, one_line
from batchdeck.model.times import earliest, parse_point, stamp
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible, visible_planned
from batchdeck.operations.queries.audit import AuditRow, audit_rows
from batchdeck.operations.queries.baselines import BaselineRow, baseline_rows
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.operations.queries.triage import Incident, blocked_from_elsewhere, incidents
from batchdeck.store import history, instances

_MOST_ROWS = 100


@record
class Report:
    since: int
    until: int
    zone: str
    failures: Sequence[tuple[int, InstanceRow]]  # when it last failed, and how it stands now
    last_errors: Mapping[int, str]  # by instance; these outlast a repair
    operations: Sequence[AuditRow]
    open: Sequence[Incident]
    open_planned: Sequence[Planned]
    baselines: Sequence[BaselineRow]
    elsewhere: str

    def to_json(self) -> dict[str, Any]:
        return {
            "failed": [
                row.to_json() | {"last_error": self.last_errors.get(row.id)} for _, row in self.failures
            ],
            "operations": [entry.to_json() for entry in self.operations],
            "open": [incident.to_json() for incident in self.open],
            "open_planned": [firing.id for firing in self.open_planned],
            "baselines": [row.to_json() for row in self.baselines],
            "markdown": self.markdown(),
        }

    def markdown(self) -> str:
        sections = [
            f"# Handover, {self._stamp(self.since)} to {self._stamp(self.until)} ({self.zone})",
            self._open_section(),
            self.elsewhere,
            self._failed_section(),
            self._done_section(),
            self._baselines_section(),
        ]
        return "\n\n".join(non_empty(*sections)) + "\n"

    def _stamp(self, moment: int) -> str:
        return stamp(moment, self.zone)

    def _open_section(self) -> str:
        rows = []
        for incident in self.open:
            cause = incident.cause
            status = cause.instance.status.value
            if cause.instance.is_acked(cause.now):
                status += " (seen)"
            blocked = count(incident.blocked, "instance") if incident.blocked else "nothing"
            rows.append((cause.name_and_trigger, status, cause.why, ", ".join([blocked, *incident.at_risk])))
        for firing in self.open_planned:
            rows.append((f"planned backfill {firing.name}", firing.status.value, firing.error or "", ""))
        return _section("Open", ("Instance", "Status", "Why", "Blocks"), rows)

    def _failed_section(self) -> str:
        rows = [
            (self._stamp(at), row.name_and_trigger, row.instance.status.value, self._why_it_failed(row))
            for at, row in self.failures
        ]
        return _section("Failed", ("When", "Instance", "Now", "Why"), rows)

    def _why_it_failed(self, row: InstanceRow) -> str:
        error = self.last_errors.get(row.id)
        if error is None or row.instance.status in WITH_FAILED_NODES:
            return row.why
        return "; ".join(non_empty(f"had failed with: {error}", row.why))

    def _done_section(self) -> str:
        rows = []
        for operation in reversed(self.operations):
            entry = operation.entry
            when = self._stamp(entry.at)
            rows.append(
                (when, entry.requested_by, operation.action_in_words, entry.summary, entry.note or "")
            )
        return _section("Done", ("When", "Who", "What", "Targets", "Note"), rows)

    def _baselines_section(self) -> str:
        if not self.baselines:
            return ""
        rows = []
        for row in self.baselines:
            rows.append((row.baseline.name, self._stamp(row.deadline), row.state.value, row.reason))
        return _section("Baselines", ("Name", "Deadline", "State", "Why"), rows)


def _section(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return f"## {title}\n\nNothing."
    lines = [f"## {title}", "", _table_line(heads), _table_line(["---"] * len(heads))]
    lines += [_table_line(map(_escaped, row)) for row in rows[:_MOST_ROWS]]
    if len(rows) > _MOST_ROWS:
        lines += ["", f"And {len(rows) - _MOST_ROWS:,} more."]
    return "\n".join(lines)


def _table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    """Escape Markdown's marks. An underscore inside a word is none, so names stay readable."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _is_ended_test(instance: Instance) -> bool:
    """Say whether it is only its author's business. A test that is under way can hold up real work."""
    return instance.private_to is not None and instance.finished


def report(context: Context, since: str = "-12h") -> Report:
    if re.fullmatch(r"[0-9.]+[dhms].*", since):
        since = f"-{since}"  # it can only lie in the past
    with context.reading() as tx:
        zone = tx.settings.timezone
        first = earliest(parse_point(since, zone, tx.now), zone)
        failures = history.failures_since(tx.db, first)
        failed_at = {event.instance_id: event.at for event in failures}
        rows = rows_of(tx, visible(tx, instances.by_ids(tx.db, failed_at)))
        rows = [row for row in rows if not row.instance.private_to]
        problems = incidents(tx, acked_too=True)
        return Report(
            since=first,
            until=tx.now,
            zone=zone,
            failures=[(failed_at[row.id], row) for row in rows],
            last_errors=history.last_errors(tx.db, [row.id for row in rows]),
            operations=audit_rows(tx, since=first),
            open=[incident for incident in problems if not _is_ended_test(incident.cause.instance)],
            open_planned=visible_planned(tx, GONE_WRONG),
            baselines=[row for row in baseline_rows(tx) if row.state != Promise.UNKNOWN or row.critical_path],
            elsewhere=blocked_from_elsewhere(context),
        )
