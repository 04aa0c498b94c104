"""Exporting instances to a file, while the screen stays usable."""

from functools import partial
from pathlib import Path

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.text import count
from batchdeck.operations.exports import FORMATS, Export, ExportFormat, export_command, export_to_file
from batchdeck.operations.queries.listing import Query, counts
from batchdeck.tui.kit.background import Lane
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.kit.figures import rule, shell
from batchdeck.tui.kit.forms import Button, FormDialog
from batchdeck.tui.kit.spans import Line, all_wrapped, styled, wrapped
from batchdeck.tui.services import DialogServices


class ExportDialog(FormDialog):
    def __init__(self, services: DialogServices, text: str) -> None:
        self._filter = Entry("Filter", "/", "all history", text, wide=True)
        self._format = Choice("Format", "f", FORMATS)
        self._hidden = Toggle("All", "a", "dry and future too")
        self._file = Entry("File", "o", "a new one in the export folder", wide=True)
        fields = [self._filter, self._format, self._hidden, self._file]
        self._export_button = Button("y", "Export", self._export, needs_sight=True)
        super().__init__("Export instances", fields, [self._export_button])
        self.services = services
        self._lane = Lane(services.background)
        self._total = 0
        self._outlook: list[Line] = []
        self.changed()

    def _query(self) -> Query:
        return Query(self._filter.text, everything=self._hidden.on)

    def changed(self) -> None:
        query, file = self._query(), self._file.text

        def look() -> tuple[int, bool]:
            total = counts(self.services.context, query, None).total()
            file_exists = bool(file) and self._path(file).exists()
            return total, file_exists

        self._export_button.enabled = False
        self.sight.withdraw()
        self._lane.ask(look, self._show, self._failed)

    def _path(self, file: str) -> Path:
        return self.services.context.home.resolve(file)

    def _show(self, found: tuple[int, bool]) -> None:
        self._total, exists = found
        self.sight.offer()
        self._export_button.enabled = bool(self._total)
        if self._total:
            self._outlook = [styled(f"{count(self._total, 'instance')}, with a row for each node.")]
        else:
            self._outlook = [styled("No instance selected.", "warn")]
        if exists:
            self._outlook.append(styled("▲ That file exists, and will be replaced.", "warn"))

    def _failed(self, error: Exception) -> None:
        self._outlook = [styled(self.services.error_text(error), "bad")]
        self.sight.offer()

    def _export(self) -> None:
        self.close()
        services, total = self.services, self._total
        file = None
        if self._file.text:
            file = self._path(self._file.text)
        written = 0

        def note_progress(instances: int) -> None:
            nonlocal written
            if not services.is_running:
                raise BatchdeckError("The dashboard was closed.")
            written = instances

        def describe() -> str:
            return f"Exporting: {written:,} of {total:,} instances ({written * 100 // total}%)"

        def tell(export: Export) -> None:
            services.say(f"Exported {count(export.row_count, 'row')} to {export.path}")

        work = partial(
            export_to_file,
            services.context,
            self._query(),
            ExportFormat(self._format.value),
            file,
            note_progress,
        )
        services.chores.run(describe, work, tell)

    def below(self, width: int, height: int) -> list[Line]:
        command = export_command(self._query(), ExportFormat(self._format.value), self._file.text or None)
        outlook = all_wrapped(self._outlook, width) or [[]]
        return [
            rule(width, styled("Plan", "bold")),
            *outlook,
            rule(width),
            *wrapped(shell(command), width, 2),
        ]
