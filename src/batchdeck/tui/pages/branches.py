"""Growing a tree out of a graph, and laying it out as the rows of a table."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from batchdeck.model.graphs import reachable
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import styled

_MOST_INDENTS = 7


class Side(Enum):
    """The half of a tree above its centre, or the half below."""

    UP = auto()
    DOWN = auto()


@dataclass
class TreeItem:
    identity: Hashable  # what it stands for; the same wherever it occurs
    subject: object
    dashed: bool = False  # whether the link to its parent crosses cycles
    members: "list[TreeItem] | None" = None  # a fold or a group holds these
    open_at_first: bool = False
    by_trigger: bool = False  # whether that link is an `after` trigger
    # `grow` sets the rest.
    key: Hashable = None  # of its row
    repeated: bool = False
    open: bool | None = None  # None: there is nothing inside
    children: "list[TreeItem]" = field(default_factory=list)


def grow(
    roots: Sequence[TreeItem],
    children_of: Callable[[TreeItem], list[TreeItem]],
    is_open: Callable[[TreeItem], bool],
    side: Side = Side.DOWN,
) -> None:
    """Fill in the children level by level, so that each thing is opened once, where it is nearest a root."""
    seen: set[Hashable] = set()
    waiting: deque[tuple[TreeItem, Hashable]] = deque((root, None) for root in roots)
    while waiting:
        item, parent = waiting.popleft()
        if item.identity in seen:
            item.repeated = True
            item.key = side, item.identity, parent
            continue
        seen.add(item.identity)
        item.key = side, item.identity
        item.open = is_open(item)
        if item.open:
            item.children = children_of(item) if item.members is None else item.members
            if not item.children:
                item.open = None
            waiting.extend((child, item.identity) for child in item.children)


def walk(items: Iterable[TreeItem]) -> Iterator[TreeItem]:
    waiting = list(items)
    while waiting:
        item = waiting.pop()
        yield item
        waiting += item.children


def prune(roots: Sequence[TreeItem], wanted: Callable[[TreeItem], bool]) -> list[TreeItem]:
    """Keep only what is wanted, and the way to it."""
    kept: set[int] = set()
    for item in reversed(list(walk(roots))):
        item.children = [child for child in item.children if id(child) in kept]
        if item.children or wanted(item):
            kept.add(id(item))
    return [root for root in roots if id(root) in kept]


def rows_of(items: Sequence[TreeItem], parent: Hashable, side: Side = Side.DOWN) -> list[Row]:
    """Return a row for each item, with the lines that link them. The upper side is drawn upside down."""
    rows = []
    waiting = [(item, parent, "", item is items[-1]) for item in reversed(items)]
    while waiting:
        item, parent_key, indent, last = waiting.pop()
        prefix = _shortened(indent) + _link(item, side, last)
        indent += "    " if last else "│   "
        rows.append(Row(item.key, item.subject, parent_key, item.open, styled(prefix, "faint")))
        for child in reversed(item.children):
            waiting.append((child, item.key, indent, child is item.children[-1]))
    if side is Side.UP:
        rows.reverse()
    return rows


def _shortened(indent: str) -> str:
    if len(indent) <= 4 * _MOST_INDENTS:
        return indent
    return "…" + indent[1 - 4 * _MOST_INDENTS :]


def _link(item: TreeItem, side: Side, last: bool) -> str:
    if not last:
        corner = "├"
    elif side is Side.UP:
        corner = "╭"
    else:
        corner = "╰"
    if item.by_trigger:
        return corner + "══ "
    return corner + ("┄┄ " if item.dashed else "── ")


class Ancestry:
    """Who is upstream of whom, among the things on screen."""

    def __init__(self) -> None:
        self._above: dict[Hashable, list[Hashable]] = {}
        self._below: dict[Hashable, list[Hashable]] = {}

    def learn(self, roots: Iterable[TreeItem], side: Side) -> None:
        for item in walk(roots):
            for child in item.children:
                if side is Side.UP:
                    self._link(upper=child, lower=item)
                else:
                    self._link(upper=item, lower=child)

    def _link(self, upper: TreeItem, lower: TreeItem) -> None:
        self._below.setdefault(upper.identity, []).append(lower.identity)
        self._above.setdefault(lower.identity, []).append(upper.identity)

    def tones(self, identity: Hashable) -> dict[Hashable, str]:
        """Return the tone of one thing, and of all that is upstream or downstream of it."""
        below = reachable([identity], lambda key: self._below.get(key, ()))
        above = reachable([identity], lambda key: self._above.get(key, ()))
        return dict.fromkeys(below, "down") | dict.fromkeys(above, "up") | {identity: "bold"}
