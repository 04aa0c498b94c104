"""What the engine and the thread that takes a look know of each other."""

from dataclasses import dataclass, field

from batchdeck.executors.looks.questions import Interruption


@dataclass
class PendingLook:
    """One look, from when it is asked for until it is answered."""

    is_queued: bool = False  # behind other looks, so its target has not been asked yet
    interruption: Interruption = field(default_factory=Interruption)
