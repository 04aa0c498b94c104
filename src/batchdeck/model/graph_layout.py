"""Laying out a graph with a row for each name, and the edges on upright tracks beside them.

    ●─┬─╮  A track carries one edge,     ●      or all that leave one row,
    ● │ │                                ├─○─╮  or all that enter one.
    │ ● │                                ├─○─┤
    │ │ ●                                ╰─○─┤
    ●─┴─╯                                ○───╯

Three rules keep the picture exact, even in ASCII, where all corners look alike:

- A track that touches a row and goes on feeds it if it is left of the dot, and is fed by it if it is right.
- What touches from above or below is joined, so a column rests for a row before it is used again.
- A hollow dot is joined only sideways, so it needs no such rest.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from batchdeck.model.graph_order import Edge, in_drawing_order
from batchdeck.model.needs import Link
from batchdeck.model.records import mutable_record

_FEW = 4  # more edges than this, out of a row or into it, share a track
_NARROW = 5  # columns; a picture that is no wider gains nothing from more sharing


@dataclass(eq=False)
class Track:
    column: int
    link: Link
    sources: list[int]  # rows, from the top
    targets: list[int]


class Stop(NamedTuple):
    """One row of the picture."""

    column: int  # of its dot
    touching: list[Track]  # that enter or leave it
    below: list[Track]  # that go on to the next row


@mutable_record
class GraphLayout:
    names: list[str]  # from the top
    sources: list[list[int]]  # of each row, whether drawn or folded
    targets: list[list[int]]
    stops: list[Stop] = field(default_factory=list)
    folded: dict[int, list[int]] = field(default_factory=dict)  # by row: the sources that have no line to it
    columns: int = 1

    @property
    def folded_count(self) -> int:
        return sum(map(len, self.folded.values()))


def columns_within(width: int) -> int:
    """Return how many columns, of two cells each, a picture may have in a line: a quarter of it."""
    return width // 8


@lru_cache(4)  # a screen asks again whenever a status changes
def lay_out(names: tuple[str, ...], edges: tuple[Edge, ...], most_columns: int) -> GraphLayout:
    """Return a picture of at most so many columns, and at least three. Edges with no room are folded.

    So is an edge that would lead upward. Of several edges between two names, the last counts.
    """
    known = set(names)
    by_ends = {(edge.source, edge.target): edge for edge in edges if edge.source != edge.target}
    kept = [edge for edge in by_ends.values() if edge.source in known and edge.target in known]
    order = in_drawing_order(names, kept)
    plain = _Builder(order, kept, most_columns, most_apart=_FEW).build()
    if plain.columns <= _NARROW and not plain.folded:
        return plain
    tight = _Builder(order, kept, most_columns, most_apart=1).build()
    return min(plain, tight, key=lambda layout: (layout.folded_count, layout.columns))


class _Builder:
    """Goes down the rows once. *Collectors*, the tracks that many rows feed, lie right of all the dots."""

    def __init__(self, order: list[str], edges: Sequence[Edge], most_columns: int, most_apart: int) -> None:
        self._most_apart = most_apart  # of the edges that leave a row, before they share a track
        self._layout = GraphLayout(order, [[] for _ in order], [[] for _ in order])
        self._leaving: list[list[tuple[int, Link]]] = [[] for _ in order]
        row_of = {name: row for row, name in enumerate(order)}
        by_target = sorted((row_of[edge.target], row_of[edge.source], edge.link) for edge in edges)
        for target, source, link in by_target:
            self._layout.sources[target].append(source)
            self._layout.targets[source].append(target)
            if source < target:
                self._leaving[source].append((target, link))
            else:
                self._fold(source, [target])
        entering = Counter(end for ends in self._leaving for end in ends)
        self._crowded = {end for end, number in entering.items() if number > _FEW}
        self._most_collectors = min(len(self._crowded), max(most_columns // 4, 1))
        self._most_tracks = max(most_columns - self._most_collectors - 1, 1)  # one is kept for a dot
        self._entering: list[list[Track]] = [[] for _ in order]
        self._tracks: dict[int, Track] = {}  # those under way, by column
        self._collectors: dict[tuple[int, Link], Track] = {}  # likewise, by what they lead to
        self._all_collectors: list[Track] = []
        self._taken: set[int] = set()  # the columns that have something upright in the last row
        self._taken_by_collectors: set[int] = set()
        self._last_dot = -1  # the column of the last row's

    def build(self) -> GraphLayout:
        layout = self._layout
        for row in range(len(layout.names)):
            layout.stops.append(self._stop(row))
        for collector in self._all_collectors:
            collector.column += layout.columns
        layout.columns = max((track.column + 1 for track in self._all_collectors), default=layout.columns)
        return layout

    def _fold(self, source: int, targets: Sequence[int]) -> None:
        for target in targets:
            self._layout.folded.setdefault(target, []).append(source)

    def _stop(self, row: int) -> Stop:
        fed, others = self._feed_collectors(row)
        wanted = self._tracks_for(others)
        column = self._column_of_dot(row, leads_on=bool(wanted))
        started = self._start_tracks(row, column, wanted)
        entering = self._entering[row]

        in_use = [*self._tracks.values(), *started]
        self._taken = {track.column for track in in_use}
        self._last_dot = column
        self._taken_by_collectors = {track.column for track in self._collectors.values()}
        self._layout.columns = max(self._layout.columns, max([column, *self._taken]) + 1)

        self._tracks = {track.column: track for track in in_use if track.targets[-1] > row}
        self._collectors = {end: track for end, track in self._collectors.items() if track.targets[0] > row}
        return Stop(column, [*entering, *started, *fed], [*self._tracks.values(), *self._collectors.values()])

    def _feed_collectors(self, row: int) -> tuple[list[Track], list[tuple[int, Link]]]:
        """Return the collectors that the row feeds, and its other edges."""
        fed, others = [], []
        for end in self._leaving[row]:
            if end in self._crowded and end not in self._collectors:
                self._start_collector(*end)
            if end in self._collectors:
                self._collectors[end].sources.append(row)
                fed.append(self._collectors[end])
            else:
                others.append(end)
        return fed, others

    def _start_collector(self, target: int, link: Link) -> None:
        free = set(range(self._most_collectors)) - self._taken_by_collectors
        if free:
            collector = self._collectors[target, link] = Track(min(free), link, [], [target])
            self._taken_by_collectors.add(collector.column)
            self._all_collectors.append(collector)
            self._entering[target].append(collector)

    def _tracks_for(self, ends: Sequence[tuple[int, Link]]) -> list[tuple[list[int], Link]]:
        """Return the targets of each track that these edges need, the nearest first."""
        by_link: dict[Link, list[int]] = {}
        for target, link in ends:
            by_link.setdefault(link, []).append(target)
        wanted = []
        for link, targets in by_link.items():
            if len(targets) > self._most_apart:
                wanted.append((targets, link))
            else:
                wanted += [([target], link) for target in targets]
        return sorted(wanted)

    def _column_of_dot(self, row: int, *, leads_on: bool) -> int:
        entering = [track for track in self._entering[row] if self._tracks.get(track.column) is track]
        going_on = [track.column for track in entering if track.targets[-1] > row]
        first = max(going_on, default=-1) + 1
        # A special link comes in from the side, where it has room for its stroke.
        seats = [track for track in entering if track.column >= first and track.link == Link.SAME_CYCLE]
        if not leads_on:  # the last of a fan looks like the others
            seats = [track for track in seats if len(track.targets) == 1]
        if seats:
            return min(track.column for track in seats)
        free = self._free_columns() if leads_on else self._columns_for_hollow_dot()
        return min((column for column in free if column >= first), default=self._most_tracks)

    def _free_columns(self) -> list[int]:
        resting = self._taken | {self._last_dot}
        return [column for column in range(self._most_tracks) if column not in resting]

    def _columns_for_hollow_dot(self) -> list[int]:
        """Return where no track runs. Under a full dot it would look like the next of a chain."""
        avoided = set(self._tracks) | (self._taken & {self._last_dot})
        return [column for column in range(self._most_tracks) if column not in avoided]

    def _start_tracks(self, row: int, dot: int, wanted: Sequence[tuple[list[int], Link]]) -> list[Track]:
        columns = [column for column in self._free_columns() if column != dot]
        if dot < self._most_tracks:
            columns.insert(0, dot)
        started = []
        for column, (targets, link) in zip(columns, wanted, strict=False):
            track = Track(column, link, [row], targets)
            started.append(track)
            for target in targets:
                self._entering[target].append(track)
        for targets, _ in wanted[len(started) :]:
            self._fold(row, targets)
        return started
