"""A dialog for the moment between a key and what it opens."""

from collections.abc import Callable
from typing import Generic, TypeVar

from batchdeck.tui.kit.background import Background, Lane
from batchdeck.tui.kit.dialog import Dialog
from batchdeck.tui.kit.figures import hint
from batchdeck.tui.kit.spans import Line, styled

T = TypeVar("T")


class WaitDialog(Dialog, Generic[T]):
    """It keeps keys from the page while the work runs, then closes and hands the result on."""

    def __init__(
        self, heading: str, background: Background, work: Callable[[], T], done: Callable[[T], object]
    ) -> None:
        super().__init__(heading, "narrow")
        self._background = background
        self._lane = Lane(background)
        self._work, self._done = work, done

    def on_mount(self) -> None:
        self._lane.ask(self._work, self._finish, self._fail)

    def _finish(self, result: T) -> None:
        self.close()
        self._done(result)

    def _fail(self, error: Exception) -> None:
        self.close()
        self._background.report(error)
        self.refuse_key()

    def press(self, key: str) -> None:
        if key in ("escape", "ctrl+c"):
            self._lane.drop()
            self.close()

    def draw(self, width: int, height: int) -> list[Line]:
        return [styled("One moment…", "quiet"), [], hint("esc", "cancel")]
