"""Reads numbers as people and spreadsheets write them, and refuses those with two readings."""

import re
from decimal import Decimal

from batchdeck.nodes.database.values.notation import DecimalMark, Misfit
from batchdeck.nodes.database.values.spelling import Numeral

TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
# What a database itself takes for a number.
NUMERAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
NULL_ADVICE = "If it means NULL, list it in from.null_as."

# Typographic minus signs, spaces and apostrophes, and full-width forms.
TO_ASCII = str.maketrans("−–－＋．，\u00a0\u202f\u2009’０１２３４５６７８９", "---+.,   '0123456789")
NOT_FINITE = re.compile(r"[+-]?inf(inity)?|nan", re.IGNORECASE)
ONE_MARK_AND_THREE_DIGITS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
ACCOUNTING_NEGATIVE = re.compile(r"\((\d.*)\)|(\d.*)-")


def _number_pattern(point: str, separator: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?P<gap>[{separator} '])\d{{3}}(?:(?P=gap)\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:[{separator}]\d\d)+[{separator}]\d{{3}}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{point}]?\d)(?P<whole>\d*|{thousands}|{lakhs})"
        rf"(?:[{point}](?P<fraction>\d*))?(?P<exponent>[eE][+-]?\d{{1,3}})?",
        re.ASCII,
    )


PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_number(value: object, decimal: DecimalMark | None, *, whole: bool = False) -> Decimal:
    """Return the exact number that a value stands for. `whole` says that a whole number is expected."""
    match value:
        case Numeral():
            return value.number
        case str():
            return _read_text(value, decimal, whole)
        case float():
            return Decimal(repr(value))
        case int() | Decimal():
            return Decimal(value)
    raise Misfit("not a number.")


def _read_text(text: str, decimal: DecimalMark | None, whole: bool) -> Decimal:
    text = text.translate(TO_ASCII).strip()
    if NOT_FINITE.fullmatch(text):
        return Decimal(text)
    negative = ACCOUNTING_NEGATIVE.fullmatch(text)
    if negative:
        text = "-" + (negative[1] or negative[2])
    if decimal is None:
        _refuse_two_readings(text, whole)
    found = PATTERNS[decimal or "."].fullmatch(text)
    if not found:
        raise Misfit(_why_unreadable(text, decimal, whole))
    digits = re.sub(r"\D", "", found["whole"])
    return Decimal(f"{found['sign']}{digits}.{found['fraction'] or ''}{found['exponent'] or ''}")


def _refuse_two_readings(text: str, whole: bool) -> None:
    """Refuse 1,234 anywhere, and 1.000 where only its use as a thousands mark would explain the point."""
    found = ONE_MARK_AND_THREE_DIGITS.fullmatch(text)
    if found and (found[1] == "," or whole):
        raise Misfit(
            f'in which "{found[1]}" may mark thousands or decimals. '
            'Set from.decimal to the decimal mark of the source, "." or ",".'
        )


def _why_unreadable(text: str, decimal: DecimalMark | None, whole: bool) -> str:
    problem = f"not a number such as 1234{decimal or '.'}5."
    if whole:
        problem = "not a whole number such as 1234."
    if decimal is None and PATTERNS[","].fullmatch(text):
        return f'{problem} If the source has decimal commas, set from.decimal to ",".'
    if decimal is not None and re.search(r"\d", text):
        return f'{problem} Correct it, or from.decimal, which is "{decimal}".'
    return f"{problem} {NULL_ADVICE}"
