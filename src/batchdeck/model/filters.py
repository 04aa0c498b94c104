"""The filter language: terms are ANDed, commas are ORed, `!` negates, quotes keep spaces."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from batchdeck.model.cron import Cycle
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.instances import BlockerKind, Kind, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.node_types import NodeType
from batchdeck.model.records import record
from batchdeck.model.times import (
    MINUTE,
    ONE_DAY,
    SECOND,
    at_wall_clock,
    earliest,
    latest,
    local,
    parse_date,
    parse_point,
    parse_time_of_day,
)

Vocabulary = Mapping[str, Sequence[str]]  # each key, with its values where those are fixed

WORD = ""  # the key of a bare word
RELATIVE_KEYS = ("downstream-of", "upstream-of")  # each value names a job
DATA_KEYS = ("reads", "writes", "connection", "uses")
JOB_KEYS: Vocabulary = {
    **dict.fromkeys(("job", "project", "workflow", "owner", "creator", "tag", "node", "group"), ()),
    **dict.fromkeys((*DATA_KEYS, *RELATIVE_KEYS), ()),
    "type": tuple(NodeType),
    "cycle": tuple(Cycle),
}
JOB_FILTER: Vocabulary = {**JOB_KEYS, "state": tuple(JobState), "status": tuple(JobState), "is": ("mine",)}
INSTANCE_FILTER: Vocabulary = {
    **JOB_KEYS,
    **dict.fromkeys(("id", "by", "version", "deploy", "backfill", "audit", "name", "biz", "time", "ran"), ()),
    **dict.fromkeys(("error", "signature"), ()),
    "status": tuple(Status),
    "waiting": tuple(BlockerKind),
    "kind": tuple(Kind),
    "is": ("problem", "stale", "slow", "retried", "alerted", "dry", "future", "mine"),
}

_ANY_MOMENT = 1_700_000_000_000
_KEY = r"\w[\w-]*"
_MINUTE_OF_DAY = r"[0-9]{1,2}:[0-9]{2}"
_TIME_OF_DAY = _MINUTE_OF_DAY + r"(?::[0-9]{2})?"
_ENDS_IN_A_MINUTE = re.compile(rf"(?:^|[T ]){_MINUTE_OF_DAY}(?:Z|[-+][0-9:]+)?$", re.IGNORECASE)
_QUOTED = r'"[^"]*"|(?<![^\s:,!])\'[^\']*\''  # an apostrophe inside a word is a letter


@record
class Term:
    key: str
    values: tuple[str, ...]
    negated: bool = False


def parse_filter(text: str, vocabulary: Vocabulary = INSTANCE_FILTER) -> tuple[Term, ...]:
    if '"' in re.sub(_QUOTED, "", text):
        raise InvalidInput("The filter has a quote that is not closed.")
    return tuple(_term(word, vocabulary) for word in re.findall(rf"(?:{_QUOTED}|\S)+", text))


def _term(word: str, vocabulary: Vocabulary) -> Term:
    negated = word.startswith("!")
    key, rest = WORD, word.removeprefix("!")
    keyed = re.match(f"({_KEY}):", rest)
    if keyed:
        key, rest = keyed[1].lower(), rest[keyed.end() :]
        if key not in vocabulary:
            raise InvalidInput(f'"{key}:" is not a filter key{suggestion(key, vocabulary)}')
        if rest.startswith("!"):
            negated, rest = not negated, rest[1:]
    values = [_unquoted(value) for value in re.findall(rf"(?:{_QUOTED}|[^,])+", rest)]
    if not values:
        raise InvalidInput(f'"{word}" needs a value.')
    return Term(key, tuple(_checked(key, value, vocabulary) for value in values), negated)


def _unquoted(value: str) -> str:
    return re.sub(_QUOTED, lambda match: match[0][1:-1], value)


def _checked(key: str, value: str, vocabulary: Vocabulary) -> str:
    """Return the value in its normal form, or raise what is wrong with it."""
    choices = vocabulary.get(key)
    if choices:
        if value.lower() not in choices:
            raise InvalidInput(f'"{key}:{value}" is unknown; choose from {", ".join(choices)}.')
        return value.lower()
    if key in ("id", "audit", "version", "deploy"):
        if not re.fullmatch(r"#?[0-9]{1,18}", value):
            raise InvalidInput(f'"{key}:{value}" needs a number.')
        return value.removeprefix("#")
    if not value.isprintable():
        raise InvalidInput("The filter has a character that cannot be printed.")
    return value


def shows_hidden(terms: Iterable[Term]) -> bool:
    """Say whether the filter asks for dry runs and instances that are not yet due."""
    for term in terms:
        if term.negated:
            continue
        if term.key in ("id", "audit", "backfill"):
            return True
        if term.key == "is" and ("dry" in term.values or "future" in term.values):
            return True
    return False


def asked_keys(terms: Iterable[Term]) -> set[str]:
    """Return the keys by which the filter asks for something, as opposed to ruling it out."""
    return {term.key for term in terms if not term.negated}


def span(key: str, value: str, zone: str, now: int) -> tuple[date | int | None, date | int | None]:
    """Return both ends of a `biz:`, `time:` or `ran:` value. An open end is None."""
    ends = value.split("..")
    if len(ends) > 2 or not any(ends):
        raise InvalidInput(f'"{key}:{value}" is not a period; write FROM, FROM..TO, FROM.. or ..TO.')
    if key != "biz" and len(ends) == 1:
        if value.startswith("-"):
            return parse_point(value, zone, now), now
        if value.startswith("+"):
            return now, parse_point(value, zone, now)
    first: date | int | None
    last: date | int | None
    if key == "ran":
        first, last = _span_of_running(ends[0], ends[-1], zone, now)
    else:
        first, last = _end_of_span(key, ends[0], zone, now), _end_of_span(key, ends[-1], zone, now)
    if isinstance(last, int) and _ENDS_IN_A_MINUTE.search(ends[-1]):
        last += MINUTE - 1  # lists show no seconds, so a time without them is the whole minute
    return first, last


def _span_of_running(start: str, end: str, zone: str, now: int) -> tuple[int | None, int | None]:
    """Return the moments of a `ran:` value, which may have bare times of day, as `22:00..02:00` has.

    Such a start is the last time that the clocks showed it, and such an end the first time after the start.
    """
    first = last = None
    if re.fullmatch(_TIME_OF_DAY, start):
        first = _last_time_of_day(start, now, zone)
    elif start:
        first = earliest(parse_point(start, zone, now), zone)
    if re.fullmatch(_TIME_OF_DAY, end):
        last = _last_time_of_day(end, now, zone) if first is None else _next_time_of_day(end, first, zone)
    elif end:
        last = latest(parse_point(end, zone, now), zone)
    return first, last


def _last_time_of_day(text: str, moment: int, zone: str) -> int:
    day = local(moment, zone).date()
    if _on_day(day, text, zone) > moment:
        day -= ONE_DAY
    return _on_day(day, text, zone)


def _next_time_of_day(text: str, moment: int, zone: str) -> int:
    day = local(moment, zone).date()
    if _on_day(day, text, zone) < moment:
        day += ONE_DAY
    return _on_day(day, text, zone)


def _on_day(day: date, text: str, zone: str) -> int:
    """Return the moment of HH:MM or HH:MM:SS on that date."""
    hours, minutes, *rest = text.split(":")
    seconds = int(rest[0]) if rest else 0
    if seconds > 59:
        raise InvalidInput(f'"{text}" is not a time of day; its seconds go from 00 to 59.')
    return at_wall_clock(day, parse_time_of_day(f"{hours}:{minutes}"), zone) + seconds * SECOND


def _end_of_span(key: str, text: str, zone: str, now: int) -> date | int | None:
    if not text:
        return None
    if key == "biz":
        return parse_date(text, local(now, zone).date())
    return parse_point(text, zone, now)


def quoted(value: str) -> str:
    if re.fullmatch(rf"(?!{_KEY}:)[^\s,\"'!]+", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def spell_filter(terms: Iterable[Term]) -> str:
    return " ".join(map(_spell_term, terms))


def _spell_term(term: Term) -> str:
    text = ",".join(map(quoted, term.values))
    if term.key != WORD:
        text = f"{term.key}:{text}"
    return f"!{text}" if term.negated else text


def matches(terms: Iterable[Term], fields: Mapping[str, object], zone: str, now: int) -> bool:
    """Say whether one row of a short list, which needs no SQL, passes the filter.

    A bare word looks in `fields[WORD]`; `time` is a moment; `is` and any other key may hold a collection.
    """
    for term in terms:
        field = fields.get(term.key)
        holds = any(_has_value(field, term.key, value, zone, now) for value in term.values)
        if holds == term.negated:
            return False
    return True


def _has_value(field: object, key: str, value: str, zone: str, now: int) -> bool:
    if key == WORD:
        return value.casefold() in str(field).casefold()
    if key == "time" and isinstance(field, int):
        first, last = span(key, value, zone, now)
        return _is_between(field, first, last, zone)
    if isinstance(field, (tuple, list, set)):
        return value in field
    return value == str(field)


def _is_between(moment: int, first: date | int | None, last: date | int | None, zone: str) -> bool:
    if first is not None and moment < earliest(first, zone):
        return False
    return last is None or moment <= latest(last, zone)


def check_filter(text: str) -> None:
    """Raise what using the filter would raise."""
    for term in parse_filter(text):
        if term.key in ("biz", "time", "ran"):
            for value in term.values:
                span(term.key, value, "UTC", _ANY_MOMENT)
