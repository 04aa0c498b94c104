"""The filter language: terms are ANDed, commas are ORed, `!` negates, quotes keep spaces."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from batchdeck.model.cron import Cycle
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.instances import BlockerKind, Kind, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.node_types import NodeType
from batchdeck.model.times import local, parse_date, parse_point

Vocabulary = Mapping[str, Sequence[str]]  # each key, with its values where those are fixed

WORD = ""  # the key of a bare word
JOB_KEYS: Vocabulary = {
    **dict.fromkeys(("job", "project", "workflow", "owner", "creator", "tag", "node", "group"), ()),
    "type": tuple(NodeType),
    "cycle": tuple(Cycle),
}
JOB_FILTER: Vocabulary = {**JOB_KEYS, "state": tuple(JobState), "status": tuple(JobState), "is": ("mine",)}
INSTANCE_FILTER: Vocabulary = {
    **JOB_KEYS,
    **dict.fromkeys(("id", "by", "version", "backfill", "name", "biz", "time"), ()),
    "status": tuple(Status),
    "waiting": tuple(BlockerKind),
    "kind": tuple(Kind),
    "is": ("problem", "stale", "slow", "alerted", "dry", "future", "mine"),
}

_QUOTED = r'"[^"]*"|(?<![^\s:,!])\'[^\']*\''  # an apostrophe inside a word is a letter


@dataclass(frozen=True)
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
    if keyed := re.match(r"(\w+):", rest):
        key, rest = keyed[1].lower(), rest[keyed.end() :]
        if key not in vocabulary:
            raise InvalidInput(f'"{key}:" is not a filter key{suggestion(key, vocabulary)}')
        if rest.startswith("!"):
            negated, rest = not negated, rest[1:]
    values = [
        re.sub(_QUOTED, lambda quoted: quoted[0][1:-1], value)
        for value in re.findall(rf"(?:{_QUOTED}|[^,])+", rest)
    ]
    if not values:
        raise InvalidInput(f'"{word}" needs a value.')
    return Term(key, tuple(_checked(key, value, vocabulary) for value in values), negated)


def _checked(key: str, value: str, vocabulary: Vocabulary) -> str:
    if choices := vocabulary.get(key):
        if value.lower() not in choices:
            raise InvalidInput(f'"{key}:{value}" is unknown; choose from {", ".join(choices)}.')
        return value.lower()
    if key in ("id", "version") and not re.fullmatch(r"#?[0-9]{1,18}", value):
        raise InvalidInput(f'"{key}:{value}" needs a number.')
    if not value.isprintable():
        raise InvalidInput("The filter has a character that cannot be printed.")
    return value.removeprefix("#") if key in ("id", "version") else value


def shows_hidden(terms: Iterable[Term]) -> bool:
    """Whether the filter asks for dry runs and instances that are not yet due."""
    return any(
        not term.negated
        and (term.key in ("id", "backfill") or (term.key == "is" and {"dry", "future"} & {*term.values}))
        for term in terms
    )


def span(key: str, value: str, zone: str, now: int) -> tuple[date | int | None, date | int | None]:
    """Both ends of a `biz:` or `time:` value. An open end is None."""
    ends = value.split("..")
    if len(ends) > 2 or not any(ends):
        raise InvalidInput(f'"{key}:{value}" is not a period; write FROM, FROM..TO, FROM.. or ..TO.')
    today = local(now, zone).date()
    if key == "time" and len(ends) == 1 and value[0] in "+-":
        other = parse_point(value, zone, now)
        return (other, now) if value[0] == "-" else (now, other)
    points = [
        None if not end else parse_date(end, today) if key == "biz" else parse_point(end, zone, now)
        for end in ends
    ]
    return points[0], points[-1]


def quoted(value: str) -> str:
    if re.fullmatch(r"(?!\w+:)[^\s,\"'!]+", value):
        return value
    return f"'{value}'" if '"' in value else f'"{value}"'


def spell_filter(terms: Iterable[Term]) -> str:
    return " ".join(
        ("!" if term.negated else "")
        + (f"{term.key}:" if term.key else "")
        + ",".join(map(quoted, term.values))
        for term in terms
    )


def matches(terms: Iterable[Term], fields: Mapping[str, object], zone: str, now: int) -> bool:
    """The same language over one row of a short list.

    A bare word looks in `fields[WORD]`; `time` is a moment; `is` and any other key may hold a collection.
    """

    def holds(key: str, value: str) -> bool:
        field = fields.get(key)
        if key == WORD:
            return value.casefold() in str(field).casefold()
        if key == "time" and isinstance(field, int):
            first, last = span(key, value, zone, now)
            day = local(field, zone).date()
            after = first is None or (first <= day if isinstance(first, date) else first <= field)
            return after and (last is None or (day <= last if isinstance(last, date) else field <= last))
        return value in field if isinstance(field, (tuple, list, set)) else value == str(field)

    return all(any(holds(term.key, value) for value in term.values) != term.negated for term in terms)


def check_filter(text: str) -> None:
    """Raises what using the filter would raise."""
    for term in parse_filter(text):
        for value in term.values if term.key in ("biz", "time") else ():
            span(term.key, value, "UTC", 1_700_000_000_000)
