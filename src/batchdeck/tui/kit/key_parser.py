"""Reading the terminal's bytes so that an Esc and the key behind it are never lost.

Most terminals send Alt+d as Esc and then d. Textual waits 100 ms after any Esc, and makes of what
follows a Mac's symbol, another key, or a `^`. Here the two are Esc and a key if they came apart. If they came
together nothing tells them from Alt, so they are passed on as that, and `LayeredApp` decides.
"""

import os
from collections.abc import Iterable

from textual._xterm_parser import XTermParser
from textual.events import Key
from textual.message import Message

ESC = "\x1b"
_STARTS_OF_SEQUENCES = ("\x1b[", "\x1bO")  # of arrows, function keys and the terminal's answers
_CONSOLE_SHIFT_TAB = "\x1b\t"


class KeyParser(XTermParser):
    """Feed it in one piece whatever arrived together."""

    def __init__(self) -> None:
        self._starts_a_piece = False
        self._left_to_textual = set(_STARTS_OF_SEQUENCES)
        if os.environ.get("TERM") == "linux":
            self._left_to_textual.add(_CONSOLE_SHIFT_TAB)
        super().__init__()

    def feed(self, data: str) -> Iterable[Message]:
        first, rest = data[:1], data[1:]
        self._starts_a_piece = True
        yield from super().feed(first)
        self._starts_a_piece = False
        if rest:
            yield from super().feed(rest)

    def feed_typed_ahead(self, data: str) -> Iterable[Message]:
        """Take what was typed before the terminal was in raw mode, when it made each Enter a line feed."""
        if data:  # to Textual, no data is the end of the input
            yield from self.feed(data.replace("\n", "\r"))

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[Key]:
        if sequence == ESC:  # it led an unknown sequence, which Textual now takes apart
            return [Key("alt+unknown", None)]
        if alt:
            return self._with_alt(sequence)
        is_esc_and_key = len(sequence) == 2 and sequence.startswith(ESC)
        if not is_esc_and_key or sequence in self._left_to_textual:
            return super()._sequence_to_key_events(sequence)
        if self._starts_a_piece:
            return [Key("escape", ESC), *super()._sequence_to_key_events(sequence[1])]
        return self._with_alt(sequence[1])

    def _with_alt(self, character: str) -> list[Key]:
        return [Key(f"alt+{key.key}", key.character) for key in super()._sequence_to_key_events(character)]
