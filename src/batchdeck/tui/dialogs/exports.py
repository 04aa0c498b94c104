"""Exporting instances to a file, while the screen stays usable."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.text import count
from batchdeck.operations.exports import FORMATS, Export, ExportFormat, export_command, export_to_file
from batchdeck.operations.queries.listing import Query, counts
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.kit.figures import rule, shell
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.spans import Line, styled, wrapped

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


class ExportDialog(FormDialog):
    def __init__(self, deck: "Dashboard", text: str) -> None:
        self._filter = Entry("Filter", "/", "all history", text, wide=True)
        self._format = Choice("Format", "f", FORMATS)
        self._hidden = Toggle("All", "a", "dry and future too")
        self._file = Entry("File", "o", "a new one in the export folder", wide=True)
        fields = [self._filter, self._format, self._hidden, self._file]
        super().__init__(deck, "Export instances", fields, [Button("y", "Export", self._export)])
        self._lane = Lane(deck.background)
        self._total = 0
        self._outlook: list[Line] = []
        self.changed()

    def _query(self) -> Query:
        return Query(self._filter.text, everything=self._hidden.on)

    def changed(self) -> None:
        query, file = self._query(), self._file.text

        def look() -> tuple[int, bool]:
            return counts(self.deck.context, query, None).total(), bool(file) and self._path(file).exists()

        self.buttons[0].enabled = False
        self._lane.ask(look, self._show, self._failed)

    def _path(self, file: str) -> Path:
        return self.deck.context.home.resolve(file)

    def _show(self, found: tuple[int, bool]) -> None:
        self._total, exists = found
        self.buttons[0].enabled = bool(self._total)
        what = f"{count(self._total, 'instance')}, with a row for each node."
        self._outlook = [styled(what) if self._total else styled("No instance selected.", "warn")]
        if exists:
            self._outlook.append(styled("▲ That file exists, and will be replaced.", "warn"))

    def _failed(self, error: Exception) -> None:
        self._outlook = [styled(self.deck.error_text(error), "bad")]

    def _export(self) -> None:
        self.close()
        deck, total = self.deck, self._total
        file = self._path(self._file.text) if self._file.text else None
        done = [0]

        def progress(instances: int) -> None:
            if not deck.is_running:
                raise BatchdeckError("The dashboard was closed.")
            done[0] = instances

        def tell(export: Export) -> None:
            deck.say(f"Exported {count(export.row_count, 'row')} to {export.path}")

        work = partial(
            export_to_file, deck.context, self._query(), ExportFormat(self._format.value), file, progress
        )
        deck.chore(
            lambda: f"Exporting: {done[0]:,} of {total:,} instances ({done[0] * 100 // total}%)", work, tell
        )

    def below(self, width: int, height: int) -> list[Line]:
        command = export_command(self._query(), ExportFormat(self._format.value), self._file.text or None)
        outlook = [part for line in self._outlook for part in wrapped(line, width)] or [[]]
        return [
            rule(width, styled("Plan", "bold")),
            *outlook,
            rule(width),
            *wrapped(shell(command), width, 2),
        ]
