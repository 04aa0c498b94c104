"""Growing a tree out of a graph, and laying it out as the rows of a table."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from batchdeck.model.graphs import reachable
from batchdeck.tui.drawing.spans import Line, Span
from batchdeck.tui.widgets.table import Row

_MOST_INDENTS = 7


@dataclass
class Twig:
    identity: Hashable  # what it stands for; the same in each place where it occurs
    subject: object
    dashed: bool = False
    members: "list[Twig] | None" = None  # a fold or a group holds these
    open_at_first: bool = False
    key: Hashable = None
    repeated: bool = False
    open: bool | None = None
    children: "list[Twig]" = field(default_factory=list)


def grow(
    roots: Sequence[Twig],
    children_of: Callable[[Twig], list[Twig]],
    is_open: Callable[[Twig], bool],
    side: str = "",
) -> None:
    """Level by level, so that each thing is opened once, where it is nearest to a root."""
    seen: set[Hashable] = set()
    waiting: deque[tuple[Twig, Hashable]] = deque((root, None) for root in roots)
    while waiting:
        twig, parent = waiting.popleft()
        twig.repeated = twig.identity in seen
        twig.key = (side, twig.identity, parent) if twig.repeated else (side, twig.identity)
        seen.add(twig.identity)
        if twig.repeated:
            continue
        twig.open = is_open(twig)
        if twig.open:
            twig.children = children_of(twig) if twig.members is None else twig.members
            twig.open = True if twig.children else None
            waiting.extend((child, twig.identity) for child in twig.children)


def walk(twigs: Iterable[Twig]) -> Iterator[Twig]:
    waiting = list(twigs)
    while waiting:
        yield (twig := waiting.pop())
        waiting += twig.children


def prune(roots: Sequence[Twig], wanted: Callable[[Twig], bool]) -> list[Twig]:
    """Keeps what is wanted, and the way to it."""
    kept: set[int] = set()
    for twig in reversed(list(walk(roots))):
        twig.children = [child for child in twig.children if id(child) in kept]
        if twig.children or wanted(twig):
            kept.add(id(twig))
    return [root for root in roots if id(root) in kept]


def rows_of(twigs: Sequence[Twig], parent: Hashable = None, *, upward: bool = False) -> list[Row]:
    """Each row's subject is its twig's. An upward tree is drawn above its parent."""
    rows = []
    waiting = [(twig, parent, "", twig is twigs[-1]) for twig in reversed(twigs)]
    while waiting:
        twig, above, indent, last = waiting.pop()
        corner = ("╭" if upward else "╰") if last else "├"
        link = "" if above is None else corner + ("╌╌ " if twig.dashed else "── ")
        shown = indent if len(indent) <= 4 * _MOST_INDENTS else "…" + indent[1 - 4 * _MOST_INDENTS :]
        prefix: Line = [Span(shown + link, "faint")]
        rows.append(Row(twig.key, twig.subject, above, twig.open, prefix))
        deeper = indent + ("" if above is None else "    " if last else "│   ")
        waiting += [
            (child, twig.key, deeper, child is twig.children[-1]) for child in reversed(twig.children)
        ]
    return rows[::-1] if upward else rows


class Kinship:
    """Who is upstream of whom, among the things on screen."""

    def __init__(self) -> None:
        self._above: dict[Hashable, list[Hashable]] = {}
        self._below: dict[Hashable, list[Hashable]] = {}

    def learn(self, roots: Iterable[Twig], *, upward: bool = False) -> None:
        for twig in walk(roots):
            for child in twig.children:
                upper, lower = (child, twig) if upward else (twig, child)
                self._below.setdefault(upper.identity, []).append(lower.identity)
                self._above.setdefault(lower.identity, []).append(upper.identity)

    def tones(self, identity: Hashable) -> dict[Hashable, str]:
        below = reachable([identity], lambda key: self._below.get(key, ()))
        above = reachable([identity], lambda key: self._above.get(key, ()))
        return dict.fromkeys(below, "down") | dict.fromkeys(above, "up") | {identity: "bold"}
