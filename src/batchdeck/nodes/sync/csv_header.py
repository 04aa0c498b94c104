"""Finds the header of a CSV file, and reads from it how the file separates its cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from batchdeck.nodes.sync.columns import columns_named
from batchdeck.nodes.values.column_type import Column

DELIMITERS = ",;\t|"
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


@dataclass(frozen=True)
class Header:
    index: int  # among the file's lines
    delimiter: str
    spaced: bool  # "id, name" shows that the spaces after delimiters are not data
    title: Sequence[str] = ()  # the lines of text that were passed over


def find_header(
    lines: Sequence[str], start: int, delimiter: str | None, table: Sequence[Column]
) -> Header | None:
    """Return the first filled line from `start` on, or a later one that names the table's columns."""
    filled = []
    for index, line in enumerate(lines):
        hint = EXCEL_HINT.fullmatch(line)
        if hint:
            delimiter = delimiter or hint[1]
        elif index >= start and line.strip(DELIMITERS + ' "\r\n'):
            filled.append(index)
    if not filled:
        return None
    first = _as_header(lines, filled[0], delimiter)
    if not table:
        return first
    best, best_width = first, 0
    for position, index in enumerate(filled):
        candidate = _as_header(lines, index, delimiter)
        names = _filled_cells(lines[index], candidate)
        if len(names) <= best_width or not all(columns_named(name, table) for name in names):
            continue
        title = [lines[above].strip() for above in filled[:position]]
        if len(names) == 1 and len(title) > 1:
            continue  # in a single column, a long title cannot be told from rows of data
        if all(_is_title(line, candidate, len(names)) for line in title):
            # Go on, as a title of one word may happen to be the name of a column.
            best = Header(index, candidate.delimiter, candidate.spaced, title)
            best_width = len(names)
        if best_width > 1:
            break
    return best


def _as_header(lines: Sequence[str], index: int, delimiter: str | None) -> Header:
    unquoted = re.sub(r'"[^"]*"', "x", lines[index])
    delimiter = delimiter or max(DELIMITERS, key=unquoted.count)
    spaced = unquoted.count(delimiter + " ") == unquoted.count(delimiter) > 0
    return Header(index, delimiter, spaced)


def _filled_cells(line: str, header: Header) -> list[str]:
    cells = next(csv.reader([line], delimiter=header.delimiter, skipinitialspace=header.spaced))
    return [cell.strip() for cell in cells if cell.strip()]


def _is_title(line: str, header: Header, width: int) -> bool:
    """Say whether a line above the header is clearly no row of data, which must never be passed over."""
    cells = _filled_cells(line, header)
    if len(cells) < max(width, 2):
        return True
    is_label = cells[0].endswith(":")  # "Exported:,2026-03-01"
    is_prose = not header.spaced and line.count(header.delimiter + " ") == line.count(header.delimiter)
    return is_label or is_prose
