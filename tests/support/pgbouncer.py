"""PgBouncer in transaction mode, on loopback."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from support.postgres import ACCOUNT, free_port
from support.servers import is_listening, program
from support.shell import wait_for

# Clients take turns at few sessions, each wiped after every transaction, so nothing can last by luck.
SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port} user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
server_reset_query_always = 1
"""


@contextmanager
def pooled(url):
    """Yield the URL that leads to the same database through a PgBouncer."""
    command = program("pgbouncer", "pgbouncer")
    address = make_url(url)
    port = free_port()
    with tempfile.NamedTemporaryFile(dir="/tmp", suffix=".ini") as file:
        settings = Path(file.name)
        settings.write_text(SETTINGS.format(server_port=address.port, port=port))
        settings.chmod(0o644)
        process = subprocess.Popen([command, "--quiet", settings], **ACCOUNT)
        try:
            wait_for(lambda: is_listening(port))
            yield address.set(port=port).render_as_string()
        finally:
            process.kill()
            process.wait()
