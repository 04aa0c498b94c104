"""A pane with a filter bar at its top."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, TypeVar

from batchdeck.model.filters import Vocabulary, quoted
from batchdeck.tui.frame.pane import LOADING, Aside, Pane
from batchdeck.tui.kit.figures import hint
from batchdeck.tui.kit.filter_bar import FilterBar
from batchdeck.tui.kit.history import History
from batchdeck.tui.kit.spans import Line, clip, joined, styled, wrapped
from batchdeck.tui.preferences import SavedFilters
from batchdeck.tui.services import PaneServices

T = TypeVar("T")

PAUSE_IN_TYPING = 0.03


class FilteredPane(Pane[T]):
    name: ClassVar[str]  # under which its choices are kept
    vocabulary: ClassVar[Vocabulary] = {}
    placeholder = "filter"
    empty = "There is nothing here."
    has_aside = True

    def __init__(self, services: PaneServices) -> None:
        super().__init__(services)
        preferences, key = services.preferences, f"history:{self.name}"
        history = History(lambda: preferences.get(key, []), lambda texts: preferences.set(key, texts))
        self.bar = FilterBar(self.vocabulary, self.values_of, quoted, self.filter_changed, history)
        self.saved_filters = SavedFilters(services.preferences, self.name)

    @abstractmethod
    def values_of(self, key: str) -> Sequence[str]:
        """Return the values that complete a key of the filter."""

    @abstractmethod
    def filter_changed(self) -> None: ...

    @abstractmethod
    def counts(self) -> Line:
        """Return what stands beside the filter: how much matches, and how much is marked."""

    @abstractmethod
    def about_cursor(self, width: int, height: int) -> Aside:
        """Return what the strip says while it is not needed for an error or for completions."""

    def draw_bar(self, width: int) -> Line:
        beside = self.counts()
        if self.error:
            beside = clip(styled(f"✗ {self.error}", "bad"), max(width - len(self.bar.text) - 8, width // 3))
        return self.bar.draw(width, self.placeholder, beside)

    def why_empty(self) -> str:
        if self.error:
            return self.error
        if not self.loaded:
            return LOADING
        if self.bar.text:
            return "Nothing matches this filter. Esc clears it."
        return self.words_for_empty()

    def words_for_empty(self) -> str:
        return self.empty

    def aside(self, width: int, height: int) -> Aside:
        if self.error:
            return Aside([], wrapped(styled(self.error, "bad"), width))
        if self.bar.editing:
            keys = [hint("tab", "complete"), hint("↓", "choose"), hint("↑", "earlier")]
            keys += [hint("enter", "keep"), hint("esc", "undo")]
            return Aside(joined(keys), self.bar.draw_completions(width, height))
        return self.about_cursor(width, height)

    @property
    def is_typing(self) -> bool:
        return self.bar.editing

    def takes(self, key: str) -> bool:
        if not self.bar.editing:
            return False
        self.bar.press(key)
        return True

    def paste(self, text: str) -> None:
        self.bar.paste(text)

    def do_filter(self) -> None:
        self.bar.begin()

    def do_filter_form(self) -> None:
        from batchdeck.tui.dialogs.filters import FilterForm  # the first frame does without dialogs

        self.services.open(FilterForm(self.bar, self.saved_filters))

    def do_saved_filters(self) -> None:
        from batchdeck.tui.dialogs.filters import open_saved_filters

        open_saved_filters(self.services, self.bar, self.saved_filters)
