"""`user` and `gate`."""

from pathlib import Path
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.gate import pass_through
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import cut, print_json, table, warn
from batchdeck.cli.plans import carry_through, change, finish
from batchdeck.model.words import parse_word
from batchdeck.operations.changes import people
from batchdeck.operations.queries import people as people_queries

app = typer.Typer()
user = o.group("user", "Give people access over SSH, without a shell.", app)


@user.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    role: Annotated[str, typer.Option(metavar="|".join(people.GATE_ROLES))],
    key: Annotated[Path, typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Their public key.")],
    projects: Annotated[
        list[str] | None, typer.Option("--project", metavar="P...", help="Default: all.")
    ] = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Record a person, and print their line for authorized_keys. Only that line goes to stdout."""
    person = people.User(
        name,
        parse_word(role, people.GATE_ROLES, "--role"),
        list(o.several(projects)),
        people.read_public_key(key),
    )
    invocation.keeps_stdout = True
    done = carry_through(people.AddUser(person, key), yes, plan_only, note)
    line = people.authorized_keys_line(invocation.home, person) if done.applied else None
    if line and not invocation.as_json:
        warn("Add this line to ~/.ssh/authorized_keys of the account that owns the home:")
        print(line)
    finish(done, authorized_keys=line)


@user.command("list")
def list_users(limit: o.Limit = 200) -> None:
    """List the people who may come through the gate."""
    found = cut(people_queries.list_users(invocation.context), limit)
    if invocation.as_json:
        print_json([_user_json(person) for person in found])
        return
    rows = [(person.name, person.role.value, ", ".join(person.projects) or "all") for person in found]
    table(("name", "role", "projects"), rows)


def _user_json(person: people.User) -> dict[str, object]:
    return {
        "name": person.name,
        "role": person.role,
        "projects": person.projects,
        "public_key": person.public_key,
    }


@user.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME")],
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Take people's access away, at once."""
    change(people.RemoveUsers(tuple(names)), yes, plan_only, note)


@app.command()
def gate(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    key_id: Annotated[str | None, typer.Option(metavar="ID", help="As `user add` printed it.")] = None,
) -> None:
    """Open the dashboard, or run one allowed command. OpenSSH calls this for a person's key."""
    pass_through(name, key_id)
