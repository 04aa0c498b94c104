"""Getting along with a pooler, such as PgBouncer, between psycopg and PostgreSQL."""

from typing import Any


def adapt_to_pooler(driver: Any) -> None:
    """Keep a new psycopg connection from preparing statements, if a pooler stands before its server.

    A pooler may run each transaction in another session, which has not heard of the statement. It gives
    itself away by greeting its clients with a process id of its own making.
    """
    was_autocommit = driver.autocommit
    driver.autocommit = True
    [server_pid] = driver.execute("SELECT pg_backend_pid()").fetchone()
    driver.autocommit = was_autocommit
    if server_pid != driver.info.backend_pid:
        driver.prepare_threshold = None
