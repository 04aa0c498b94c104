"""The kinds of value that job files and settings share, and how validation errors are worded."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import ErrorDetails

from batchdeck.model.errors import InvalidInput
from batchdeck.model.expressions import check_expressions
from batchdeck.model.times import parse_duration
from batchdeck.model.words import Word
from batchdeck.parsing.documents import Blank, Document
from batchdeck.parsing.problems import Mistake, suggestion_or

M = TypeVar("M", bound=BaseModel)

_FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_ADVICE_FOR_UNKNOWN = {"job": "no file under jobs/ has it.", "node": "this job has none of that name."}


@dataclass
class Known:
    """What a file may refer to, by kind of thing, and how it reads a script."""

    names: dict[str, Collection[str]] = field(default_factory=dict)
    read_script: Callable[[str], str] = str


@dataclass
class _UnknownKey:
    """Stands in for the value of an unknown key, and so carries the advice into pydantic's error."""

    advice: str


class Section(BaseModel):
    # A map in a file. This is no docstring, as those of sections go into the JSON schema.
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks_and_mark_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = _keys_of(cls)
        tidied = {}
        for key, value in data.items():
            if key not in keys:
                tidied[key] = _UnknownKey(cls.advice_on_unknown(key))
            elif not isinstance(value, Blank):
                tidied[key] = value
        return tidied

    @classmethod
    def advice_on_unknown(cls, key: str) -> str:
        """Return the end of the sentence that refuses a key."""
        return suggestion_or("remove it, or see `batchdeck schema`.", key.lower(), _keys_of(cls))


@cache
def _keys_of(section: Any) -> tuple[str, ...]:
    return tuple(info.alias or name for name, info in section.model_fields.items())


def from_text(parse: Callable[[str], Any], schema: Mapping[str, Any]) -> tuple[Any, ...]:
    """Return the annotations of a value that is written as one scalar, and read by `parse`."""

    def validate(value: Any) -> Any:
        if not isinstance(value, str):
            raise Mistake("write one value here, not a list or a map.")
        try:
            return parse(value)
        except InvalidInput as error:
            raise Mistake(str(error)) from None

    return BeforeValidator(validate), WithJsonSchema(dict(schema))


def checked_text(check: Callable[[str], object], pattern: str | None = None) -> tuple[Any, ...]:
    """Return the annotations of a text that is kept as written, once `check` has accepted it.

    The `pattern` tells editors of the mistakes that a regular expression can find.
    """

    def keep(text: str) -> str:
        check(text)
        return str(text)

    if pattern:
        return from_text(keep, {**SCALAR, "pattern": pattern})
    return from_text(keep, SCALAR)


def one_of(*choices: str) -> tuple[Any, ...]:
    """Return the annotations of a choice among words, which may be written in any case."""

    def parse(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.strip().lower():
                return str(choice)
        raise InvalidInput(f'"{text}" is not a choice here; write one of {", ".join(choices)}.')

    return from_text(parse, {"enum": [str(choice) for choice in choices]})


def member_of(enum: type[Word]) -> tuple[Any, ...]:
    return one_of(*(member.value for member in enum))  # pydantic makes the word a member


def whole_number(least: int, most: int) -> tuple[Any, ...]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,12}", text.strip()) or not least <= int(text) <= most:
            raise InvalidInput(f'"{text}" does not fit; write a whole number from {least} to {most:,}.')
        return int(text)

    return from_text(parse, {"type": "integer", "minimum": least, "maximum": most})


def one_or_more(item: Any) -> BeforeValidator:
    """Let a single item stand for a list of one."""
    return BeforeValidator(as_list, json_schema_input_type=list[item] | item)


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def short_for(key: str, section: Any, bare: Any = None) -> BeforeValidator:
    """Let a bare value stand for a section with only that key. `bare` is its type, if that is not text."""

    def expand(value: object) -> object:
        if isinstance(value, str):
            return {key: value}
        return value

    return BeforeValidator(expand, json_schema_input_type=(bare or Text) | section)


def naming(kind: str) -> AfterValidator:
    """Refuse a name that is not among the `Known` names of that kind of thing."""

    def validate(name: str, info: ValidationInfo) -> str:
        if not info.context or kind not in info.context.names:
            return name
        known = info.context.names[kind]
        if name not in known:
            advice = _ADVICE_FOR_UNKNOWN.get(kind, "declare it in batchdeck.yaml.")
            raise Mistake(f'unknown {kind} "{name}"{suggestion_or(advice, name, known)}')
        return name

    return AfterValidator(validate)


def first_repeated(names: Iterable[str]) -> int | None:
    """Return the index of the first name that has occurred before."""
    seen = set()
    for index, name in enumerate(names):
        if name in seen:
            return index
        seen.add(name)
    return None


