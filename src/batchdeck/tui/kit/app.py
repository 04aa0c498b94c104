"""An app made of layers: it routes keys to the one on top, repaints, and shows messages."""

from collections.abc import Callable, Sequence
from pathlib import Path

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.widget import AwaitMount

from batchdeck.model.text import printable
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.themes import DARK, LIGHT, Tones

_LONGEST_TOAST = 600
_NO_COLOUR = NoColor()  # Textual's own answer to NO_COLOR is shades of grey


class LayeredApp(App[None]):
    ENABLE_COMMAND_PALETTE = False  # ours offers only declared actions
    ALLOW_SELECT = False

    def __init__(
        self,
        driver_class: type[Driver] | None,
        stylesheets: Sequence[Path],
        colour_system: str,
        line_filters: Sequence[LineFilter],
    ) -> None:
        super().__init__(driver_class, css_path=[*stylesheets])
        self._colour_system = colour_system
        self._own_filters = line_filters
        self._opening: AwaitMount | None = None
        self.register_theme(DARK)
        self.register_theme(LIGHT)

    @property
    def theme_names(self) -> list[str]:
        others = (name for name, theme in self.available_themes.items() if not theme.ansi)
        return list(dict.fromkeys([DARK.name, LIGHT.name, *sorted(others)]))

    def set_theme(self, name: str | None) -> None:
        """Use the named theme, or the dark one if there is none of that name."""
        if name is None or name not in self.theme_names:
            name = DARK.name
        self.theme = name
        self.tones = Tones(self.get_css_variables(), None if self.no_color else self._colour_system)

    def get_line_filters(self) -> Sequence[LineFilter]:
        if self.no_color:
            return [_NO_COLOUR, *self._own_filters]
        return [*super().get_line_filters(), *self._own_filters]

    @property
    def top_layer(self) -> Layer:
        assert isinstance(self.screen, Layer)
        return self.screen

    def open(self, layer: Layer) -> None:
        """Show a page or a dialog over whatever is on top."""
        self._opening = self.push_screen(layer)

    async def on_event(self, event: events.Event) -> None:
        """Handle keys here, one by one, so that those typed ahead reach the layer they are meant for."""
        if isinstance(event, events.Key):
            for key in _keys_of(event):
                await self._press(key)
        elif isinstance(event, events.Paste):
            self.attempt(lambda: self.top_layer.paste(event.text))
        else:
            await super().on_event(event)

    async def _press(self, key: str) -> None:
        await self._finish_opening()
        if self._notifications:
            self.clear_notifications()
        self.attempt(lambda: self.top_layer.press(key))
        await self._finish_opening()

    async def _finish_opening(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            await opening

    def attempt(self, step: Callable[[], object]) -> None:
        """Run a step and show what came of it. Whatever goes wrong, the app goes on."""
        if not self.screen_stack or self._exit:
            return
        try:
            step()
            self.repaint()
        except Exception as error:
            self.report(error)

    def repaint(self) -> None:
        self.top_layer.repaint()

    def error_text(self, error: Exception) -> str:
        """Return the sentence that tells the user of an error."""
        return str(error)

    def report(self, error: Exception) -> None:
        self._toast(self.error_text(error), "error", seconds=12)

    def say(self, text: str, *, warning: bool = False) -> None:
        if warning:
            self._toast(text, "warning", seconds=10)
        else:
            self._toast(text, "information", seconds=5)

    def _toast(self, text: str, severity: SeverityLevel, seconds: float) -> None:
        if len(text) > _LONGEST_TOAST:
            text = f"{text[:_LONGEST_TOAST]}…"
        text = printable(text)
        if all(shown.message != text for shown in self._notifications):
            self.notify(text, severity=severity, timeout=seconds, markup=False)


def _keys_of(event: events.Key) -> list[str]:
    """Return the keys that were pressed, each as its character if it has one."""
    key = event.key.removeprefix("alt+")
    if event.is_printable and event.character:
        key = event.character
    if event.key.startswith("alt+"):
        return ["escape", key]  # tmux turns a quick Esc, j into Alt+j
    return [key]
