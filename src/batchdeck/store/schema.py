"""Bringing a store to this release's schema."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect, select

from batchdeck.model.errors import StoreUnavailable
from batchdeck.store import tables

_MIGRATIONS = Path(__file__).parent / "migrations"
stamp = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def revision_of(db: Connection) -> str | None:
    """Return the store's format, without Alembic, whose import takes longer than most commands."""
    return db.scalar(select(stamp)) if inspect(db).has_table(stamp.name) else None


def needs_upgrade(revision: str | None) -> bool:
    """Say whether a format is older than this release's. A newer one is refused."""
    if revision is not None and (not revision.isdigit() or revision > tables.REVISION):
        raise StoreUnavailable(
            f"This store was written by a newer Batchdeck (format {revision}; this one reads up to "
            f"{tables.REVISION}). Upgrade Batchdeck; nothing was changed."
        )
    return revision != tables.REVISION


def upgrade(db: Connection) -> None:
    """Create or migrate the tables in the caller's transaction, so a crash leaves the old format whole."""
    revision = revision_of(db)
    if revision is None:
        tables.with_indexes().create_all(db, checkfirst=False)
        stamp.create(db)
        db.execute(stamp.insert().values(version_num=tables.REVISION))
        first = {
            "id": 1,
            "revision": 0,
            "catalog_revision": 0,
            "epoch": 0,
            "stop_requested": False,
            "paused": [],
        }
        db.execute(tables.state.insert().values(first))
    elif needs_upgrade(revision):
        migrate(db)


def migrate(db: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
