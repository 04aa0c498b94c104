"""Who is asking, and what they may do."""

from batchdeck.model.instances import Instance, Kind
from batchdeck.model.records import record
from batchdeck.model.words import Word


class Role(Word):
    EMITTER = "emitter"  # may emit events, and not even look
    VIEWER = "viewer"
    DEVELOPER = "developer"
    OPERATOR = "operator"
    ADMIN = "admin"
    OWNER = "owner"  # whoever can open the home; no one at the gate has this role


_VIEWER = frozenset({Role.VIEWER})
_DEVELOPER = _VIEWER | {Role.DEVELOPER}
_OPERATOR = _DEVELOPER | {Role.OPERATOR, Role.EMITTER}
_ADMIN = _OPERATOR | {Role.ADMIN}
# The roles that each includes. It is no ladder: neither a viewer nor an emitter may do what the other does.
_INCLUDED = {
    Role.EMITTER: frozenset({Role.EMITTER}),
    Role.VIEWER: _VIEWER,
    Role.DEVELOPER: _DEVELOPER,
    Role.OPERATOR: _OPERATOR,
    Role.ADMIN: _ADMIN,
    Role.OWNER: frozenset(Role),
}


@record
class Actor:
    name: str
    role: Role = Role.OWNER
    projects: tuple[str, ...] = ()  # empty means all

    @property
    def at_gate(self) -> bool:
        return self.role != Role.OWNER

    def has(self, role: Role) -> bool:
        return role in _INCLUDED[self.role]

    def lacks(self, role: Role) -> str | None:
        """Say why the actor may not do what takes this role, if that is so."""
        if self.has(role):
            return None
        if role == Role.OWNER:
            return "it needs a shell on the host"
        needed = f"the {role} role"
        if role == Role.EMITTER:
            needed += f" or the {Role.OPERATOR} role"
        return f"it needs {needed}, and {self.name} has the {self.role} role"

    def sees(self, project: str) -> bool:
        return not self.projects or project in self.projects

    def sees_commands_of(self, name: str) -> bool:
        """Say whether the actor may read that person's command lines, which may name any project's jobs."""
        return not self.projects or name == self.name

    def reads_logs_of(self, instance: Instance) -> bool:
        return not instance.private_to or instance.private_to == self.name or self.has(Role.ADMIN)

    def started_test(self, instance: Instance) -> bool:
        return instance.kind == Kind.TEST and instance.requested_by == self.name
