"""What the terminal's bytes become."""

import pytest
from textual import events

from batchdeck.tui.kit.key_parser import KeyParser


def parsed(*pieces):
    parser = KeyParser()
    return [message for piece in (*pieces, "") for message in parser.feed(piece)]


@pytest.mark.parametrize(
    ("pieces", "keys"),
    [
        (["\x1b2ry"], "alt+2 r y"),
        (["\x1b", "2ry"], "escape 2 r y"),
        (["\x1b", "d"], "escape d"),
        (["\x1bd", "\x1bd"], "alt+d alt+d"),
        (["\x1bb\x1bd\x1by"], "alt+b alt+d alt+y"),
        (["\x1b/\x1b\r\x1b\x7f\x1bD"], "alt+slash alt+enter alt+backspace alt+D"),
        (["\x1b\x1bj"], "escape alt+j"),
        (["\x1b[ry"], "alt+left_square_bracket r y"),
        (["\x1bO\x1b[A"], "alt+unknown O up"),
        (["\x1b", "[A", "\x1bO", "B"], "up down"),
        (["\x1b[27u\x1b[100;3u"], "escape alt+d"),
    ],
)
def test_no_esc_and_no_key_behind_it_is_lost(pieces, keys):
    assert [message.key for message in parsed(*pieces)] == keys.split()


def test_an_answer_of_the_terminal_and_a_paste_stay_whole():
    key, answer, paste = parsed("\x1bj\x1b[3;4R\x1b[200~ry\x1b[201~")
    assert (key.key, type(answer), paste.text) == ("alt+j", events.CursorPosition, "ry")
