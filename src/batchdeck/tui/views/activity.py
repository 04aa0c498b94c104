"""View 7: the audit, alerts, notification rules, past exports, deploys and holds."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from batchdeck.model.alerts import Delivery, Event, rule_in_words
from batchdeck.model.filters import WORD, Vocabulary
from batchdeck.model.text import count
from batchdeck.model.words import by_word
from batchdeck.operations.exports import FORMATS, Export, past_exports
from batchdeck.operations.queries.alerts import AlertRow, RuleRow, list_rules
from batchdeck.operations.queries.audit import AuditRow, filter_for_targets
from batchdeck.operations.queries.ledgers import ALERTS, AUDIT
from batchdeck.tui.frame.ledger_pane import LedgerPane
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted, remarks, shell
from batchdeck.tui.kit.spans import Line, Span, all_wrapped, gap, styled, wrapped
from batchdeck.tui.statuses import badge, progress, tally
from batchdeck.tui.views.deploys import DeploysPane
from batchdeck.tui.views.holds import HoldsPane

_BAR_WIDTH = 10


class AuditPane(LedgerPane[AuditRow]):
    name = "audit"
    source = AUDIT
    vocabulary = AUDIT.vocabulary
    empty = "Nobody has changed anything yet."

    def columns(self) -> Sequence[Column]:
        def action(row: AuditRow) -> Line:
            if row.entry.refused:
                return styled(f"✗ {row.entry.action}", "bad")
            return styled(row.action_in_words, "quiet" if row.entry.undone else "busy")

        def targets(row: AuditRow) -> Line:
            if row.progress:
                return [*progress(by_word(row.progress), _BAR_WIDTH), gap(), Span(row.entry.summary)]
            return styled(row.entry.summary)

        return (
            Column("id", lambda row: str(row.entry.id), "quiet", "id", right=True),
            Column("time", lambda row: self.when(row.entry.at), "quiet", "id"),
            Column("by", lambda row: row.entry.requested_by, order="by"),
            Column("action", action, order="action"),
            Column("targets", targets, most=70),
            Column("note", lambda row: row.entry.note or "", "warn", needs=100),
        )

    def enter(self, subject: AuditRow) -> None:
        look_up = partial(filter_for_targets, self.context, subject)
        self.services.background.run(look_up, self.services.show_instances)

    def describe(self, subject: AuditRow, width: int, height: int) -> Aside:
        entry = subject.entry
        title = dotted(styled(entry.action, "bold"), styled(f"by {entry.requested_by}", "quiet"))
        lines = [shell(entry.command), styled(entry.summary, "quiet")]
        if subject.progress:
            lines.insert(0, tally(by_word(subject.progress)))
        if entry.note:
            lines.insert(0, styled(entry.note, "warn"))
        return Aside(title, all_wrapped(lines, width, 2, most=height))


class AlertsPane(LedgerPane[AlertRow]):
    name = "alerts"
    source = ALERTS
    vocabulary = ALERTS.vocabulary
    empty = "No alert has been raised."

    def columns(self) -> Sequence[Column]:
        return (
            Column("time", lambda row: self.when(row.alert.raised_at), "quiet", "id"),
            Column("delivery", lambda row: badge(row.state), order="state"),
            Column("event", lambda row: row.alert.event, order="event"),
            Column("channel", lambda row: row.alert.channel, "quiet", "channel"),
            Column("rule", lambda row: row.alert.rule, "quiet", "rule", needs=100),
            Column("about", lambda row: row.about, most=80),
        )

    def enter(self, subject: AlertRow) -> None:
        self.services.perform("show alert")

    def describe(self, subject: AlertRow, width: int, height: int) -> Aside:
        alert = subject.alert
        texts = [f"rule {alert.rule}"]
        if alert.repeat:
            texts.append(f"repeat {alert.repeat}")
        if alert.failures:
            texts.append(f"tells of {count(alert.failures, 'more failure')}")
        texts.append(count(alert.attempts, "attempt"))
        if alert.sent_at:
            texts.append(f"sent {self.when(alert.sent_at)}")
        if alert.due_at and alert.state == Delivery.PENDING:
            texts.append(f"next try {self.when(alert.due_at)}")
        error = wrapped(styled(alert.error or "", "bad"), width)
        return Aside(styled(subject.about, "bold"), [remarks(texts), *error])


class RulesPane(ListPane[RuleRow]):
    name = "rules"
    not_hinted = ("toggle",)
    vocabulary: ClassVar[Vocabulary] = {"job": (), "to": (), "on": tuple(Event)}
    empty = "No rule tells anyone anything.\nPress M on a job, or add `alerts` to batchdeck.yaml."

    def columns(self) -> Sequence[Column]:
        return (
            Column("rule", lambda row: row.rule.name, order=lambda row: row.rule.name),
            Column("for", lambda row: row.scope, "code", lambda row: row.scope),
            Column("from", lambda row: "notify" if row.id else "settings", "quiet", needs=100),
            Column("tells", lambda row: rule_in_words(row.rule), "quiet", most=200),
        )

    def items(self) -> Sequence[RuleRow]:
        return list_rules(self.context)

    def key_of(self, item: RuleRow) -> Hashable:
        return item.id or item.rule.name

    def fields(self, item: RuleRow) -> Mapping[str, Any]:
        return item.to_json() | {WORD: f"{item.rule.name} {item.scope}"}

    def describe(self, subject: RuleRow, width: int, height: int) -> Aside:
        line = [Span(f"For {subject.scope}: ", "quiet"), Span(rule_in_words(subject.rule))]
        return Aside(styled(subject.rule.name, "bold"), wrapped(line, width))


class ExportsPane(ListPane[Export]):
    name = "exports"
    not_hinted = ("toggle",)
    vocabulary: ClassVar[Vocabulary] = {"by": (), "time": (), "format": FORMATS}
    empty = "Nothing has been exported.\nPress E in the Instances view."

    def columns(self) -> Sequence[Column]:
        return (
            Column("time", lambda row: self.when(row.at), "quiet", lambda row: row.id),
            Column("by", lambda row: row.requested_by, order=lambda row: row.requested_by),
            Column("rows", lambda row: f"{row.row_count:,}", order=lambda row: row.row_count, right=True),
            Column("file", lambda row: row.path.rpartition("/")[2]),
            Column("filter", lambda row: row.filter, "code", most=200),
        )

    def items(self) -> Sequence[Export]:
        return past_exports(self.context)

    def key_of(self, item: Export) -> Hashable:
        return item.id

    def fields(self, item: Export) -> Mapping[str, Any]:
        return {
            WORD: f"{item.path} {item.filter}",
            "by": item.requested_by,
            "time": item.at,
            "format": item.format,
        }

    def describe(self, subject: Export, width: int, height: int) -> Aside:
        return Aside(
            styled(f"{count(subject.row_count, 'row')} as {subject.format}", "bold"),
            wrapped(styled(subject.path), width),
        )


TABS = {
    "Audit": AuditPane,
    "Alerts": AlertsPane,
    "Rules": RulesPane,
    "Exports": ExportsPane,
    "Deploys": DeploysPane,
    "Holds": HoldsPane,
}
