"""Asking for one stretch of a list that may be of any length."""

from batchdeck.model.records import record

Position = tuple[int | str, int]  # where a row stands: the value that it is sorted by, and its id


@record
class Stretch:
    most: int
    sort: str = "id"
    descending: bool = True
    start: Position | None = None  # it begins with the row here, or else the next; None: with the first
