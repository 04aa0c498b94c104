"""Alembic's entry point. The store hands in a connection whose transaction is already open."""

from alembic import context

from batchdeck.store.tables import with_indexes

context.configure(connection=context.config.attributes["connection"], target_metadata=with_indexes())
context.run_migrations()
