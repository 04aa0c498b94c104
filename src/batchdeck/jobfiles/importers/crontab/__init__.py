"""A crontab, or a folder of them, as job files."""

from batchdeck.jobfiles.importers.crontab.conversion import convert

__all__ = ["convert"]
