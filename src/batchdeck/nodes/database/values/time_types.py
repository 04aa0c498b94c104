"""The types of column that hold dates and times."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import ColumnType
from batchdeck.nodes.database.values.dates import read_clock, read_moment
from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.spelling import spell
from batchdeck.nodes.database.values.zones import SessionTime, SessionZone, place_in_zone

# Dates that Python lacks. A database that lacks them too refuses them.
BEYOND_PYTHON = re.compile(r"[+-]?infinity|\d{4}-\d\d-\d\d.* BC|\d{5,7}-\d\d-\d\d( [\d:.]+)?", re.IGNORECASE)
PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d")
PLAIN_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d")
ZONE_DROPPED = (
    "whose time zone the column would drop. Convert it in the source, or give the column a type with a zone."
)


class Date(ColumnType):
    def convert(self, value: object, notation: Notation) -> object:
        if is_beyond_python(value):
            return value
        moment = read_moment(value, notation.date_format)
        if moment.tzinfo:
            raise Misfit(ZONE_DROPPED)
        if moment.time() != time.min:
            raise Misfit("whose time of day the column would drop. Cut it in the source, or use a timestamp.")
        return moment.date().isoformat()

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        return _if_all_match(PLAIN_DATE, values, kind, notation)


@record
class Timestamp(ColumnType):
    decimals: int = 6  # of a second
    holds_zone: bool = False
    session_zone: SessionZone | None = None  # in which the column reads a time that names no zone

    def convert(self, value: object, notation: Notation) -> object:
        if is_beyond_python(value):
            return value
        moment = read_moment(value, notation.date_format)
        if moment.tzinfo and not self.holds_zone:
            raise Misfit(ZONE_DROPPED)
        _check_fraction(f"{moment.microsecond:06}", self.decimals)
        if self.session_zone and not moment.tzinfo:
            _check_one_moment(value, moment, self.session_zone)
        return moment.isoformat(" ")

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        if self.session_zone and self.session_zone.changing_rules:
            return None
        return _if_all_match(PLAIN_TIMESTAMP, values, kind, notation)


@record
class Time(ColumnType):
    decimals: int = 6  # of a second
    holds_zone: bool = False

    def convert(self, value: object, notation: Notation) -> object:
        clock = read_clock(spell(value))
        if clock.zone and not self.holds_zone:
            raise Misfit(ZONE_DROPPED)
        _check_fraction(clock.fraction, self.decimals)
        return str(clock)


def is_beyond_python(value: object) -> bool:
    return isinstance(value, str) and BEYOND_PYTHON.fullmatch(value) is not None


def _check_one_moment(value: object, moment: datetime, zone: SessionZone) -> None:
    """Refuse a time that the session's zone would make another moment of, or no certain one."""
    if isinstance(value, SessionTime) and value.zone.noons != zone.noons:
        raise Misfit(
            f"in the source's time zone {value.zone.name}, but the target would read it in {zone.name}. "
            "Give both connections one time zone, or set the target's in to.before."
        )
    if zone.changing_rules:
        place_in_zone(moment, zone.changing_rules)


def _check_fraction(digits: str, decimals: int) -> None:
    if len(digits.rstrip("0")) > decimals:
        raise Misfit(
            f"but the column keeps {decimals} decimals of a second. "
            "Round it in the source, or give the column more."
        )


def _if_all_match(
    pattern: re.Pattern[str], values: Sequence[Any], kind: type, notation: Notation
) -> Sequence[object] | None:
    """Return the values if all are real dates that are written in this pattern."""
    if kind is not str or notation.date_format:
        return None
    distinct = set(values)
    if not all(map(pattern.fullmatch, distinct)):
        return None
    try:
        for text in distinct:
            datetime.fromisoformat(text)
    except ValueError:
        return None
    return values
