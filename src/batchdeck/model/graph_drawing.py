"""The characters of a graph's rows, and which of them lie on a path through one row."""

from collections.abc import Iterable
from typing import NamedTuple

from batchdeck.model.graph_layout import GraphLayout, Track
from batchdeck.model.graphs import reachable
from batchdeck.model.needs import Link
from batchdeck.model.words import Word

_UPRIGHT = {Link.SAME_CYCLE: "│", Link.CROSS_CYCLE: "╎", Link.TRIGGER: "║"}
_LEVEL = {Link.SAME_CYCLE: "─", Link.CROSS_CYCLE: "┄", Link.TRIGGER: "═"}
# By whether the track goes up and down from there: at the row's left end, within it, and at its right end.
_JOINTS = {(True, False): "╰┴╯", (False, True): "╭┬╮", (True, True): "├┼┤"}
_PLAIN_JOINTS = {"╰┴╯": "'", "╭┬╮": ".", "├┼┤": "+"}  # the line ends, begins, or goes on
PLAIN_STROKES = {
    **dict(zip("●○│╎║─┄═", "*o|:|-~=", strict=True)),
    **{joint: plain for joints, plain in _PLAIN_JOINTS.items() for joint in joints},
}


class Light(Word):
    """Where something lies, seen from the row under the cursor."""

    OFF = "off"
    UP = "up"
    DOWN = "down"
    HERE = "here"


class Stroke(NamedTuple):
    character: str
    light: Light = Light.OFF


class Drawing:
    """Draws any row on demand, so that the cost of a screen does not grow with the graph."""

    def __init__(self, layout: GraphLayout, through: int | None = None) -> None:
        self.layout = layout
        starts = [] if through is None else [through]
        self._through = through
        self._above = reachable(starts, layout.sources.__getitem__).union(starts)
        self._below = reachable(starts, layout.targets.__getitem__).union(starts)
        self._lit: dict[Track, tuple[Light, range]] = {}

    def light_of(self, row: int) -> Light:
        if row == self._through:
            return Light.HERE
        if row in self._above:
            return Light.UP
        if row in self._below:
            return Light.DOWN
        return Light.OFF

    def row(self, row: int) -> list[Stroke]:
        """Return the row's dot and lines. A track that only crosses them stays whole: `─│─`."""
        stop = self.layout.stops[row]
        strokes = self._uprights(stop.below, row)
        dot = 2 * stop.column
        beside = [track for track in stop.touching if track.column != stop.column]
        ends = [dot, *(2 * track.column for track in beside)]
        lights = {track: self._light_of_joint(track, row) for track in beside}
        crossing = {2 * track.column for track in stop.below}
        for track in sorted(beside, key=lambda track: lights[track] != Light.OFF):  # what is lit lies on top
            left, right = sorted((dot, 2 * track.column))
            for x in set(range(left + 1, right)) - crossing:
                strokes[x] = Stroke("─", lights[track])
        for track in beside:
            x = 2 * track.column
            inward = x + 1 if x < dot else x - 1
            light = lights[track]
            if light == Light.OFF:
                light = self._light_of_track(track, row)
            strokes[x] = Stroke(_joint(track, row, min(ends), max(ends)), light)
            if row in track.targets:
                strokes[inward] = strokes[inward]._replace(character=_LEVEL[track.link])
        is_hollow = len(beside) == len(stop.touching)
        strokes[dot] = Stroke("○" if is_hollow else "●", self.light_of(row))
        return strokes

    def below(self, row: int) -> list[Stroke]:
        """Return the tracks that pass whatever is listed beneath the row."""
        return self._uprights(self.layout.stops[row].below, row)

    def _uprights(self, tracks: Iterable[Track], row: int) -> list[Stroke]:
        strokes = [Stroke(" ")] * (2 * self.layout.columns - 1)
        for track in tracks:
            strokes[2 * track.column] = Stroke(_UPRIGHT[track.link], self._light_of_track(track, row))
        return strokes

    def _light_of_edge(self, source: int, target: int) -> Light:
        if target in self._above:
            return Light.UP
        if source in self._below:
            return Light.DOWN
        return Light.OFF

    def _light_of_joint(self, track: Track, row: int) -> Light:
        """Return the light of the way between a track and a row that it touches."""
        if len(track.sources) > 1 and row < track.targets[0]:
            return self._light_of_edge(row, track.targets[0])
        if len(track.targets) > 1 and row > track.sources[0]:
            return self._light_of_edge(track.sources[0], row)
        light, _ = self._lit_part(track)
        return light

    def _light_of_track(self, track: Track, row: int) -> Light:
        """Return the light of a track just below a row."""
        light, rows = self._lit_part(track)
        return light if row in rows else Light.OFF

    def _lit_part(self, track: Track) -> tuple[Light, range]:
        if track not in self._lit:
            edges = [(source, target) for source in track.sources for target in track.targets]
            lit = [edge for edge in edges if self._light_of_edge(*edge) != Light.OFF]
            self._lit[track] = Light.OFF, range(0)
            if lit:
                self._lit[track] = self._light_of_edge(*lit[0]), range(lit[0][0], lit[-1][1])
        return self._lit[track]


def _joint(track: Track, row: int, left_end: int, right_end: int) -> str:
    at_left, within, at_right = tuple(_JOINTS[track.sources[0] < row, row < track.targets[-1]])
    return {left_end: at_left, right_end: at_right}.get(2 * track.column, within)


def text_of(strokes: Iterable[Stroke], *, plain: bool = False) -> str:
    text = "".join(stroke.character for stroke in strokes)
    return text.translate(str.maketrans(PLAIN_STROKES)) if plain else text
