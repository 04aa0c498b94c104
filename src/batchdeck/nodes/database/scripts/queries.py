"""Telling a script that only asks from one that does more."""

from collections.abc import Sequence

from batchdeck.model.errors import InvalidInput
from batchdeck.nodes.database.scripts.statements import OPENS_A_QUERY, Statement


def only_query(statements: Sequence[Statement]) -> Statement:
    """Return the one query of a wait. Whether it writes after all is for the database to say."""
    if len(statements) != 1:
        raise InvalidInput(f"a wait asks one query, and this has {len(statements)} statements.")
    query = statements[0]
    if query.words[0] not in {*OPENS_A_QUERY, "SHOW"}:
        raise query.mistake(f"a wait only reads, so it cannot run {query.words[0]}; write a SELECT.")
    return query
