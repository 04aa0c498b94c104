"""A DataArts Factory job or export as job files."""

from batchdeck.jobfiles.importers.dataarts.conversion import convert

__all__ = ["convert"]
