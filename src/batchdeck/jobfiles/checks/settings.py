"""What can be wrong with the settings, going by the jobs and secrets that they name."""

from collections.abc import Iterator

from batchdeck.channels.sending import is_channel_url
from batchdeck.home.secrets import passwords_in
from batchdeck.jobfiles.checks.secrets import not_set
from batchdeck.nodes.base.subject import Surroundings
from batchdeck.parsing.documents import Document
from batchdeck.parsing.problems import Problem


def settings_errors(document: Document, surroundings: Surroundings) -> Iterator[Problem]:
    settings, jobs = surroundings.settings, surroundings.jobs
    for index, baseline in enumerate(settings.baselines):
        for name in baseline.jobs:
            if name in jobs and not jobs[name].schedule:
                message = f"{name} has no schedule to promise; give it one."
                yield document.problem(["baselines", index, "jobs"], message)
    for name, address in settings.channels.items():
        url = surroundings.secrets.get(address.secret or "")
        if url is not None and not is_channel_url(url):
            message = f"Apprise cannot send to the URL in the secret {address.secret}; correct it."
            yield document.problem(["channels", name], message)


def settings_warnings(document: Document, surroundings: Surroundings) -> Iterator[Problem]:
    for name, address in surroundings.settings.channels.items():
        if address.url and passwords_in(address.url):
            message = "warning: this password is stored, and goes into backups; write {secret: NAME} instead."
            yield document.problem(["channels", name], message)
        if address.secret and not surroundings.has_secret(address.secret):
            yield document.problem(["channels", name], not_set(address.secret))
