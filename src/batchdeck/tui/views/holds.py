"""The list of holds, a tab of Activity."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar

from batchdeck.model.filters import WORD, Vocabulary
from batchdeck.model.holds import HoldState
from batchdeck.operations.queries.holds import HoldRow, list_holds
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted
from batchdeck.tui.kit.spans import all_wrapped, styled
from batchdeck.tui.statuses import badge


class HoldsPane(ListPane[HoldRow]):
    name = "holds"
    vocabulary: ClassVar[Vocabulary] = {"by": (), "state": tuple(HoldState)}
    empty = "Nothing is on hold.\nH adds a hold; in a filtered list, it offers that filter."

    def columns(self) -> Sequence[Column]:
        return (
            Column("hold", lambda row: row.hold.name, order=lambda row: row.hold.name),
            Column("state", lambda row: badge(row.state), order=lambda row: row.state),
            Column("from", lambda row: self.when(row.hold.starts_at), "quiet", needs=100),
            Column("until", lambda row: self.when(row.hold.ends_at) or "lifted"),
            Column("held", lambda row: f"{row.held:,}", order=lambda row: row.held, right=True),
            Column("by", lambda row: row.hold.requested_by, "quiet", needs=100),
            Column("where", lambda row: row.filter_in_words, "code", most=200),
        )

    def items(self) -> Sequence[HoldRow]:
        return list_holds(self.context, ended_too=True)

    def key_of(self, item: HoldRow) -> Hashable:
        return item.hold.id

    def fields(self, item: HoldRow) -> Mapping[str, Any]:
        return item.to_json() | {WORD: f"{item.hold.name} {item.filter or ''} {item.note or ''}"}

    def enter(self, subject: HoldRow) -> None:
        self.services.show_instances(f"waiting:hold {subject.filter or ''}".strip())

    def describe(self, subject: HoldRow, width: int, height: int) -> Aside:
        hold = subject.hold
        title = dotted(
            styled(hold.name, "bold"), styled(subject.period), styled(f"by {hold.requested_by}", "quiet")
        )
        lines = [styled(subject.filter_in_words, "code")]
        if subject.note:
            lines.append(styled(subject.note, "warn"))
        return Aside(title, all_wrapped(lines, width, 2, most=height))
