"""Turns values into the cells of a CSV file."""

import re

from batchdeck.nodes.database.values.notation import Misfit, Notation
from batchdeck.nodes.database.values.spelling import spell
from batchdeck.nodes.sync.config import Formulas, ToCsv

# What a spreadsheet would run. Signed numbers and telephone numbers can call nothing.
FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d .,()-]*(?:[eE][+-]?\d+)?\Z)")


class CellWriter:
    def __init__(self, target: ToCsv, notation: Notation) -> None:
        self._formulas = target.formulas
        self._null_as = target.null_as
        self._source_nulls = notation.null_as
        self.wrote_empty_text = False

    def cell(self, value: object) -> str:
        """Return the text for a value, or raise Misfit if the job has not said how to write it."""
        if value is None or value in self._source_nulls:
            return self._null_as or ""
        # Only true text can be a formula, not the spelling of a value such as -infinity.
        text = self.text(value) if type(value) is str else spell(value)
        if text == self._null_as:
            raise Misfit("which would be read back as NULL. Set to.null_as to a text that no value has.")
        if not text:
            self.wrote_empty_text = True
        return text

    def text(self, text: str) -> str:
        """Return the cell for a text, which a spreadsheet may take for a formula."""
        if self._formulas is Formulas.KEEP or not FORMULA.match(text):
            return text
        if self._formulas is Formulas.ESCAPE:
            return "'" + text
        raise Misfit(
            "which a spreadsheet would run as a formula. Beside to.csv, set `formulas: keep` to write it "
            "as it is, or `formulas: escape` to put a ' before it."
        )
