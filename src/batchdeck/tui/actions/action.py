"""What an action is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Concatenate, Protocol

from batchdeck.model.people import Role
from batchdeck.tui.frame.page import Page, PageServices
from batchdeck.tui.services import DeployServices
from batchdeck.tui.subjects import Unseen
from batchdeck.tui.views.home import HomePage


class ActionServices(DeployServices, PageServices, Protocol):
    """What the actions need between them. Each hands it on to a dialog or a page that takes less."""

    home_page: HomePage

    @property
    def page(self) -> Page: ...

    @property
    def actions(self) -> Sequence["Action"]: ...

    @property
    def theme(self) -> str: ...

    @property
    def theme_names(self) -> list[str]: ...

    def set_theme(self, name: str) -> None: ...

    def export_screenshot(self) -> str: ...


Run = Callable[Concatenate[ActionServices, ...], object]
_GROUPS_THAT_MOVE = ("Move", "In the grid", "In the timeline")


@dataclass(frozen=True)
class Action:
    """Something that a person can do, by a key, a click or a menu.

    With no `run`, it is the method `do_NAME` of each pane that has one. With `run` alone it works anywhere.
    With `target_of` too, it applies only to rows that have a target, which `run` is given after the services.
    """

    name: str
    title: str
    keys: tuple[str, ...] = ()
    role: Role = Role.OWNER  # so a new action is closed at the gate until it says otherwise
    _: KW_ONLY
    run: Run | None = None
    target_of: Callable[[object], object] | None = None  # what it acts on, given a row's subject, if anything
    many: bool = False  # whether `run` takes a list: the marked rows, or else the one under the cursor
    objection: Callable[[Any], str | None] | None = None  # to one target, from the row alone
    unavailable: Callable[[ActionServices], str | None] | None = None  # why not now, whatever the row
    keyed_on: type | None = None  # its keys need every chosen row to be one; else it is in the menus
    widens: Callable[[Sequence[object]], bool] | None = None  # from nodes to instances; then no key
    rank: int | None = None  # its position in the footer; 0 is at the right, and always shown
    short: str = ""  # for the footer, if not its name
    listed: bool = True  # in the palette
    group: str = ""  # the catalog sets it

    @property
    def label(self) -> str:
        return self.short or self.name

    @property
    def needs_rows(self) -> bool:
        """Say whether its key, if typed ahead, must wait for the rows that are coming."""
        moves_or_marks = self.group in _GROUPS_THAT_MOVE or self.name.startswith("mark")
        return self.target_of is not None or moves_or_marks or self.name == "actions"

    def targets_among(self, subjects: Iterable[object]) -> list[object]:
        if self.target_of is None:
            return []
        return [target for target in map(self.target_of, subjects) if target is not None]

    def objection_to(self, targets: Iterable[object]) -> str | None:
        """Return the first objection, if there is one to every target that is known."""
        if self.objection is None:
            return None
        reasons = (self.objection(target) for target in targets if not isinstance(target, Unseen))
        first = next(reasons, None)
        if first and all(reasons):
            return first
        return None


def only(kind: type) -> Callable[[object], object]:
    """Return a `target_of` for an action on subjects of one type."""
    return lambda subject: subject if isinstance(subject, kind) else None
