"""The filter as a form, and filters saved under a name."""

from dataclasses import replace
from functools import partial

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import WORD, Term, parse_filter, spell_filter
from batchdeck.tui.kit.fields import Entry
from batchdeck.tui.kit.figures import rule
from batchdeck.tui.kit.filter_bar import FilterBar
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import Line, Span, styled, text_of, wrapped
from batchdeck.tui.preferences import SavedFilters
from batchdeck.tui.services import DialogServices

_EXAMPLES = {"time": "-24h, today..", "biz": "yesterday, -7d.."}


class FilterForm(FormDialog):
    def __init__(self, bar: FilterBar, saved: SavedFilters) -> None:
        self._bar, self._saved, self._vocabulary = bar, saved, bar.vocabulary
        self._entries = {key: self._entry_for(key) for key in (WORD, *bar.vocabulary)}
        self._save_as = Entry("Save as", placeholder="a name; F lists them", wide=True)
        self._apply_button = Button("y", "Apply", self._apply)
        buttons = [self._apply_button, Button("r", "Reset", self._reset)]
        super().__init__("Filter", [*self._entries.values(), self._save_as], buttons)
        self._fill(bar.text)
        self.current = self._entries[WORD]

    def _entry_for(self, key: str) -> Entry:
        if key == WORD:
            return Entry("Words", placeholder="part of the name")
        fixed_values = self._vocabulary[key]
        return Entry(
            key.capitalize(),
            placeholder=_EXAMPLES.get(key) or ", ".join(fixed_values),
            suggestions=lambda: fixed_values or self._bar.values_of(key),
        )

    def _fill(self, text: str) -> None:
        """Put each key's first term in its field, and whatever else there is with the words."""
        try:
            terms = parse_filter(text, self._vocabulary)
        except InvalidInput:
            self._entries[WORD].buffer.replace(text)
            return
        others = []
        for term in terms:
            if term.key and not self._entries[term.key].text:
                self._entries[term.key].buffer.replace(spell_filter([Term(WORD, term.values, term.negated)]))
            else:
                others.append(term)
        self._entries[WORD].buffer.replace(spell_filter(others))

    def _text(self) -> str:
        return " ".join(_term(key, entry.text) for key, entry in self._entries.items() if entry.text)

    def _problem(self) -> str | None:
        try:
            parse_filter(self._text(), self._vocabulary)
        except InvalidInput as error:
            return str(error)
        return None

    def changed(self) -> None:
        self._apply_button.enabled = not self._problem()

    def _reset(self) -> None:
        for entry in self._entries.values():
            entry.buffer.replace("")
        self.changed()

    def _apply(self) -> None:
        self.close()
        self._bar.set(self._text())
        if self._save_as.text:
            self._saved.save(self._save_as.text, self._text())

    def draw(self, width: int, height: int) -> list[Line]:
        """Return the fields that fit, scrolled to the one with the focus, and the filter below them."""
        below = self.below(width, height)
        fields = super().draw(width, height)[: -len(below)]
        room = max(height - len(below), 1)
        focused = next((number for number, line in enumerate(fields) if "▌" in text_of(line)), 0)
        top = max(focused - room + 1, 0)
        return fields[top : top + room] + below

    def below(self, width: int, height: int) -> list[Line]:
        problem = self._problem()
        if problem:
            return [rule(width), *wrapped(styled(problem, "bad"), width, 2), []]
        return [rule(width), *wrapped([Span("/ ", "key"), Span(self._text(), "code")], width, 2), []]


def _term(key: str, text: str) -> str:
    """Return what a field says as a term of the filter, with quotes round a single value that has spaces."""
    if key == WORD:
        return text
    values = ",".join(part.strip() for part in text.split(","))
    if " " in values and '"' not in values and "," not in values:
        return f'{key}:"{values}"'
    return f"{key}:{values}"


def open_saved_filters(services: DialogServices, bar: FilterBar, saved: SavedFilters) -> None:
    filters = sorted(saved.by_name().items())

    def choose_one_to_forget() -> None:
        services.open(Menu("Forget", [Item(name, partial(saved.save, name, "")) for name, _ in filters]))

    items = [Item(name, partial(bar.set, text), note=text if text != name else "") for name, text in filters]
    save = Item("Save this filter", partial(saved.save, bar.text, bar.text), "s", note=bar.text)
    forget = Item("Forget one…", choose_one_to_forget, "x")
    if not bar.text:
        save = replace(save, reason="there is no filter")
    if not filters:
        forget = replace(forget, reason="none is saved")
    services.open(Menu("Saved filters", [*items, save, forget]))
