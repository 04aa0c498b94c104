"""One task of a crontab as a job that behaves as it did under cron."""

import os
import pwd
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace

from tzlocal import get_localzone_name

from batchdeck.jobfiles.importers.crontab.secrets import Vault, assignments_opening, is_secret, shows_password
from batchdeck.jobfiles.importers.crontab.tasks import Task
from batchdeck.jobfiles.importers.drafts import JobDraft, ScheduleDraft, failing_command, inert_word
from batchdeck.jobfiles.importers.review import complaints_about
from batchdeck.model.errors import InvalidInput
from batchdeck.model.shells import Shell
from batchdeck.parsing.fields import parse_zone

ENV_NAME = re.compile(r"(?!BATCHDECK_)[A-Za-z_][A-Za-z0-9_]*")
RUNS_AT_ONCE = 1000  # cron has no limit


def draft_job(task: Task, name: str, vault: Vault, notes: list[str]) -> JobDraft:
    """Return the task's job. If it cannot run as it did under cron, it fails and says why."""
    schedule = ScheduleDraft(task.entry.cron, catchup="none")
    job = JobDraft(
        name=name,
        description=task.description or None,
        owner=task.entry.user,
        schedule=schedule,
        overlap="allow",
        max_active=RUNS_AT_ONCE,
        workdir=task.variables.get("HOME", "").strip() or "~",
        env=env_of(task),
        shell=_job_shell(task),
    )
    lines = []
    try:
        schedule.timezone = _zone_of(task)
    except InvalidInput as error:
        problem = f"its zone is unknown: {error} Set `timezone`, and delete the first line of `run`."
        notes.append(f"{task.place}: {name} will fail, as {problem}")
        lines.append(failing_command(f"This job was not carried over from cron, as {problem}"))
    lines += _checks_before(task, name, notes)
    script = _script_with_secrets(task, job, vault)
    if shows_password(script):
        notes.append(
            f"{task.place}: {name} seems to have a password in `run`. Before you deploy, move it to "
            "secrets.env, and list its name in `secrets`."
        )
    complaints = complaints_about(replace(job, run=script), {})
    if complaints:
        notes.append(f"{task.place}: {name} runs through eval, as under cron, but check it: {complaints}")
        script = f"eval {inert_word(script)}"
    job.run = "\n".join([*lines, script])
    return job


def _checks_before(task: Task, name: str, notes: list[str]) -> list[str]:
    """Return the lines that stop the job under another user or without its program, and note them."""
    lines, user = [], task.entry.user
    if user:
        lines.append(_user_check(user))
    if user and user != _current_user():
        notes.append(
            f"{task.place}: cron ran {name} as {user}. It will fail unless the engine runs as {user}."
        )
    if task.unknown_word:
        lines.append(_program_check(task.unknown_word))
        notes.append(
            f"{task.place}: {name} fails while no program {task.unknown_word} is installed. If that is a "
            "user, import with --system instead."
        )
    return lines


def env_of(task: Task) -> dict[str, str]:
    """Return the task's variables that `env` can hold. Cron sets LOGNAME whatever the file says."""
    env = {name: value for name, value in task.variables.items() if ENV_NAME.fullmatch(name)}
    env = {name: value for name, value in env.items() if not is_secret(name, value)}
    env["LOGNAME"] = task.entry.user or _current_user()
    return env


def secrets_of(task: Task) -> dict[str, str]:
    return {name: value for name, value in task.variables.items() if is_secret(name, value)}


def _script_with_secrets(task: Task, job: JobDraft, vault: Vault) -> str:
    """Return the task's script with its passwords read from secrets, and list those in the job."""
    kept_as = {name: vault.keep(name, value) for name, value in secrets_of(task).items()}
    job.secrets = list(kept_as.values())
    command = task.entry.command
    # From the end, so that the places of the earlier ones still hold.
    for assignment, value in reversed(list(assignments_opening(command))):
        secret = vault.keep(assignment["name"], value)
        job.secrets.append(secret)
        before, after = command[: assignment.start("word")], command[assignment.end() :]
        command = f'{before}"${secret}"{after}'
    job.secrets = sorted(set(job.secrets))
    # A variable whose name was taken in secrets.env must get its own name back.
    renamed = [name for name, secret in kept_as.items() if secret != name and ENV_NAME.fullmatch(name)]
    exports = "".join(f'export {name}="${kept_as[name]}"\n' for name in renamed)
    return exports + script_of(replace(task, entry=replace(task.entry, command=command)), kept_as)


def script_of(task: Task, kept_as: Mapping[str, str]) -> str:
    """Return the shell text that runs the task's command, with its input.

    `kept_as` has the name in secrets.env of each variable whose value is not to be written out.
    """
    command = task.entry.command
    shell = _cron_shell(task)
    beyond_env = []
    for name, value in task.variables.items():
        if ENV_NAME.fullmatch(name):
            continue
        if name in kept_as:
            beyond_env.append(f'{shlex.quote(name)}="${kept_as[name]}"')
        else:
            beyond_env.append(shlex.quote(f"{name}={value}"))
    if beyond_env:
        command = f"exec /usr/bin/env -- {' '.join(beyond_env)} {shlex.join([shell, '-c', command])}"
    elif not _is_bourne(shell):
        command = "exec " + shlex.join([shell, "-c", command])
    return _feed(task.entry.stdin) + command


def _cron_shell(task: Task) -> str:
    return task.variables["SHELL"].strip() or "/bin/sh"


def _job_shell(task: Task) -> str:
    """Return the job's `shell`. With +e, a command goes on after a failure, as it does under cron."""
    shell = _cron_shell(task)
    if not _is_bourne(shell):
        shell = "/bin/sh"
    return shlex.join([shell, "+e"])


def _is_bourne(shell: str) -> bool:
    return Shell((shell,)).posix_program is not None


def _feed(stdin: str) -> str:
    """Return shell lines that make `stdin` the input of all that follows."""
    if not stdin:
        return ""
    marker = "END"
    while marker in stdin:
        marker += "_"
    return f"exec <<'{marker}'\n{stdin}{marker}\n"


def _user_check(user: str) -> str:
    """Return a line that stops any other user. Who runs the engine is not known until it runs."""
    refusal = failing_command(f"Cron ran this as {user}. Run the engine as {user}, or delete this check.")
    return f'[ "$(command -p id -un)" = {shlex.quote(user)} ] || {{ {refusal}; }}'


def _program_check(word: str) -> str:
    """Return a line that stops the job if its first word is no program, which a pipe or a `;` would hide."""
    refusal = failing_command(
        f"{word} is not a program here. If it is a user, delete this job and import again with --system."
    )
    return f"command -v {shlex.quote(word)} > /dev/null || {{ {refusal}; }}"


def _current_user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container's user may have no name
        return str(os.getuid())


def _zone_of(task: Task) -> str:
    """Return the zone of CRON_TZ, or else the machine's, which cron follows whatever the settings say."""
    if task.variables.get("CRON_TZ"):
        return parse_zone(task.variables["CRON_TZ"])
    try:
        return parse_zone(get_localzone_name() or "UTC")
    except (LookupError, ValueError):
        raise InvalidInput("this machine does not name one.") from None
