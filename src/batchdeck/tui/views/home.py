"""The bottom page, which holds the eight views."""

from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from batchdeck.tui.frame.page import Page, PageServices, Tabs
from batchdeck.tui.kit.spans import Line, Span, clickable, gap, styled, width_of
from batchdeck.tui.services import PaneServices
from batchdeck.tui.views import instances

# Each view's tabs are the `TABS` of its module, which is imported when it is first shown.
VIEWS = ("Instances", "Triage", "Jobs", "Workflows", "Backfills", "Baselines", "Activity", "Timeline")
_MOST_PROBLEMS = 99  # that the bar counts


class _BarForm(NamedTuple):
    """One way to write the views in a line."""

    padding: str  # on each side of a view
    after_number: str
    workflows: str  # the one name that has a shorter word


_BAR_FORMS = (  # the widest first
    _BarForm(" ", " ", "Workflows"),
    _BarForm("", " ", "Workflows"),
    _BarForm("", "", "Workflows"),
    _BarForm("", "", "Flows"),
)


def pane_makers(view: str) -> dict[str, Any]:
    """Return the class of each tab's pane, or a `partial` of it, by the tab's name."""
    return dict(import_module(f"batchdeck.tui.views.{view.lower()}").TABS)


def _new_tabs(services: PaneServices, view: str) -> Tabs:
    return Tabs({name: partial(make_pane, services) for name, make_pane in pane_makers(view).items()})


class HomePage(Page):
    def __init__(self, services: PageServices) -> None:
        self.view = VIEWS[0]
        self._tabs_by_view = {self.view: _new_tabs(services, self.view)}
        self._came_from: str | None = None  # the view that led to the present list of instances
        self._navigation: Line = []
        self._navigation_shows: tuple[str, int, int] | None = None
        super().__init__(services, self._tabs_by_view[self.view])

    def show_view(self, view: str, tab: str | None = None) -> None:
        """Close whatever is open, and show a view as it was left."""
        while not self.is_on_top:
            self.app.pop_screen()
        if view not in self._tabs_by_view:
            self._tabs_by_view[view] = _new_tabs(self.services, view)
        self._came_from = None
        self.view, self.tabs = view, self._tabs_by_view[view]
        self.show_tab(tab or self.tabs.current)

    def show_instances(self, text: str) -> None:
        came_from = self.view
        self.show_view("Instances", "All")
        self._came_from = came_from
        assert isinstance(self.pane, instances.InstancesPane)
        self.pane.bar.set(text)

    def step_back(self) -> bool:
        """Also return to the view that led here, once Esc has cleared the filter that it set."""
        has_marks = bool(self.pane.selection().marked)
        has_stepped = super().step_back()
        if self._came_from and not has_marks:
            self.show_view(self._came_from)
        return has_stepped

    def navigation(self, width: int) -> Line:
        shown = self.view, len(self.services.incidents or ()), width
        if shown != self._navigation_shows:  # it is asked for at every key
            self._navigation_shows, self._navigation = shown, self._fitting_bar(width)
        return self._navigation

    def _fitting_bar(self, width: int) -> Line:
        # Only the width chooses the form, so that no name moves when the view changes.
        fitting = (form for form in _BAR_FORMS if width_of(self._bar(form, _MOST_PROBLEMS + 1)) <= width)
        return self._bar(next(fitting, _BAR_FORMS[-1]), len(self.services.incidents or ()))

    def _bar(self, form: _BarForm, problems: int) -> Line:
        line: Line = []
        for view in VIEWS:
            line += [gap(), *clickable(self._view_name(view, form, problems), partial(self.show_view, view))]
        return line

    def _view_name(self, view: str, form: _BarForm, problems: int) -> Line:
        number = f"{form.padding}{VIEWS.index(view) + 1}{form.after_number}"
        name = form.workflows if view == "Workflows" else view
        counted = _in_brackets(problems) if view == "Triage" else ""
        if view == self.view and form.padding:
            return styled(f"{number}{name}{counted}{form.padding}", "pill")
        tone = "title underline" if view == self.view else "quiet"
        return [Span(number, "key"), Span(name, tone), Span(counted, "bad bold"), Span(form.padding)]


def _in_brackets(problems: int) -> str:
    if problems > _MOST_PROBLEMS:
        return f"({_MOST_PROBLEMS}+)"
    return f"({problems})" if problems else ""
