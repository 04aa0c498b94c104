"""Finds the header of a CSV file, and reads from it how the file separates its cells."""

import csv
import re
from collections.abc import Sequence
from unicodedata import normalize

from batchdeck.model.records import record
from batchdeck.nodes.database.values.column_type import Column
from batchdeck.nodes.sync.columns import columns_named, plain_name

DELIMITERS = ",;\t|"
BYTE_ORDER_MARK = "\ufeff"
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


@record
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
    return _header_below_title(lines, filled, delimiter, table) or first


def _header_below_title(
    lines: Sequence[str], filled: list[int], delimiter: str | None, table: Sequence[Column]
) -> Header | None:
    """Return the line whose cells all name columns of the table, if what stands above it is only a title.

    One that names a single column may itself be a title of one word, so a wider one below it wins.
    """
    best = None
    best_width = 0
    for position, index in enumerate(filled):
        candidate = _as_header(lines, index, delimiter)
        names = _filled_cells(lines[index], candidate)
        if len(names) <= best_width or not all(columns_named(name, table) for name in names):
            continue
        title = [lines[above].strip() for above in filled[:position]]
        if len(names) == 1 and title:
            is_set_apart = filled[position - 1] < index - 1
            holds_text = columns_named(names[0], table)[0].type.holds_text
            if len(title) > 1 or (holds_text and not is_set_apart):
                continue  # in a single column, such a title cannot be told from rows of data
        if best and not all(map(_is_label, title[filled.index(best.index) + 1 :])):
            break  # these are the rows of the header that was found before
        if all(_is_title(line, lines[index], candidate) for line in title):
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


def _is_title(line: str, header_line: str, header: Header) -> bool:
    """Say whether a line above the header is a label, or a single text that starts the sheet.

    Any other line may be a row of data, even of a file with another delimiter, and is never passed over.
    """
    if _is_label(line):
        return True
    if _empty_cells_before(line, header) > _empty_cells_before(header_line, header):
        return False
    gap = f"[{DELIMITERS}{re.escape(header.delimiter)}]"
    if not header.spaced:
        gap += "(?! )"  # the comma of "Staff, March" is prose
    unquoted = re.sub(r'"[^"]*"', lambda quoted: re.sub(r"\W", "", quoted[0]), line)
    texts = [cell for cell in re.split(gap, unquoted) if cell.strip()]
    return len(texts) == 1 and any(map(str.isalpha, re.split(f"[{DELIMITERS}]", texts[0])[0]))


def _is_label(line: str) -> bool:
    """Say whether a line is like `Exported:,2026-03-01`."""
    return re.match(rf'[{DELIMITERS}]*"?[^{DELIMITERS}"]+: ?"?[{DELIMITERS}]', line) is not None


def _empty_cells_before(line: str, header: Header) -> int:
    return len(line) - len(line.lstrip(header.delimiter))


def find_second_header(rows: Sequence[Sequence[str]], names: Sequence[str]) -> int | None:
    """Return the position of a row that starts another file, by a byte-order mark or the header's names."""
    wanted = sorted(map(plain_name, names))
    # One search of all first cells spares nearly every batch the comparison of its rows.
    first_cells = "\n" + "\n".join([row[0] for row in rows]) + "\n"
    spellings = "|".join(re.escape(name).replace("_", r"[\s_-]+") for name in wanted)
    has_name = re.search(rf"\n *(?:{spellings}) *\n", normalize("NFC", first_cells).casefold())
    if not has_name and BYTE_ORDER_MARK not in first_cells:
        return None
    for position, row in enumerate(rows):
        if row[0].startswith(BYTE_ORDER_MARK):
            return position
        # In a single column, the name may well be a value too.
        if len(names) > 1 and sorted(plain_name(cell.strip()) for cell in row) == wanted:
            return position
    return None
