"""Unified diffs of texts, and the part of many diffs that is short enough to read."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field, replace
from difflib import Match, SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

from batchdeck.model.credentials import without_credentials
from batchdeck.model.records import record
from batchdeck.model.text import count, first_few, non_empty
from batchdeck.model.words import Word

MOST_LINES = 200  # of all the files in an excerpt
_MOST_LINES_OF_ONE_OF_MANY = 60
_LONGEST_LINE = 500
_MOST_JOBS_NAMED = 6
_LINES_OF_CONTEXT = 3
_LINES_COMPARED_AT_ONCE = 300


class LineKind(Word):
    FILE = "file"
    POSITION = "position"
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"
    REMARK = "remark"  # on what is left out


class DiffLine(NamedTuple):
    kind: LineKind
    text: str  # with its sign


class _Matcher(SequenceMatcher[str]):
    """Looks only a little ahead, since difflib takes minutes for a long file with many changes."""

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        end = ahi or 0
        for start in range(alo, end, _LINES_COMPARED_AT_ONCE):
            match = super().find_longest_match(start, min(start + _LINES_COMPARED_AT_ONCE, end), blo, bhi)
            if match.size:
                return match
        return Match(alo, blo, 0)


@record
class FileDiff:
    """One file before and after. Its lines are worked out only if someone asks for them."""

    job: str | None  # None for the settings
    path: str
    before: str | None  # None if it is new
    after: str | None  # None if it is gone
    old_path: str | None = None  # if it has moved
    without_secrets: Callable[[str], str] = field(default=str, compare=False)  # the home's own
    shared_by: tuple[str, ...] = ()  # the jobs that have this change, if the path does not tell

    @property
    def jobs(self) -> list[str]:
        return list(self.shared_by) or non_empty(self.job)

    @property
    def title(self) -> str:
        if self.shared_by:
            return f"{self._heading} for {first_few(self.shared_by, _MOST_JOBS_NAMED)}"
        return self._heading

    @property
    def _heading(self) -> str:
        if self.before is None:
            return f"{self.path} (new)"
        if self.after is None:
            return f"{self.path} (gone)"
        if self.old_path:
            return f"{self.path} (was {self.old_path})"
        return self.path

    @cached_property
    def lines(self) -> list[DiffLine]:
        """They are masked after comparing, so that a changed password still shows as a change."""
        return [self._masked(line) for line in _unified(_lines_of(self.before), _lines_of(self.after))]

    def _masked(self, line: DiffLine) -> DiffLine:
        sign, text = line.text[:1], line.text[1:]
        return DiffLine(line.kind, sign + without_credentials(self.without_secrets(text)))


def each_once(diffs: Sequence[FileDiff]) -> list[FileDiff]:
    """Join the diffs that several jobs have alike, as of a script, a calendar or a default."""
    alike: dict[tuple[str | None, ...], list[FileDiff]] = {}
    for diff in diffs:
        alike.setdefault((diff.path, diff.old_path, diff.before, diff.after), []).append(diff)
    times_shown = Counter(group[0].path for group in alike.values())
    return [_joined(group, is_only=times_shown[group[0].path] == 1) for group in alike.values()]


def _joined(alike: Sequence[FileDiff], *, is_only: bool) -> FileDiff:
    """Name the jobs, unless there is one, and no other diff has its path."""
    if len(alike) == 1 and is_only:
        return alike[0]
    return replace(alike[0], shared_by=tuple(job for diff in alike for job in diff.jobs))


def _lines_of(text: str | None) -> list[str]:
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def _unified(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffLine]:
    for group in _Matcher(None, old, new).get_grouped_opcodes(_LINES_OF_CONTEXT):
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        yield DiffLine(
            LineKind.POSITION, f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@"
        )
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (DiffLine(LineKind.SAME, f" {line}") for line in old[old_start:old_end])
            else:
                yield from (DiffLine(LineKind.REMOVED, f"-{line}") for line in old[old_start:old_end])
                yield from (DiffLine(LineKind.ADDED, f"+{line}") for line in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    if start == end:
        return f"{start},0"
    return f"{start + 1},{end - start}"


@record
class ShownDiff:
    """The first lines of one file's diff."""

    diff: FileDiff
    lines: Sequence[DiffLine]

    @property
    def is_cut(self) -> bool:
        return self.lines != self.diff.lines

    def to_json(self) -> dict[str, Any]:
        return {
            "job": self.diff.job,
            "jobs": self.diff.jobs,
            "path": self.diff.path,
            "diff": "".join(f"{line.text}\n" for line in self.lines),
            "cut": self.is_cut,
        }


@record
class Excerpt:
    """What is shown of some diffs."""

    files: Sequence[ShownDiff] = ()
    files_left_out: int = 0

    @classmethod
    def of(cls, diffs: Sequence[FileDiff], most: int | None = MOST_LINES) -> "Excerpt":
        """Return about so many lines, or all for None. It may be slow, so it belongs in a thread."""
        if most is None:
            return cls([ShownDiff(diff, diff.lines) for diff in diffs])
        most_of_one = max(most // max(len(diffs), 1), _MOST_LINES_OF_ONE_OF_MANY)
        files = []
        for diff in diffs:
            if most <= 0:
                break
            lines = [DiffLine(line.kind, _clipped(line.text)) for line in diff.lines[:most_of_one]]
            files.append(ShownDiff(diff, lines))
            most -= len(lines) + 1
        return cls(files, len(diffs) - len(files))

    @property
    def is_cut(self) -> bool:
        return bool(self.files_left_out) or any(file.is_cut for file in self.files)

    def lines(self) -> Iterator[DiffLine]:
        """Yield each file's title and lines, with a remark wherever some are left out."""
        for file in self.files:
            yield DiffLine(LineKind.FILE, file.diff.title)
            yield from file.lines
            left_out = len(file.diff.lines) - len(file.lines)
            if left_out:
                yield DiffLine(LineKind.REMARK, f"and {count(left_out, 'more line')}")
        if self.files_left_out:
            yield DiffLine(LineKind.REMARK, f"and {count(self.files_left_out, 'more file')}")

    def to_json(self) -> dict[str, Any]:
        return {"diffs": [file.to_json() for file in self.files], "diffs_left_out": self.files_left_out}


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST_LINE:
        return text
    return f"{text[:_LONGEST_LINE]}..."
