"""Opening what the palette found, as a page over whatever the person was looking at."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from batchdeck.model.filters import quoted
from batchdeck.operations.queries.backfills import BackfillRow, show_backfill
from batchdeck.operations.queries.places import Place, PlaceKind
from batchdeck.tui.frame.filtered_pane import FilteredPane
from batchdeck.tui.frame.page import Page, PageServices, Tabs
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.pages.details import instance_tabs, job_tabs
from batchdeck.tui.pages.lineage import LineagePane
from batchdeck.tui.preferences import Preferences, SavedFilters
from batchdeck.tui.services import PaneServices
from batchdeck.tui.views.backfills import BackfillsPane
from batchdeck.tui.views.home import VIEWS, pane_makers

_MakeTable = Callable[[PaneServices], FilteredPane[Any]]


def saved_filters(preferences: Preferences) -> list[Place]:
    """Return the saved filters of the views' tables. Those of a page mean nothing without its subject."""
    return [
        Place(PlaceKind.FILTER, name, f"{table}: {text}", table)
        for table in _tables()
        for name, text in SavedFilters(preferences, table).by_name().items()
    ]


def _tables() -> dict[str, _MakeTable]:
    """Return how to make each table of the views, by the name under which its filters are saved."""
    tables: dict[str, _MakeTable] = {}
    for view in VIEWS:
        for make in pane_makers(view).values():
            pane_class = getattr(make, "func", make)
            if issubclass(pane_class, FilteredPane):
                tables.setdefault(pane_class.name, make)
    return tables


def go_to(services: PageServices, place: Place) -> None:
    name = place.name
    match place.kind:
        case PlaceKind.JOB:
            page = Page(services, Tabs(job_tabs(services, name)), name)
        case PlaceKind.INSTANCE:
            page = Page(services, Tabs(instance_tabs(services, int(place.address))), name)
        case PlaceKind.DATASET:
            lineage = partial(LineagePane, services, name, is_dataset=True)
            page = Page(services, Tabs({"Lineage": lineage}), name)
        case PlaceKind.WORKFLOW:
            tables = {"Jobs": _tables()["jobs"], "Instances": _tables()["instances"]}
            tables["By date"] = _tables()["workflows"]
            page = _FilteredPage(services, name, f"workflow:{quoted(name)}", tables)
        case PlaceKind.BACKFILL:
            page = Page(services, Tabs({"Backfill": partial(_OneBackfill, services, name)}), name)
        case PlaceKind.FILTER:
            table = place.address
            text = SavedFilters(services.preferences, table).by_name()[name]
            page = _FilteredPage(services, name, text, {table.capitalize(): _tables()[table]})
    services.open(page)


class _FilteredPage(Page):
    """Tables that open with a filter. It is what the page is about, so Esc does not clear it."""

    def __init__(
        self, services: PageServices, subject_name: str, text: str, tables: Mapping[str, _MakeTable]
    ) -> None:
        def filtered(make: _MakeTable) -> Pane[Any]:
            pane = make(services)
            pane.bar.set(text)
            return pane

        self._text = text
        tabs = Tabs({title: partial(filtered, make) for title, make in tables.items()})
        super().__init__(services, tabs, subject_name)

    def step_back(self) -> bool:
        pane = self.pane
        assert isinstance(pane, FilteredPane)
        if pane.selection().marked:
            pane.clear_marks()
        elif pane.bar.text != self._text:
            pane.bar.set(self._text)
        else:
            return False
        return True


class _OneBackfill(BackfillsPane):
    """It may be older than any that the view lists."""

    def __init__(self, services: PaneServices, backfill: str) -> None:
        super().__init__(services)
        self._backfill = backfill

    def items(self) -> Sequence[BackfillRow]:
        return [show_backfill(self.context, self._backfill)]
