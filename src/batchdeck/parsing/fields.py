"""The kinds of value that job files and settings share, and how validation errors are worded."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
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

from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.expressions import check_expressions
from batchdeck.model.times import parse_duration
from batchdeck.model.words import Word
from batchdeck.parsing.documents import Blank, Document
from batchdeck.parsing.problems import Mistake

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


@dataclass
class Known:
    """What a file may refer to, by kind of thing, and how it reads a script."""

    names: dict[str, Collection[str]] = field(default_factory=dict)
    read_script: Callable[[str], str] = str


@dataclass
class _UnknownKey:
    advice: str


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = _keys_of(cls)
        return {
            key: value if key in keys else _UnknownKey(suggestion(key.lower(), keys))
            for key, value in data.items()
            if key not in keys or not isinstance(value, Blank)
        }


@cache
def _keys_of(section: Any) -> tuple[str, ...]:
    return tuple(info.alias or name for name, info in section.model_fields.items())


def from_text(parse: Callable[[str], Any], schema: Mapping[str, Any]) -> tuple[Any, ...]:
    """Annotations for a value that is written as one scalar."""

    def validate(value: Any) -> Any:
        if not isinstance(value, str):
            raise Mistake("write one value here, not a list or a map.")
        try:
            return parse(value)
        except InvalidInput as error:
            raise Mistake(str(error)) from None

    return BeforeValidator(validate), WithJsonSchema(dict(schema))


def checked_text(check: Callable[[str], object]) -> tuple[Any, ...]:
    def keep(text: str) -> str:
        check(text)
        return str(text)

    return from_text(keep, SCALAR)


def one_of(*choices: str) -> tuple[Any, ...]:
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
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value], json_schema_input_type=list[item] | item
    )


def short_for(key: str, section: Any) -> BeforeValidator:
    """Lets a bare value stand for a section with only that key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=Text | section
    )


def naming(kind: str) -> AfterValidator:
    def validate(name: str, info: ValidationInfo) -> str:
        known = info.context.names.get(kind) if info.context else None
        if known is not None and name not in known:
            advice = suggestion(name, known)
            ways = {"job": "; no file under jobs/ has it.", "node": "; this job has none of that name."}
            fallback = ways.get(kind, "; declare it in batchdeck.yaml.")
            raise Mistake(f'unknown {kind} "{name}"{fallback if advice == "." else advice}')
        return name

    return AfterValidator(validate)


def check_name(text: str) -> None:
    letters = all(unicodedata.category(letter)[0] in "LMN" or letter in "_-." for letter in text)
    if not letters or not 1 <= len(text) <= 128:
        raise InvalidInput(f'"{text[:140]}" cannot be a name; use up to 128 letters, digits, _ - and dots.')


def _check_variable(text: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise InvalidInput(f'"{text}" cannot name an environment variable; use ASCII letters, digits and _.')
    if text.startswith("BATCHDECK_"):
        raise InvalidInput(f'"{text}" is taken: names that start with BATCHDECK_ are set by the engine.')


def _check_filled(text: str) -> None:
    if not text.strip():
        raise InvalidInput("this is empty; give it a value.")


def _parse_flag(text: str) -> bool:
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if text.strip().lower() not in words:
        raise InvalidInput(f'"{text}" is neither true nor false; write one of the two.')
    return words[text.strip().lower()]


def parse_positive_duration(text: str) -> int:
    if not (length := parse_duration(text)):
        raise InvalidInput("this must be longer than 0; leave the key out for the default.")
    return length


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones() - {"localtime"}}


def parse_zone(text: str) -> str:
    if zone := _zones().get(text.strip().lower()):
        return zone
    advice = suggestion(text, _zones().values())
    raise InvalidInput(
        f'unknown time zone "{text}"{"; write one like Asia/Shanghai." if advice == "." else advice}'
    )


SCALAR = {"type": ["string", "number", "boolean"]}
_DURATION = {"type": ["string", "number"], "examples": ["30s", "5m", "1h30m"]}

Text = Annotated[str, *from_text(str, SCALAR)]
Filled = Annotated[str, *checked_text(_check_filled)]
Name = Annotated[str, *checked_text(check_name)]
Variable = Annotated[str, *checked_text(_check_variable)]
Flag = Annotated[bool, *from_text(_parse_flag, {"type": "boolean"})]
Dated = Annotated[str, *checked_text(check_expressions)]
Duration = Annotated[int, *from_text(parse_duration, _DURATION)]
PositiveDuration = Annotated[int, *from_text(parse_positive_duration, _DURATION)]
Zone = Annotated[str, *from_text(parse_zone, {"type": "string"})]
Priority = Annotated[int, *whole_number(0, 9)]
Texts = Annotated[list[Filled], one_or_more(Filled)]
Variables = Annotated[list[Variable], one_or_more(Variable)]
JobName = Annotated[Text, naming("job")]
ConnectionName = Annotated[Text, naming("connection")]


def validate(section: type[M], document: Document, known: Known) -> M | None:
    """Adds what is wrong to the document's problems."""
    if document.data is None:
        return None
    try:
        return section.model_validate(document.data, context=known)
    except ValidationError as failure:
        for error in failure.errors():
            mistake = error.get("ctx", {}).get("error")
            location = (*error["loc"], *getattr(mistake, "at", ()))
            document.problems.append(document.problem(location, _word(error)))
        return None


def _word(error: ErrorDetails) -> str:
    key = next((step for step in reversed(error["loc"]) if isinstance(step, str) and step != "[key]"), None)
    if isinstance(error["input"], _UnknownKey):
        advice = error["input"].advice
        return f'unknown key "{key}"{"; remove it, or see `batchdeck schema`." if advice == "." else advice}'
    if error["type"] == "missing":
        return f'"{key}" is missing; add it.'
    if error["type"] in ("model_type", "dict_type"):
        return f"{key or 'the file'} must hold keys with values, written as `key: value`."
    message = str(error.get("ctx", {}).get("error") or error["msg"])
    return f"{key}: {message}" if key else message
