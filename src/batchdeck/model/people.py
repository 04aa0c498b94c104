"""Who is asking, and what they may do."""

from dataclasses import dataclass

from batchdeck.model.instances import Instance, Kind
from batchdeck.model.words import Word


class Role(Word):
    VIEWER = "viewer"
    DEVELOPER = "developer"
    OPERATOR = "operator"
    ADMIN = "admin"
    OWNER = "owner"  # whoever can open the home; no one at the gate has this role


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role = Role.OWNER
    projects: tuple[str, ...] = ()  # empty means all

    @property
    def at_gate(self) -> bool:
        return self.role != Role.OWNER

    def has(self, role: Role) -> bool:
        ranks = list(Role)
        return ranks.index(self.role) >= ranks.index(role)

    def lacks(self, role: Role) -> str | None:
        """Say why the actor may not do what takes this role, if that is so."""
        if self.has(role):
            return None
        if role == Role.OWNER:
            return "it needs a shell on the host"
        return f"it needs the {role} role, and {self.name} has the {self.role} role"

    def sees(self, project: str) -> bool:
        return not self.projects or project in self.projects

    def sees_commands_of(self, name: str) -> bool:
        """Say whether the actor may read that person's command lines, which may name any project's jobs."""
        return not self.projects or name == self.name

    def reads_logs_of(self, instance: Instance) -> bool:
        return not instance.private_to or instance.private_to == self.name or self.has(Role.ADMIN)

    def started_test(self, instance: Instance) -> bool:
        return instance.kind == Kind.TEST and instance.requested_by == self.name
