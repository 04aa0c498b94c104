"""Holds. `H` adds one where there is a new filter to offer, and elsewhere goes to their list."""

from batchdeck.model.filters import Term, parse_filter
from batchdeck.model.holds import suits_a_hold
from batchdeck.model.people import Role
from batchdeck.operations.queries.holds import HoldRow
from batchdeck.tui.actions.action import Action, ActionServices, only
from batchdeck.tui.dialogs import holds as dialogs
from batchdeck.tui.frame.filtered_pane import FilteredPane
from batchdeck.tui.views.holds import HoldsPane


def _offered_terms(services: ActionServices) -> list[Term]:
    """Return the filter of a list of jobs or instances, without what says how they stand at present."""
    pane = services.page.pane
    if not isinstance(pane, FilteredPane) or "workflow" not in pane.vocabulary:
        return []
    return [term for term in parse_filter(pane.bar.text, pane.vocabulary) if suits_a_hold(term)]


def _add(services: ActionServices) -> None:
    dialogs.open_add(services, _offered_terms(services))


def _add_or_list(services: ActionServices) -> None:
    offered = tuple(_offered_terms(services))
    is_new = bool(offered) and all(parse_filter(hold.filter) != offered for hold in services.pulse.holds)
    may_add = services.pulse.actor.has(Role.OPERATOR)
    if may_add and (is_new or isinstance(services.page.pane, HoldsPane)):
        _add(services)
    else:
        _list(services)


def _list(services: ActionServices) -> None:
    services.home_page.show_view("Activity", "Holds")


def _has_ended(row: HoldRow) -> str | None:
    return "it has ended" if row.hold.is_over(row.now) else None


ON_HOLDS = (
    Action("hold", "Hold what the filter matches; list holds", ("H",), Role.VIEWER, run=_add_or_list),
    Action("hold add", "Add a hold", (), Role.OPERATOR, run=_add),
    Action("hold list", "List the holds", (), Role.VIEWER, run=_list),
    Action(
        "hold lift",
        "Lift the hold",
        ("x",),
        Role.OPERATOR,
        run=dialogs.open_lift,
        target_of=only(HoldRow),
        many=True,
        objection=_has_ended,
        rank=1,
        short="lift",
    ),
    Action(
        "hold extend",
        "Extend the hold",
        ("e",),
        Role.OPERATOR,
        run=dialogs.open_extend,
        target_of=only(HoldRow),
        objection=_has_ended,
        rank=2,
        short="extend",
    ),
)
