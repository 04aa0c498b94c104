"""What pages and dialogs have in common."""

from collections.abc import Callable
from typing import Protocol, cast

from textual.app import ComposeResult
from textual.screen import Screen

from batchdeck.tui.kit.canvas import Canvas


class LayerApp(Protocol):
    """What a layer needs of the app that it is in."""

    def ignore_keys_behind(self) -> None: ...


class Layer(Screen[None]):
    """A screen of canvases that takes keys by name."""

    AUTO_FOCUS = ""

    def __init__(self) -> None:
        super().__init__()
        self.canvases: list[Canvas] = []

    def compose(self) -> ComposeResult:
        yield from self.canvases

    @property
    def is_on_top(self) -> bool:
        return self.app.screen is self

    @property
    def is_typing(self) -> bool:
        """Say whether a text field has the keys."""
        return False

    def is_ready_for(self, key: str) -> bool:
        """Say whether it can take this key now. If not, the key waits."""
        return True

    def displayed(self) -> Callable[[], None] | None:
        """Note that a frame went out. Return what to call once the person has it, if that matters."""
        return None

    def key_went_down(self) -> None:
        """Note that the key that comes next is a new press, and no repeat of a held one."""

    def refuse_key(self) -> None:
        """Note that a key did not open what it stands for, so that those typed for that go nowhere."""
        cast(LayerApp, self.app).ignore_keys_behind()

    def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Take pasted text, which is never taken as keys."""

    def repaint(self) -> None:
        for canvas in self.canvases:
            canvas.repaint()

    def close(self) -> None:
        if self.is_on_top and len(self.app.screen_stack) > 1:
            self.app.pop_screen()
