"""What differs from one kind of database to another. A new kind is one module, and one line here."""

from batchdeck.nodes.database.backends.base import Backend
from batchdeck.nodes.database.backends.mariadb import MariaDB
from batchdeck.nodes.database.backends.postgres import PostgreSQL
from batchdeck.nodes.database.backends.sqlite import SQLite

BACKENDS: dict[str, type[Backend]] = {
    "sqlite": SQLite,
    "postgresql": PostgreSQL,
    "mysql": MariaDB,
    "mariadb": MariaDB,
}
