"""A query's rows as lines of the log, and its single row as outputs."""

import re
from collections import defaultdict
from collections.abc import Sequence

from batchdeck.model.errors import InvalidInput
from batchdeck.model.outputs import variable_prefix
from batchdeck.model.text import count, first_few
from batchdeck.nodes.base.outputs import OutputFile
from batchdeck.nodes.database.answers import Answer
from batchdeck.nodes.database.values.spelling import spell
from batchdeck.nodes.masker import mask

LONGEST_CELL = 200
WIDEST_PADDING = 40
LONGEST_LINE = 4000  # characters; a log's readers split a longer one, and its rest would have no bar
LONGEST_KEY = 64
CREDENTIAL = re.compile(r"(?:password|passwd|secret|api_?key|private_?key)(?:_?hash)?$", re.IGNORECASE)


def log_rows(answer: Answer, hidden: Sequence[str]) -> None:
    """Print the first rows as a table. Its bars keep a value from being taken for the try's error."""
    if not answer.first_rows:
        return
    columns = answer.columns or []
    lines: list[Sequence[object]] = [columns]
    lines += [_without_credentials(columns, row) for row in answer.first_rows]
    table = [[_cell(value, hidden) for value in line] for line in lines]
    widths = [min(max(map(len, column)), WIDEST_PADDING) for column in zip(*table, strict=True)]
    for cells in table:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
        row = f"{' | '.join(padded)} |"
        for start in range(0, len(row), LONGEST_LINE):
            print(f"| {row[start : start + LONGEST_LINE]}")
    left_out = (answer.count or 0) - len(answer.first_rows)
    if left_out:
        print(f"-- and {count(left_out, 'more row')}")


def _without_credentials(columns: Sequence[str], row: Sequence[object]) -> list[object]:
    values = list(row)
    for position, column in enumerate(columns):
        if values[position] is not None and CREDENTIAL.search(_key_for(column)):
            values[position] = "***"
    return values


def pass_on_single_row(answer: Answer, hidden: Sequence[str]) -> None:
    """Write the columns of the answer's only row as outputs, and log their names.

    No job has to ask for this, so a column that cannot be passed on is left out, and fails nothing.
    """
    if answer.count != 1:
        return
    # Several columns may come to one variable, which is no harm as long as they have one value.
    values_by_variable: dict[str, dict[str, str]] = defaultdict(dict)
    for column, value in zip(answer.columns or [], answer.first_rows[0], strict=True):
        key = _key_for(column)
        values_by_variable[variable_prefix(key)][_text_of(value)] = key
    outputs = OutputFile(hidden)
    for keys_by_value in values_by_variable.values():
        (text, key), *rivals = keys_by_value.items()
        try:
            _check_key(key, [_cell(rival, hidden) for _, rival in rivals])
            outputs.add(key, text)
        except InvalidInput as cause:
            print(f'-- "{_cell(key, hidden)}" is no output: {cause}.')
    outputs.write()
    if outputs.keys:
        print(f"-- outputs: {first_few(outputs.keys, 20)}")


def _key_for(column: str) -> str:
    """Return the name of a column's output: `max(id)` gives `max_id`."""
    return "_".join(re.findall(r"\w+", column))


def _check_key(key: str, rivals: Sequence[str]) -> None:
    """Refuse a column whose name cannot be an output's.

    `rivals` are the keys of the columns that have the same variable and another value.
    """
    if not key or len(key) > LONGEST_KEY:
        raise InvalidInput("give the column a short name with AS")
    others = [f'"{rival}"' for rival in rivals if rival != key]
    if others:
        raise InvalidInput(f"it and {', '.join(others)} would be one variable; rename them with AS")
    if rivals:
        raise InvalidInput("several columns have that name; rename them with AS")
    if CREDENTIAL.search(key):
        raise InvalidInput(
            "it is named like a secret, and outputs are stored; if it is none, rename it with AS"
        )


def _text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return spell(value)


def _cell(value: object, hidden: Sequence[str]) -> str:
    """Return a value on one line, with its control characters spelled out."""
    if value is None:
        return "NULL"
    text = mask(_text_of(value), hidden)  # first, as a secret that is cut would not be recognised
    if len(text) > LONGEST_CELL:
        text = text[:LONGEST_CELL] + "..."
    return "".join(map(_visible, text))


def _visible(character: str) -> str:
    if character.isprintable():
        return character
    return repr(character)[1:-1]
