"""Whether the person has seen what a button would do."""

import asyncio
from collections.abc import Callable
from enum import Enum, auto
from functools import partial


class _Stage(Enum):
    PREPARING = auto()
    READY = auto()  # it is known, but not drawn
    HIDDEN = auto()  # the window has no room for it
    DRAWN = auto()
    SENT = auto()  # to the terminal
    SEEN = auto()


class Sight:
    """Follows a plan on its way to the person's eyes. A new plan starts that way again."""

    def __init__(self) -> None:
        self._stage = _Stage.READY
        self._plan_number = 0
        self._seconds_to_notice = 0.0
        self._seen_at_last_press: int | None = None  # the number of that plan

    @property
    def is_seen(self) -> bool:
        return self._stage == _Stage.SEEN

    @property
    def is_preparing(self) -> bool:
        return self._stage == _Stage.PREPARING

    @property
    def is_hidden(self) -> bool:
        return self._stage == _Stage.HIDDEN

    @property
    def was_seen_when_key_went_down(self) -> bool:
        return self._seen_at_last_press == self._plan_number

    def key_went_down(self) -> None:
        self._seen_at_last_press = self._plan_number if self.is_seen else None

    @property
    def needs_frame(self) -> bool:
        return self._stage == _Stage.DRAWN

    def withdraw(self) -> None:
        """Note that what is on screen no longer counts."""
        self._stage = _Stage.PREPARING
        self._plan_number += 1

    def offer(self, seconds_to_notice: float = 0) -> None:
        """Note that there is something new to see. What comes unasked needs some time to be noticed."""
        self.withdraw()
        self._stage = _Stage.READY
        self._seconds_to_notice = seconds_to_notice

    def hide(self) -> None:
        """Note that the plan does not fit on screen. It starts its way again once it is drawn."""
        if not self.is_preparing:
            self.withdraw()
            self._stage = _Stage.HIDDEN

    def drawn(self) -> None:
        if self._stage in (_Stage.READY, _Stage.HIDDEN):
            self._stage = _Stage.DRAWN

    def sent(self) -> Callable[[], None] | None:
        """Note that a frame went out. If the plan is new in it, return what to call when it has arrived."""
        if not self.needs_frame:
            return None
        self._stage = _Stage.SENT
        see = partial(self._see, self._plan_number)
        if self._seconds_to_notice:
            return partial(_call_after, self._seconds_to_notice, see)
        return see

    def _see(self, plan_number: int) -> None:
        if plan_number == self._plan_number:
            self._stage = _Stage.SEEN


def _call_after(seconds: float, step: Callable[[], None]) -> None:
    asyncio.get_running_loop().call_later(seconds, step)
