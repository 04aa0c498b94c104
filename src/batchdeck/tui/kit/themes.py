"""The two themes of our own, and what each tone looks like in any theme."""

from collections.abc import Mapping

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

_COLOURS = ("primary", "secondary", "accent", "success", "warning", "error")
_LOG_COLOUR = "log:"


def _theme(name: str, *, dark: bool, shades: str, colours: str) -> Theme:
    named = dict(zip(_COLOURS, colours.split(), strict=True))
    foreground, background, surface, panel = shades.split()
    return Theme(
        name,
        named["primary"],
        named["secondary"],
        named["warning"],
        named["error"],
        named["success"],
        named["accent"],
        foreground,
        background,
        surface,
        panel,
        dark=dark,
        variables={f"text-{role}": colour for role, colour in named.items()},
    )


# The grounds are grey enough to stay grey on a terminal of 256 colours.
DARK = _theme(
    "batchdeck-dark",
    dark=True,
    shades="#d5dae6 #15171c #1d2026 #282c35",
    colours="#7aa7ff #56cfe1 #c79bff #7fd88f #f2c069 #ff7385",
)
LIGHT = _theme(
    "batchdeck-light",
    dark=False,
    shades="#1f2533 #fbfbfd #f1f3f8 #e2e6f0",
    colours="#2257cf #08768a #8139d1 #17783a #9a5b00 #c9213c",
)

# With NO_COLOR, weight and reversal have to say it all.
_COLOURLESS = {
    **dict.fromkeys(("bad", "key", "title", "up"), "bold"),
    **dict.fromkeys(("faint", "edge", "off"), "dim"),
    **dict.fromkeys(("cursor", "pill", "alarm", "danger", "found", "caret"), "reverse"),
    "down": "italic",
    "field": "underline",
}


def _with_few_colours(colour_system: str, *, light: bool) -> dict[str, str]:
    """Return the tones to replace, as rounding would turn soft shades into loud ones or into the ground."""
    if colour_system == "truecolor":
        return {}
    if colour_system == "256":
        cursor, wash = ("#d7d7ff", "#e4e4e4") if light else ("#3a3a3a", "#262626")
        return {"cursor": f"on {cursor}", "marked": f"on {wash}", "notice": "#000000 on #d7af5f"}
    return dict.fromkeys(("faint", "edge", "off"), "#555555") | {
        "cursor": "on #55ffff" if light else "on #0000aa",
        "bad": "#ff5555",
        "good": "#00aa00",
        "field": "underline",
    }


def _coloured(variables: Mapping[str, str]) -> dict[str, str]:
    text, ground = Color.parse(variables["foreground"]), Color.parse(variables["background"])
    primary, secondary, accent, good, warn, bad = (
        ground + Color.parse(variables[f"text-{role}"]) for role in _COLOURS
    )

    def wash(colour: Color, strength: float) -> str:
        return ground.blend(colour, strength, 1).hex6

    boost = 0.1 if ground.brightness > 0.5 else 0  # grey on white needs more to be read
    return {
        "quiet": wash(text, 0.68 + boost),
        "faint": wash(text, 0.46 + boost),
        "off": f"not bold {wash(text, 0.46 + boost)}",
        "edge": wash(text, 0.26 + boost),
        "good": good.hex6,
        "bad": bad.hex6,
        "warn": warn.hex6,
        "busy": primary.hex6,
        "up": accent.hex6,
        "down": secondary.hex6,
        "code": secondary.hex6,
        "key": f"bold {primary.hex6}",
        "title": f"bold {primary.hex6}",
        "cursor": f"on {wash(primary, 0.22)}",
        "marked": f"on {wash(accent, 0.14)}",
        "field": f"on {wash(text, 0.12)}",
        "notice": f"{warn.hex6} on {wash(warn, 0.14)}",
        "pill": f"bold {ground.hex6} on {primary.hex6}",
        "danger": f"bold {ground.hex6} on {bad.hex6}",
        "alarm": f"{ground.hex6} on {bad.hex6}",
        "found": f"{ground.hex6} on {warn.hex6}",
        "caret": f"{ground.hex6} on {text.hex6}",
    }


def tone_of(style: Style) -> str:
    """Return a tone for a colour that a log chose itself."""
    return _LOG_COLOUR + str(style).replace(" ", "+")


class Tones:
    """The style of each tone. With no colour system, the styles have no colours."""

    def __init__(self, variables: Mapping[str, str], colour_system: str | None) -> None:
        self._named = {"bold": "bold", "underline": "underline"}
        if colour_system:
            light = Color.parse(variables["background"]).brightness > 0.5
            self._named |= _coloured(variables)
            self._named |= _with_few_colours(colour_system, light=light)
        else:
            self._named |= _COLOURLESS
        self._styles: dict[str, Style] = {}

    def __getitem__(self, tone: str) -> Style:
        if tone not in self._styles:
            if len(self._styles) > 4096:  # a log can name millions of colours
                self._styles.clear()
            self._styles[tone] = Style.chain(Style(), *map(self._style_named, tone.split()))
        return self._styles[tone]

    def _style_named(self, name: str) -> Style:
        if name.startswith(_LOG_COLOUR):
            return Style.parse(name.removeprefix(_LOG_COLOUR).replace("+", " "))
        return Style.parse(self._named.get(name, "none"))
