"""What the palette offers for what was typed, and in which order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.operations.context import Context
from batchdeck.operations.queries.listing import row_named
from batchdeck.operations.queries.places import Place, PlaceKind, place_of
from batchdeck.tui.kit.fuzzy import Closeness, Matcher
from batchdeck.tui.kit.menus import Item

ONLY_COMMANDS = ">"
_RECENT_AT_FIRST = 5
_JOBS_FOR_A_REF = 5
_ID = re.compile(r"#?[0-9]{1,18}")
_NAME_AND_ID = re.compile(r"[^>].*\s(#[0-9]{1,18})")  # as titles and plans print an instance


class Found(NamedTuple):
    target: Item | Place  # a command, or somewhere to go
    positions: Sequence[int] = ()  # of the typed characters in its name
    problem: str | None = None  # why a REF leads nowhere


class _Rank(NamedTuple):
    """The lowest comes first."""

    closeness: Closeness
    is_dimmed: bool
    age: int  # 0 for the place that was gone to last
    is_place: bool
    starts_otherwise: bool
    badness: float = 0
    length: int = 0


@dataclass(frozen=True)
class Choices:
    commands: Sequence[Item]
    places: Sequence[Place] = ()
    recent: Sequence[str] = ()  # keys of places, the latest first

    def search(self, context: Context, typed: str) -> list[Found]:
        """Return what the text may mean, the likeliest first. A REF is looked up in the store."""
        typed = typed.strip()
        instances = [_instance(context, ref) for ref in self._refs(typed)]
        targets = [found.target for found in instances]
        return instances + [found for found in self.by_name(typed) if found.target not in targets]

    def by_name(self, typed: str) -> list[Found]:
        typed = typed.strip()
        if typed.startswith(ONLY_COMMANDS):
            return Choices(self.commands).by_name(typed.lstrip(f"{ONLY_COMMANDS} "))
        if not typed:
            by_key = {place.key: place for place in self.places}
            recent = [Found(by_key[key]) for key in self.recent if key in by_key]
            return recent[:_RECENT_AT_FIRST] + [Found(command) for command in self.commands]
        ranked = [*self._commands_for(typed), *self._places_for(typed)]
        return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]

    def _commands_for(self, typed: str) -> Iterator[tuple[_Rank, Found]]:
        """Yield those that match by words. By scattered letters, any slip would match some command."""
        matcher = Matcher(typed)
        for command in self.commands:
            match = matcher.match(command.label)
            if match and match.closeness != Closeness.SCATTERED:
                closeness = max(match.closeness, Closeness.WHOLE_WORDS)
                starts_otherwise = not command.label.lower().startswith(typed.lower().split()[0])
                rank = _Rank(closeness, bool(command.reason), len(self.recent), False, starts_otherwise)
                yield rank, Found(command, match.positions)

    def _places_for(self, typed: str) -> Iterator[tuple[_Rank, Found]]:
        matcher = Matcher(typed)
        ages = {key: age for age, key in enumerate(self.recent)}
        for place in self.places:
            match = matcher.match(place.name)
            if not match:
                continue
            closeness = match.closeness
            if closeness == Closeness.WHOLE_WORDS:  # `rerun` is the command, whatever jobs have that word
                closeness = Closeness.STARTS_OF_WORDS
            age = ages.get(place.key, len(self.recent))
            rank = _Rank(closeness, False, age, True, 0 not in match.positions, -match.score, len(place.name))
            yield rank, Found(place, match.positions)

    def _refs(self, typed: str) -> list[str]:
        """Return the REFs that the text may be short for: `ord@la` stands for `load_orders@last`."""
        if _ID.fullmatch(typed):
            is_a_name = any(place.name == typed for place in self.places)
            return [] if is_a_name else [typed]
        printed = _NAME_AND_ID.fullmatch(typed)
        if printed:
            return [printed[1]]
        job, is_ref, when = typed.partition("@")
        if not is_ref or not job or typed.startswith(ONLY_COMMANDS):
            return []
        if "last".startswith(when.lower()):
            when = "last"
        jobs = [place for place in self.places if place.kind == PlaceKind.JOB]
        likeliest = Choices((), jobs, self.recent).by_name(job)[:_JOBS_FOR_A_REF]
        return [f"{found.target.name}@{when}" for found in likeliest if isinstance(found.target, Place)]


def _instance(context: Context, ref: str) -> Found:
    """Return the instance, or else why there is none. That is listed too, so Enter opens no other job's."""
    try:
        return Found(place_of(row_named(context, ref)))
    except (NotFound, InvalidInput) as error:
        return Found(Place(PlaceKind.INSTANCE, ref), problem=str(error).removesuffix("."))
