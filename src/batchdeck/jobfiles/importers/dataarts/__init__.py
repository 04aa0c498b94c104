"""A DataArts Factory job or export as job files."""

from batchdeck.jobfiles.importers.dataarts.jobs import convert

__all__ = ["convert"]
