"""What an action is, and whether it applies here and now."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from batchdeck.model.people import Role
from batchdeck.tui.subjects import Selection, Unseen

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard
    from batchdeck.tui.frame.pane import Pane

_SAMPLED = 100  # of many marked rows; the plan judges the rest
_KEY_NAMES = {
    " ": "Space",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
}


@dataclass(frozen=True)
class Action:
    name: str
    title: str
    keys: tuple[str, ...] = ()
    role: Role = Role.OWNER  # so a new action is closed at the gate until it says otherwise
    _: KW_ONLY
    run: Callable[..., object] | None = None  # without it, `do_NAME` of the pane or the page
    target_of: Callable[[object], object] | None = None  # what it acts on, given a row's subject, if anything
    many: bool = False  # whether `run` takes a list: the marked rows, or else the one under the cursor
    objection: Callable[[Any], str | None] | None = None  # to one target, from the row alone
    unavailable: "Callable[[Dashboard], str | None] | None" = None
    keyed_on: type | None = None  # its keys need every chosen row to be one; else it is in the menus
    rank: int | None = None  # its place in the footer; 0 is at the right, and always shown
    short: str = ""  # for the footer, if not its name
    listed: bool = True  # in the palette
    group: str = ""  # the catalog sets it

    @property
    def label(self) -> str:
        return self.short or self.name

    @property
    def needs_rows(self) -> bool:
        moves_or_marks = self.group == "Move" or self.name.startswith("mark")
        return self.target_of is not None or moves_or_marks or self.name == "actions"


@dataclass(frozen=True)
class Offer:
    action: Action
    perform: Callable[[], object]  # says the reason, if there is one
    keys: tuple[str, ...]
    forbidden: str | None
    objection: str | None

    @property
    def reason(self) -> str | None:
        return self.forbidden or self.objection


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key, key if len(key) == 1 else key.title())


def offers(deck: "Dashboard", pane: "Pane[Any]", wanted: Iterable[Action]) -> list[Offer]:
    """Those of the actions that mean something here."""
    selection = pane.selection()
    sample = list(islice(selection.chosen(), _SAMPLED))
    return [offer for action in wanted if (offer := _offer(deck, pane, action, selection, sample))]


def _offer(
    deck: "Dashboard", pane: "Pane[Any]", action: Action, selection: Selection, sample: list[object]
) -> Offer | None:
    subjects = sample if action.many else [selection.current]
    targets = _aimed(action, subjects)
    perform: Callable[[], object] | None
    if action.run is None:
        perform = getattr(pane, f"do_{action.name}", None) or getattr(deck.page, f"do_{action.name}", None)
    elif action.target_of is None:
        perform = partial(action.run, deck)
    elif action.many:
        perform = partial(_run_on_all, deck, action, selection) if targets else None
    else:
        perform = partial(action.run, deck, targets[0]) if targets else None
    if perform is None:
        return None
    forbidden = deck.pulse.actor.lacks(action.role)
    objection = action.unavailable(deck) if action.unavailable else _objection(action, targets)
    if reason := forbidden or objection:
        perform = partial(deck.say, f"{action.title}: {reason}.", warning=True)
    keyed = not action.keyed_on or all(isinstance(one, action.keyed_on) for one in subjects)
    return Offer(action, perform, action.keys if keyed else (), forbidden, objection)


def _aimed(action: Action, subjects: Iterable[object]) -> list[object]:
    return (
        [target for one in subjects if (target := action.target_of(one)) is not None]
        if action.target_of
        else []
    )


def _run_on_all(deck: "Dashboard", action: Action, selection: Selection) -> None:
    assert action.run
    action.run(deck, _aimed(action, selection.chosen()))


def _objection(action: Action, targets: list[object]) -> str | None:
    if not action.objection:
        return None
    known = [target for target in targets if not isinstance(target, Unseen)]
    reasons = [action.objection(target) for target in known]
    return reasons[0] if reasons and all(reasons) else None


def by_key(available: Iterable[Offer]) -> dict[str, Offer]:
    """Of the actions that share a key, the first that applies; failing that, the first."""
    chosen: dict[str, Offer] = {}
    for offer in available:
        for key in offer.keys:
            if key not in chosen or (chosen[key].objection and not offer.objection):
                chosen[key] = offer
    return chosen


def only(kind: type) -> Callable[[object], object]:
    return lambda subject: subject if isinstance(subject, kind) else None
