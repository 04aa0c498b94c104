"""What a job says about the way in which its source writes values."""

from typing import Literal

from batchdeck.model.records import record

DecimalMark = Literal[".", ","]


@record
class Notation:
    decimal: DecimalMark | None = None
    date_format: str | None = None  # for strptime
    null_as: tuple[str, ...] = ()
    blank_is_null: bool = False  # in a column that holds no text, as a file has no other way to say it


class Misfit(Exception):
    """A value cannot arrive as it was. The message goes on from 'amount is "1,5", '."""
