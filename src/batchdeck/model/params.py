"""The types of parameters: which values each takes, and the one spelling that nodes get."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.expressions import evaluate
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.model.times import at_wall_clock
from batchdeck.model.words import Word

LARGEST_INT = 2**63 - 1
# Together these fill a DECIMAL of MariaDB, which is the narrowest exact type among the databases.
_MOST_WHOLE_DIGITS = 35
_MOST_DECIMALS = 30
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,6})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{8}")
_TRUE_WORDS = ("true", "yes", "on", "1")
_FALSE_WORDS = ("false", "no", "off", "0")
_LONGEST_QUOTE = 60
_MOST_CHOICES_SHOWN = 12


class ParamType(Word):
    TEXT = "text"
    INT = "int"
    NUMBER = "number"
    BOOL = "bool"
    DATE = "date"

    def spell(self, text: str) -> str:
        """Return the one spelling of a value, or raise InvalidInput if it is not of this type."""
        match self:
            case ParamType.TEXT:
                return text
            case ParamType.INT:
                return _spell_int(text.strip())
            case ParamType.NUMBER:
                return _spell_number(text.strip())
            case ParamType.BOOL:
                return _spell_bool(text.strip())
            case ParamType.DATE:
                return _spell_date(text.strip())


@record
class ParamRule:
    """What a job file says of a parameter besides its default."""

    type: ParamType = ParamType.TEXT
    choices: tuple[str, ...] = ()  # in the type's spelling
    required: bool = False
    may_be_empty: bool = False  # it has no default and is not required

    def spell(self, text: str) -> str:
        """Return the one spelling of a value, or raise InvalidInput if the parameter cannot take it."""
        if not text and self.required:
            raise InvalidInput("it is required; give it a value.")
        if not text and self.may_be_empty:
            return ""
        value = self.type.spell(text)
        if self.choices and value not in self.choices:
            choices = first_few(self.choices, _MOST_CHOICES_SHOWN)
            raise InvalidInput(f"{_quoted(text)} is not among its choices; write one of {choices}.")
        return value

    @property
    def offered(self) -> tuple[str, ...]:
        """Return the values for a form to offer, if it takes only a few."""
        if self.type == ParamType.BOOL and not self.choices:
            return ("false", "true")
        return self.choices

    def in_words(self) -> str:
        words = [self.type.value]
        if self.choices:
            words = [f"one of {first_few(self.choices, _MOST_CHOICES_SHOWN)}"]
        if self.required:
            words.append("required")
        return "; ".join(words)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "ParamRule":
        return cls(ParamType(data["type"]), tuple(data["choices"]), data["required"], data["may_be_empty"])


def spelled(rules: Mapping[str, ParamRule], values: Mapping[str, str]) -> dict[str, str]:
    """Return the values in their types' spelling. A wrong one stays as it is, for `mistake_in` to name."""
    result = dict(values)
    for name in rules.keys() & values.keys():
        if mistake_in(rules, {name: values[name]}) is None:
            result[name] = rules[name].spell(values[name])
    return result


def mistake_in(rules: Mapping[str, ParamRule], values: Mapping[str, str]) -> str | None:
    """Return a sentence on the first value that breaks its rule, if any does."""
    for name, rule in rules.items():
        if name in values:
            try:
                rule.spell(values[name])
            except InvalidInput as error:
                return f"parameter {name}: {error}"
    return None


def types_of(rules: Mapping[str, ParamRule]) -> dict[str, str]:
    """Return the type of each parameter that is not text, as a word."""
    return {name: rule.type.value for name, rule in rules.items() if rule.type != ParamType.TEXT}


def parse_params(pairs: Sequence[str]) -> dict[str, str]:
    params = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InvalidInput(f'"{pair}" is not a parameter; write NAME=VALUE.')
        params[name] = value
    return params


def check_declared(job: str, declared: Collection[str], given: Collection[str]) -> None:
    for name in given:
        if name not in declared:
            raise InvalidInput(f'{job} declares no parameter "{name}"{suggestion(name, declared)}')


@lru_cache(maxsize=1024)
def check_default(rule: ParamRule, default: str) -> None:
    """Raise InvalidInput unless the default suits the rule, whichever slot its date expressions are for."""
    if "$" not in default:
        rule.spell(default)
        return
    # A common year and a leap year, with every hour and every minute among their slots.
    for number in range(365 + 366):
        day = date(2027, 1, 1) + timedelta(days=number)
        slot = at_wall_clock(day, number % 24 * 60 + number % 60, "UTC")
        value = evaluate(default, slot, day, "UTC")
        try:
            rule.spell(value)
        except InvalidInput as error:
            raise InvalidInput(f"for a slot on {day}, {error}") from None


def _spell_int(text: str) -> str:
    if not re.fullmatch(r"[+-]?[0-9]+", text):
        raise InvalidInput(f"{_quoted(text)} is not a whole number; write one like 100.")
    value = Decimal(text)  # `int` refuses very long texts
    if not -LARGEST_INT - 1 <= value <= LARGEST_INT:
        raise InvalidInput(f"{_quoted(text)} does not fit into 64 bits; write a smaller number.")
    return str(int(value))


def _spell_number(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        raise InvalidInput(f"{_quoted(text)} is not a number; write one like 12.5.")
    value = Decimal(text)
    if not value:
        return "0"
    whole, _, decimals = f"{value:f}".partition(".")
    decimals = decimals.rstrip("0")
    if len(whole.lstrip("-")) > _MOST_WHOLE_DIGITS or len(decimals) > _MOST_DECIMALS:
        raise InvalidInput(
            f"{_quoted(text)} has too many digits; write at most {_MOST_WHOLE_DIGITS} before the point "
            f"and {_MOST_DECIMALS} after it."
        )
    return f"{whole}.{decimals}".removesuffix(".")


def _spell_bool(text: str) -> str:
    if text.lower() in _TRUE_WORDS:
        return "true"
    if text.lower() in _FALSE_WORDS:
        return "false"
    raise InvalidInput(f"{_quoted(text)} is neither true nor false; write one of the two.")


def _spell_date(text: str) -> str:
    mistake = InvalidInput(f"{_quoted(text)} is not a date; write one like 2026-03-01.")
    if not _DATE.fullmatch(text):
        raise mistake
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise mistake from None


def _quoted(text: str) -> str:
    if len(text) > _LONGEST_QUOTE:
        return f'"{text[:_LONGEST_QUOTE]}..."'
    return f'"{text}"'
