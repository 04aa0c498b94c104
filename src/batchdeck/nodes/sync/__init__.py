"""The `sync` node: streams rows from a query or a CSV file to a table or a CSV file, all or nothing."""

from batchdeck.nodes.sync.transfer import run

__all__ = ["run"]
