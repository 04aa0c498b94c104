"""A real OpenSSH server on loopback."""

import os
import pwd
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from support.postgres import free_port
from support.servers import is_listening, program
from support.shell import wait_for


def new_key(path):
    subprocess.run(
        [program("ssh-keygen", "openssh-client"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True
    )
    return path


@contextmanager
def sshd(folder):
    """It lets in the keys that are listed in the file `keys`."""
    if pwd.getpwuid(os.getuid()).pw_shell.endswith(("nologin", "false")):
        pytest.skip("sshd needs an account that may log in")
    command, port, keys = program("sshd", "openssh-server"), free_port(), folder / "authorized_keys"
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": new_key(folder / "host"),
        "AuthorizedKeysFile": keys,
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "UsePAM": "yes" if os.geteuid() == 0 else "no",  # without it, an account with no password is locked
        "Subsystem": "sftp internal-sftp",
    }
    (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    process = subprocess.Popen([command, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"])
    try:
        wait_for(lambda: is_listening(port))
        yield SimpleNamespace(port=port, keys=keys, pid=process.pid)
    finally:
        process.kill()
        process.wait()
