"""Small pictures that many screens share: statuses, counts, bars, rules and charts."""

from collections.abc import Mapping, Sequence

from batchdeck.model.times import format_duration
from batchdeck.tui.kit.spans import Click, Line, Span, clip, fit, gap, joined, styled, width_of, wrapped
from batchdeck.tui.statuses import look_of

WORST_FIRST = (
    *("failed", "abnormal", "running", "paused", "frozen", "waiting"),
    *("canceled", "failure_ignored", "forced_success", "success", "dry"),
)
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def glyph(status: str) -> Span:
    look = look_of(status)
    return Span(look.glyph, look.tone)


def badge(status: str) -> Line:
    """The glyph and the word."""
    look = look_of(status)
    return styled(
        f"{look.glyph} {status.replace('_', ' ')}", look.tone + (" bold" if look.tone == "bad" else "")
    )


def duration(length: int | None) -> str:
    return "" if length is None else format_duration(length)


def worst(counts: Mapping[str, int]) -> str:
    return next((status for status in WORST_FIRST if counts.get(status)), "waiting")


def tally(counts: Mapping[str, int], *, words: bool = False) -> Line:
    def one(status: str) -> Line:
        look = look_of(status)
        return styled(
            f"{look.glyph} {counts[status]:,}" + (f" {status.replace('_', ' ')}" if words else ""), look.tone
        )

    return joined(one(status) for status in WORST_FIRST if counts.get(status))


def day_cell(counts: Mapping[str, int] | None, *, numbered: bool = True) -> Line:
    """One job on one date: its worst status, and among several instances how many have that."""
    if not counts:
        return styled("·", "edge")
    status = worst(counts)
    look = look_of(status)
    return styled(
        look.glyph + (f" {counts[status]}" if numbered and sum(counts.values()) > 1 else ""), look.tone
    )


def progress(counts: Mapping[str, int], width: int) -> Line:
    """A share of the bar for each status, however rare."""
    present = [status for status in reversed(WORST_FIRST) if counts.get(status)]
    present.sort(key=lambda status: status == "waiting")
    total = sum(counts.values())
    cells = {status: max(counts[status] * width // total, 1) for status in present}
    if not cells:
        return styled("╌" * width, "edge")
    cells[max(cells, key=cells.__getitem__)] += width - sum(cells.values())
    return [
        Span("╌" * size, "faint") if status == "waiting" else Span("━" * size, look_of(status).tone)
        for status, size in cells.items()
    ]


def time_bar(start: int | None, end: int | None, whole: tuple[int, int], width: int, tone: str) -> Line:
    """Where a stretch of time lies within the whole."""
    if start is None or end is None:
        return styled("╌" * width, "edge")
    scale = width / max(whole[1] - whole[0], 1)
    first = min(max(round((start - whole[0]) * scale), 0), width - 1)
    last = min(max(round((end - whole[0]) * scale), first + 1), width)
    return [Span("╌" * first, "edge"), Span("■" * (last - first), tone), Span("╌" * (width - last), "edge")]


def chart(points: Sequence[tuple[int, str]], width: int, height: int) -> list[Line]:
    """A column for each duration and status, the newest at the right."""
    room = max(width - 9, 1)
    points = points[-room:]
    step = min(room // max(len(points), 1), 4)
    top = max((length for length, _ in points), default=0) or 1
    lines = []
    for level in reversed(range(height)):
        label = {0: "0", height - 1: duration(top)}.get(level, "")
        line = [*fit(styled(label, "quiet"), 7, right=True), Span(" ┤" if label else " │", "edge")]
        for length, status in points:
            eighths = max(round(length / top * height * 8), 1) - level * 8
            bar = _EIGHTHS[min(max(eighths, 0), 8)] * max(step - 1, 1)
            line.append(Span(bar.ljust(step), look_of(status).tone))
        lines.append(line)
    return lines


def rule(width: int, left: Line | None = None, right: Line | None = None, ends: str = "──") -> Line:
    """A line across, with a caption at either end. The right one goes if there is no room."""
    first = [gap(), *clip(left, width - 6), gap()] if left else []
    last = [gap(), *right, gap()] if right else []
    if width_of(first) + width_of(last) + 4 > width:
        last = []
    middle = Span("─" * (width - 4 - width_of(first) - width_of(last)), "edge")
    return [Span(ends[0] + "─", "edge"), *first, middle, *last, Span("─" + ends[1], "edge")]


def heading(text: str, width: int) -> list[Line]:
    return [[], [Span(text + " ", "title"), Span("─" * (width - len(text) - 1), "edge")]]


def facts(pairs: Sequence[tuple[str, object]], width: int) -> list[Line]:
    """Labels and values, aligned. A value is a line or anything that prints; empty ones are left out."""
    shown = [(styled(label, "quiet"), value) for label, value in pairs if value not in (None, "", [])]
    indent = min(max((width_of(label) for label, _ in shown), default=0), width // 3) + 2
    return [
        line
        for label, value in shown
        for line in wrapped(
            [*fit(label, indent - 2), gap(2), *(value if isinstance(value, list) else styled(value))],
            width,
            indent,
        )
    ]


def hint(key: str, meaning: str, click: Click | None = None) -> Line:
    return [Span(key, "key", click), Span(f" {meaning}", "quiet", click)]


def shell(command: str) -> Line:
    return [Span("$ ", "faint"), Span(command, "code")]
