"""The ways to commit a script."""

from enum import StrEnum


class Commit(StrEnum):
    ALL = "all"  # the script is one transaction
    EACH = "each"  # every statement commits by itself
