"""The handover: what failed, what was done and by whom, and what is open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from batchdeck.model.forecast import Promise
from batchdeck.model.instances import Status
from batchdeck.model.text import count, non_empty, one_line
from batchdeck.model.times import earliest, parse_point, stamp
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible
from batchdeck.operations.queries.audit import AuditRow, audit_rows
from batchdeck.operations.queries.baselines import BaselineRow, baseline_rows
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.operations.queries.triage import Incident, blocked_from_elsewhere, incidents
from batchdeck.store import history, instances

_MOST_ROWS = 100


@dataclass(frozen=True)
class Report:
    since: int
    until: int
    zone: str
    failures: Sequence[tuple[int, InstanceRow]]  # when it last failed, and how it stands now
    operations: Sequence[AuditRow]
    open: Sequence[Incident]
    baselines: Sequence[BaselineRow]
    elsewhere: str

    def to_json(self) -> dict[str, Any]:
        return {
            "failed": [row.to_json() for _, row in self.failures],
            "operations": [entry.to_json() for entry in self.operations],
            "open": [incident.to_json() for incident in self.open],
            "baselines": [row.to_json() for row in self.baselines],
            "markdown": self.markdown(),
        }

    def markdown(self) -> str:
        def at(moment: int) -> str:
            return stamp(moment, self.zone)

        failures = [(at(when), row.name, row.instance.status.value, row.why) for when, row in self.failures]
        done = [
            (
                at(e.at),
                e.requested_by,
                e.action + (" (refused)" if e.refused else ""),
                e.summary,
                e.note or "",
            )
            for e in (row.entry for row in reversed(self.operations))
        ]
        still_open = [
            (
                one.cause.name,
                one.cause.instance.status.value + (" (seen)" if one.cause.instance.acked else ""),
                one.cause.why,
                ", ".join([count(one.blocked, "instance") if one.blocked else "nothing", *one.at_risk]),
            )
            for one in self.open
        ]
        promises = [
            (row.baseline.name, at(row.deadline), row.state.value, row.reason) for row in self.baselines
        ]
        sections = [
            f"# Handover, {at(self.since)} to {at(self.until)} ({self.zone})",
            _section("Open", ("Instance", "Status", "Why", "Blocks"), still_open),
            self.elsewhere,
            _section("Failed", ("When", "Instance", "Now", "Why"), failures),
            _section("Done", ("When", "Who", "What", "Targets", "Note"), done),
            promises and _section("Baselines", ("Name", "Deadline", "State", "Why"), promises),
        ]
        return "\n\n".join(non_empty(*sections)) + "\n"


def _section(title: str, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return f"## {title}\n\nNothing."
    lines = [heads, ["---"] * len(heads), *([_plain(cell) for cell in row] for row in rows[:_MOST_ROWS])]
    more = f"\n\nAnd {len(rows) - _MOST_ROWS:,} more." if len(rows) > _MOST_ROWS else ""
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines) + more


def _plain(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so names stay readable."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def report(context: Context, since: str = "-12h") -> Report:
    with context.reading() as tx:
        zone = tx.settings.timezone
        ago = "-" if re.fullmatch(r"[0-9.]+[dhms].*", since) else ""  # it can only lie in the past
        first = earliest(parse_point(ago + since, zone, tx.now), zone)
        failed_at = {
            e.instance_id: e.at for e in history.events_since(tx.db, first, (Status.FAILED, Status.ABNORMAL))
        }
        rows = rows_of(tx, visible(tx, instances.by_ids(tx.db, failed_at)))
        return Report(
            first,
            tx.now,
            zone,
            [(failed_at[row.id], row) for row in rows],
            audit_rows(tx, since=first),
            incidents(tx, acked_too=True),
            [row for row in baseline_rows(tx) if row.state != Promise.UNKNOWN or row.critical_path],
            blocked_from_elsewhere(context),
        )
