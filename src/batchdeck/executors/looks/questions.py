"""What the engine and the asker say to each other, as one line of JSON each."""

from typing import Any, NamedTuple

from batchdeck.model.records import record


@record
class Question:
    """All that it takes to look once. Secrets have their values here, so it is never stored."""

    kind: str
    config: dict[str, Any]
    home: str
    params: dict[str, str]
    param_types: dict[str, str]
    secrets: dict[str, str]
    hidden: list[str]  # what no answer may show
    url: str  # of a query's connection
    env: dict[str, str]  # of a command, as is `workdir`
    workdir: str


class Answer(NamedTuple):
    has_arrived: bool
    finding: str | None = None  # follows "which", as in "returned no row"


ARRIVED = Answer(has_arrived=True)


def not_yet(finding: str) -> Answer:
    return Answer(has_arrived=False, finding=finding)
