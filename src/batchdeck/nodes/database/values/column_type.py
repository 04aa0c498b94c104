"""A table's column, and the rule that says which values it can hold unchanged."""

from collections.abc import Sequence
from typing import Any, ClassVar

from batchdeck.model.records import record
from batchdeck.nodes.database.values.notation import Notation
from batchdeck.nodes.database.values.spelling import spell


class ColumnType:
    """A type whose values the database checks by itself, such as uuid or json. Subclasses check more."""

    holds_text: ClassVar[bool] = False

    def convert(self, value: object, notation: Notation) -> object:
        """Return what to send for a value that is not NULL, or raise Misfit if it would change."""
        if isinstance(value, (int, bytes)):
            return value
        return spell(value)

    def convert_plain(self, values: Sequence[Any], kind: type, notation: Notation) -> Sequence[object] | None:
        """Convert many values of one Python type at once, or return None unless all are plainly right.

        This is only a fast path: what it returns is stored just as the results of `convert` would be.
        """
        return None


@record
class Column:
    name: str
    declared: str  # its type, in the database's words
    type: ColumnType
    replaces_null: bool = False  # the database would store another value in place of NULL


def consist_of(texts: Sequence[str], characters: bytes) -> bool:
    """Say whether the texts have no other characters than these."""
    return not "".join(texts).encode().translate(None, characters)
