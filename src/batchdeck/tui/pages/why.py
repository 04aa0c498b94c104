"""Why an instance waits, failed or was slow, followed to its root causes."""

from collections.abc import Callable, Sequence
from functools import partial

from batchdeck.model.instances import Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.silence import SILENT_ENGINE
from batchdeck.model.text import elsewhere
from batchdeck.model.times import format_duration
from batchdeck.operations.queries.rows import InstanceRow
from batchdeck.operations.queries.time_spent import Spent
from batchdeck.operations.queries.why import Cause, Explanation, why
from batchdeck.tui.frame.explaining import stakes
from batchdeck.tui.frame.page import Page, PageServices, Tabs
from batchdeck.tui.frame.pane import Document
from batchdeck.tui.kit.figures import heading, hint, quoted_log, shell
from batchdeck.tui.kit.spans import Line, Span, all_wrapped, clickable, gap, styled, wrapped
from batchdeck.tui.services import PaneServices
from batchdeck.tui.statuses import badge, spelled_out
from batchdeck.tui.subjects import Selection, Unseen, ref_of


def open_why(services: PageServices, subject: InstanceRow | Unseen | JobRecord) -> None:
    tabs = Tabs({"Why": partial(WhyPane, services, ref_of(subject))})
    services.open(Page(services, tabs, subject.name))


def time_spent(spent: Sequence[Spent], width: int) -> list[Line]:
    """Return a section with a bar for each thing that an instance spent time on, if there is any."""
    if not spent:
        return []
    longest = max(part.length for part in spent)
    room = min(width // 3, 40)
    lines = heading("Where its time went", width)
    for part in spent:
        bar = "■" * max(part.length * room // longest, 1)
        line = [
            Span(f"{spelled_out(str(part.on)):<15}", "quiet"),
            Span(bar.ljust(room), "busy" if part.on == Status.RUNNING else "warn"),
            Span(f"{format_duration(part.length):>8}  "),
            Span(part.detail, "quiet"),
        ]
        lines += wrapped(line, width, 15)
    return lines


def _opening(content: Explanation, width: int) -> list[Line]:
    """Return the name and status of the instance, and a warning if no engine would start it."""
    row = content.row
    title = [*badge(row.status_word), gap(2), Span(row.name, "bold")]
    if row.instance.standing:  # any other has the id in its name
        title.append(Span(f"  #{row.id}", "faint"))
    lines = [title]
    if row.trigger:
        lines += wrapped(styled(f"Triggered: {row.trigger}", "quiet"), width)
    if not content.blockers:
        lines += wrapped(styled(content.headline or "Nothing is wrong with it."), width)
    if content.lacks_engine and content.engine_silent:
        lines.append(styled(f"▲ {SILENT_ENGINE}", "warn"))
    elif content.lacks_engine:
        lines.append(styled("▲ No engine is running, so nothing starts.", "warn"))
    return lines


def _waiting(content: Explanation, width: int) -> list[Line]:
    """Return what it waits for, and when it should start and finish."""
    lines = []
    if content.blockers:
        lines += heading("Waits for", width)
        for kind, message in content.blockers:
            lines += wrapped([Span(f"{kind:<15}", "warn"), Span(message)], width, 15)
    if content.earliest_start:
        lines += wrapped(styled(content.earliest_start, "bold"), width)
    if content.row.finish_in_words:
        lines += wrapped(styled(content.row.finish_in_words), width)
    if content.act_by:
        lines += wrapped(styled(content.act_by.sentence, "bad"), width)
    return lines


class WhyPane(Document[Explanation]):
    """Keys act on the root cause, since that is where something can be done."""

    not_hinted = ("why",)

    def __init__(self, services: PaneServices, ref: str | int) -> None:
        super().__init__(services)
        self._ref = ref
        self._chosen: int | None = None  # the instance of a cause
        self._starts: dict[int, int] = {}  # the first line of each cause, by its instance

    def question(self) -> Callable[[], Explanation]:
        return partial(why, self.context, self._ref)

    def accept(self, answer: Explanation) -> None:
        self._ref = answer.row.id  # a job's last instance may be another by the next look
        super().accept(answer)

    @property
    def _cause(self) -> Cause | None:
        """Return the cause that was chosen, or else the first."""
        if not self.content or not self.content.causes:
            return None
        causes = self.content.causes
        return next((cause for cause in causes if cause.row.id == self._chosen), causes[0])

    def selection(self) -> Selection:
        if self._cause:
            return Selection(self._cause.row)
        if self.content:
            return Selection(self.content.row)
        return Selection()

    def summary(self, width: int) -> Line:
        return stakes(self.content) if self.content else []

    def write(self, content: Explanation, width: int) -> list[Line]:
        width -= 1
        lines = [*_opening(content, width), *_waiting(content, width)]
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
        for summary in content.changes:
            lines += heading(summary.title, width)
            lines += all_wrapped(map(styled, summary.lines), width, 2)
            if summary.instance_id == (self._cause or content).row.id:
                lines.append(hint("=", "shows all that changed"))
        return lines + time_spent(content.spent, width)

    def _write_cause(self, cause: Cause, width: int) -> list[Line]:
        name = [*badge(cause.row.status_word), gap(2), Span(cause.row.name, "bold")]
        edge = gap(2)
        if cause is self._cause:
            name.append(Span("  ← keys act on this", "faint"))
            edge = Span("▌ ", "busy")
        lines = [name, styled(cause.headline), *map(quoted_log, cause.log_tail)]
        if cause.memory:
            lines.append(styled(cause.memory.words, "warn"))
        lines += map(shell, cause.commands)
        if cause.runbook:
            lines.append([Span("Runbook: ", "quiet"), Span(cause.runbook, "underline")])
        choose = partial(self._choose, cause.row.id)
        return [clickable([edge, *line], choose) for line in all_wrapped(lines, width - 2, 2)]

    def _choose(self, instance_id: int) -> None:
        self._chosen = instance_id
        self.rewrite()

    def do_next_cause(self) -> None:
        if not self.content or not self._cause:
            return
        causes = list(self.content.causes)
        following = causes[(causes.index(self._cause) + 1) % len(causes)]
        self._choose(following.row.id)
        self.top = self._starts.get(following.row.id, 0) - self.height // 3

    def do_copy_text(self) -> None:
        if self._cause and self._cause.commands:
            self.services.copy(self._cause.commands[0])
        elif self.content:
            self.services.copy(self.content.row.ref)
