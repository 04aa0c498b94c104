"""A table's columns: which are shown, in what order, and how wide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, styled

GAP = 2
WIDE = 110  # from this width on, a pane has room for longer bars and more figures
_ROOMY = 100
_NARROWEST = 14  # that a column is squeezed to, unless someone asks for less


@dataclass(frozen=True)
class Column:
    name: str
    cell: Callable[[Any], Line | str]
    tone: str = ""  # of a cell that is plain text
    order: Callable[[Any], Any] | str | None = None  # a sort key, or the store's name for the order
    needs: int | None = 0  # the table's width from which it is shown by default; None: only on request
    right: bool = False
    most: int = 44
    brief: Callable[[Any], Line | str] | None = None  # in place of `cell` on a narrow screen
    of_row: bool = False  # whether `cell` is given the table's row, and not its subject
    brief_title: str = ""  # where `brief` shows more than the name says
    title: str = ""  # in place of the name
    gives_way_last: bool = False  # whether it is squeezed only once the others can give no more

    @property
    def heading(self) -> str:
        return (self.title or self.name).upper()

    def line(self, subject: object) -> Line:
        cell = self.cell(subject)
        if isinstance(cell, str):
            return styled(cell, self.tone)
        return cell

    def at_width(self, table_width: int) -> "Column":
        """Return the column as it is drawn in a table of this width."""
        if self.brief and table_width < _ROOMY:
            return replace(self, cell=self.brief, title=self.brief_title)
        return self


class Sort(NamedTuple):
    column: str
    descending: bool = False


class Layout:
    """One person's choices for one table. The first column is always shown, and always first."""

    def __init__(self, columns: Sequence[Column], choices: dict[str, Any]) -> None:
        self._declared = list(columns)
        self.choices = choices

    @property
    def columns(self) -> list[Column]:
        first, *others = self._declared
        indexes = {name: index for index, name in enumerate(self.choices.get("order", ()))}
        return [first, *sorted(others, key=lambda column: indexes.get(column.name, len(indexes)))]

    def is_shown(self, column: Column, width: int) -> bool:
        by_default = column.needs is not None and column.needs <= width
        return column is self._declared[0] or self.choices.get("shown", {}).get(column.name, by_default)

    def shown(self, width: int) -> list[Column]:
        return [column.at_width(width) for column in self.columns if self.is_shown(column, width)]

    def show(self, column: Column, shown: bool) -> None:
        self.choices.setdefault("shown", {})[column.name] = shown

    def shift(self, column: Column, step: int) -> int:
        """Move a column left or right, and return its new index."""
        names = [other.name for other in self.columns]
        index = names.index(column.name)
        if index == 0 or not 0 < index + step < len(names):
            return index
        names.insert(index + step, names.pop(index))
        self.choices["order"] = names
        return index + step

    @property
    def chosen_sort(self) -> Sort | None:
        stored = self.choices.get("sort")
        return Sort(*stored) if stored else None

    def choose_sort(self, sort: Sort | None) -> None:
        self.choices["sort"] = list(sort or ())

    def chosen_width(self, column: Column) -> int | None:
        width: int | None = self.choices.get("widths", {}).get(column.name)
        return width

    def resize(self, column: Column, width: int) -> None:
        self.choices.setdefault("widths", {})[column.name] = clamp(width, 3, 200)

    def reset(self) -> None:
        for choice in ("order", "shown", "widths"):
            self.choices.pop(choice, None)

    def widths(self, columns: Sequence[Column], wanted: dict[str, int], room: int) -> list[int]:
        """Return what each wants, with the widest giving way until all fit. The last takes what is left."""
        widths = [self.chosen_width(column) or min(wanted[column.name], column.most) for column in columns]
        free = tuple(index for index, column in enumerate(columns) if not self.chosen_width(column))
        excess = sum(widths) + GAP * (len(widths) - 1) - room
        if excess > 0:
            last_to_give = tuple(index for index in free if columns[index].gives_way_last)
            return list(_squeezed(tuple(widths), excess, free, last_to_give))
        if excess < 0 and len(columns) - 1 in free and not columns[-1].right:
            widths[-1] -= excess
        return widths


@lru_cache(16)  # a table asks again at each key
def _squeezed(
    wanted: Sequence[int], excess: int, free: Sequence[int], last_to_give: Sequence[int]
) -> Sequence[int]:
    widths = list(wanted)
    for _ in range(excess):
        wide = [index for index in free if widths[index] > _NARROWEST]
        if not wide:
            break
        first_to_give = [index for index in wide if index not in last_to_give] or wide
        widest = max(first_to_give, key=lambda index: (widths[index], index))
        widths[widest] -= 1
    return widths
