"""How a baseline's promise stands. `forecast.py` works that out."""

from batchdeck.model.words import Word


class Promise(Word):
    MET = "met"
    BREACHED = "breached"
    AT_RISK = "at_risk"
    UNKNOWN = "unknown"
    SAFE = "safe"
