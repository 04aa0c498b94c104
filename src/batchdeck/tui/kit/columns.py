"""A table's columns: which are shown, in what order, and how wide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.tui.kit.spans import Line, styled

GAP = 2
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
    brief: Callable[[Any], str] | None = None  # in place of `cell` on a narrow screen
    of_row: bool = False  # whether `cell` is given the table's row, and not its subject

    def line(self, subject: object) -> Line:
        cell = self.cell(subject)
        return styled(cell, self.tone) if isinstance(cell, str) else cell


class Layout:
    """One person's choices for one table. The first column is always shown, and always first."""

    def __init__(self, columns: Sequence[Column], choices: dict[str, Any]) -> None:
        self._declared = list(columns)
        self.choices = choices

    def declare(self, columns: Sequence[Column]) -> None:
        self._declared = list(columns)

    @property
    def columns(self) -> list[Column]:
        first, *others = self._declared
        indexes = {name: index for index, name in enumerate(self.choices.get("order", ()))}
        return [first, *sorted(others, key=lambda column: indexes.get(column.name, len(indexes)))]

    def is_shown(self, column: Column, width: int) -> bool:
        by_default = column.needs is not None and column.needs <= width
        return column is self._declared[0] or self.choices.get("shown", {}).get(column.name, by_default)

    def shown(self, width: int) -> list[Column]:
        shown = [column for column in self.columns if self.is_shown(column, width)]
        return [replace(one, cell=one.brief) if one.brief and width < _ROOMY else one for one in shown]

    def show(self, column: Column, shown: bool) -> None:
        self.choices.setdefault("shown", {})[column.name] = shown

    def shift(self, column: Column, step: int) -> int:
        """Returns its new place."""
        names = [one.name for one in self.columns]
        index = names.index(column.name)
        if index and 0 < index + step < len(names):
            index += step
            names.insert(index, names.pop(index - step))
            self.choices["order"] = names
        return index

    def chosen_width(self, column: Column) -> int | None:
        width: int | None = self.choices.get("widths", {}).get(column.name)
        return width

    def resize(self, column: Column, width: int) -> None:
        self.choices.setdefault("widths", {})[column.name] = min(max(width, 3), 200)

    def reset(self) -> None:
        for choice in ("order", "shown", "widths"):
            self.choices.pop(choice, None)

    def widths(self, columns: Sequence[Column], wanted: dict[str, int], room: int) -> list[int]:
        """What each wants, with the widest giving way until all fit. The last takes what is left."""
        widths = [self.chosen_width(one) or min(wanted[one.name], one.most) for one in columns]
        free = [index for index, column in enumerate(columns) if not self.chosen_width(column)]
        excess = sum(widths) + GAP * (len(widths) - 1) - room
        while excess > 0 and free:
            widest = max(free, key=lambda index: (widths[index], index))
            if widths[widest] <= _NARROWEST:
                break
            widths[widest] -= 1
            excess -= 1
        if excess < 0 and len(columns) - 1 in free and not columns[-1].right:
            widths[-1] -= excess
        return widths
