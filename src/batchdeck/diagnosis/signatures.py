"""Telling whether two failures are the same error."""

import hashlib
import re

from batchdeck.diagnosis.wording import failed_nodes, log_tail
from batchdeck.model.instances import Instance
from batchdeck.store.transactions import Tx

_LINES = 5
_CHANGES_BY_ITSELF = re.compile(
    r"""
      \b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b
    | \btmp\.?\w{6,}              # the name of a temporary file
    | \b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b
    | \b[0-9a-f]{6,}\b            # a hash, which may happen to have no digit
    | \b(?=[^\W_]*\d)[^\W_]{6,}   # an id
    | \d+
    """,
    re.VERBOSE,
)


def signature_of(tx: Tx, instance: Instance) -> str:
    """Return a text that is equal for failures that differ only in times, ids and numbers.

    It reads the log, so it has no place in the engine's pass.
    """
    nodes = [(state.name, state.verdict) for state in failed_nodes(tx, instance)[:1]]
    lines = [_CHANGES_BY_ITSELF.sub("#", line).split() for line in log_tail(tx, instance, _LINES)]
    return hashlib.sha256(ascii([instance.reason, nodes, lines]).encode()).hexdigest()[:16]
