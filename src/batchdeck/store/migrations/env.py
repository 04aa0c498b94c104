"""Alembic's entry point. The store hands in a connection whose transaction is already open."""

from alembic import context

from batchdeck.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
