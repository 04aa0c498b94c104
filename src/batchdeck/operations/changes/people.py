"""Giving people access through the gate, and taking it away."""

import base64
import binascii
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.model.errors import InvalidInput
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.store import jobs, people
from batchdeck.store.people import User
from batchdeck.store.transactions import Tx

__all__ = ["User"]

GATE_ROLES = (Role.EMITTER, Role.VIEWER, Role.DEVELOPER, Role.OPERATOR, Role.ADMIN)


def read_public_key(file: Path) -> str:
    """Return the type and the data of the key in a file, without its comment."""
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if "PRIVATE KEY" in text:
        raise InvalidInput(f"{file} is a private key, which must stay with its owner; give the .pub file.")
    lines = [line.split() for line in text.splitlines() if line.strip() and not line.startswith("#")]
    try:
        [[kind, data, *_]] = lines
        blob = base64.b64decode(data, validate=True)
    except (ValueError, binascii.Error):
        kind, blob = "", b""
    # The data of a key begins with its type, after four bytes of length.
    if not re.fullmatch(r"[\w.@-]+", kind) or not blob.startswith(len(kind).to_bytes(4) + kind.encode()):
        raise InvalidInput(
            f"{file} is not one OpenSSH public key; it should be one line like `ssh-ed25519 AAAA...`."
        )
    return f"{kind} {data}"


def authorized_keys_line(home: Home, user: User) -> str:
    """Return the line that lets this person in through the gate, and nowhere else."""
    script = Path(sys.executable).with_name("batchdeck")
    program = [sys.executable, "-P", "-m", "batchdeck"]
    if script.exists():
        program = [str(script)]
    words = [*program, "--home", str(home.root), "gate", user.name, "--key-id", user.key_id]
    command = shlex.join(words).replace('"', '\\"')
    return f'restrict,pty,command="{command}" {user.public_key} {user.name}'


@record
class AddUser(Request[User]):
    user: User
    key_file: Path | None = None  # where the public key was read from

    action = "user add"
    role = Role.OWNER
    needs_engine = False

    def arguments(self) -> list[str]:
        return [
            self.user.name,
            *flag("--role", self.user.role),
            *flag("--key", self.key_file),
            *flag("--project", tuple(self.user.projects)),
        ]

    def _check(self, tx: Tx) -> None:
        user = self.user
        if not re.fullmatch(r"\w[\w.@-]{0,63}", user.name):
            raise InvalidInput(
                "A user's name is up to 64 letters, digits and _ . @ -, starting with a letter or digit."
            )
        if user.role not in GATE_ROLES:
            raise InvalidInput(f"--role is one of {', '.join(map(str, GATE_ROLES))}.")
        for other in people.everyone(tx.db):
            if other.public_key == user.public_key and other.name != user.name:
                raise InvalidInput(
                    f"{other.name} has this key, and OpenSSH would always pick one of the two; use another."
                )

    def prepare(self, tx: Tx, plan: Plan[User]) -> None:
        self._check(tx)
        user = self.user
        before = people.find(tx.db, user.name)
        if before and before.public_key == user.public_key:
            user = replace(user, has_keyless_line=before.has_keyless_line)
        detail = "in every project"
        if user.projects:
            detail = f"in {first_few(user.projects, 8)}"
        plan.changes.append(
            Change(
                subject=user,
                key=user.name,
                name=user.name,
                before=before.role if before else None,
                after=user.role,
                detail=detail,
            )
        )
        if unknown := sorted({*user.projects} - {*jobs.values_of_column(tx.db, "project")}):
            plan.notes.append(f"No job belongs to {first_few(unknown)} yet.")
        if before and before.public_key != user.public_key:
            plan.notes.append("The old key stops working at once; delete its line from authorized_keys.")

    def carry_out(self, tx: Tx, changes: Sequence[Change[User]]) -> None:
        [change] = changes
        people.put(tx.db, change.subject)


@record
class RemoveUsers(Request[User]):
    names: tuple[str, ...]

    action = "user remove"
    role = Role.OWNER
    needs_engine = False

    def arguments(self) -> list[str]:
        return list(self.names)

    def prepare(self, tx: Tx, plan: Plan[User]) -> None:
        for name in dict.fromkeys(self.names):
            if user := people.find(tx.db, name):
                plan.changes.append(
                    Change(
                        subject=user,
                        key=name,
                        name=name,
                        before=user.role,
                        after="removed",
                        detail="at once, open dashboards too",
                    )
                )
            else:
                plan.refused.append(Refusal(name, "there is no such user; see `user list`"))

    def carry_out(self, tx: Tx, changes: Sequence[Change[User]]) -> None:
        for change in changes:
            people.remove(tx.db, change.subject.name)
