"""The kinds of wait that ask someone: a database, a server or a command."""

import json
import re
from collections.abc import Mapping
from urllib.parse import quote

from batchdeck.model.credentials import without_credentials
from batchdeck.model.definitions import Job, Node
from batchdeck.model.locations import with_passwords_masked
from batchdeck.model.node_types import NodeType
from batchdeck.model.placeholders import PLACEHOLDER, names_in
from batchdeck.model.settings import Address, Settings
from batchdeck.waits.base import Config, WaitKind

_LONGEST_TEXT = 100
_NODE_NAME = "wait_for"


class SqlWait(WaitKind):
    key = "sql"
    noun = "query"
    failure = "found nothing"

    def describe(self, config: Config, values: Mapping[str, str]) -> str:
        sql = config["sql"]
        text = sql["file"] or f'"{_on_one_line(sql["query"])}"'
        words = f"{text} on {sql['connection']}"
        given = [f"{name}={values[name]}" for name in sorted(self.names_read(config, values))]
        if given:
            return f"{words} with {_on_one_line(', '.join(given))}"
        return words

    def names_read(self, config: Config, values: Mapping[str, str]) -> set[str]:
        query = config["sql"]["query"]
        return (names_in(query) | set(re.findall(r"(?<!:):(\w+)", query))) & values.keys()

    def as_node(self, config: Config) -> Node:
        return Node(_NODE_NAME, NodeType.SQL, config["sql"])

    def surroundings(self, config: Config, job: Job, settings: Settings) -> Config:
        address = settings.connections.get(config["sql"]["connection"], Address())
        return {"url": address.url, "secret": address.secret}


class HttpWait(WaitKind):
    key = "http"
    noun = "URL"
    failure = "was not ready"

    def describe(self, config: Config, values: Mapping[str, str]) -> str:
        def fill(mention: re.Match[str]) -> str:
            if mention[1] in values:
                return quote(values[mention[1]], safe="", errors="surrogateescape")
            return mention[0]  # a secret is only ever named

        return with_passwords_masked(PLACEHOLDER.sub(fill, config["http"]["url"]))

    def names_read(self, config: Config, values: Mapping[str, str]) -> set[str]:
        return names_in(json.dumps(config["http"], ensure_ascii=False)) & values.keys()

    def as_node(self, config: Config) -> Node:
        return Node(_NODE_NAME, NodeType.HTTP, config["http"])


class CommandWait(WaitKind):
    key = "run"
    noun = "command"
    failure = "did not succeed"

    def describe(self, config: Config, values: Mapping[str, str]) -> str:
        return _on_one_line(without_credentials(config["run"]))

    def names_read(self, config: Config, values: Mapping[str, str]) -> set[str]:
        return set(values)  # all are in its environment

    def as_node(self, config: Config) -> Node:
        return Node(_NODE_NAME, NodeType.SHELL, {"run": config["run"]}, shell=config["shell"])

    def surroundings(self, config: Config, job: Job, settings: Settings) -> Config:
        return {"env": dict(job.env), "secrets": sorted(job.secrets), "workdir": job.workdir}


def _on_one_line(text: str) -> str:
    line = " ".join(with_passwords_masked(text).split())  # first, as half a URL would not be recognised
    if len(line) > _LONGEST_TEXT:
        return line[:_LONGEST_TEXT] + "..."
    return line
