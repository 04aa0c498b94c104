"""The ways to commit a script."""

from batchdeck.model.words import Word


class Commit(Word):
    ALL = "all"  # the script is one transaction
    EACH = "each"  # every statement commits by itself
