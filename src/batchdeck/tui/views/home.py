"""The bottom page, which holds the seven views."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from batchdeck.tui.drawing.spans import Line, Span, clickable, first_that_fits, gap
from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.views import activity, backfills, baselines, instances, jobs, triage, workflows

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

VIEWS: dict[str, dict[str, Callable[["Dashboard"], Pane[Any]]]] = {
    "Instances": {
        name: partial(instances.InstancesPane, scope=scope) for name, scope in instances.SCOPES.items()
    },
    "Triage": {"Root causes": triage.TriagePane},
    "Jobs": {"Jobs": jobs.JobsPane, "Week": jobs.WeekPane},
    "Workflows": {"Workflows": workflows.WorkflowsPane},
    "Backfills": {
        "Backfills": backfills.BackfillsPane,
        "Planned": backfills.PlannedPane,
        "Tasks": backfills.TasksPane,
    },
    "Baselines": {"Baselines": baselines.BaselinesPane},
    "Activity": {
        "Audit": activity.AuditPane,
        "Alerts": activity.AlertsPane,
        "Rules": activity.RulesPane,
        "Exports": activity.ExportsPane,
    },
}


class HomePage(Page):
    def __init__(self, deck: "Dashboard") -> None:
        self._views = {
            view: Tabs({name: partial(make, deck) for name, make in tabs.items()})
            for view, tabs in VIEWS.items()
        }
        self.view = next(iter(VIEWS))
        super().__init__(deck, self._views[self.view])

    def show_view(self, view: str, tab: str | None = None) -> None:
        while self.deck.screen is not self:
            self.deck.pop_screen()
        self.view, self.tabs = view, self._views[view]
        self.show_tab(tab or self.tabs.current)

    def show_instances(self, text: str) -> None:
        self.show_view("Instances", "All")
        assert isinstance(self.pane, instances.InstancesPane)
        self.pane.bar.set(text)

    def navigation(self, width: int) -> Line:
        problems = len(self.deck.monitor.incidents or ())

        def names(padding: str) -> Line:
            line = [gap()]
            for number, view in enumerate(VIEWS, 1):
                here = ("pill" if padding else "title underline") * (view == self.view)
                count = f"({problems if problems < 100 else '99+'})" * (view == "Triage" and problems > 0)
                words = [
                    Span(f"{padding}{number} ", here or "key"),
                    Span(view, here or "quiet"),
                    Span(count, here if padding and here else "bad bold"),
                    Span(padding, here),
                ]
                line += [*clickable(words, partial(self.show_view, view)), gap()]
            return line[:-1]

        return first_that_fits(width, names(" "), names(""), names("")[1:])
