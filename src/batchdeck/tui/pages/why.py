"""Why an instance waits, failed or was slow, followed to its root causes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.instances import Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import elsewhere
from batchdeck.model.times import format_duration
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.time_spent import Spent
from batchdeck.operations.queries.why import Cause, Explanation, why
from batchdeck.tui.frame.explaining import quoted_log, stakes
from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.frame.pane import Document
from batchdeck.tui.kit.figures import badge, heading, shell
from batchdeck.tui.kit.spans import Line, Span, clickable, gap, joined, styled, wrapped
from batchdeck.tui.subjects import Selection, Unseen

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


def open_why(deck: "Dashboard", subject: InstanceRow | Unseen | JobRecord) -> None:
    ref = f"{subject.name}@last" if isinstance(subject, JobRecord) else subject.id
    deck.open(Page(deck, Tabs({"Why": partial(WhyPane, deck, ref)}), [subject.name]))


def time_spent(spent: Sequence[Spent], width: int) -> list[Line]:
    longest, room = max((one.length for one in spent), default=1), min(width // 3, 40)
    lines = []
    for one in spent:
        bar = Span(
            ("■" * max(one.length * room // longest, 1)).ljust(room),
            "busy" if one.on == Status.RUNNING else "warn",
        )
        label = Span(f"{str(one.on).replace('_', ' '):<15}", "quiet")
        lines += wrapped(
            [label, bar, Span(f"{format_duration(one.length):>8}  "), Span(one.detail, "quiet")], width, 15
        )
    return lines


class WhyPane(Document[Explanation]):
    """Keys act on the root cause, since that is where something can be done."""

    not_hinted = ("why",)

    def __init__(self, deck: "Dashboard", ref: str | int) -> None:
        super().__init__(deck)
        self._ref = ref
        self._chosen: int | None = None  # the instance of a cause
        self._starts: dict[int, int] = {}

    def question(self) -> Callable[[], Explanation]:
        return partial(why, self.context, self._ref)

    def accept(self, answer: Explanation) -> None:
        self._ref = answer.row.id  # a job's last instance may be another by the next look
        super().accept(answer)

    @property
    def _cause(self) -> Cause | None:
        causes = self.content.causes if self.content else ()
        return next((one for one in causes if one.row.id == self._chosen), causes[0] if causes else None)

    def selection(self) -> Selection:
        return Selection(self._cause.row if self._cause else self.content and self.content.row)

    def summary(self, width: int) -> Line:
        return joined(stakes(self.content), " · ") if self.content else []

    def write(self, content: Explanation, width: int) -> list[Line]:
        width -= 1
        row = content.row
        lines = [[*badge(row.status_word), gap(2), Span(row.name, "bold"), Span(f"  #{row.id}", "faint")]]
        if not content.blockers:
            lines += wrapped(styled(content.headline or "Nothing is wrong with it."), width)
        if content.lacks_engine:
            lines.append(styled("▲ No engine is running, so nothing starts.", "warn"))
        if content.blockers:
            lines += heading("Waits for", width)
            for code, message in content.blockers:
                lines += wrapped([Span(f"{code:<15}", "warn"), Span(message)], width, 15)
        if content.causes:
            lines += heading("Root causes" if len(content.causes) > 1 else "Root cause", width)
        for cause in content.causes:
            if cause is not content.causes[0]:
                lines.append([])
            self._starts[cause.row.id] = len(lines)
            lines += self._write_cause(cause, width)
        if content.more_causes:
            lines.append(styled(f"and {content.more_causes:,} more", "quiet"))
        if content.hidden_causes:
            lines.append(styled(elsewhere(content.hidden_causes, "root cause"), "quiet"))
        if content.spent:
            lines += [*heading("Where its time went", width), *time_spent(content.spent, width)]
        return lines

    def _write_cause(self, cause: Cause, width: int) -> list[Line]:
        chosen = cause is self._cause
        name = [*badge(cause.row.status_word), gap(2), Span(cause.row.name, "bold")]
        lines = [
            [*name, Span("  ← keys act on this" if chosen else "", "faint")],
            styled(cause.headline),
            *map(quoted_log, cause.log_tail),
            *map(shell, cause.commands),
            *([[Span("Runbook: ", "quiet"), Span(cause.runbook, "underline")]] if cause.runbook else []),
        ]
        edge = Span("▌ ", "busy") if chosen else gap(2)
        choose = partial(self._choose, cause.row.id)
        return [clickable([edge, *part], choose) for line in lines for part in wrapped(line, width - 2, 2)]

    def _choose(self, instance_id: int) -> None:
        self._chosen = instance_id
        self.rewrite()

    def do_next_cause(self) -> None:
        if self.content and (cause := self._cause):
            causes = list(self.content.causes)
            self._choose(causes[(causes.index(cause) + 1) % len(causes)].row.id)
            self.top = self._starts.get(self._chosen or 0, 0) - self.height // 3

    def do_copy_text(self) -> None:
        if self._cause and self._cause.commands:
            self.deck.copy(self._cause.commands[0])
        elif self.content:
            self.deck.copy(self.content.row.ref)