def check_name(text: str) -> None:
    if not all(map(_may_stand_in_name, text)) or not 1 <= len(text) <= 128:
        raise InvalidInput(f'"{text[:140]}" cannot be a name; use up to 128 letters, digits, _ - and dots.')


def _may_stand_in_name(character: str) -> bool:
    is_letter_mark_or_number = unicodedata.category(character)[0] in "LMN"
    return is_letter_mark_or_number or character in "_-."


def _check_variable(text: str) -> None:
    if not re.fullmatch(_VARIABLE_NAME, text):
        raise InvalidInput(f'"{text}" cannot name an environment variable; use ASCII letters, digits and _.')
    if text.startswith("BATCHDECK_"):
        raise InvalidInput(f'"{text}" is taken: names that start with BATCHDECK_ are set by the engine.')


def _check_filled(text: str) -> None:
    if not text.strip():
        raise InvalidInput("this is empty; give it a value.")


def _parse_flag(text: str) -> bool:
    word = text.strip().lower()
    if word not in _FLAG_WORDS:
        raise InvalidInput(f'"{text}" is neither true nor false; write one of the two.')
    return _FLAG_WORDS[word]


def parse_positive_duration(text: str) -> int:
    length = parse_duration(text)
    if not length:
        raise InvalidInput("this must be longer than 0; leave the key out for the default.")
    return length


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() - {"localtime"}}


def parse_zone(text: str) -> str:
    if zone := _zones().get(text.strip().lower()):
        return zone
    advice = suggestion_or("write one like Asia/Shanghai.", text, _zones().values())
    raise InvalidInput(f'unknown time zone "{text}"{advice}')


SCALAR = {"type": ["string", "number", "boolean"]}
_DURATION = {
    "type": ["string", "number"],
    "minimum": 0,
    "pattern": r"^ *([0-9.]+|([0-9.]+ *([mM][sS]|[dhmsDHMS]) *)+) *$",
    "examples": ["30s", "5m", "1h30m"],
}
_FLAG = {"anyOf": [{"type": "boolean"}, {"enum": list(_FLAG_WORDS)}]}
_VARIABLE_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_NAME_PATTERN = r"^([A-Za-z0-9_.-]|[^\x00-\x7f])+$"  # beyond ASCII, only `check_name` can judge

Text = Annotated[str, *from_text(str, SCALAR)]
Filled = Annotated[str, *checked_text(_check_filled)]
Name = Annotated[str, *checked_text(check_name, _NAME_PATTERN)]
Variable = Annotated[str, *checked_text(_check_variable, f"^{_VARIABLE_NAME}$")]
Flag = Annotated[bool, *from_text(_parse_flag, _FLAG)]
Dated = Annotated[str, *checked_text(check_expressions)]
Duration = Annotated[int, *from_text(parse_duration, _DURATION)]
PositiveDuration = Annotated[int, *from_text(parse_positive_duration, _DURATION)]
Zone = Annotated[str, *from_text(parse_zone, {"type": "string"})]
Priority = Annotated[int, *whole_number(0, 9)]
Texts = Annotated[list[Filled], one_or_more(Filled)]
Variables = Annotated[list[Variable], one_or_more(Variable)]
JobName = Annotated[Text, naming("job")]
ConnectionName = Annotated[Text, naming("connection")]


def validate(section: type[M], document: Document, known: Known, *, values_only: bool = False) -> M | None:
    """Return the document as that section. If it is wrong, add to its problems and return None.

    With `values_only`, it is no problem if the keys at the top do not go together.
    """
    if document.data is None:
        return None
    try:
        return section.model_validate(document.data, context=known)
    except ValidationError as failure:
        for error in failure.errors():
            mistake = error.get("ctx", {}).get("error")
            location = (*error["loc"], *getattr(mistake, "at", ()))
            if error["loc"] or not mistake:
                document.problems.append(document.problem(location, _message_for(error)))
            elif not values_only:
                document.problems.append(document.contradiction(location, _message_for(error)))
        return None


def _message_for(error: ErrorDetails) -> str:
    key = _innermost_key(error["loc"])
    if isinstance(error["input"], _UnknownKey):
        return f'unknown key "{key}"{error["input"].advice}'
    if error["type"] == "missing":
        return f'"{key}" is missing; add it.'
    if error["type"] == "too_short" and not error["input"]:
        return f"{key}: the list is empty; name at least one."
    if error["type"] in ("model_type", "dict_type"):
        return f"{key or 'the file'} must hold keys with values, written as `key: value`."
    message = str(error.get("ctx", {}).get("error") or error["msg"])
    return f"{key}: {message}" if key else message


def _innermost_key(location: tuple[int | str, ...]) -> str | None:
    for step in reversed(location):
        if isinstance(step, str) and step != "[key]":  # pydantic's mark for a mistake in the key itself
            return step
    return None
