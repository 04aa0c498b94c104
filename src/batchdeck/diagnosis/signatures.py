"""Telling whether two failures are the same error."""

import hashlib
import re

from batchdeck.diagnosis.wording import failed_nodes, log_tail
from batchdeck.model.instances import Instance
from batchdeck.store.transactions import Tx

_LAST_LINES = 20  # these all count, as clean-up may follow the cause
_SEARCHED_LINES = 200  # of these, the ones count that speak of trouble
_TROUBLE = re.compile(r"error|exception|fatal|fail|denied|refused|corrupt|panic|cannot", re.IGNORECASE)
_CHANGES_BY_ITSELF = re.compile(
    r"""
      \b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b
    | \btmp\.?\w{6,}              # the name of a temporary file
    | \b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b
    | (?<=-)[b-df-hj-np-tv-xz0-9]{5,10}\b  # the end of a pod's name, which has no vowels
    | \b[0-9a-f]{6,}\b            # a hash, which may happen to have no digit
    | \b(?=[^\W_]*\d)[^\W_]{6,}   # an id
    | \d+
    """,
    re.VERBOSE,
)
_ERROR_CODE = re.compile(
    r"""
      (?i:error|errno|code|status|sqlstate|signal|returned|response|http(?:/[\d.]+)?)
      [\s:=\#"'(\[]{1,4} (\d[\dA-Z]{0,4}) \b (?![-:/.,]\d)  # but not the start of a date or a time
    | (?<![\d.,:])([45]\d\d)\ [A-Z][a-z]  # 503 Service Unavailable
    | \b([A-Z]{3}-\d{5})\b        # ORA-00942
    | ^\w+:\ \((\d+)\)            # curl: (22)
    """,
    re.VERBOSE,
)
_IN_BRACES = re.compile(r"\{[^{}]*\}")


def signature_of(tx: Tx, instance: Instance) -> str:
    """Return a text that is equal for failures that differ only in times, generated names and amounts.

    It reads the log, so it has no place in the engine's pass.
    """
    nodes = [(state.name, state.verdict) for state in failed_nodes(tx, instance)[:1]]
    log = log_tail(tx, instance, _SEARCHED_LINES)
    telling = [*filter(_TROUBLE.search, log), *log[-_LAST_LINES:]]
    lines = sorted({essence_of(line) for line in telling})
    return hashlib.sha256(ascii([instance.reason, nodes, lines]).encode()).hexdigest()[:16]


def essence_of(line: str) -> str:
    """Return the line's words without what changes by itself, and then its error codes."""
    codes = ["".join(groups) for groups in _ERROR_CODE.findall(line)]
    steady = _CHANGES_BY_ITSELF.sub("#", line)
    steady = _IN_BRACES.sub(_in_order, steady)
    return " ".join([*steady.split(), *codes])


def _in_order(members: re.Match[str]) -> str:
    """Return the words of a set, which a program may print in any order."""
    return " ".join(sorted(re.findall(r"\w+", members[0])))
