"""Date expressions in parameters: `${yyyymmdd-1}` from the business date, `$[hh24-1/24]` from the slot."""

import re
from calendar import monthrange
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from math import prod

from batchdeck.model.errors import InvalidInput
from batchdeck.model.times import HOUR, MINUTE, ONE_DAY, local

DATE_ALIASES = frozenset({"bizdate", "cyctime"})
_TOKENS = {
    "yyyy": "%Y",
    "yy": "%y",
    "mm": "%m",
    "dd": "%d",
    "hh24": "%H",
    "hh": "%I",
    "mi": "%M",
    "ss": "%S",
}
_TOKEN = "|".join(_TOKENS)
_FORMAT = rf"(?:{_TOKEN})(?:[-/:._ T]*(?:{_TOKEN}))*"
_SHIFT = r"\s*([-+])\s*([0-9]{1,6}(?:\*[0-9]{1,6})*)((?:/24(?:/60)?)?)"
_EXPRESSION = re.compile(r"\$(?:(\$)|(bizdate|cyctime)\b|\{([^}]*)(\}?)|\[([^\]]*)(\]?))")


def evaluate(text: str, slot: int, day: date, zone: str) -> str:
    """`day` is the slot's nominal date."""

    def value(found: re.Match[str]) -> str:
        dollar, alias, from_biz, brace, from_slot, bracket = found.groups()
        if dollar:
            return "$"
        try:
            if alias == "bizdate" or brace:
                result = _from_business_date(from_biz if brace else "yyyymmdd", day - ONE_DAY)
            else:
                result = _from_slot("yyyymmddhh24miss" if alias else from_slot if bracket else "", slot, zone)
        except (OverflowError, OSError, ValueError):
            raise InvalidInput(f'"{found[0]}" reaches outside the calendar; use a smaller shift.') from None
        if result is None:
            raise InvalidInput(
                f'"{found[0]}" is not a date expression; write one in lower case, like ${{yyyy-mm-dd-1}} or '
                "$[yyyymmddhh24], or $$ for a dollar sign."
            )
        return result

    return _EXPRESSION.sub(value, text)


def evaluate_all(params: Mapping[str, str], slot: int, day: date, zone: str) -> dict[str, str]:
    return {name: evaluate(text, slot, day, zone) for name, text in params.items()}


def check_expressions(text: str) -> None:
    evaluate(text, 1_700_000_000_000, date(2023, 11, 14), "UTC")


def is_date_expression(text: str) -> bool:
    try:
        check_expressions(text)
    except InvalidInput:
        return False
    return _EXPRESSION.fullmatch(text) is not None


def _from_business_date(body: str, biz_date: date) -> str | None:
    found = re.fullmatch(rf"({_FORMAT})((?:{_SHIFT})*)", body.strip())
    if not found or "/" in found[2]:
        return None
    count = sum(amount for amount, _ in _shifts(found[2]))
    start, tokens = datetime.combine(biz_date, time()), set(re.findall(_TOKEN, found[1]))
    for token, seconds in (("ss", 1), ("mi", 60), ("hh24", 3600), ("hh", 3600), ("dd", 86400)):
        if token in tokens:
            return _spell(found[1], start + timedelta(seconds=count * seconds))
    return _spell(found[1], _add_months(start, count if "mm" in tokens else count * 12))


def _from_slot(body: str, slot: int, zone: str) -> str | None:
    months = rf"add_months\(\s*({_FORMAT})\s*,\s*([-+]?[0-9]{{1,6}}(?:\*[0-9]{{1,6}})*)\s*\)"
    if found := re.fullmatch(months, body.strip()):
        return _spell(found[1], _add_months(local(slot, zone), prod(map(int, found[2].split("*")))))
    found = re.fullmatch(rf"({_FORMAT})((?:{_SHIFT})*)", body.strip())
    if not found:
        return None
    shifts = _shifts(found[2])
    elapsed = sum(amount * (HOUR if unit == "/24" else MINUTE) for amount, unit in shifts if unit)
    days = sum(amount for amount, unit in shifts if not unit)
    return _spell(found[1], local(slot + elapsed, zone) + timedelta(days=days))


def _shifts(text: str) -> list[tuple[int, str]]:
    return [
        (prod(map(int, (sign + factors).split("*"))), unit)
        for sign, factors, unit in re.findall(_SHIFT, text)
    ]


def _add_months(start: datetime, count: int) -> datetime:
    year, month = divmod(start.year * 12 + start.month - 1 + count, 12)
    return start.replace(year=year, month=month + 1, day=min(start.day, monthrange(year, month + 1)[1]))


def _spell(pattern: str, moment: datetime) -> str:
    return re.sub(_TOKEN, lambda token: moment.strftime(_TOKENS[token[0]]), pattern)
