"""What the time between keys says about them."""

from time import monotonic

_SECONDS_OF_A_PAUSE = 1.0
_SECONDS_BEFORE_A_REPEAT = 0.7  # keyboards wait up to 0.66 before a held key first repeats


class Spell:
    """A spell of typing, which lasts until the person pauses."""

    def __init__(self) -> None:
        self._last_key_at: float | None = None

    @property
    def goes_on(self) -> bool:
        if self._last_key_at is None:
            return False
        return monotonic() - self._last_key_at < _SECONDS_OF_A_PAUSE

    def note_key(self) -> None:
        self._last_key_at = monotonic()

    def end(self) -> None:
        self._last_key_at = None


class Repeats:
    """Finds the keys that may come from being held down. A terminal does not say when one is let go."""

    def __init__(self) -> None:
        self._last_key = ""
        self._last_key_at = 0.0

    def is_new_press(self, key: str) -> bool:
        """Note a key, and say whether it is surely no repeat of the one before."""
        now = monotonic()
        is_new = key != self._last_key or now - self._last_key_at >= _SECONDS_BEFORE_A_REPEAT
        self._last_key, self._last_key_at = key, now
        return is_new
