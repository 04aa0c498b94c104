"""A private MariaDB server on loopback, from Debian's binaries."""

import getpass
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.postgres import free_port
from support.servers import is_listening, program
from support.shell import wait_for


@contextmanager
def mariadb_server():
    """Yield the URL of a server, without a database. Its root has no password."""
    install = program("mariadb-install-db", "mariadb-server")
    serve = program("mariadbd", "mariadb-server")
    port = free_port()
    # Not pytest's tmp_path, which is too long a path for a socket.
    with tempfile.TemporaryDirectory(prefix="batchdeck-mariadb-", dir="/tmp") as folder:
        options = [
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--datadir={folder}/data",
            f"--tmpdir={folder}",
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
        ]
        subprocess.run(
            [install, *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
            check=True,
            capture_output=True,
        )
        log = Path(folder, "log")
        address = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [serve, *options, *address, "--character-set-server=utf8mb4", f"--log-error={log}"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(lambda: is_listening(port) or server.poll() is not None)
                assert server.poll() is None, log.read_text()
                yield f"mysql+pymysql://root@127.0.0.1:{port}"
            finally:
                server.kill()
