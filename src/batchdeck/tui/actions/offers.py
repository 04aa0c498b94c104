"""Which actions apply here and now, and which of them a key stands for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from batchdeck.tui.actions.action import Action, ActionServices
from batchdeck.tui.frame.bars import FooterHint
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.figures import key_name
from batchdeck.tui.subjects import Selection

_SAMPLED = 100  # of many marked rows; the plan judges the rest


@dataclass(frozen=True)
class Offer:
    """An action that means something on the present page and selection."""

    action: Action
    perform: Callable[[], object]  # says the reason, if there is one
    keys: tuple[str, ...]
    forbidden: str | None
    objection: str | None
    widens: bool = False  # nodes are chosen, and it would change their whole instances

    @property
    def title(self) -> str:
        return f"{self.action.title} (whole instance)" if self.widens else self.action.title

    @property
    def reason(self) -> str | None:
        """Return why it cannot be done, if it cannot."""
        return self.forbidden or self.objection


def offers_among(services: ActionServices, actions: Iterable[Action]) -> list[Offer]:
    """Return an offer for each of the actions that means something here."""
    pane = services.page.pane
    selection = pane.selection()
    sample = list(islice(selection.chosen(), _SAMPLED))
    offers = []
    targets_by_aim: dict[object, list[object]] = {}  # many actions aim alike
    for action in actions:
        subjects = sample if action.many else [selection.looked_at]
        aim = action.target_of, action.many
        if aim not in targets_by_aim:
            targets_by_aim[aim] = action.targets_among(subjects)
        targets = targets_by_aim[aim]
        step = _step(services, pane, action, selection, targets)
        if step:
            offers.append(_offer(services, action, step, subjects, targets))
    return offers


def _step(
    services: ActionServices, pane: Pane[Any], action: Action, selection: Selection, targets: list[object]
) -> Callable[[], object] | None:
    """Return what doing the action comes to, or None if it has nothing to act on."""
    run = action.run
    if run is None:
        return getattr(pane, f"do_{action.name}", None)
    if action.target_of is None:
        return partial(run, services)
    if not targets:
        return None
    if action.many:  # `targets` is only a sample of them
        return lambda: run(services, action.targets_among(selection.chosen()))
    return partial(run, services, targets[0])


def _offer(
    services: ActionServices,
    action: Action,
    step: Callable[[], object],
    subjects: list[object],
    targets: list[object],
) -> Offer:
    forbidden = services.pulse.actor.lacks(action.role)
    objection = action.unavailable(services) if action.unavailable else action.objection_to(targets)
    if forbidden or objection:
        step = partial(services.say, f"{action.title}: {forbidden or objection}.", warning=True)
    keys = action.keys
    if action.keyed_on and not all(isinstance(subject, action.keyed_on) for subject in subjects):
        keys = ()
    widens = action.widens is not None and action.widens(subjects)
    if widens:
        keys = ()
    return Offer(action, step, keys, forbidden, objection, widens)


def by_key(offers: Iterable[Offer]) -> dict[str, Offer]:
    """Give each key to the first of its offers that meets no objection, or failing that to the first."""
    chosen: dict[str, Offer] = {}
    for offer in offers:
        for key in offer.keys:
            if key not in chosen or (chosen[key].objection and not offer.objection):
                chosen[key] = offer
    return chosen


def perform(services: ActionServices, name: str) -> None:
    """Do the action of this name, if it means something here."""
    named = [action for action in services.actions if action.name == name]
    for offer in offers_among(services, named):
        offer.perform()


def use_key(services: ActionServices, key: str) -> None:
    """Do the action that a key stands for here."""
    bound = [action for action in services.actions if key in action.keys]
    offers = offers_among(services, bound)
    offer = by_key(offers).get(key)
    wider = next((other for other in offers if other.widens and not other.reason), None)
    if wider and (offer is None or offer.reason):
        refusal = f"{offer.action.title}: {offer.reason}" if offer else f'"{key_name(key)}" is not for nodes'
        way = f'For the whole instance, press "a" and choose "{wider.action.title}".'
        services.say(f"{refusal}. {way}", warning=True)
        services.page.refuse_key()
    elif offer:
        offer.perform()
        if offer.reason:
            services.page.refuse_key()
    elif any(action.listed for action in bound):
        services.say(f'"{key_name(key)}" does nothing here; "a" lists what does.')
        services.page.refuse_key()


def footer_hints(services: ActionServices) -> list[FooterHint]:
    """Return a hint for each ranked action that applies. What only the role forbids stays, dimmed."""
    not_hinted = services.page.pane.not_hinted
    ranked = (
        action for action in services.actions if action.rank is not None and action.name not in not_hinted
    )
    return [
        FooterHint(offer.action.rank or 0, key, offer.action.label, bool(offer.forbidden))
        for key, offer in by_key(offers_among(services, ranked)).items()
        if key == offer.keys[0] and not offer.objection
    ]
