"""Asking what to look for in the logs."""

from collections.abc import Callable

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import check_filter
from batchdeck.operations.queries.grep.matcher import Pattern
from batchdeck.tui.kit.fields import Entry, Toggle
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.spans import Line, styled, wrapped


class GrepForm(FormDialog):
    def __init__(self, start: Callable[[Pattern, str], None]) -> None:
        self._start = start
        self._text = Entry("Find", "f", "some text of a log", wide=True)
        self._where = Entry("In", "i", "all instances; or a filter, such as time:-24h", wide=True)
        self._is_regular = Toggle("Pattern", "p", "a regular expression", wide=True)
        self._exact_case = Toggle("Case", "c", "must match", wide=True)
        self._search_button = Button("y", "Search", self._search, enabled=False)
        fields = [self._text, self._where, self._is_regular, self._exact_case]
        super().__init__("Search the logs", fields, [self._search_button])
        self.current = self._text

    def _pattern(self) -> Pattern:
        return Pattern(self._text.text, ignore_case=not self._exact_case.on, fixed=not self._is_regular.on)

    def _problem(self) -> str | None:
        try:
            check_filter(self._where.text)
            if self._text.text:
                self._pattern().compiled()
        except InvalidInput as error:
            return str(error)
        return None

    def changed(self) -> None:
        self._search_button.enabled = bool(self._text.text) and not self._problem()

    def press(self, key: str) -> None:
        if key == "enter" and self.is_typing and self._search_button.enabled:
            self._search()  # it changes nothing, so it needs no second Enter
        else:
            super().press(key)

    def _search(self) -> None:
        self.close()
        self._start(self._pattern(), self._where.text)

    def below(self, width: int, height: int) -> list[Line]:
        return [*wrapped(styled(self._problem() or "", "bad"), width, 2), []]
