"""The people who come through the gate, and everyone's preferences."""

import hashlib
from typing import Any

from sqlalchemy import Connection, select

from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.store.rows import select_as
from batchdeck.store.tables import preferences, users


@record
class User:
    name: str
    role: Role
    projects: list[str]
    public_key: str
    has_keyless_line: bool = False  # version 0.1.0 printed their line for authorized_keys, with no key id

    @property
    def key_id(self) -> str:
        """Return the short name by which a line of authorized_keys tells the gate whose key it holds."""
        return hashlib.sha256(self.public_key.encode()).hexdigest()[:32]

    def enters_with(self, key_id: str | None) -> bool:
        if key_id is None:
            return self.has_keyless_line
        return key_id == self.key_id


def find(db: Connection, name: str) -> User | None:
    row = db.execute(select_as(User, users).where(users.c.name == name)).first()
    return User(*row) if row else None


def everyone(db: Connection) -> list[User]:
    return [User(*row) for row in db.execute(select_as(User, users).order_by(users.c.name))]


def put(db: Connection, user: User) -> None:
    remove(db, user.name)
    db.execute(users.insert().values(vars(user)))


def remove(db: Connection, name: str) -> None:
    db.execute(users.delete().where(users.c.name == name))


def preferences_of(db: Connection, name: str) -> dict[str, Any]:
    return db.scalar(select(preferences.c.choices).where(preferences.c.name == name)) or {}


def save_preferences(db: Connection, name: str, choices: dict[str, Any]) -> None:
    db.execute(preferences.delete().where(preferences.c.name == name))
    db.execute(preferences.insert().values(name=name, choices=choices))
