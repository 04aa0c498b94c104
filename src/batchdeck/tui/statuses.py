"""How statuses look: singly, counted, and as bars and charts. Each is given as the word on the screen."""

from collections.abc import Mapping, Sequence

from batchdeck.model.graph_drawing import PLAIN_STROKES
from batchdeck.model.text import LOOKS, Look
from batchdeck.model.times import format_duration
from batchdeck.tui.kit.figures import empty_bar
from batchdeck.tui.kit.plain_characters import PLAIN_SHAPES
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, fit, joined, styled

_LIKE = {
    "success": ("met", "safe", "submitted", "sent", "digested", "saved", "added", "restored", "notifies"),
    "failed": ("given_up", "breached", "refused", "removed"),
    "waiting": ("held", "counted", "pending", "deferred", "unknown", "coming"),
    "running": ("submitting", "storing", "changed", "renamed"),
    "canceled": ("stopped", "dropped", "ended", "lifted", "dismissed"),
}
_LOOKS = {
    **LOOKS,
    **{word: LOOKS[status] for status, words in _LIKE.items() for word in words},
    "active": Look("●", "*", "good"),
    "stopping": Look("⊘", "/", "warn"),
    "at_risk": Look("▲", "^", "warn"),
    "partial": Look("▲", "^", "warn"),
    "dry": Look("○", "o", "faint"),
    "retried": LOOKS["retrying"],
    "stale": Look("≠", "s", "up"),
    "slow": Look("◔", "L", "warn"),
    "not_due": Look("◦", ",", "faint"),
}

_PLAIN_LOOKS = {look.glyph: look.plain_glyph for look in _LOOKS.values() if not look.glyph.isascii()}
# The plain character that stands in for every glyph of the dashboard.
PLAIN = PLAIN_STROKES | PLAIN_SHAPES | _PLAIN_LOOKS

_WORST_FIRST = (
    *("failed", "abnormal", "stopping", "running", "paused", "frozen", "waiting"),
    *("canceled", "failure_ignored", "forced_success", "success", "dry"),
)
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def look_of(status: str) -> Look:
    return _LOOKS.get(status, LOOKS["waiting"])


def spelled_out(word: str) -> str:
    return word.replace("_", " ")


def glyph(status: str) -> Span:
    look = look_of(status)
    return Span(look.glyph, look.tone)


def badge(status: str) -> Line:
    """Return the glyph and the word."""
    look = look_of(status)
    tone = "bad bold" if look.tone == "bad" else look.tone
    return styled(f"{look.glyph} {spelled_out(status)}", tone)


def duration(length: int | None) -> str:
    return "" if length is None else format_duration(length)


def _present(counts: Mapping[str, int]) -> list[str]:
    """Return the statuses that occur, the worst first."""
    return [status for status in _WORST_FIRST if counts.get(status)]


def worst(counts: Mapping[str, int]) -> str:
    """Return the worst status. Those of jobs, and some of nodes, have no order, so the first stands."""
    statuses = _present(counts) or [status for status in counts if counts[status]]
    return next(iter(statuses), "waiting")


def tally(counts: Mapping[str, int], *, words: bool = False) -> Line:
    """Return each status's glyph and number, and with `words` its name too."""
    parts = []
    for status in _present(counts):
        look = look_of(status)
        text = f"{look.glyph} {counts[status]:,}"
        if words:
            text += f" {spelled_out(status)}"
        parts.append(styled(text, look.tone))
    return joined(parts)


def day_cell(counts: Mapping[str, int] | None, *, numbered: bool = True) -> Line:
    """Return a job's worst status on one date, and among several instances how many have that."""
    if not counts:
        return styled("·", "edge")
    status = worst(counts)
    look = look_of(status)
    if numbered and sum(counts.values()) > 1:
        return styled(f"{look.glyph} {counts[status]}", look.tone)
    return styled(look.glyph, look.tone)


def progress(counts: Mapping[str, int], width: int) -> Line:
    """Return a bar with a share for each status, however rare. What still waits comes last."""
    total = sum(counts.values())
    present = _present(counts)[::-1]
    present.sort(key=lambda status: status == "waiting")
    shares = {status: max(counts[status] * width // total, 1) for status in present}
    if not shares:
        return empty_bar(width)
    largest = max(shares, key=lambda status: shares[status])
    shares[largest] += width - sum(shares.values())
    line = []
    for status, share in shares.items():
        if status == "waiting":
            line.append(Span("╌" * share, "faint"))
        else:
            line.append(Span("━" * share, look_of(status).tone))
    return line


def chart(points: Sequence[tuple[int, str]], width: int, height: int) -> list[Line]:
    """Return a column for each duration and status, the newest at the right."""
    room = max(width - 9, 1)
    points = points[-room:]
    step = min(room // max(len(points), 1), 4)
    longest = max((length for length, _ in points), default=0) or 1
    labels = {0: "0", height - 1: duration(longest)}
    lines = []
    for level in reversed(range(height)):
        label = labels.get(level, "")
        line = [*fit(styled(label, "quiet"), 7, right=True), Span(" ┤" if label else " │", "edge")]
        for length, status in points:
            eighths = max(round(length / longest * height * 8), 1) - level * 8
            bar = _EIGHTHS[clamp(eighths, 0, 8)] * max(step - 1, 1)
            line.append(Span(bar.ljust(step), look_of(status).tone))
        lines.append(line)
    return lines
