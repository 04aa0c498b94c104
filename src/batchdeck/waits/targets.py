"""What one instance waits for: an item of its job's `wait_for`, with the instance's values."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import field
from functools import cached_property

from batchdeck.home.paths import Home
from batchdeck.model.definitions import Job
from batchdeck.model.records import record
from batchdeck.model.waits import Look, Wait
from batchdeck.waits.base import Config, WaitKind
from batchdeck.waits.file import look_at_path
from batchdeck.waits.registry import FILE, kind_with


@record
class Target:
    job: Job = field(compare=False)
    wait: Wait
    config: Config  # as the wait's, but a path is filled in
    values: Mapping[str, str] = field(default_factory=dict)  # parameters and dates
    builtins: Mapping[str, str] = field(default_factory=dict)  # the other variables that a command gets
    refusal: str | None = None  # why no one can look at it
    surroundings: Config = field(default_factory=dict)  # such as where its connection leads

    @cached_property
    def kind(self) -> WaitKind:
        return kind_with(self.config)

    @cached_property
    def key(self) -> str:
        """Return a text that is equal for targets that ask the same, in whichever version or run."""
        read = {name: self.values[name] for name in self.kind.names_read(self.config, self.values)}
        question = json.dumps([self.config, read, self.surroundings], sort_keys=True)
        return hashlib.sha256(question.encode()).hexdigest()[:16]

    @property
    def words(self) -> str:
        return self.kind.describe(self.config, self.values)

    @property
    def path(self) -> str | None:
        """Return its path, if it is a file."""
        return self.config.get(FILE.key)

    @property
    def is_local(self) -> bool:
        return self.kind.is_local(self.config)

    def quick_look(self, home: Home) -> Look | None:
        """Look at the target, unless it is no local file or cannot be read."""
        if self.path is None or self.refusal or not self.is_local:
            return None
        try:
            return look_at_path(home.root, self.path)
        except OSError:  # an engine would be held up by this too
            return None

    def is_known_to_be_there(self, home: Home) -> bool:
        look = self.quick_look(home)
        return look is not None and look.contents is not None


def targets_as_written(job: Job) -> list[Target]:
    """Return what the job waits for, with nothing filled in."""
    return [Target(job, wait, wait.config) for wait in job.wait_for]


def noun_for(*jobs: Job) -> str:
    """Return one word for all that the jobs wait for, as in "may wait for its file"."""
    nouns = {kind_with(wait.config).noun for job in jobs for wait in job.wait_for}
    if len(nouns) == 1:
        return nouns.pop()
    return "`wait_for`"
