"""Growing a tree out of a graph, and laying it out as the rows of a table."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from batchdeck.model.graphs import reachable
from batchdeck.tui.kit.spans import Line, Span
from batchdeck.tui.kit.table import Row

_MOST_INDENTS = 7


@dataclass
class TreeItem:
    identity: Hashable  # what it stands for; the same in each place where it occurs
    subject: object
    dashed: bool = False
    members: "list[TreeItem] | None" = None  # a fold or a group holds these
    open_at_first: bool = False
    key: Hashable = None
    repeated: bool = False
    open: bool | None = None
    children: "list[TreeItem]" = field(default_factory=list)


def grow(
    roots: Sequence[TreeItem],
    children_of: Callable[[TreeItem], list[TreeItem]],
    is_open: Callable[[TreeItem], bool],
    side: str = "",
) -> None:
    """Level by level, so that each thing is opened once, where it is nearest to a root."""
    seen: set[Hashable] = set()
    waiting: deque[tuple[TreeItem, Hashable]] = deque((root, None) for root in roots)
    while waiting:
        item, parent = waiting.popleft()
        item.repeated = item.identity in seen
        item.key = (side, item.identity, parent) if item.repeated else (side, item.identity)
        seen.add(item.identity)
        if item.repeated:
            continue
        item.open = is_open(item)
        if item.open:
            item.children = children_of(item) if item.members is None else item.members
            item.open = True if item.children else None
            waiting.extend((child, item.identity) for child in item.children)


def walk(items: Iterable[TreeItem]) -> Iterator[TreeItem]:
    waiting = list(items)
    while waiting:
        yield (item := waiting.pop())
        waiting += item.children


def prune(roots: Sequence[TreeItem], wanted: Callable[[TreeItem], bool]) -> list[TreeItem]:
    """Keeps what is wanted, and the way to it."""
    kept: set[int] = set()
    for item in reversed(list(walk(roots))):
        item.children = [child for child in item.children if id(child) in kept]
        if item.children or wanted(item):
            kept.add(id(item))
    return [root for root in roots if id(root) in kept]


def rows_of(items: Sequence[TreeItem], parent: Hashable = None, *, upward: bool = False) -> list[Row]:
    """Each row's subject is its twig's. An upward tree is drawn above its parent."""
    rows = []
    waiting = [(item, parent, "", item is items[-1]) for item in reversed(items)]
    while waiting:
        item, above, indent, last = waiting.pop()
        corner = ("╭" if upward else "╰") if last else "├"
        link = "" if above is None else corner + ("╌╌ " if item.dashed else "── ")
        shown = indent if len(indent) <= 4 * _MOST_INDENTS else "…" + indent[1 - 4 * _MOST_INDENTS :]
        prefix: Line = [Span(shown + link, "faint")]
        rows.append(Row(item.key, item.subject, above, item.open, prefix))
        deeper = indent + ("" if above is None else "    " if last else "│   ")
        waiting += [
            (child, item.key, deeper, child is item.children[-1]) for child in reversed(item.children)
        ]
    return rows[::-1] if upward else rows


class Ancestry:
    """Who is upstream of whom, among the things on screen."""

    def __init__(self) -> None:
        self._above: dict[Hashable, list[Hashable]] = {}
        self._below: dict[Hashable, list[Hashable]] = {}

    def learn(self, roots: Iterable[TreeItem], *, upward: bool = False) -> None:
        for item in walk(roots):
            for child in item.children:
                upper, lower = (child, item) if upward else (item, child)
                self._below.setdefault(upper.identity, []).append(lower.identity)
                self._above.setdefault(lower.identity, []).append(upper.identity)

    def tones(self, identity: Hashable) -> dict[Hashable, str]:
        below = reachable([identity], lambda key: self._below.get(key, ()))
        above = reachable([identity], lambda key: self._above.get(key, ()))
        return dict.fromkeys(below, "down") | dict.fromkeys(above, "up") | {identity: "bold"}
