"""Matching a pattern against blocks of a log, in a process of its own.

Some patterns take years on one line, and `re` can be neither interrupted nor run beside other threads.
So the kernel ends this process when one block takes too long, and whoever asked is unharmed.
"""

import pickle
import re
import signal
import subprocess
import sys
import warnings
from contextlib import suppress

from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.records import record
from batchdeck.model.text import printable

SECONDS_FOR_A_BLOCK = 2.0  # of the processor's time, so a busy machine changes nothing
_LONGEST_PATTERN = 2000
_LONGEST_EXCERPT = 1000
_BEFORE_THE_MATCH = 200  # characters of an excerpt

# The line's index in its block, its offset there, its text, and where in that the match starts and ends.
Hit = tuple[int, int, str, int, int]


@record
class Pattern:
    text: str
    ignore_case: bool = False
    fixed: bool = False  # it is plain text, not a regular expression

    def compiled(self) -> re.Pattern[str]:
        """Return the regular expression, or raise what is wrong with it."""
        if not self.text:
            raise InvalidInput("The pattern is empty; give some text to look for.")
        if len(self.text) > _LONGEST_PATTERN:
            raise InvalidInput(f"The pattern is longer than {_LONGEST_PATTERN:,} characters; shorten it.")
        flags = re.IGNORECASE if self.ignore_case else re.NOFLAG
        if self.fixed:
            return re.compile(re.escape(self.text), flags)
        if re.search(r"\[:[a-z]+:\]", self.text):  # `re` would take it for a set of those letters
            raise InvalidInput(r"The pattern has a class such as [:digit:]; write \d, \s, \w or [a-z].")
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                return re.compile(self.text, flags)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            raise InvalidInput(
                f"The pattern is not a regular expression: {error}. Search for it as plain text, with -F."
            ) from None


class Matcher:
    """The asking side. Its process ends with `close`, or when the asker has gone."""

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern.compiled()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # out of the reach of Ctrl-C and Ctrl-Z
        )

    def hits_in(self, block: bytes) -> list[Hit]:
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump((self._pattern, block, SECONDS_FOR_A_BLOCK), process.stdin)
            process.stdin.flush()
            hits: list[Hit] = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise self._why_it_ended() from None
        return hits

    def _why_it_ended(self) -> Exception:
        status = self._process.wait()
        if status == -signal.SIGPROF:
            return InvalidInput(
                "The search was given up, as the pattern takes too long on one line. "
                "Avoid a repeat of a repeat, such as (a+)+, and a leading .*, or search for plain text."
            )
        return BatchdeckError(f"The search failed: its process ended with status {status}.")

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):  # it had ended with a block half sent
            self._process.communicate()


def _hits_in(block: bytes, pattern: re.Pattern[str]) -> list[Hit]:
    if not any(map(pattern.search, _as_shown(block))):  # most blocks end here, which is far quicker
        return []
    hits = []
    offset = 0
    for index, line in enumerate(block.removesuffix(b"\n").split(b"\n")):
        match = _last_match_in(line, pattern)
        if match:
            hits.append((index, offset, *_excerpt(match)))
        offset += len(line) + 1
    return hits


def _as_shown(data: bytes) -> list[str]:
    """Return the lines without escape sequences. Each state of a progress bar counts as one."""
    return printable(data.decode(errors="replace")).removesuffix("\n").split("\n")


def _last_match_in(line: bytes, pattern: re.Pattern[str]) -> re.Match[str] | None:
    states = _as_shown(line)
    return next(filter(None, map(pattern.search, reversed(states))), None)


def _excerpt(match: re.Match[str]) -> tuple[str, int, int]:
    """Return the line, or of a long one the part around the match, with the match's ends in it."""
    text = match.string
    start, end = match.span()
    if len(text) > _LONGEST_EXCERPT and start > _BEFORE_THE_MATCH:
        dropped = start - _BEFORE_THE_MATCH
        text = "…" + text[dropped + 1 :]
        start, end = start - dropped, end - dropped
    if len(text) > _LONGEST_EXCERPT:
        text = text[:_LONGEST_EXCERPT] + "…"
    return text, start, min(end, len(text))


def _answer_until_the_end() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    while True:
        try:
            pattern, block, seconds = pickle.load(sys.stdin.buffer)
        except EOFError:  # the asker has gone
            return
        signal.setitimer(signal.ITIMER_PROF, seconds)
        hits = _hits_in(block, pattern)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(hits, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _answer_until_the_end()
