"""What pages and dialogs have in common."""

from typing import TYPE_CHECKING

from textual.screen import Screen

from batchdeck.tui.kit.canvas import Canvas

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


class Layer(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, deck: "Dashboard") -> None:
        super().__init__()
        self.deck = deck
        self.canvases: list[Canvas] = []

    def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Pasted text is never taken as keys."""

    def repaint(self) -> None:
        for canvas in self.canvases:
            canvas.repaint()

    def close(self) -> None:
        if self.deck.screen is self and len(self.deck.screen_stack) > 1:
            self.deck.pop_screen()
