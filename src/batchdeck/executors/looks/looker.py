"""Looks at any target: at a file in the calling thread, and at the others through an asker."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from threading import Lock, Semaphore

from batchdeck.executors.local.commands import inherited_variables
from batchdeck.executors.looks.interruptions import PendingLook
from batchdeck.executors.looks.link import AskerLink
from batchdeck.executors.looks.questions import Answer, Question
from batchdeck.home.paths import Home
from batchdeck.home.secrets import passwords_in, read_secrets, secrets_to_hide, url_of
from batchdeck.model.definitions import Job
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.locations import is_url
from batchdeck.model.params import types_of
from batchdeck.model.settings import Address, Settings
from batchdeck.model.times import SECOND
from batchdeck.model.waits import Look
from batchdeck.waits.file import look_at_path
from batchdeck.waits.passwords import with_secrets, without_secrets
from batchdeck.waits.targets import Target

QUERIES_PER_CONNECTION = 16  # a server takes only so many sessions, and the nodes need some
# Drivers and httpx read these from their process, so jobs that differ in them get different askers.
_READ_BY_LIBRARIES = re.compile(r"(PG[A-Z]|MYSQL_|ODBC|SSL_CERT_|TNS_|KRB5|AWS_|GOOGLE_).*|(?i:\w+_proxy)|TZ")
_FINDS_MODULES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")


class Looker:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = Lock()
        self._is_closed = False
        self._links: list[AskerLink] = []
        self._turns: dict[str, Semaphore] = defaultdict(lambda: Semaphore(QUERIES_PER_CONNECTION))

    def look(self, target: Target, settings: Settings, pending: PendingLook) -> Look:
        """Look once. This may be slow, and the first line of any error becomes the finding."""
        if target.refusal:
            raise InvalidInput(target.refusal)
        if target.path is not None:
            return self._look_at_file(target.path, target.job)
        pending.is_queued = True
        with self._turn_for(target):
            pending.is_queued = False
            if pending.interruption.has_come:
                return Look()
            answer = self._ask(self._question(target, settings), target, settings, pending)
        if answer.has_arrived:
            return Look(contents=True)
        return Look(finding=answer.finding)

    def close(self) -> None:
        """End the looks that are under way, other than those at files."""
        with self._lock:
            self._is_closed = True
        for link in self._links:
            link.close()

    def _look_at_file(self, path: str, job: Job) -> Look:
        try:
            return look_at_path(self._home.root, with_secrets(self._home, path, job.secrets))
        except Exception as error:  # a file system may quote the whole URL
            if not is_url(path):
                raise
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise BatchdeckError(without_secrets(self._home, path, cause)) from None

    def _turn_for(self, target: Target) -> AbstractContextManager[object]:
        connection = _connection_of(target)
        if connection is None:
            return nullcontext()
        with self._lock:
            return self._turns[connection]

    def _ask(self, question: Question, target: Target, settings: Settings, pending: PendingLook) -> Answer:
        of_the_job = {**target.job.env, **question.secrets}
        env = (
            inherited_variables(tuple(settings.pass_env))
            | {name: os.environ[name] for name in _FINDS_MODULES if name in os.environ}
            | {name: value for name, value in of_the_job.items() if _READ_BY_LIBRARIES.fullmatch(name)}
        )
        with self._lock:
            link = self._link_with(env)
            number = link.reserve()
        return link.ask(number, question, target.wait.time_for_a_look / SECOND, pending.interruption)

    def _link_with(self, env: Mapping[str, str]) -> AskerLink:
        if self._is_closed:
            raise BatchdeckError("the engine has ended")
        for link in self._links:
            if link.env == env and link.takes_questions:
                return link
        self._links = [link for link in self._links if not link.has_ended]
        link = AskerLink(env)
        self._links.append(link)
        return link

    def _question(self, target: Target, settings: Settings) -> Question:
        job = target.job
        secrets = read_secrets(self._home, job.secrets)
        hidden = [*secrets.values(), *secrets_to_hide(self._home)]
        url = ""
        if connection := _connection_of(target):
            address = _address_of(connection, settings)
            url = url_of(self._home, address)
            hidden += passwords_in(url)
            if address.secret:
                hidden.append(url)
        env = {}
        if target.kind.key == "run":
            inherited = inherited_variables(tuple(settings.pass_env))
            env = {**inherited, **job.env, **target.values, **secrets, **target.builtins}
        return Question(
            kind=target.kind.key,
            config=dict(target.config),
            home=str(self._home.root),
            params=dict(target.values),
            param_types=types_of(job.param_rules),
            secrets=secrets,
            hidden=[text for text in hidden if text],
            url=url,
            env=env,
            workdir=str(self._home.resolve(job.workdir)),
        )


def _connection_of(target: Target) -> str | None:
    if target.kind.key != "sql":
        return None
    return str(target.config["sql"]["connection"])


def _address_of(connection: str, settings: Settings) -> Address:
    if connection not in settings.connections:
        raise InvalidInput(f"the connection {connection} is no longer in the settings")
    return settings.connections[connection]
