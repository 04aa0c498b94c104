"""The filter as a form, and filters saved under a name."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import WORD, Term, Vocabulary, parse_filter, spell_filter
from batchdeck.tui.kit.fields import Entry
from batchdeck.tui.kit.figures import rule
from batchdeck.tui.kit.filter_bar import FilterBar
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.menus import Item, Menu
from batchdeck.tui.kit.spans import Line, Span, styled, wrapped

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

_EXAMPLES = {WORD: "part of the name", "time": "-24h, today..", "biz": "yesterday, -7d.."}


class FilterForm(FormDialog):
    def __init__(
        self,
        deck: "Dashboard",
        table: str,
        vocabulary: Vocabulary,
        bar: FilterBar,
        values_of: Callable[[str], Sequence[str]],
    ) -> None:
        self._table, self._vocabulary, self._bar = table, vocabulary, bar
        self._entries = {
            key: Entry(
                key.capitalize() or "Words",
                placeholder=_EXAMPLES.get(key) or ", ".join(vocabulary[key]),
                suggestions=partial(lambda key: key and (vocabulary[key] or values_of(key)), key),
            )
            for key in (WORD, *vocabulary)
        }
        self._save_as = Entry("Save as", placeholder="a name; F lists them", wide=True)
        buttons = [Button("y", "Apply", self._apply), Button("r", "Reset", self._reset)]
        super().__init__(deck, "Filter", [*self._entries.values(), self._save_as], buttons)
        self._fill(bar.text)
        self.spot = self._entries[WORD]

    def _fill(self, text: str) -> None:
        """A key's first term goes in its field; whatever else there is goes with the words."""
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
        def term(key: str, text: str) -> str:
            text = ",".join(part.strip() for part in text.split(","))
            return (
                f'{key}:"{text}"' if " " in text and '"' not in text and "," not in text else f"{key}:{text}"
            )

        return " ".join(
            term(key, one.text) if key else one.text for key, one in self._entries.items() if one.text
        )

    def _problem(self) -> str | None:
        try:
            parse_filter(self._text(), self._vocabulary)
        except InvalidInput as error:
            return str(error)
        return None

    def changed(self) -> None:
        self.buttons[0].enabled = not self._problem()

    def _reset(self) -> None:
        for entry in self._entries.values():
            entry.buffer.replace("")
        self.changed()

    def _apply(self) -> None:
        self.close()
        self._bar.set(self._text())
        if name := self._save_as.text:
            _save(self.deck, self._table, name, self._text())

    def below(self, width: int, height: int) -> list[Line]:
        line = (
            styled(problem, "bad")
            if (problem := self._problem())
            else [Span("/ ", "key"), Span(self._text(), "code")]
        )
        return [rule(width), *wrapped(line, width, 2), []]


def _save(deck: "Dashboard", table: str, name: str, text: str) -> None:
    """An empty filter forgets the name."""
    saved = deck.preferences.get(f"filters:{table}", {}) | {name: text}
    deck.preferences.set(f"filters:{table}", {name: text for name, text in saved.items() if text})


def saved_filters_menu(deck: "Dashboard", table: str, bar: FilterBar) -> Menu:
    saved: dict[str, str] = deck.preferences.get(f"filters:{table}", {})
    items = [
        Item(name, partial(bar.set, text), note=text if text != name else "")
        for name, text in sorted(saved.items())
    ]
    forgetting = [Item(name, partial(_save, deck, table, name, "")) for name in sorted(saved)]
    items += [
        Item(
            "Save this filter",
            partial(_save, deck, table, bar.text, bar.text),
            "s",
            bar.text,
            None if bar.text else "there is no filter",
        ),
        Item(
            "Forget one…",
            lambda: deck.open(Menu(deck, "Forget", forgetting)),
            "x",
            reason=None if saved else "none is saved",
        ),
    ]
    return Menu(deck, "Saved filters", items)
