"""What the try of a node that reports parts is told of those that earlier tries have reported."""

from dataclasses import field

from batchdeck.model.records import record


@record
class Assignment:
    """A try runs the wanted parts and any that are new, and leaves out the done ones.

    Whatever it makes, it also checks. If no part is wanted, it still owes what follows the last one.
    """

    done: dict[str, str] = field(default_factory=dict)  # from a part's key to its selector
    wanted: dict[str, str] = field(default_factory=dict)  # likewise
    only_wanted: bool = False  # a person chose them, so new parts run only if they are checks
    skipped: list[str] = field(default_factory=list)  # the keys of the done ones that a person skipped
    starts: list[str] = field(default_factory=list)  # all that follows these now runs too, done or not
    former_followers: list[str] = field(default_factory=list)  # these are wanted only if they still follow

    @property
    def known(self) -> dict[str, str]:
        return self.done | self.wanted
