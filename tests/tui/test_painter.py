import os
import random
import shutil
import subprocess

import pytest
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual._compositor import ChopsUpdate
from textual.strip import Strip

from batchdeck.tui.kit.painter import Painter
from batchdeck.tui.kit.spans import Span, fit, text_of
from support.shell import wait_for

WIDTH, HEIGHT = 40, 12
CONSOLE = Console(color_system="truecolor")
STYLES = [
    Style.parse(text)
    for text in ("#ff0000 on #000011", "bold #00ff00 on #000011", "underline #0000ff on #222222")
]


def random_line(chance):
    words = (chance.choice(["load", " ", "  ✓ ", "订单", "x y", str(chance.random())]) for _ in range(9))
    return Strip([Segment(word, chance.choice(STYLES)) for word in words]).adjust_cell_length(
        WIDTH, STYLES[0]
    )


def paint(painter, lines):
    spans = [(y, 0, WIDTH) for y in range(HEIGHT)]
    return painter.paint(ChopsUpdate([{0: line} for line in lines], spans, [[WIDTH]] * HEIGHT), CONSOLE)


def as_tmux_shows(sent, folder):
    """Return each character with its style. That of a blank counts only where it can be seen."""
    folder.mkdir()
    (folder / "sent").write_text(f"{sent}\x1b[0m\x1b[{HEIGHT + 1};1Hthe end", encoding="utf-8")
    tmux = ["tmux", "-u", "-f", os.devnull, "-L", f"batchdeck-test-{os.getpid()}-{folder.name}"]
    size = ["-x", str(WIDTH), "-y", str(HEIGHT + 1)]
    subprocess.run([*tmux, "new-session", "-d", *size, "-c", folder, "cat", "sent", "-"], check=True)

    def capture():
        return subprocess.check_output([*tmux, "capture-pane", "-peN"], encoding="utf-8")

    try:
        wait_for(lambda: "the end" in capture())
        text = Text.from_ansi(capture().partition("the end")[0])
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
    styles = (text.get_style_at_offset(CONSOLE, offset) for offset in range(len(text)))
    return [
        (character, style.bgcolor, style.underline, character.strip() and (style.color, style.bold))
        for character, style in zip(text.plain, styles, strict=True)
        if character != "\n"
    ]


@pytest.mark.skipif(not shutil.which("tmux") and not os.environ.get("CI"), reason="needs tmux")
@pytest.mark.parametrize("seed", range(4))
def test_the_terminal_ends_up_as_if_the_last_frame_were_sent_whole(seed, tmp_path):
    chance, painter = random.Random(seed), Painter()
    lines = [random_line(chance) for _ in range(HEIGHT)]
    sent = ""
    for _ in range(60):
        for _ in range(chance.randrange(3)):
            del lines[chance.randrange(HEIGHT)]
            lines.insert(chance.randrange(HEIGHT), random_line(chance))
        sent += paint(painter, lines)
    whole = "".join(f"\x1b[{y + 1};1H{line.render(CONSOLE)}" for y, line in enumerate(lines))
    assert as_tmux_shows(sent, tmp_path / "painted") == as_tmux_shows(whole, tmp_path / "whole")


def test_scrolling_sends_only_the_new_line():
    painter = Painter()
    lines = [Strip([Segment(letter * WIDTH)]) for letter in "abcdefghijklz"]
    paint(painter, lines[:-1])
    sent = paint(painter, lines[1:])
    assert "z" * WIDTH in sent
    assert len(sent) < 2 * WIDTH


@pytest.mark.skipif(not shutil.which("tmux") and not os.environ.get("CI"), reason="needs tmux")
def test_an_emoji_of_disputed_width_leaves_nothing_behind(tmp_path):
    def frame(texts):
        lines = (text_of(fit([Span(text)], 20)) for text in texts)
        return [Strip([Segment(line, STYLES[0]), Segment("|".ljust(20), STYLES[1])]) for line in lines]

    emoji = ["\u26a0\ufe0f 失敗", "\U0001f469\u200d\U0001f4bb", "\U0001f44d\U0001f3fd", "\u231a\ufe0e"]
    painter, plain = Painter(), frame(["plain"] * HEIGHT)
    sent = paint(painter, frame(emoji * 3)) + paint(painter, plain)
    whole = paint(Painter(), plain)
    assert as_tmux_shows(sent, tmp_path / "painted") == as_tmux_shows(whole, tmp_path / "whole")
