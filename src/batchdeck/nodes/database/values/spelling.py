"""Writes values as text, in the way that a database shows them."""

import json
from datetime import timedelta
from decimal import Decimal

LONGEST_PLAIN_EXPONENT = 30  # beyond it, a float would be written as a long row of zeros


class Spelled(str):
    """A value that is not text, in its database's own spelling, such as the interval `-1 days`."""


class Json(Spelled):
    """A JSON document."""


class Numeral(Spelled):
    """A number in a spelling that only its database reads rightly, such as money or a string of bits."""

    number: Decimal


def spell(value: object) -> str:
    """Return the text that stands for a value which is not NULL."""
    match value:
        case str():
            return value
        case float():
            return _spell_float(value)
        case Decimal():
            return format(value, "f")
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case list():
            return "[" + ", ".join(map(_spell_member, value)) + "]"
        case dict():
            return json.dumps(value, default=spell, ensure_ascii=False)
        case timedelta():
            return _spell_duration(value)
    return str(value)


def _spell_member(member: object) -> str:
    """Return the JSON for a member of an array."""
    if member is None or isinstance(member, bool):
        return json.dumps(member)
    is_number = isinstance(member, (int, float, Decimal)) and Decimal(member).is_finite()
    if is_number or isinstance(member, (Json, list, dict)):
        return spell(member)
    return json.dumps(spell(member), ensure_ascii=False)


def _spell_float(value: float) -> str:
    text = repr(value)
    if "e" not in text and "n" not in text:  # neither an exponent, nor inf or nan
        return text
    number = Decimal(text)
    if abs(number.adjusted()) > LONGEST_PLAIN_EXPONENT:
        return text
    return format(number, "f")


def _spell_duration(duration: timedelta) -> str:
    if duration < timedelta(0):
        return "-" + _spell_duration(-duration)
    minutes, seconds = divmod(duration // timedelta(seconds=1), 60)
    hours, minutes = divmod(minutes, 60)
    text = f"{hours:02}:{minutes:02}:{seconds:02}"
    if duration.microseconds:
        text += f".{duration.microseconds:06}"
    return text
