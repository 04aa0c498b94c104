"""Small pictures that many screens share: rules, headings, lists of facts and hints."""

from collections.abc import Iterable, Sequence

from batchdeck.tui.kit.spans import (
    Click,
    Line,
    Span,
    all_wrapped,
    centred,
    clip,
    fit,
    gap,
    joined,
    padded,
    styled,
    width_of,
    wrapped,
)

_KEY_NAMES = {
    " ": "Space",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


def rule(width: int, left: Line | None = None, right: Line | None = None, ends: str = "──") -> Line:
    """Return a line across, with a caption at either end. The right one goes if there is no room."""
    first = _caption(clip(left or [], width - 6))
    last = _caption(right or [])
    if width_of(first) + width_of(last) + 4 > width:
        last = []
    middle = Span("─" * (width - 4 - width_of(first) - width_of(last)), "edge")
    return [Span(ends[0] + "─", "edge"), *first, middle, *last, Span("─" + ends[1], "edge")]


def _caption(line: Line) -> Line:
    return [gap(), *line, gap()] if line else []


def heading(text: str, width: int) -> list[Line]:
    """Return an empty line and a title with a rule after it."""
    return [[], [Span(text + " ", "title"), Span("─" * (width - len(text) - 1), "edge")]]


def notice(text: str, width: int, height: int, tone: str = "quiet") -> list[Line]:
    """Return a few words in the middle of an empty area."""
    lines = all_wrapped((styled(part, tone) for part in text.splitlines()), min(width, 70))
    above = max((height - len(lines)) // 3, 0)
    return padded([], above) + [centred(line, width) for line in lines]


def facts(pairs: Sequence[tuple[str, object]], width: int) -> list[Line]:
    """Align labels and their values, which are lines or anything that prints. Empty ones are left out."""
    shown = [(styled(label, "quiet"), value) for label, value in pairs if value not in (None, "", [])]
    label_width = min(max((width_of(label) for label, _ in shown), default=0), width // 3)
    lines = []
    for label, value in shown:
        line = value if isinstance(value, list) else styled(value)
        lines += wrapped([*fit(label, label_width), gap(2), *line], width, label_width + 2)
    return lines


def dotted(*parts: Line) -> Line:
    """Return the parts that are not empty, with dots between them."""
    return joined(parts, " · ")


def remarks(texts: Iterable[str], tone: str = "quiet") -> Line:
    """Return the texts that are not empty, in one tone and with dots between them."""
    return dotted(*(styled(text, tone) for text in texts if text))


def hint(key: str, meaning: str, click: Click | None = None) -> Line:
    return [Span(key, "key", click), Span(f" {meaning}", "quiet", click)]


def key_name(key: str) -> str:
    """Return a key's name as it is shown to people."""
    if len(key) == 1 and key != " ":
        return key
    return _KEY_NAMES.get(key, key.title())


def shell(command: str) -> Line:
    return [Span("$ ", "faint"), Span(command, "code")]


def quoted_log(text: str) -> Line:
    return [Span("│ ", "faint"), Span(text)]


def guide(*, last: bool) -> Line:
    """Return the corner that ties a row to the row that it is inside."""
    return styled("╰ " if last else "├ ", "edge")


def empty_bar(width: int) -> Line:
    return styled("╌" * width, "edge")


def time_bar(start: int | None, end: int | None, whole: tuple[int, int], width: int, tone: str) -> Line:
    """Return a bar that shows where a stretch of time lies within the whole."""
    if start is None or end is None:
        return empty_bar(width)
    scale = width / max(whole[1] - whole[0], 1)
    first = min(max(round((start - whole[0]) * scale), 0), width - 1)
    last = min(max(round((end - whole[0]) * scale), first + 1), width)
    return [*empty_bar(first), Span("■" * (last - first), tone), *empty_bar(width - last)]
