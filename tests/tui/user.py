"""Someone at the dashboard, who presses keys and reads the screen."""

import asyncio
import time

from rich.cells import cell_len
from textual import events

from batchdeck.tui.kit.forms import FormDialog
from batchdeck.tui.kit.spans import text_of


def _is_on_its_way(sight):
    return not (sight.is_preparing or sight.is_hidden or sight.is_seen)


class User:
    def __init__(self, deck, pilot=None):
        self.deck, self.pilot = deck, pilot

    @property
    def screen(self):
        canvases = self.deck.screen.canvases
        lines = [text_of(line) for canvas in canvases for line in canvas.lines]
        return "\n".join([*lines, canvases[0].border_title or ""]).rstrip("\n")

    @property
    def cursor(self):
        """The line under the cursor."""
        lines = (line for canvas in self.deck.screen.canvases for line in canvas.lines)
        under_cursor = [line for line in lines if any("cursor" in span.tone for span in line)]
        assert under_cursor, f"there is no cursor:\n{self.screen}\n{self.deck.failures.bugs}"
        return text_of(under_cursor[0])

    @property
    def told(self):
        return "\n".join(notification.message for notification in self.deck._notifications)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, (
                f"it never came true:\n{self.screen}\n{self.deck.failures.bugs}"
            )
            await asyncio.sleep(0.002)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def settle(self):
        deck = self.deck
        await self.until(lambda: deck.monitor.incidents is not None and self.screen.strip())
        await self.until(lambda: not deck.background.busy)
        await self.until(lambda: not self._expects_more())
        await self.hit()  # messages are queued like keys

    def _expects_more(self):
        deck = self.deck
        if not deck.is_running:
            return False
        plan_is_coming = isinstance(deck.screen, FormDialog) and _is_on_its_way(deck.screen.sight)
        return plan_is_coming or deck._typed_ahead or deck.background.busy

    async def hit(self, *keys):
        """Without waiting for anything but the keys to be taken."""
        for key in keys:
            self.deck.post_message(events.Key(key, key if len(key) == 1 else None))
        taken = asyncio.Event()
        self.deck.call_later(taken.set)
        await self.until(lambda: taken.is_set() or not self.deck.is_running)

    async def press(self, *keys):
        for key in keys:
            await self.hit(key)
            await self.settle()

    async def click(self, text):
        for canvas in self.deck.screen.canvases:
            for y, line in enumerate(map(text_of, canvas.lines)):
                if text in line:
                    corner = canvas.content_region.offset
                    await self.pilot.click(
                        offset=(corner.x + cell_len(line[: line.index(text)]), corner.y + y)
                    )
                    return await self.settle()
        raise AssertionError(f"{text} is not on the screen:\n{self.screen}")

    async def filter(self, text):
        await self.hit("/", "ctrl+u", *text, "enter")
        await self.settle()

    async def refresh(self):
        await self.press("R")
