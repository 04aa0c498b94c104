"""What each person has chosen: the theme, columns, sort orders and saved filters."""

from copy import deepcopy
from typing import Any

from batchdeck.operations.context import Context
from batchdeck.operations.preferences import load_preferences, save_preferences
from batchdeck.tui.kit.background import Background


class Preferences:
    def __init__(self, context: Context, background: Background) -> None:
        self._context, self._background = context, background
        self._choices = load_preferences(context)
        self._saving = self._unsaved = False

    def get(self, name: str, default: Any = None) -> Any:
        return deepcopy(self._choices.get(name, default))

    def set(self, name: str, value: Any) -> None:
        self._choices = self._choices | {name: deepcopy(value)}
        self._unsaved = True
        if not self._saving:
            self._save()

    def _save(self) -> None:
        """Write what is unsaved. There is one write at a time, so an older one never lands last."""
        self._saving, self._unsaved = self._unsaved, False
        if self._saving:
            choices = self._choices
            self._background.run(
                lambda: save_preferences(self._context, choices), lambda _: self._save(), self._failed
            )

    def _failed(self, error: Exception) -> None:
        self._saving = False
        self._background.report(error)


class SavedFilters:
    """One person's named filters for one table."""

    def __init__(self, preferences: Preferences, table: str) -> None:
        self._preferences = preferences
        self._key = f"filters:{table}"

    def by_name(self) -> dict[str, str]:
        return dict(self._preferences.get(self._key, {}))

    def save(self, name: str, text: str) -> None:
        """Keep a filter under a name. An empty filter forgets the name."""
        saved = self.by_name() | {name: text}
        self._preferences.set(self._key, {name: text for name, text in saved.items() if text})
