"""Room for Python's calls.

CPython keeps its frames in blocks of 16 KB. It asks the system for a block when a call does not fit, and
gives it back when that call returns. Deep in a command's imports that happens thousands of times.
"""

from collections.abc import Callable

_WORDS = 1 << 15  # 256 KB


def call_with_room(function: Callable[[], None]) -> None:
    """Call it from a frame so large that CPython takes a block of twice that size, whose rest is free."""

    def large_frame() -> None:
        function()

    large_frame.__code__ = large_frame.__code__.replace(co_stacksize=_WORDS)
    large_frame()
