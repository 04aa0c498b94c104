"""Why a process is no longer its home's engine."""

from batchdeck.model.words import Word

# An engine that takes longer to end is waiting for the store. Its process then ends without it, which is
# as safe as a crash.
SECONDS_TO_END = 3


class Ending(Word):
    CLOSED = "closed"  # by the process itself
    STOPPED = "stopped"  # by `engine stop`
    YIELDED = "yielded"  # to a `serve`
    FENCED = "fenced"  # another engine has taken over
    IDLE = "idle"  # with `until_idle`
    TAKEN = "taken"  # it never began, as another engine was first
